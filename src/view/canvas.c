#include "view/canvas.h"

#include "base/text.h"
#include "view/codec.h"

#include <math.h>
#include <plutovg.h>
#include <pthread.h>
#include <stdio.h>

extern const char canvas_font[];
extern const uint32_t canvas_font_size;

enum { TEXT_MAX = 200, OVERHANG = 16, FAR_OFF = 20000 };

/* One face serves every thread. It caches glyphs, and not every build of plutovg locks that. */
static plutovg_font_face_t *face;
static pthread_mutex_t face_lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns the width of UTF-8 text, and adds its outlines to `path` unless that is NULL. */
static double typeset(const char *text, double size, spot start, plutovg_path_t *path)
{
    plutovg_text_iterator_t letters;
    plutovg_text_iterator_init(&letters, text, -1, PLUTOVG_TEXT_ENCODING_UTF8);
    float width = 0;
    pthread_mutex_lock(&face_lock);
    if (!face)
        face = plutovg_font_face_load_from_data(canvas_font, canvas_font_size, 0, NULL, NULL);
    while (face && plutovg_text_iterator_has_next(&letters)) {
        plutovg_codepoint_t letter = plutovg_text_iterator_next(&letters);
        float advance = 0;
        plutovg_font_face_get_glyph_metrics(face, (float)size, letter, &advance, NULL, NULL);
        if (path)
            plutovg_font_face_get_glyph_path(face, (float)size, (float)start.x + width,
                                             (float)start.y, letter, path);
        width += advance;
    }
    pthread_mutex_unlock(&face_lock);
    return width;
}

status canvas_open(canvas *c, int width, int height, error *err)
{
    *c = (canvas){width, height, .limit = {0, 0, width, height}};
    plutovg_surface_t *surface = plutovg_surface_create(width, height);
    if (!surface)
        return error_memory(err);
    c->c = plutovg_canvas_create(surface);
    c->pixels = (uint32_t *)plutovg_surface_get_data(surface);
    plutovg_surface_destroy(surface); /* the canvas holds it now */
    memset(c->pixels, 0xff, (size_t)width * (size_t)height * sizeof *c->pixels);
    plutovg_canvas_set_line_cap(c->c, PLUTOVG_LINE_CAP_ROUND);
    plutovg_canvas_set_line_join(c->c, PLUTOVG_LINE_JOIN_ROUND);
    return OK;
}

void canvas_close(canvas *c)
{
    if (c->c)
        plutovg_canvas_destroy(c->c);
    *c = (canvas){0};
}

status canvas_write(const canvas *c, buf *png, error *err)
{
    return codec_write_png(c->pixels, (size_t)c->width, (size_t)c->height, png, err);
}

void canvas_clip(canvas *c, box b)
{
    c->limit = b;
    plutovg_canvas_save(c->c);
    plutovg_canvas_clip_rect(c->c, (float)b.left, (float)b.top, (float)(b.right - b.left),
                             (float)(b.bottom - b.top));
}

void canvas_unclip(canvas *c)
{
    c->limit = (box){0, 0, c->width, c->height};
    plutovg_canvas_restore(c->c);
}

static void set_paint(canvas *c, colour paint)
{
    plutovg_color_t parts;
    plutovg_color_init_argb32(&parts, paint);
    plutovg_canvas_set_color(c->c, &parts);
}

static box grown(box b, double by)
{
    return (box){b.left - by, b.top - by, b.right + by, b.bottom + by};
}

static colour blend(colour under, colour over)
{
    uint32_t a = (over >> 24) + (over >> 31), rest = 256 - a;
    uint32_t red_blue = ((over & 0xff00ff) * a + (under & 0xff00ff) * rest) >> 8 & 0xff00ff;
    return 0xff000000 | red_blue | (((over & 0xff00) * a + (under & 0xff00) * rest) >> 8 & 0xff00);
}

