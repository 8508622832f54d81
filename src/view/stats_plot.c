#include "view/stats_plot.h"

static void add_line(buf *lines, const series *s, const char *label)
{
    plot_series line = {label, (const series_point *)s->points.data,
                        s->points.size / sizeof(series_point)};
    buf_add(lines, &line, sizeof line);
}

static void add_field(buf *lines, const field_stats *f, const char *topic, arena *labels)
{
    const char *path = f->path->text;
    if (!field_stats_is_itemised(f)) {
        add_line(lines, &f->all,
                 arena_printf(labels, "%s %s%s", topic, path, f->width > 1 ? ", mean" : ""));
        return;
    }
    bool is_field = f->path->steps[f->path->count - 1].kind == STEP_NAME && !f->path->plural;
    for (size_t i = 0; i < f->width; i++)
        add_line(lines, &f->items[i],
                 is_field ? arena_printf(labels, "%s %s[%zu]", topic, path, i)
                          : arena_printf(labels, "%s %s, item %zu", topic, path, i));
}

status stats_plot(const measurement *m, buf *png, size_t *lines, error *err)
{
    const listener *l = &m->listener;
    time_extent held = source_extent(l->source);
    arena labels = {0};
    buf list = {0};
    for (size_t i = 0; i < l->count; i++) {
        const topic_stats *t = &m->topics[i];
        const char *topic = l->topics[i].query.name;
        for (size_t k = 0; k < m->path_count; k++)
            if (t->fields[k].state == FIELD_FITS)
                add_field(&list, &t->fields[k], topic, &labels);
        if (!m->path_count && !l->topics[i].failure.code)
            add_line(&list, &t->intervals, arena_printf(&labels, "%s interval (ms)", topic));
    }
    *lines = list.size / sizeof(plot_series);
    status rc = list.failed || labels.failed ? error_memory(err) : OK;
    if (rc == OK && *lines)
        rc = plot_draw((const plot_series *)list.data,
                       *lines < PLOT_SERIES_MAX ? *lines : PLOT_SERIES_MAX,
                       held.fixed ? clock_seconds(l->window.from - held.start) : 0,
                       clock_seconds(l->window.to - l->window.from), png, err);
    buf_free(&list);
    arena_free(&labels);
    return rc;
}
