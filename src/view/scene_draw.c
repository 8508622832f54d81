/* The picture of a placed scene. */
#include "view/legend.h"
#include "view/scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* With these sizes, even a map of noise stays within PICTURE_BYTES_MAX. */
enum { AREA_WIDTH = 860, AREA_HEIGHT = 700, AREA_LEAST = 440 };
enum { TOP = 42, RIGHT = 26, BELOW = 52 };

#define FREE 0xffffffffU
#define UNKNOWN 0xffdde2e8U
#define OCCUPIED 0xff273142U
#define ROBOT 0xff1d5fe0U
#define TRACK 0xff0b9ac9U
#define COST_LOW 0xfffdf3d0U
#define COST_HIGH 0xfff2b257U
#define COST_LETHAL 0xff7a3410U

typedef struct painter {
    scene *scene;
    canvas canvas;
    box area;
    legend_entry legend[SCENE_LAYERS_MAX * 3 + 3];
    size_t legend_count;
} painter;

/* The first of each kind has the first colour, whatever else is there. */
static colour colour_of(const scene *s, const layer *l)
{
    static const colour paints[LAYER_KINDS][4] = {
        [LAYER_CLOUD] = {0xff8b3fd9, 0xff0e8f9e, 0xffa16207, 0xffbe185d},
        [LAYER_SCAN] = {0xffe5252d, 0xfff58a07, 0xffd926c9, 0xff8a5a2b},
        [LAYER_PATH] = {0xff14a04a, 0xff06b0cf, 0xff84a80b, 0xff0f6b5c},
        [LAYER_FOOTPRINT] = {ROBOT, 0xff0891b2, 0xff6d28d9, 0xff475569},
        [LAYER_POSE] = {0xffc0269c, 0xff0f766e, 0xffb45309, 0xff4338ca},
    };
    size_t earlier = 0;
    for (const layer *other = s->layers; other < l; other++)
        earlier += other->placed && other->kind == l->kind;
    return paints[l->kind][earlier % 4];
}

static spot position_of(transform pose)
{
    return (spot){pose.translation[0], pose.translation[1]};
}

static spot to_pixels(const scene *s, spot metres)
{
    return (spot){axis_place(s->x, metres.x), axis_place(s->y, metres.y)};
}

static bool has_grid(const scene *s, layer_kind up_to)
{
    for (const layer *l = s->layers; l < s->layers + s->count; l++)
        if (l->placed && l->kind <= up_to)
            return true;
    return false;
}

/* Here a box is in metres, with `top` the least y. */
static void extend(box *b, spot p)
{
    if (!(fabs(p.x) + fabs(p.y) < 1e9))
        return;
    b->left = p.x < b->left ? p.x : b->left;
    b->right = p.x > b->right ? p.x : b->right;
    b->top = p.y < b->top ? p.y : b->top;
    b->bottom = p.y > b->bottom ? p.y : b->bottom;
}

static box find_extent(const scene *s)
{
    box b = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    if (s->has_robot)
        extend(&b, position_of(s->pose.transform));
    for (size_t i = 0; i < s->track.size / sizeof(spot); i++)
        extend(&b, ((const spot *)s->track.data)[i]);
    bool mapped = has_grid(s, LAYER_COSTMAP); /* then a beam through a window does not count */
    for (const layer *l = s->layers; l < s->layers + s->count; l++) {
        if (!l->placed || (layer_is_sensor(l) && mapped) || l->kind == LAYER_ODOMETRY)
            continue;
        spot corners[4];
        if (l->kind <= LAYER_COSTMAP)
            grid_known_corners(&l->grid, corners);
        for (size_t i = 0; l->kind <= LAYER_COSTMAP && i < 4; i++)
            extend(&b, corners[i]);
        if (layer_is_sensor(l))
            extend(&b, position_of(l->pose));
        for (size_t i = 0; i < layer_count(l); i++)
            extend(&b, layer_spot(l, i));
    }
    return b.left <= b.right ? b : (box){0};
}

