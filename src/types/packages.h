/* Private to types/. Finds definition files below the user's directories. One thread at a time. */
#pragma once

#include "base/error.h"
#include "base/map.h"

/* Start from {0}. */
typedef struct packages {
    buf roots;         /* terminated paths, end to end */
    size_t scanned;    /* how many bytes of them have been searched */
    map folders;       /* a package's name -> a buf of its folders, in the same form */
    size_t most;       /* the most folders that one package has */
    char trouble[400]; /* "", or a space and a sentence on the last search that fell short */
} packages;

/* Notes a directory, without looking at it. */
status packages_add(packages *p, const char *directory, error *err);

/* Fills `paths` with the files that define pkg/folder/Name: terminated, end to end, best first. */
status packages_find(packages *p, const char *name, buf *paths, error *err);

/* Calls visit with the full name of each definition in the package that `name` begins with. */
void packages_list(const packages *p, const char *name, void (*visit)(void *, const char *),
                   void *context);

/* Appends a file, but stops soon after `most` bytes. */
status packages_read(const char *path, size_t most, buf *text, error *err);

/* Frees what p holds. */
void packages_free(packages *p);
