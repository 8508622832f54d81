/*
 * Times rosgate's message reader.
 *
 *   TYPE FILE COUNT OUTPUT [FIELD]  FILE holds COUNT CDR messages of one size. Gives the seconds
 *                                   in which one is checked and written as JSON, whole or only its
 *                                   FIELD, and leaves the last one's text in OUTPUT.
 */
#include "program.h"

#include "types/registry.h"

enum { PASSES = 20 };

static double decode(const ros_type *type, span all, size_t count, const char *field, buf *json)
{
    size_t size = all.size / count;
    error err;
    double start = seconds_now();
    for (size_t i = 0; i < count * PASSES; i++) {
        value root;
        message m = {FORMAT_CDR, type, {all.data + i % count * size, size}};
        require(value_open(m, &root, &err) == OK, "read the message");
        json->size = 0;
        value_write(json, NULL, *field ? value_get(root, field) : root);
    }
    return (seconds_now() - start) / (double)(count * PASSES);
}

int main(void)
{
    type_registry *registry = registry_new();
    buf json = {0};
    error err;
    require(registry, "make a registry");
    for (const char *words[WORDS_MAX]; read_words(words);) {
        const ros_type *type = NULL;
        size_t size = 0, count = strtoul(words[2], NULL, 10);
        require(count && registry_find(registry, (type_query){.name = words[0]}, &type, &err) == OK,
                "find the type");
        char *all = read_file(words[1], &size);
        double seconds = decode(type, (span){all, size}, count, words[4], &json);
        FILE *output = fopen(words[3], "w");
        require(output && fputs(buf_text(&json), output) >= 0 && fclose(output) == 0, "write");
        free(all);
        answer(seconds);
    }
    buf_free(&json);
    registry_free(registry);
    return 0;
}
