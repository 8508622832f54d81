/* ros2_control and its controllers. */
#include "diagnose/stacks.h"

static const phrase phrases[] = {
    {"Ignoring the received message", MEANS_CAUSE,
     "Stamp each command with the robot's present time: check the sender's use_sim_time, and "
     "synchronise its clock with the robot's."},
    {"Waiting for data on 'robot_description'", MEANS_CAUSE,
     "Start robot_state_publisher with the URDF, or remap the manager's robot_description."},
    {"tolerance violation", MEANS_CAUSE,
     "The joint did not follow. Check that it is powered and free, and that the trajectory is "
     "not too fast for the controller's constraints."},
    {"Can't accept new ", MEANS_REFUSAL, NULL},
    {"Velocity command timed out", MEANS_ROUTINE, NULL},
    {"zero timestamp, setting it to current time", MEANS_ROUTINE, NULL},
    {"FIFO RT scheduling", MEANS_ROUTINE, NULL},
    {"[Deprecated]", MEANS_ROUTINE, NULL},
    {"Overrun ", MEANS_LOAD, NULL},
    {"High execution jitter", MEANS_LOAD, NULL},
    {"has bad periodicity", MEANS_LOAD, NULL},
    {0},
};

static const frame_setting frames[] = {
    {"odom_frame_id", "base_frame_id", "enable_odom_tf", true},
    {0},
};

const stack stack_ros2_control = {
    .words =
        {
            [WORD_STEP] = WORDS("trajectory"),
            [WORD_HELPER] = WORDS("spawner"),
            [WORD_COMMAND] = WORDS("joint_trajectory", "commands", "reference"),
            [WORD_NO_STATE] = WORDS("control_msgs/", "controller_manager_msgs/"),
            [WORD_LIMIT] = WORDS("linear.x.max_velocity", "angular.z.max_velocity"),
        },
    .phrases = phrases,
    .frames = frames,
};