/* Sets the axes, with one scale for both, and the area that they span. */
static void choose_view(painter *p)
{
    const double least_m = 4, margin = 1.08;
    scene *s = p->scene;
    box b = {0};
    if (s->radius == 0)
        b = find_extent(s);
    spot centre = {(b.left + b.right) / 2, (b.top + b.bottom) / 2};
    spot size = {fmax((b.right - b.left) * margin, least_m),
                 fmax((b.bottom - b.top) * margin, least_m)};
    if (s->radius > 0) {
        if (s->has_robot && box_holds((box){-1e9, -1e9, 1e9, 1e9}, position_of(s->pose.transform)))
            centre = position_of(s->pose.transform);
        size = (spot){2 * s->radius, 2 * s->radius};
    }
    double scale = fmin(AREA_WIDTH / size.x, AREA_HEIGHT / size.y);
    double width = fmax(round(size.x * scale), AREA_LEAST);
    double height = fmax(round(size.y * scale), AREA_LEAST);
    double left = fabs(centre.y) + size.y > 1000 ? 104 : 64; /* room for the numbers */
    p->area = (box){left, TOP, left + width, TOP + height};
    s->x = (axis){centre.x - width / scale / 2, centre.x + width / scale / 2, left, left + width};
    s->y = (axis){centre.y - height / scale / 2, centre.y + height / scale / 2, TOP + height, TOP};
}

static void add_legend(painter *p, const char *text, colour paint, legend_mark mark)
{
    if (text)
        p->legend[p->legend_count++] = (legend_entry){text, paint, mark};
}

static void make_legend(painter *p)
{
    scene *s = p->scene;
    if (s->has_robot)
        add_legend(p, "robot", ROBOT, MARK_DISC);
    if (s->track_length > 0)
        add_legend(p, "track driven", TRACK, MARK_LINE);
    for (const layer *l = s->layers; l < s->layers + s->count; l++) {
        if (!l->placed || l->kind == LAYER_ODOMETRY)
            continue;
        if (l->kind == LAYER_MAP) {
            add_legend(p, arena_printf(&s->memory, "%s: occupied", l->topic), OCCUPIED, MARK_AREA);
            add_legend(p, "free", FREE, MARK_AREA);
            add_legend(p, "unknown", UNKNOWN, MARK_AREA);
        } else if (l->kind == LAYER_COSTMAP) {
            add_legend(p, arena_printf(&s->memory, "%s: lethal", l->topic), COST_LETHAL, MARK_AREA);
            add_legend(p, "costly", COST_HIGH, MARK_AREA);
        } else {
            add_legend(p, l->topic, colour_of(s, l),
                       layer_is_sensor(l)      ? MARK_DOTS
                       : l->kind == LAYER_POSE ? MARK_DISC
                                               : MARK_LINE);
        }
        if (l->kind == LAYER_CLOUD && s->has_robot)
            add_legend(p, "its floor and ceiling", colour_faded(colour_of(s, l), 51), MARK_AREA);
    }
}

static colour mixed(colour from, colour to, int percent)
{
    colour mix = 0xff000000;
    for (int shift = 0; shift < 24; shift += 8) {
        int a = (int)(from >> shift & 0xff), b = (int)(to >> shift & 0xff);
        mix |= (colour)(a + (b - a) * percent / 100) << shift;
    }
    return mix;
}

/* A grid over another lets it show wherever it has nothing to add, and at its walls. */
static status draw_grid(painter *p, const layer *l, bool is_first, error *err)
{
    colour shades[256] = {0, is_first ? FREE : 0};
    for (int n = 1; n <= 100; n++) {
        if (l->kind == LAYER_MAP)
            shades[1 + n] = n >= GRID_OCCUPIED ? OCCUPIED : mixed(FREE, OCCUPIED, n / 5 * 5);
        else
            shades[1 + n] = n == GRID_LETHAL ? COST_LETHAL : mixed(COST_LOW, COST_HIGH, n / 9 * 9);
    }
    for (size_t level = 102; level < COUNT(shades); level++) /* values that ROS does not define */
        shades[level] = shades[101];
    return grid_draw(&l->grid, &p->canvas, p->scene->x, p->scene->y, shades, OCCUPIED, err);
}

