/* Nav2, and the localizers that are used with it. */
#include "diagnose/stacks.h"

static const phrase phrases[] = {
    {"Please set the initial pose", MEANS_CAUSE,
     "Give AMCL the robot's pose: publish it on initialpose, or launch with set_initial_pose."},
    {"Waiting for map", MEANS_CAUSE,
     "Check that the map server is active, has loaded its file, and publishes on that topic."},
    {"was outside bounds", MEANS_CAUSE,
     "Keep the goal and the robot inside the map. view_scene shows its extent."},
    {"Failed to create plan", MEANS_CAUSE,
     "Choose a goal that can be reached. view_scene with the global costmap shows what blocks "
     "the way; a robot_radius or an inflation that is too large closes passages."},
    {"Failed to transform a goal pose", MEANS_CAUSE,
     "Give the goal in a frame that is in TF, such as map."},
    {"detected collision ahead", MEANS_DETAIL,
     "view_scene with the local costmap shows the obstacle. If there is none, check the "
     "footprint, and whether the scan sees the robot's own body."},
    {"Robot to stop due to invalid source", MEANS_HOLD,
     "A sensor of the collision monitor is silent, late or cannot be transformed. Check its "
     "topic, stamps and frame against source_timeout."},
    {"Robot to stop due to", MEANS_HOLD,
     "Clear that zone; view_scene shows what is in it. If nothing is, the scan sees the robot's "
     "own body, or the zone is too large. Do not bypass the monitor."},
    {"Robot to continue normal operation", MEANS_RELEASE, NULL},
    {"Robot to ", MEANS_RELEASE, NULL}, /* it slows down, and no longer stops */
    {"Begin navigating from current location (", MEANS_ROUTE, NULL},
    {"Received goal preemption request", MEANS_ROUTINE, NULL},
    {"Passing new path to controller", MEANS_ROUTINE, NULL},
    {"Received a goal, begin computing", MEANS_ROUTINE, NULL},
    {"Received request to clear", MEANS_ROUTINE, NULL},
    {"This warning will appear once", MEANS_ROUTINE, NULL},
    {"Failed to transform initial pose in time", MEANS_ROUTINE, NULL},
    {"Client requested to cancel the goal", MEANS_ROUTINE, NULL},
    {"Failed to get result for", MEANS_ROUTINE, NULL}, /* after a cancel */
    {"Failed to cancel action server for", MEANS_ROUTINE, NULL},
    {"Aborting handle", MEANS_ROUTINE, NULL}, /* also for a goal that a newer one replaces */
    {"loop missed its desired rate", MEANS_LOAD, NULL},
    {"Behavior Tree tick rate", MEANS_LOAD, NULL},
    {"Goal failed", MEANS_OUTCOME, NULL},
    {"Controller patience exceeded", MEANS_OUTCOME, NULL},
    {"Aborting bringup", MEANS_OUTCOME, NULL},
    {"Failed to change state for node", MEANS_OUTCOME, NULL},
    {"Failed to reset nodes", MEANS_OUTCOME, NULL},
    {"An error has occurred during a node state transition", MEANS_OUTCOME, NULL},
    {"Action server is inactive", MEANS_OUTCOME, NULL},
    {0},
};

static const frame_setting frames[] = {
    {"global_frame_id", "odom_frame_id", "tf_broadcast", true},    /* AMCL */
    {"map_frame", "odom_frame", "transform_publish_period", true}, /* slam_toolbox */
    {"odom_frame_id", "base_frame_id", "transform_tolerance", false},
    {"odom_frame", "base_frame", "transform_timeout", false},
    {"local_frame", "robot_base_frame", "transform_tolerance", false},
    {"global_frame", "robot_base_frame", "transform_tolerance", false},
    {0},
};

static const node_part parts[] = {
    {"global_costmap", "planner_server"},
    {"local_costmap", "controller_server"},
    {0},
};

const stack stack_nav2 = {
    .words =
        {
            [WORD_MISSION] = WORDS("navigate", "waypoints"),
            [WORD_DRIVE] = WORDS("navigate"),
            [WORD_STEP] = WORDS("_path", "drive_on_heading"),
            [WORD_RECOVERY] = WORDS("spin", "backup", "wait"),
            [WORD_NO_STATE] = WORDS("nav2_msgs/", "bond/"),
            [WORD_SETTING] = WORDS("node_names", "autostart"),
            [WORD_LIMIT] = WORDS("max_velocity", "max_accel", "deadband_velocity",
                                 "*.desired_linear_vel", "*.max_vel_x", "*.vx_max"),
        },
    .phrases = phrases,
    .frames = frames,
    .parts = parts,
};
