/* Whether the robot is where it believes: its scan on the map, and the localizer's own doubt. */
#include "diagnose/checks.h"
#include "view/map_fit.h"

#include <math.h>

/* In metres. AMCL begins with half of this. */
#define WIDE_SPREAD 1.0
/* A transform that is further from the scan's stamp says nothing of where that was taken. */
#define LONGEST_GAP (1500 * MILLISECOND)

/* NaN if the scan cannot be placed on the map, which other checks explain. */
static double measure(const observations *o, const watch *chart, const watch *scan)
{
    layer ground = {LAYER_MAP, .root = seen_latest(chart)},
          beams = {LAYER_SCAN, .root = seen_latest(scan)};
    const watch *tf = seen_tf_for(o, scan->name);
    char frame[ROS_NAME_MAX];
    tf_answer at;
    error ignored;
    double share = NAN;
    value_text(value_get(ground.root, "header.frame_id"), frame, sizeof frame);
    if (tf && scan->frame &&
        tf_lookup(tf->tf, frame, scan->frame, scan->last.stamp, &at, &ignored) == OK &&
        at.gap < LONGEST_GAP && at.gap > -LONGEST_GAP &&
        layer_place(&ground, TRANSFORM_IDENTITY, &ignored) == OK &&
        layer_place(&beams, at.transform, &ignored) == OK)
        share = map_fit_share(&ground, &beams);
    layer_free(&ground);
    layer_free(&beams);
    return share;
}

static bool goes_with(const watch *w, const watch *chart)
{
    return w->latest && name_is_under(w->name, name_parent(chart->name));
}

/* A mapper's map lags behind its scans, and is nearly empty at first. */
static bool is_being_made(const observations *o, const watch *chart)
{
    for (const watch *w = NULL; chart->entry->providers && (w = seen_next(o, WATCH_SENSOR, w));)
        if (topic_has_end(w->entry, chart->entry->ends->node, false))
            return true;
    return false;
}

static void check_map(const observations *o, const watch *chart, bool *written, report *r)
{
    const watch *scan = NULL, *estimate = NULL;
    double share = NAN;
    /* A second lidar may look at the floor, so the best one counts. */
    for (const watch *w = NULL; (w = seen_next(o, WATCH_SENSOR, w));) {
        double own = goes_with(w, chart) ? measure(o, chart, w) : NAN;
        if (!isnan(own) && !(own <= share)) {
            share = own;
            scan = w;
        }
    }
    for (const watch *w = NULL; !estimate && (w = seen_next(o, WATCH_ESTIMATE, w));)
        estimate = goes_with(w, chart) ? w : NULL;
    pose_spread doubt = map_fit_spread(seen_latest(estimate));
    if (scan && !*written)
        map_fit_write(report_details(r), scan->name, share, doubt);
    *written |= scan != NULL;
    if (!(share < MAP_FIT_POOR) && !(doubt.position > WIDE_SPREAD))
        return;
    finding *f = report_add(
        r, is_being_made(o, chart) ? SEVERITY_INFO : SEVERITY_WARNING, CHECK_LOCALIZATION,
        chart->name, "The robot is probably not where it believes on %s.%s%s", chart->name,
        scan ? report_text(r, " %.0f%% of %s lies on the map's obstacles.", 100 * share, scan->name)
             : "",
        estimate ? report_text(r, " %s has a standard deviation of %.2f m and %.0f degrees.",
                               estimate->name, doubt.position, doubt.yaw * 180 / M_PI)
                 : "");
    f->fix = "view_scene shows the misfit. Give the localizer the true pose on initialpose. If it "
             "does not fit then, check the map, the lidar's mounting in TF, and the odometry.";
    report_follows(r, f, ABOUT_PLACE);
    report_explains(r, f, ABOUT_PLACE);
    if (scan)
        report_explains_takers(r, f, scan->entry);
}

void check_localization(const observations *o, report *r)
{
    bool written = false;
    for (const watch *w = NULL; (w = seen_next(o, WATCH_MAP, w));) {
        if (w->latest)
            check_map(o, w, &written, r);
        else
            report_skip(r, "localization", "no map came on %s", w->name);
    }
}