static bool is_pale(colour c)
{
    enum { PALE = 200 };
    return (c >> 16 & 0xff) >= PALE && (c >> 8 & 0xff) >= PALE;
}

enum { HIT_PALE = 1, HIT_SOLID = 2 };

/* Notes the pixel at which each point's square begins. A cloud hits most of them many times. */
static void find_hits(const painter *p, const layer *l, int size, uint8_t *restrict hits)
{
    const scene *s = p->scene;
    double scale = (s->x.to - s->x.from) / (s->x.high - s->x.low), shift = (size - 1) / 2.0;
    spot zero = {s->x.from - s->x.low * scale - shift, s->y.from + s->y.low * scale - shift};
    box inside = {p->area.left, p->area.top, p->area.right - size + 1, p->area.bottom - size + 1};
    long stride = p->canvas.width;
    for (size_t i = 0, count = layer_count(l); i < count; i++) {
        spot at = layer_spot(l, i);
        at = (spot){zero.x + at.x * scale, zero.y - at.y * scale};
        if (box_holds(inside, at))
            hits[(long)at.y * stride + (long)at.x] |= HIT_PALE << scene_in_the_way(s, l, i);
    }
}

/* Puts a square at each point. Those that are out of the robot's way are pale, and hide nothing. */
static status draw_points(painter *p, const layer *l, error *err)
{
    enum { SPARSE = 20000 };
    int size = layer_count(l) > SPARSE ? 2 : l->kind == LAYER_SCAN ? 4 : 3;
    colour paint = colour_of(p->scene, l), pale = mixed(COLOUR_PAPER, paint, 20);
    size_t stride = (size_t)p->canvas.width, count = stride * (size_t)p->canvas.height;
    uint8_t *hits = calloc(count, 1);
    if (!hits)
        return error_memory(err);
    find_hits(p, l, size, hits);
    for (int kind = HIT_PALE; kind <= (HIT_PALE | HIT_SOLID); kind++) {
        for (uint8_t *hit = hits; (hit = memchr(hit, kind, (size_t)(hits + count - hit))); hit++) {
            uint32_t *row = p->canvas.pixels + (hit - hits);
            for (int y = 0; y < size; y++, row += stride)
                for (int x = 0; x < size; x++)
                    row[x] = kind & HIT_SOLID ? paint : is_pale(row[x]) ? pale : row[x];
        }
    }
    free(hits);
    return OK;
}

static void draw_path(painter *p, const layer *l)
{
    enum { POINTS_DRAWN = 5000 };
    size_t count = layer_count(l);
    for (size_t i = 0; i < count; i += 1 + count / POINTS_DRAWN)
        canvas_line_to(&p->canvas, to_pixels(p->scene, layer_spot(l, i)));
    canvas_line_to(&p->canvas, to_pixels(p->scene, layer_spot(l, count - 1)));
    canvas_stroke(&p->canvas, 3, colour_of(p->scene, l));
}

static void draw_track(painter *p)
{
    const scene *s = p->scene;
    for (size_t i = 0; i < s->track.size / sizeof(spot); i++)
        canvas_line_to(&p->canvas, to_pixels(s, ((const spot *)s->track.data)[i]));
    canvas_stroke(&p->canvas, 3, TRACK);
}

static void draw_footprint(painter *p, const layer *l)
{
    spot corners[256];
    size_t count = layer_count(l) < COUNT(corners) ? layer_count(l) : COUNT(corners);
    for (size_t i = 0; i < count; i++)
        corners[i] = to_pixels(p->scene, layer_spot(l, i * layer_count(l) / count));
    colour paint = colour_of(p->scene, l);
    canvas_polygon(&p->canvas, corners, count, colour_faded(paint, 48), paint);
}

