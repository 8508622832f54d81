#include "types/shorthand.h"

#include "base/json_writer.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

/* Two digits, as in z: 0.7, w: 0.7, are near enough. */
#define UNIT_SLACK 0.02

enum { CONSTANTS_SHOWN = 24 };

static const char *const angle_names[][2] = {
    {"roll", "roll_deg"}, {"pitch", "pitch_deg"}, {"yaw", "yaw_deg"}};

/* NaN if v is no number. */
static double number_of(encoder *e, value v)
{
    v = encoder_unwrap(v, &e->scratch);
    return v.kind == VALUE_BOOL ? NAN : value_number(v);
}

/* Reads the angles that are given, in radians, and counts them. */
static status read_angles(encoder *e, const place *at, value object, double angles[3],
                          size_t *count)
{
    for (size_t i = 0; i < 2 * COUNT(angle_names); i++) {
        const char *name = angle_names[i / 2][i % 2], *in_degrees = angle_names[i / 2][1];
        value given = value_member(object, span_of(name));
        double angle = number_of(e, given);
        if (given.kind == VALUE_NONE)
            continue;
        ++*count;
        if (!isfinite(angle))
            error_format(e->err, "must have a number as its %s", name);
        else if (name != in_degrees && value_member(object, span_of(in_degrees)).kind)
            error_format(e->err, "has both %s and %s", name, in_degrees);
        else if (name != in_degrees && fabs(angle) > 2 * M_PI + 0.01)
            error_format(e->err,
                         "has a %s of %g radians, which is over a full turn. For degrees, write %s",
                         name, angle, in_degrees);
        else {
            angles[i / 2] = name == in_degrees ? angle * M_PI / 180 : angle;
            continue;
        }
        return encoder_fail(e, at, ERR_INPUT);
    }
    return OK;
}

/* About the fixed axes x, y and z in that order, as tf2's setRPY has it. */
static void write_quaternion(buf *json, const double angles[3])
{
    double cr = cos(angles[0] / 2), cp = cos(angles[1] / 2), cy = cos(angles[2] / 2);
    double sr = sin(angles[0] / 2), sp = sin(angles[1] / 2), sy = sin(angles[2] / 2);
    jw_object(json, NULL);
    jw_double(json, "x",
              sr * cp * cy - cr * sp * sy + 0.0); /* adding 0 takes the sign off a zero */
    jw_double(json, "y", cr * sp * cy + sr * cp * sy + 0.0);
    jw_double(json, "z", cr * cp * sy - sr * sp * cy + 0.0);
    jw_double(json, "w", cr * cp * cy + sr * sp * sy);
    jw_end_object(json);
}

static status check_length(encoder *e, const place *at, value object)
{
    bool has_w = value_get(object, "w").kind != VALUE_NONE;
    double length = !has_w;
    for (value_walk w = value_items(object); value_next(&w);)
        length = hypot(length,
                       w.key.size == 1 && strchr("xyzw", *w.key.data) ? number_of(e, w.item) : 0);
    /* With no w, even a small z was meant as an angle, and would turn twice as far. */
    double slack = has_w ? UNIT_SLACK : 1e-4;
    /* An IMU that has no orientation sends zeros. What is no number is refused further on. */
    if (!(fabs(length - 1) > slack) || (length == 0 && text_ends(e->root->name, "/Imu")))
        return OK;
    error_format(
        e->err,
        "has the length %.4g%s, and a rotation has 1. Its x, y and z are not angles: write "
        "{\"yaw_deg\": 90}, or roll, pitch and yaw in radians",
        length, has_w ? "" : " with the default w of 1");
    return encoder_fail(e, at, ERR_INPUT);
}

status shorthand_quaternion(encoder *e, const place *at, value *v, buf *json)
{
    double angles[3] = {0};
    size_t count = 0;
    status rc = read_angles(e, at, *v, angles, &count);
    if (rc || !count)
        return rc || !e->options.unit_rotations ? rc : check_length(e, at, *v);
    if (count != value_count(*v))
        return encoder_refuse(
            e, at, "either x, y, z and w, or roll, pitch and yaw (or yaw_deg and so on)", *v);
    write_quaternion(json, angles);
    return json->failed ? error_memory(e->err) : value_open_json(buf_span(json), v, e->err);
}

bool shorthand_duration(encoder *e, value v, nanos *out)
{
    double seconds = number_of(e, v);
    if (!(fabs(seconds) <= INT32_MAX))
        return false;
    *out = (nanos)trunc(seconds) * SECOND + llround((seconds - trunc(seconds)) * 1e9);
    return true;
}

static bool is_word_for_a_number(const char *name)
{
    return !strcasecmp(name, "nan") || !strcasecmp(name, "inf") || !strcasecmp(name, "infinity");
}

status shorthand_constant(encoder *e, const place *at, value *v)
{
    const ros_type *owner = at->parent->field ? at->parent->field->nested : e->root;
    char name[ROS_NAME_MAX], hint[256];
    if (v->kind != VALUE_STRING || !owner->constant_count)
        return OK;
    text_copy(name, sizeof name, text_trim(value_string(*v, &e->scratch)));
    nearest near = {.wanted = name};
    for (size_t i = 0; i < owner->constant_count; i++) {
        if (strcasecmp(owner->constants[i].name, name) == 0)
            return value_open_json(span_of(owner->constants[i].json), v, e->err);
        nearest_offer(&near, owner->constants[i].name);
    }
    if (!isalpha((unsigned char)*name) || is_word_for_a_number(name))
        return OK;
    buf names = {0};
    for (size_t i = 0; i < owner->constant_count && i < CONSTANTS_SHOWN; i++)
        buf_printf(&names, "%s%s", i ? ", " : "", owner->constants[i].name);
    error_format(e->err, "must be a number or a constant's name, not \"%.60s\".%s %s has %s%s",
                 name, nearest_hint(&near, hint, sizeof hint), owner->name, buf_text(&names),
                 owner->constant_count > CONSTANTS_SHOWN ? " and more" : "");
    buf_free(&names);
    return encoder_fail(e, at, ERR_INPUT);
}
