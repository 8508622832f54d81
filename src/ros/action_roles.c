#include "ros/action_roles.h"

#include "base/text.h"

static const char *const steps[] = {"/follow_path",
                                    "/compute_path_to_pose",
                                    "/compute_path_through_poses",
                                    "/compute_route",
                                    "/compute_and_track_route",
                                    "/smooth_path",
                                    "/spin",
                                    "/backup",
                                    "/drive_on_heading",
                                    "/wait",
                                    "/assisted_teleop"};

static const char *const parents[] = {"/navigate_to_pose", "/navigate_through_poses",
                                      "/follow_waypoints", "/follow_gps_waypoints",
                                      "/dock_robot",       "/undock_robot"};

static bool ends_with_any(const char *name, const char *const *endings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_ends(name, endings[i]))
            return true;
    return false;
}

bool action_is_step(const char *name)
{
    return ends_with_any(name, steps, COUNT(steps));
}

bool action_is_known(const char *name)
{
    return action_is_step(name) || ends_with_any(name, parents, COUNT(parents));
}