void canvas_box(canvas *c, box b, colour paint)
{
    if (!(b.left < c->limit.right && b.right > c->limit.left && b.top < c->limit.bottom &&
          b.bottom > c->limit.top))
        return;
    long left = lround(fmax(b.left, c->limit.left)), right = lround(fmin(b.right, c->limit.right));
    long top = lround(fmax(b.top, c->limit.top)), bottom = lround(fmin(b.bottom, c->limit.bottom));
    for (long y = top; y < bottom; y++) {
        uint32_t *row = c->pixels + y * c->width;
        for (long x = left; x < right; x++)
            row[x] = paint >> 24 == 0xff ? paint : blend(row[x], paint);
    }
}

void canvas_disc(canvas *c, spot centre, double radius, colour paint)
{
    if (!box_holds(grown(c->limit, radius), centre))
        return;
    set_paint(c, paint);
    plutovg_canvas_circle(c->c, (float)centre.x, (float)centre.y, (float)radius);
    plutovg_canvas_fill(c->c);
}

/* Narrows the part of a segment, from 0 to 1, that lies between low and high on one axis. */
static void narrow(double start, double change, double low, double high, double part[2])
{
    if (change == 0) {
        part[1] = start >= low && start <= high ? part[1] : -1;
        return;
    }
    double a = (low - start) / change, b = (high - start) / change;
    part[0] = fmax(part[0], fmin(a, b));
    part[1] = fmin(part[1], fmax(a, b));
}

/* plutovg works in fixed point, so it is only given what lies near the canvas. */
static void add_segment(canvas *c, spot from, spot to)
{
    box near = grown(c->limit, OVERHANG);
    double dx = to.x - from.x, dy = to.y - from.y, part[2] = {0, 1};
    narrow(from.x, dx, near.left, near.right, part);
    narrow(from.y, dy, near.top, near.bottom, part);
    spot a = {from.x + dx * part[0], from.y + dy * part[0]};
    spot b = {from.x + dx * part[1], from.y + dy * part[1]};
    bool seen = part[0] <= part[1] && box_holds(grown(near, 1), a) && box_holds(grown(near, 1), b);
    if (seen && (!c->joined || part[0] > 0))
        plutovg_canvas_move_to(c->c, (float)a.x, (float)a.y);
    if (seen)
        plutovg_canvas_line_to(c->c, (float)b.x, (float)b.y);
    c->joined = seen && part[1] == 1;
    c->drawn = to;
}

/* Ends on the true last point. A lone point gets some length, and so shows as a dot. */
static void lift_pen(canvas *c)
{
    if (c->pen_down)
        add_segment(c, c->drawn, (spot){c->pen.x + 0.05, c->pen.y});
    c->pen_down = c->joined = false;
}

void canvas_line_to(canvas *c, spot p)
{
    if (!isfinite(p.x + p.y)) {
        lift_pen(c);
        return;
    }
    if (!c->pen_down)
        c->drawn = p;
    else if (fabs(p.x - c->drawn.x) + fabs(p.y - c->drawn.y) >= 1.5)
        add_segment(c, c->drawn, p);
    c->pen = p;
    c->pen_down = true;
}

void canvas_stroke(canvas *c, double width, colour paint)
{
    lift_pen(c);
    set_paint(c, paint);
    plutovg_canvas_set_line_width(c->c, (float)width);
    plutovg_canvas_stroke(c->c);
}

void canvas_polygon(canvas *c, const spot *corners, size_t count, colour fill, colour outline)
{
    for (size_t i = 0; i < count; i++)
        if (!box_holds(grown(c->limit, FAR_OFF), corners[i]))
            return;
    if (!count)
        return;
    plutovg_canvas_move_to(c->c, (float)corners[0].x, (float)corners[0].y);
    for (size_t i = 1; i < count; i++)
        plutovg_canvas_line_to(c->c, (float)corners[i].x, (float)corners[i].y);
    plutovg_canvas_close_path(c->c);
    set_paint(c, fill);
    plutovg_canvas_fill_preserve(c->c);
    canvas_stroke(c, 1.5, outline);
}

