/*
 * What the timing programs share. Each reads a line of words, does one piece of work, and answers
 * with one number, so that the harness can let them take turns with what they are compared to.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORDS_MAX = 5 };

static inline void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Splits the next line at its tabs; missing words are "". False at the end of input. */
static inline bool read_words(const char *words[WORDS_MAX])
{
    static char *line;
    static size_t capacity;
    if (getline(&line, &capacity, stdin) <= 0)
        return false;
    char *rest = line;
    for (size_t i = 0; i < WORDS_MAX; i++)
        words[i] = rest ? strsep(&rest, "\t\n") : "";
    return true;
}

static inline void answer(double number)
{
    printf("%.9g\n", number);
    fflush(stdout);
}

/* A whole file, which the caller frees. */
static inline char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "open the input");
    long length = ftell(file);
    require(length > 0 && fseek(file, 0, SEEK_SET) == 0, "measure the input");
    *size = (size_t)length;
    char *bytes = malloc(*size);
    require(bytes && fread(bytes, 1, *size, file) == *size, "read the input");
    fclose(file);
    return bytes;
}
