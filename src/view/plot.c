/* Series of like size share a panel; one that would lie flat beside them gets its own. */
#include "view/plot.h"

#include "view/legend.h"

#include <math.h>
#include <stdio.h>

enum { WIDTH = 900, PANELS_MAX = 4, LEFT = 92, RIGHT = 24, TOP = 10, GAP = 14, BOTTOM = 52 };

/* A series may be squeezed to this part of a panel's height. */
static const double least_share = 0.125;

static const colour paints[PLOT_SERIES_MAX] = {
    0xff2563eb, 0xffea580c, 0xff16a34a, 0xffdc2677, 0xff7c3aed, 0xff0891b2,
    0xff92400e, 0xffca9a04, 0xff334155, 0xff84cc16, 0xffb91c1c, 0xfff0a0d8,
};

typedef struct range {
    double low, high; /* low is above high if there are no values */
    double finest;    /* the least extent of a series in it */
} range;

typedef struct panel {
    range values;
    const plot_series *series[PLOT_SERIES_MAX];
    legend_entry legend[PLOT_SERIES_MAX];
    char remarks[PLOT_SERIES_MAX][160]; /* legend texts that are more than the label */
    size_t count;
} panel;

static bool is_drawable(double number)
{
    return fabs(number) < 1e300; /* so that a range of them is finite */
}

static range range_of(const plot_series *s)
{
    range r = {INFINITY, -INFINITY, INFINITY};
    for (size_t i = 0; i < s->count; i++) {
        if (is_drawable(s->points[i].value)) {
            r.low = fmin(r.low, s->points[i].value);
            r.high = fmax(r.high, s->points[i].value);
        }
    }
    /* A constant only needs to be told from zero. */
    if (r.low < r.high || (r.low == r.high && r.low != 0))
        r.finest = r.low < r.high ? r.high - r.low : fabs(r.low);
    return r;
}

static range joined(range a, range b)
{
    return (range){fmin(a.low, b.low), fmax(a.high, b.high), fmin(a.finest, b.finest)};
}

static double share_of(range r)
{
    return r.low < r.high ? r.finest / (r.high - r.low) : INFINITY;
}

static size_t arrange(const plot_series *lines, size_t count, panel panels[PANELS_MAX])
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        range own = range_of(&lines[i]);
        panel *best = panels;
        for (panel *p = panels; p < panels + used; p++)
            if (share_of(joined(p->values, own)) > share_of(joined(best->values, own)))
                best = p;
        if (!used || (used < PANELS_MAX && share_of(joined(best->values, own)) < least_share)) {
            best = &panels[used++];
            *best = (panel){.values = own};
        }
        best->values = joined(best->values, own);
        best->series[best->count] = &lines[i];
        const char *text = lines[i].label;
        if (own.low > own.high) {
            snprintf(best->remarks[best->count], sizeof *best->remarks, "%.140s (no values)", text);
            text = best->remarks[best->count];
        }
        best->legend[best->count++] = (legend_entry){text, paints[i], MARK_LINE};
    }
    return used;
}

static axis value_axis(range r, box area)
{
    if (r.low > r.high)
        r.low = r.high = 0;
    double size = fmax(fabs(r.low), fabs(r.high)), extent = r.high - r.low;
    double margin = extent > 0 ? fmax(extent * 0.07, size * 1e-8) : size * 0.1;
    margin = margin > 1e-290 ? margin : 1;
    return (axis){r.low - margin, r.high + margin, area.bottom, area.top};
}

static void draw_series(canvas *c, const plot_series *s, axis time, axis values, colour paint)
{
    enum { DOTTED_MAX = 60, DENSE = 400 };
    for (size_t i = 0; i < s->count; i++) {
        series_point p = s->points[i];
        canvas_line_to(c, (spot){axis_place(time, p.time),
                                 is_drawable(p.value) ? axis_place(values, p.value) : NAN});
    }
    canvas_stroke(c, s->count > DENSE ? 1.4 : 2.2, paint);
    for (size_t i = 0; s->count <= DOTTED_MAX && i < s->count; i++)
        canvas_disc(
            c, (spot){axis_place(time, s->points[i].time), axis_place(values, s->points[i].value)},
            3, paint);
}

static void draw_panel(canvas *c, const panel *p, box area, double start, double duration,
                       bool is_last)
{
    axis time = {0, duration, area.left, area.right}, values = value_axis(p->values, area);
    axis labelled = {start, start + duration, area.left, area.right};
    canvas_rule(c, area, labelled, axis_step(labelled, 64), true, is_last);
    canvas_frame(c, area);
    if (p->values.low > p->values.high) {
        canvas_text(c, (spot){(area.left + area.right) / 2, (area.top + area.bottom) / 2},
                    "no values", (text_style){16, COLOUR_FAINT_INK, .align = 0.5});
        return;
    }
    canvas_rule(c, area, values, axis_step(values, 24), false, true);
    canvas_clip(c, area);
    for (size_t i = 0; i < p->count; i++)
        draw_series(c, p->series[i], time, values, p->legend[i].paint);
    canvas_unclip(c);
}

status plot_draw(const plot_series *lines, size_t count, double start, double duration, buf *png,
                 error *err)
{
    static const double heights[PANELS_MAX + 1] = {0, 360, 220, 170, 140};
    panel panels[PANELS_MAX] = {0};
    size_t used = arrange(lines, count < PLOT_SERIES_MAX ? count : PLOT_SERIES_MAX, panels);
    box area = {LEFT, TOP, WIDTH - RIGHT, TOP};
    double height = TOP + BOTTOM - GAP;
    for (size_t i = 0; i < used; i++)
        height += legend_draw(NULL, area, panels[i].legend, panels[i].count) + heights[used] + GAP;
    canvas c;
    status rc = canvas_open(&c, WIDTH, (int)height, err);
    for (size_t i = 0; rc == OK && i < used; i++) {
        area.top += legend_draw(&c, area, panels[i].legend, panels[i].count) + 2;
        area.bottom = area.top + heights[used] - 2;
        draw_panel(&c, &panels[i], area, start, fmax(duration, 1e-3), i + 1 == used);
        area.top = area.bottom + GAP;
    }
    if (rc == OK) {
        canvas_text(&c, (spot){(area.left + area.right) / 2, area.bottom + 36}, "time (s)",
                    (text_style){14, COLOUR_FAINT_INK, .align = 0.5});
        rc = canvas_write(&c, png, err);
    }
    canvas_close(&c);
    return rc;
}
