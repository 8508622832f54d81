#include "ros/transform.h"

#include <math.h>

transform transform_read(value v)
{
    value place = value_get(v, "translation"), turn = value_get(v, "rotation");
    if (place.kind == VALUE_NONE) {
        place = value_get(v, "position");
        turn = value_get(v, "orientation");
    }
    transform t;
    value_axes(place, t.translation, 3);
    value_axes(turn, t.rotation, 4);
    return t;
}

transform transform_on_ground(double x, double y, double yaw)
{
    return (transform){{x, y, 0}, {0, 0, sin(yaw / 2), cos(yaw / 2)}};
}

static double dot(const double a[4], const double b[4])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
}

transform transform_normalized(transform t)
{
    double length = sqrt(dot(t.rotation, t.rotation));
    for (size_t i = 0; i < 4; i++)
        t.rotation[i] = isnormal(length) ? t.rotation[i] / length : (double)(i == 3);
    return t;
}

transform transform_join(transform outer, transform inner)
{
    const double *a = outer.rotation, *b = inner.rotation;
    transform t = {.rotation = {a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
                                a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
                                a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
                                a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2]}};
    transform_point(&outer, inner.translation, t.translation);
    return t;
}

transform transform_inverse(transform t)
{
    transform back = {.rotation = {-t.rotation[0], -t.rotation[1], -t.rotation[2], t.rotation[3]}};
    double opposite[3] = {-t.translation[0], -t.translation[1], -t.translation[2]};
    transform_point(&back, opposite, opposite);
    memcpy(back.translation, opposite, sizeof opposite);
    return back;
}

transform transform_between(transform a, transform b, double ratio)
{
    double cosine = dot(a.rotation, b.rotation), from = 1 - ratio, to = ratio;
    if (fabs(cosine) < 1 - 1e-9) {
        double angle = acos(fabs(cosine));
        from = sin(from * angle);
        to = sin(to * angle);
    }
    for (size_t i = 0; i < 3; i++)
        a.translation[i] += (b.translation[i] - a.translation[i]) * ratio;
    for (size_t i = 0; i < 4; i++)
        a.rotation[i] = from * a.rotation[i] + (cosine < 0 ? -to : to) * b.rotation[i];
    return transform_normalized(a);
}

void transform_angles(transform t, double angles[3])
{
    double x = t.rotation[0], y = t.rotation[1], z = t.rotation[2], w = t.rotation[3];
    double sine = 2 * (w * y - z * x);
    if (fabs(sine) > 1 - 1e-12) { /* roll and yaw share an axis; tf2 gives it all to roll */
        angles[0] = remainder(2 * atan2(x, w), 2 * M_PI);
        angles[1] = copysign(M_PI / 2, sine);
        angles[2] = 0;
        return;
    }
    angles[0] = atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y));
    angles[1] = asin(sine);
    angles[2] = atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z));
}

double transform_heading(transform t)
{
    double angles[3];
    transform_angles(t, angles);
    return angles[2];
}
