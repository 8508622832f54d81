/* ROS itself, its usual tools, and the words that robots' makers have in common. */
#include "diagnose/stacks.h"

static const phrase phrases[] = {
    {"SubscriberCallback triggered over", MEANS_ROUTINE, NULL},
    {"Publisher already registered for", MEANS_ROUTINE, NULL},
    {"has an inertia specified in the URDF", MEANS_ROUTINE, NULL},
    {"Failed to meet update rate", MEANS_LOAD, NULL},
    {"Message Filter dropping message", MEANS_DETAIL, NULL},
    {"Caught exception in callback for transition", MEANS_OUTCOME, NULL},
    {"Error occurred while doing error handling", MEANS_OUTCOME, NULL},
    {"does not have error state implemented", MEANS_OUTCOME, NULL},
    {0},
};

static const frame_setting frames[] = {
    {"world_frame", "base_link_frame", "publish_tf", true}, /* robot_localization */
    {0},
};

const stack stack_common = {
    .words =
        {
            [WORD_ORDER] =
                WORDS("cmd", "command", "target", "goal", "setpoint", "desired", "reference"),
            [WORD_ONLOOKER] =
                WORDS("rosbridge", "rosapi", "rviz", "rqt", "foxglove", "ros2cli", "rosbag2_rec",
                      "plotjuggler", "rosgate", "rosboard", "zenoh_bridge", "web_video"),
            [WORD_HELPER] = WORDS("transform_listener", "_rclcpp_node", "launch_ros",
                                  "static_transform", "parameter_bridge", "gz_bridge", "_client"),
            [WORD_NO_STATE] = WORDS("action_msgs/", "lifecycle_msgs/", "diagnostic_msgs/",
                                    "geometry_msgs/", "gazebo_msgs/", "visualization_msgs/",
                                    "nav_msgs/", "/JointState", "/MultiDOFJointState"),
            [WORD_TROUBLE] = WORDS("waiting for", "timed out", "fail", "cannot", "can't",
                                   "could not", "unable", "not available", "ignoring", "retrying"),
            [WORD_STATE] =
                WORDS("battery", "bms$", "status", "state$", "safety", "hazard", "mode$"),
            [WORD_ALARM] =
                WORDS("e_stop", "emergency", "protective_stop", "safeguard_stop", "safety_stop",
                      "run_stop", "lockout", "fault", "error$", "fail", "violation", "over_heat",
                      "over_temp", "over_current", "over_voltage", "under_voltage", "dead$",
                      "stall", "cliff", "bump", "wheel_drop", "kidnap"),
            [WORD_READY] = WORDS("motor_enable", "motors_enable", "motor_power", "motors_on$",
                                 "drives_enable", "drives_power", "motion_possible",
                                 "program_running", "e_stop_ok", "e_stop_release"),
            [WORD_ALL_CLEAR] =
                WORDS("no$", "not$", "none", "ok$", "release", "clear", "reset", "enable", "allow",
                      "ignore", "count", "threshold", "limit", "last$"),
            [WORD_LOCK] = WORDS("lock", "pause", "stop"),
            [WORD_CHARGE] = WORDS("percent", "soc$", "state_of_charge", "charge_estimate"),
        },
    .phrases = phrases,
    .frames = frames,
};
