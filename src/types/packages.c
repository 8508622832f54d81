#include "types/packages.h"

#include "base/text.h"
#include "types/type_set.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { SEARCH_DEPTH_MAX = 8, SEARCH_DIRECTORIES_MAX = 20000 };

static const char *const kinds[] = {"msg", "srv", "action"};

typedef struct search {
    packages *found;
    size_t visited;
    bool failed;
} search;

status packages_read(const char *path, size_t most, buf *text, error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(err, ERR_DATA, "cannot read %s: %s", path, strerror(errno));
    char chunk[4096];
    while (text->size <= most && !text->failed && !feof(file) && !ferror(file))
        buf_add(text, chunk, fread(chunk, 1, sizeof chunk, file));
    bool broken = ferror(file);
    fclose(file);
    if (broken)
        return error_set(err, ERR_DATA, "cannot read all of %s", path);
    return text->failed ? error_memory(err) : OK;
}

static bool join(char path[PATH_MAX], const char *directory, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

/* Whether the directory has such an entry of that type, S_IFDIR or S_IFREG. */
static bool has(const char *directory, const char *name, mode_t type)
{
    char path[PATH_MAX];
    struct stat about;
    return join(path, directory, name) && stat(path, &about) == 0 &&
           (about.st_mode & S_IFMT) == type;
}

static void add_folder(search *s, span package, const char *path)
{
    map_entry *entry = map_put(&s->found->folders, package);
    if (entry && !entry->value)
        entry->value = calloc(1, sizeof(buf));
    buf *folders = entry ? entry->value : NULL;
    if (folders)
        buf_add(folders, path, strlen(path) + 1);
    if (!folders || folders->failed) {
        s->failed = true;
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < folders->size; i++)
        count += folders->data[i] == 0;
    if (count > s->found->most)
        s->found->most = count;
}

/* A checkout's folder is often not named as its package is; the manifest knows. */
static void add_package(search *s, const char *directory)
{
    char path[PATH_MAX];
    buf manifest = {0};
    error ignored;
    span name = span_of(basename(directory));
    if (has(directory, "package.xml", S_IFREG) && join(path, directory, "package.xml") &&
        packages_read(path, DEFINITION_MAX, &manifest, &ignored) == OK) {
        const char *tag = strstr(buf_text(&manifest), "<name>");
        if (tag)
            name = text_trim((span){tag + 6, strcspn(tag + 6, "<")});
    }
    add_folder(s, name, directory);
    buf_free(&manifest);
}

/* Whether the directory has msg/, srv/ or action/. */
static bool has_definitions(const char *directory)
{
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (has(directory, kinds[i], S_IFDIR))
            return true;
    return false;
}

static int may_be_directory(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}

/* An install prefix keeps each package at share/<name>, so nothing else need be searched. */
static void add_installed(search *s, const char *prefix)
{
    char share[PATH_MAX], path[PATH_MAX];
    DIR *directory = join(share, prefix, "share") ? opendir(share) : NULL;
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (may_be_directory(entry) && join(path, share, entry->d_name))
            add_folder(s, span_of(entry->d_name), path);
    closedir(directory);
}

/* In order of name, so that install/, which is what runs, comes before src/. */
static void search_below(search *s, const char *directory, int depth)
{
    if (++s->visited > SEARCH_DIRECTORIES_MAX)
        return;
    /* colcon marks build/, log/ and install/ alike, and people mark packages that they dropped. */
    if (depth && !text_starts(basename(directory), "install") &&
        has(directory, "COLCON_IGNORE", S_IFREG))
        return;
    if (has(directory, "share/ament_index", S_IFDIR)) {
        add_installed(s, directory);
        return;
    }
    if (has_definitions(directory))
        add_package(s, directory);
    if (depth == SEARCH_DEPTH_MAX || has(directory, "package.xml", S_IFREG))
        return;
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, may_be_directory, alphasort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (join(path, directory, entries[i]->d_name))
            search_below(s, path, depth + 1);
        free(entries[i]);
    }
    free(entries);
}

static bool search_root(packages *p, const char *root)
{
    search s = {.found = p};
    char path[PATH_MAX];
    if (!realpath(root, path)) { /* no failure: AMENT_PREFIX_PATH often names what is gone */
        snprintf(p->trouble, sizeof p->trouble, " Could not search %s: %s.", root, strerror(errno));
        return true;
    }
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(basename(path), kinds[i]) == 0) /* the package's msg/ itself */
            *strrchr(path, '/') = 0;
    search_below(&s, path[0] ? path : root, 0);
    if (s.visited > SEARCH_DIRECTORIES_MAX)
        snprintf(p->trouble, sizeof p->trouble,
                 " The search of %s ended at the limit of %d directories.", root,
                 SEARCH_DIRECTORIES_MAX);
    return !s.failed;
}

status packages_add(packages *p, const char *directory, error *err)
{
    buf_add(&p->roots, directory, strlen(directory) + 1);
    return p->roots.failed ? error_memory(err) : OK;
}

static const buf *folders_of(const packages *p, const char *name)
{
    return map_get(&p->folders, (span){name, strcspn(name, "/")});
}

status packages_find(packages *p, const char *name, buf *paths, error *err)
{
    for (; p->scanned < p->roots.size; p->scanned += strlen(p->roots.data + p->scanned) + 1)
        if (!search_root(p, p->roots.data + p->scanned))
            return error_memory(err);
    char file[2 * ROS_NAME_MAX];
    const char *inside = name + strcspn(name, "/") + 1;
    snprintf(file, sizeof file, "%s.%.*s", inside, (int)strcspn(inside, "/"), inside);
    const buf *folders = folders_of(p, name);
    for (size_t at = 0; folders && at < folders->size; at += strlen(folders->data + at) + 1) {
        if (has(folders->data + at, file, S_IFREG)) {
            buf_printf(paths, "%s/%s", folders->data + at, file);
            buf_add_char(paths, 0);
        }
    }
    return paths->failed ? error_memory(err) : OK;
}

void packages_list(const packages *p, const char *name, void (*visit)(void *, const char *),
                   void *context)
{
    const buf *folders = folders_of(p, name);
    for (size_t at = 0; folders && at < folders->size; at += strlen(folders->data + at) + 1) {
        for (size_t i = 0; i < COUNT(kinds); i++) {
            char path[PATH_MAX], full[ROS_NAME_MAX];
            DIR *directory = join(path, folders->data + at, kinds[i]) ? opendir(path) : NULL;
            if (!directory)
                continue;
            for (const struct dirent *entry; (entry = readdir(directory));) {
                const char *dot = strrchr(entry->d_name, '.');
                if (!dot || strcmp(dot + 1, kinds[i]) != 0)
                    continue;
                snprintf(full, sizeof full, "%.*s/%s/%.*s", (int)strcspn(name, "/"), name, kinds[i],
                         (int)(dot - entry->d_name), entry->d_name);
                visit(context, full);
            }
            closedir(directory);
        }
    }
}

static void free_folders(void *folders)
{
    if (folders)
        buf_free(folders);
    free(folders);
}

void packages_free(packages *p)
{
    buf_free(&p->roots);
    map_free(&p->folders, free_folders);
}