/* A disc on the position, with an arrow along the heading. */
static void draw_pose(painter *p, transform pose, double radius, colour paint)
{
    static const spot arrow[] = {{0, -2}, {19, -2}, {18, -7}, {31, 0}, {18, 7}, {19, 2}, {0, 2}};
    spot at = to_pixels(p->scene, position_of(pose)), corners[COUNT(arrow)];
    double ahead = cos(transform_heading(pose)), left = sin(transform_heading(pose));
    for (size_t i = 0; i < COUNT(arrow); i++)
        corners[i] = (spot){at.x + arrow[i].x * ahead - arrow[i].y * left,
                            at.y - arrow[i].x * left - arrow[i].y * ahead};
    canvas_disc(&p->canvas, at, radius + 1.5, COLOUR_PAPER);
    canvas_polygon(&p->canvas, corners, COUNT(corners), paint, paint);
    canvas_disc(&p->canvas, at, radius, paint);
    canvas_disc(&p->canvas, at, 2, COLOUR_PAPER);
}

/* How much a label in that box would hide, counting pixels that are not pale. */
static size_t hidden_by(const painter *p, box b)
{
    size_t hidden = 0;
    for (long y = (long)b.top; y < (long)b.bottom; y++)
        for (long x = (long)b.left; x < (long)b.right; x++)
            hidden += !is_pale(p->canvas.pixels[y * p->canvas.width + x]);
    return hidden;
}

/* Of the places around a spot, the one that hides least: a hidden wall would look like a door. */
static box place_label(const painter *p, spot at, double width)
{
    enum { HEIGHT = 20, AWAY = 16, INSET = 2 };
    static const spot sides[] = {{0, -1}, {0, 1},   {1, 0}, {-1, 0},
                                 {1, -1}, {-1, -1}, {1, 1}, {-1, 1}};
    box best = {0};
    size_t least = SIZE_MAX;
    for (size_t i = 0; least && i < 2 * COUNT(sides); i++) {
        spot side = sides[i % COUNT(sides)];
        double away = i < COUNT(sides) ? AWAY : AWAY + HEIGHT;
        double left = at.x + side.x * (away + width / 2) - width / 2;
        double top = at.y + side.y * (away + HEIGHT / 2.0) - HEIGHT / 2.0;
        left = fmax(p->area.left + INSET, fmin(left, p->area.right - INSET - width));
        top = fmax(p->area.top + INSET, fmin(top, p->area.bottom - INSET - HEIGHT));
        box b = {left, top, left + width, top + HEIGHT};
        size_t hidden = hidden_by(p, b);
        if (hidden < least) {
            least = hidden;
            best = b;
        }
    }
    return best;
}

/* Writes a pose's name and coordinates beside it. */
static void draw_label(painter *p, const char *name, transform pose, colour paint)
{
    enum { PADDING = 5 };
    spot metres = position_of(pose), at = to_pixels(p->scene, metres);
    if (!box_holds(p->area, at))
        return;
    char text[ROS_NAME_MAX + 64];
    snprintf(text, sizeof text, "%s (%.2f, %.2f)", name, round(metres.x * 100) / 100 + 0.0,
             round(metres.y * 100) / 100 + 0.0); /* adding 0 drops the sign of -0 */
    text_style style = {14, paint, .max_width = AREA_LEAST - 4 * PADDING};
    box b = place_label(p, at, canvas_measure(text, style) + 2 * PADDING);
    canvas_box(&p->canvas, b, colour_faded(COLOUR_PAPER, 190));
    canvas_text(&p->canvas, (spot){b.left + PADDING, (b.top + b.bottom) / 2}, text, style);
}