static const char *skip_continuation(const char *text)
{
    while ((*text & 0xc0) == 0x80)
        text++;
    return text;
}

/* Writes the text as it will be drawn: valid UTF-8 with no controls, and narrow enough. */
static double prepare(const char *text, text_style style, char out[TEXT_MAX + 4])
{
    size_t size = strlen(text);
    const char *start = size > TEXT_MAX ? skip_continuation(text + size - TEXT_MAX) : text;
    bool valid = text_is_utf8(span_of(start));
    for (;; start = skip_continuation(start + 1)) {
        int mark = snprintf(out, 4, "%s", start > text ? "…" : "");
        text_copy(out + mark, TEXT_MAX + 1, span_of(start));
        for (char *at = out + mark; *at; at++)
            if ((uint8_t)*at < ' ' || (!valid && (uint8_t)*at > '~'))
                *at = '?';
        double width = typeset(out, style.size, (spot){0}, NULL);
        if (!*start || style.max_width == 0 || width <= style.max_width)
            return width;
    }
}

double canvas_measure(const char *text, text_style style)
{
    char shown[TEXT_MAX + 4];
    return prepare(text, style, shown);
}

double canvas_text(canvas *c, spot p, const char *text, text_style style)
{
    const double half_height = 0.365; /* of DejaVu's digits, in ems */
    char shown[TEXT_MAX + 4];
    double width = prepare(text, style, shown);
    if (!box_holds(grown(c->limit, FAR_OFF), p))
        return width;
    set_paint(c, style.paint);
    spot start = {round(p.x - width * style.align), round(p.y + style.size * half_height)};
    typeset(shown, style.size, start, plutovg_canvas_get_path(c->c));
    plutovg_canvas_fill(c->c);
    return width;
}

double axis_step(axis a, double pixels)
{
    double least = (a.high - a.low) * (pixels / fabs(a.to - a.from));
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* As many digits as tell one mark from the next. */
static void write_mark(char *text, size_t size, axis a, double number, double step)
{
    int last = (int)floor(log10(step) + 1e-9);
    int first = (int)floor(log10(fmax(fabs(a.low), fabs(a.high))));
    if (number == 0)
        snprintf(text, size, "0");
    else if (last >= -6 && (first < 7 || last < 4))
        snprintf(text, size, "%.*f", last < 0 ? -last : 0, number);
    else
        snprintf(text, size, "%.*e", first > last ? first - last : 0, number);
}

void canvas_rule(canvas *c, box area, axis a, double step, bool is_x, bool numbered)
{
    enum { MARKS_MAX = 200, GAP = 7 };
    double first = ceil(a.low / step - 1e-9);
    for (int i = 0; i < MARKS_MAX && (first + i) * step <= a.high + step * 1e-9; i++) {
        double number = (first + i) * step, at = floor(axis_place(a, number));
        canvas_box(c,
                   is_x ? (box){at, area.top, at + 1, area.bottom}
                        : (box){area.left, at, area.right, at + 1},
                   COLOUR_RULE);
        if (!numbered)
            continue;
        char text[48];
        write_mark(text, sizeof text, a, number, step);
        text_style style = {14, COLOUR_INK, .align = is_x ? 0.5 : 1};
        canvas_text(c, is_x ? (spot){at + 0.5, area.bottom + GAP * 2} : (spot){area.left - GAP, at},
                    text, style);
    }
}

void canvas_frame(canvas *c, box b)
{
    const colour edge = 0xff8b93a1;
    box o = grown(b, 1);
    canvas_box(c, (box){o.left, o.top, o.right, b.top}, edge);
    canvas_box(c, (box){o.left, b.bottom, o.right, o.bottom}, edge);
    canvas_box(c, (box){o.left, b.top, b.left, b.bottom}, edge);
    canvas_box(c, (box){b.right, b.top, o.right, b.bottom}, edge);
}
