/* BAG FOLDER: the seconds in which rosgate's writer records that bag's messages, from memory. */
#include "program.h"

#include "bag/bag.h"
#include "bag/writer.h"

static void load(bag *b, call *c, arena *memory, buf *messages)
{
    error err;
    bag_cursor *cursor = bag_read(b, (bag_query){.to = NEVER});
    for (bag_message m; cursor && bag_next(cursor, c, &m, &err) == OK && m.topic;) {
        span bytes = {arena_copy(memory, m.message.bytes), m.message.bytes.size};
        writer_message kept = {.topic = m.topic->number, .time = m.time, .bytes = bytes};
        buf_add(messages, &kept, sizeof kept);
    }
    bag_cursor_free(cursor);
    require(messages->size && !messages->failed && !memory->failed, "load the messages");
}

static double record(bag *b, const buf *messages, const char *folder)
{
    error err;
    bag_writer *w = NULL;
    double start = seconds_now();
    status rc = bag_writer_open(folder, "written", UINT64_MAX, &w, &err);
    for (size_t i = 0, number; !rc && i < bag_get_info(b)->topics; i++) {
        const bag_topic *t = bag_get_topic(b, i);
        writer_topic topic = {.name = t->name, .type_name = t->type_name};
        rc = bag_type(b, i, &topic.type, &err);
        rc = rc ? rc : bag_writer_add_topic(w, &topic, &number, &err);
    }
    size_t count = messages->size / sizeof(writer_message);
    for (size_t i = 0; !rc && i < count; i++)
        rc = bag_writer_add(w, (const writer_message *)messages->data + i, &err);
    writer_totals totals = {0};
    require(!rc && !bag_writer_close(w, &totals, &err) && totals.messages == count, "record");
    return seconds_now() - start;
}

int main(void)
{
    type_registry *types = registry_new();
    bag *b = NULL;
    arena memory = {0};
    buf messages = {0};
    call c;
    call_init(&c, NULL, NULL);
    for (const char *words[WORDS_MAX]; read_words(words);) {
        error err;
        require(b || (types && bag_open(words[0], types, &c, &b, &err) == OK), "open the input");
        if (!messages.size)
            load(b, &c, &memory, &messages);
        answer(record(b, &messages, words[1]));
    }
    buf_free(&messages);
    arena_free(&memory);
    bag_close(b);
    registry_free(types);
    return 0;
}