static status draw_layer(painter *p, const layer *l, error *err)
{
    colour paint = colour_of(p->scene, l);
    status rc = OK;
    if (layer_is_sensor(l)) {
        rc = draw_points(p, l, err);
    } else if (l->kind == LAYER_PATH) {
        draw_path(p, l);
        draw_pose(p, l->pose, 7, paint);
    } else if (l->kind == LAYER_FOOTPRINT) {
        draw_footprint(p, l);
    } else if (l->kind == LAYER_POSE) {
        draw_pose(p, l->pose, 7, paint);
    }
    if (layer_is_sensor(l) && !p->scene->has_robot)
        draw_pose(p, l->pose, 5, paint);
    return rc;
}

static void draw_labels(painter *p)
{
    const scene *s = p->scene;
    if (s->has_robot)
        draw_label(p, "robot", s->pose.transform, ROBOT);
    for (const layer *l = s->layers; l < s->layers + s->count; l++) {
        const char *name = l->kind == LAYER_PATH                 ? "path end"
                           : l->kind == LAYER_POSE               ? l->topic
                           : layer_is_sensor(l) && !s->has_robot ? l->frame
                                                                 : NULL;
        if (l->placed && name)
            draw_label(p, name, l->pose, mixed(colour_of(s, l), COLOUR_INK, 25));
    }
}

static void draw_axes(painter *p)
{
    const scene *s = p->scene;
    box area = p->area;
    bool long_numbers = fmax(fabs(s->x.low), fabs(s->x.high)) > 1000;
    double step = axis_step(s->x, long_numbers ? 100 : 44);
    canvas_rule(&p->canvas, area, s->x, step, true, true);
    canvas_rule(&p->canvas, area, s->y, step, false, true);
    canvas_frame(&p->canvas, area);
    text_style unit = {14, COLOUR_FAINT_INK, .align = 1};
    canvas_text(&p->canvas, (spot){area.right, area.bottom + 36}, "x (m) →", unit);
    canvas_text(&p->canvas, (spot){area.left - 7, TOP / 2.0}, "y (m) ↑", unit);
    char title[ROS_NAME_MAX + 64];
    snprintf(title, sizeof title, "frame %s, from above; squares of %g m", s->frame, step);
    canvas_text(&p->canvas, (spot){(area.left + area.right) / 2, TOP / 2.0}, title,
                (text_style){16, COLOUR_INK, 0.5, area.right - area.left - 20});
}

static status draw_all(painter *p, error *err)
{
    const scene *s = p->scene;
    if (has_grid(s, LAYER_COSTMAP))
        canvas_box(&p->canvas, p->area, UNKNOWN);
    bool is_first = true;
    for (layer_kind kind = 0; kind < LAYER_KINDS; kind++) {
        if (kind == LAYER_SCAN) { /* the lines go over what is solid and under what is not */
            draw_axes(p);
            canvas_clip(&p->canvas, p->area);
            if (s->track_length > 0)
                draw_track(p);
        }
        for (const layer *l = s->layers; l < s->layers + s->count; l++) {
            if (!l->placed || l->kind != kind)
                continue;
            if (kind > LAYER_COSTMAP ? draw_layer(p, l, err) : draw_grid(p, l, is_first, err))
                return err->code;
            is_first = false;
        }
    }
    if (s->has_robot)
        draw_pose(p, s->pose.transform, 9, ROBOT);
    draw_labels(p);
    canvas_unclip(&p->canvas);
    return OK;
}

status scene_draw(scene *s, buf *png, error *err)
{
    painter p = {.scene = s};
    choose_view(&p);
    make_legend(&p);
    box below = {p.area.left, p.area.bottom + BELOW - 4, p.area.right, 0};
    double height = p.area.bottom + BELOW + legend_draw(NULL, below, p.legend, p.legend_count) + 4;
    status rc = canvas_open(&p.canvas, (int)p.area.right + RIGHT, (int)height, err);
    if (rc == OK)
        rc = draw_all(&p, err);
    if (rc == OK) {
        legend_draw(&p.canvas, below, p.legend, p.legend_count);
        rc = canvas_write(&p.canvas, png, err);
    }
    canvas_close(&p.canvas);
    return rc;
}
