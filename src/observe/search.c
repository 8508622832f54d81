#include "observe/search.h"

static void drop_first(message_search *search)
{
    sample *s = search->first;
    search->first = s->next;
    search->count--;
    search->bytes -= s->message.bytes.size;
    sample_free(s);
}

static void keep_miss(message_search *search, sample *s)
{
    *(search->first ? &search->last->next : &search->first) = s;
    search->last = s;
    search->count++;
    search->bytes += s->message.bytes.size;
    while (search->first != s &&
           (search->count > search->keep || search->bytes > SEARCH_KEPT_BYTES)) {
        search->short_of_memory |= search->count <= search->keep;
        drop_first(search);
    }
}

status search_run(message_search *search, listener *l, error *err)
{
    status rc = OK;
    sample *s = NULL;
    bool summarised = condition_reads_summary(search->condition);
    while (rc == OK && !search->match && (rc = listener_next(l, &s, err)) == OK) {
        bool holds = !search->condition;
        value root;
        if (!l->source.ops->extent) /* a source of the past tells how far it has come */
            call_progress(l->call, "%zu messages checked", l->outcomes[s->tag].received);
        if (search->condition && (rc = listener_decode(l, s, &root, err)) == OK)
            rc = condition_test(search->condition,
                                summariser_read(search->summariser, summarised, root, s->received),
                                &holds, err);
        if (rc == ERR_NOT_FOUND) {
            search->lacking++;
            search->why_lacking = *err;
            rc = OK;
        }
        if (rc == ERR_DATA) {
            search->undecodable++;
            rc = OK;
        }
        if (holds)
            search->match = s;
        else
            keep_miss(search, s);
    }
    return rc;
}

void search_free(message_search *search)
{
    while (search->first)
        drop_first(search);
    sample_free(search->match);
}
