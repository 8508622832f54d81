/* MoveIt and Servo. */
#include "diagnose/stacks.h"

static const phrase phrases[] = {
    {"Unable to identify any set of controllers", MEANS_CAUSE,
     "Give every joint of the group an active controller in MoveIt's controller settings. "
     "diagnose with focus \"arm\" checks them."},
    {"Known controllers and their joints", MEANS_OUTCOME, NULL},
    {"Failed to fetch current robot state", MEANS_OUTCOME, NULL},
    {"Apparently trajectory initialization failed", MEANS_OUTCOME, NULL},
    {"No 3D sensor plugin(s) defined", MEANS_ROUTINE, NULL},
    {"/recognize_objects not available", MEANS_ROUTINE, NULL},
    {"Resolution not specified for Octomap", MEANS_ROUTINE, NULL},
    {0},
};

const stack stack_moveit = {
    .words =
        {
            [WORD_MISSION] = WORDS("move_action"),
            [WORD_HELPER] = WORDS("moveit", "_private", "interactive_marker"),
            /* A launch file's `name` renames every node of a process, and this one has several. */
            [WORD_DOUBLED] = WORDS("move_group"),
            [WORD_NO_STATE] = WORDS("moveit_msgs/"),
            [WORD_ARM_SETTING] = WORDS("robot_description_semantic",
                                       "moveit_simple_controller_manager.controller_names",
                                       "moveit_simple_controller_manager.*.joints",
                                       "moveit_simple_controller_manager.*.action_ns"),
        },
    .phrases = phrases,
};
