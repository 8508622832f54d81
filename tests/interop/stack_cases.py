"""Real Nav2 and ros2_control, healthy and broken, and what the first finding must say of each."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .stacks import Stack

STAMPED, TWIST = "geometry_msgs/msg/TwistStamped", "geometry_msgs/msg/Twist"
FORWARD = {"linear": {"x": 0.2}}
DRIVE = {"header": "auto", "twist": FORWARD}
REACH = {
    "joint_names": ["shoulder", "elbow"],
    "points": [{"positions": [0.5, 1.0], "time_from_start": {"sec": 2}}],
}


@dataclass(frozen=True)
class Case:
    name: str
    start: Callable[[Stack], None]
    cause: str | None  # A pattern for the first finding's evidence; None if the robot is healthy.
    focus: str

    def is_met_by(self, result: dict[str, Any]) -> bool:
        if "error" in result:
            return False
        alarms = [f for f in result["findings"] if f["severity"] != "info"]
        if self.cause is None:
            return not alarms
        return bool(alarms and re.search(self.cause, alarms[0]["evidence"]))


CASES: list[Case] = []


def case(cause: str | None, focus: str = "health") -> Callable[[Callable[[Stack], None]], None]:
    return lambda start: CASES.append(Case(start.__name__, start, cause, focus))


@case(None)
def nav2_idle(s: Stack) -> None:
    s.nav2()


@case(None, "motion")
def nav2_driving(s: Stack) -> None:
    s.nav2({"controller_server": {"FollowPath.desired_linear_vel": 0.15}})
    s.navigate(6, 1.5, wait=2)


@case(None, "goal")
def nav2_arrived(s: Stack) -> None:
    s.nav2()
    s.navigate()


@case("Please set the initial pose.*bring-up stopped at /planner_server")
def nav2_no_initial_pose(s: Stack) -> None:
    s.nav2({"amcl": {"set_initial_pose": False}}, ("planner_server", "Timed out waiting"))


@case("/planner_server, which is not running")
def nav2_planner_crashed(s: Stack) -> None:
    bonds = {"bond_timeout": 4.0}
    s.nav2({"/**": {"bond_heartbeat_period": 0.5}, "lifecycle_manager_navigation": bonds})
    s.processes["planner_server"].popen.kill()
    s.await_line("navigation", "Failed to change state")


@case("no transform from odom to base_link.*/base_driver")
def nav2_odometry_tf_stops(s: Stack) -> None:
    s.nav2()
    s.set("/base_driver", publish_tf=False)
    time.sleep(2)


@case("claims success", "goal")
def nav2_false_success(s: Stack) -> None:
    checker = {"plugin": "nav2_controller::SimpleGoalChecker", "xy_goal_tolerance": 25.0}
    s.nav2({"controller_server": {"goal_checker": checker}})
    s.navigate(6, 1)


@case("/collision_monitor.*Near", "goal")
def nav2_collision_stop(s: Stack) -> None:
    s.nav2({"lidar_driver": {"box": 0.28}})
    s.navigate(wait=5)


@case("outside bounds", "goal")
def nav2_goal_off_map(s: Stack) -> None:
    s.nav2()
    s.navigate(50, 50)


@case("frame_id 'world'", "goal")
def nav2_goal_in_unknown_frame(s: Stack) -> None:
    s.nav2()
    s.navigate(frame="world")


@case("sent nothing on /scan", "goal")
def nav2_scan_silent(s: Stack) -> None:
    s.nav2()
    s.set("/lidar_driver", enabled=False)
    s.navigate(wait=4)


@case("'/laser', and tf2 refuses")
def nav2_scan_frame_with_slash(s: Stack) -> None:
    s.nav2({"lidar_driver": {"frame_id": "/laser"}})


@case("not where it believes")
def nav2_wrong_pose(s: Stack) -> None:
    s.nav2({"amcl": {"initial_pose.x": 3.5, "initial_pose.y": 1.9}})


@case("/odom, which nobody publishes.*/wheel_odom")
def nav2_odometry_topic(s: Stack) -> None:
    s.nav2({"base_driver": {"topic": "wheel_odom"}})


@case("/base_driver.*no motion", "motion")
def nav2_motors_off(s: Stack) -> None:
    s.nav2({"base_driver": {"gain": 0.0}})
    s.navigate(wait=1)


@case("/cmd_vel.*TwistStamped")
def nav2_stamped_base(s: Stack) -> None:
    s.nav2({"base_driver": {"stamped": True}})


@case("use_sim_time is true on /(controller_server|local_costmap)")
def nav2_one_node_on_sim_time(s: Stack) -> None:
    s.nav2({"controller_server": {"use_sim_time": True}}, ("navigation", "Activating controller"))


@case(None)
def control_idle(s: Stack) -> None:
    s.control()


@case(None, "motion")
def control_driving(s: Stack) -> None:
    s.control()
    s.talk("teleop", "/base_controller/cmd_vel", STAMPED, DRIVE)


@case("older than|stamped .* behind", "motion")
def control_old_stamps(s: Stack) -> None:
    s.control()
    old = {"header": {"stamp": {"sec": int(time.time()) - 5}}, "twist": FORWARD}
    s.talk("teleop", "/base_controller/cmd_vel", STAMPED, old)


@case("servo_controller .* is inactive.*arm_controller has its joints")
def control_servo_to_inactive(s: Stack) -> None:
    s.control()
    topic = "/servo_controller/joint_trajectory"
    s.talk("servo_node", topic, "trajectory_msgs/msg/JointTrajectory", REACH)


@case("No controller is loaded for .* Base")
def control_no_drive_spawner(s: Stack) -> None:
    s.control(without="base_controller")


@case("no joint state broadcaster")
def control_no_broadcaster(s: Stack) -> None:
    s.control(without="joint_state_broadcaster")


@case("elbow is at 2.5")
def control_joint_past_limit(s: Stack) -> None:
    s.control(elbow=2.5)


@case("PATH_TOLERANCE_VIOLATED", "goal")
def control_arm_stuck(s: Stack) -> None:
    s.control(arm_follows=False)
    action = "control_msgs/action/FollowJointTrajectory"
    s.send("/arm_controller/follow_joint_trajectory", action, {"trajectory": REACH}, None)


@case("Two nodes broadcast the transform from odom to base_link, 0.80 m.*/base_controller")
def control_two_broadcasters(s: Stack) -> None:
    s.control()
    header = {"stamp": "now", "frame_id": "odom"}
    edge = {
        "header": header,
        "child_frame_id": "base_link",
        "transform": {"translation": {"x": 0.8}},
    }
    s.talk("filter", "/tf", "tf2_msgs/msg/TFMessage", {"transforms": [edge]})


@case("OVERHEAT")
def control_battery(s: Stack) -> None:
    s.control()
    state = {"percentage": 0.02, "power_supply_health": 2, "present": True}
    s.talk("bms", "/battery_state", "sensor_msgs/msg/BatteryState", state, 2)


@case("emergency_stop is true")
def control_emergency_stop(s: Stack) -> None:
    s.control()
    s.talk("safety", "/emergency_stop", "std_msgs/msg/Bool", {"data": True}, 2)


# These ten were invented after the checks were written. docs/diagnose.md has their first score.

STOPPED = ("navigation", "Aborting bringup")


@case("/controller_server.*RegulatedPurePursuit")
def nav2_plugin_misspelt(s: Stack) -> None:
    plugin = {"plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuit"}
    s.nav2({"controller_server": {"FollowPath": plugin}}, STOPPED)


@case("failed to plan", "goal")
def nav2_radius_too_large(s: Stack) -> None:
    wide = {"robot_radius": 2.0, "inflation.inflation_radius": 2.5}
    s.nav2({"global_costmap/global_costmap": wide})
    s.navigate(wait=6)


@case("/amcl subscribes to /laser/data")
def nav2_localizer_on_wrong_scan(s: Stack) -> None:
    s.nav2({"amcl": {"scan_topic": "laser/data"}}, ("planner_server", "Timed out waiting"))


@case("no frame odom_combined")
def nav2_costmap_in_wrong_frame(s: Stack) -> None:
    frame = {"local_costmap/local_costmap": {"global_frame": "odom_combined"}}
    s.nav2(frame, ("controller_server", "Timed out waiting"))


@case("/controller_server.*(zero|desired_linear_vel)", "goal")
def nav2_speed_of_zero(s: Stack) -> None:
    still = {"FollowPath.desired_linear_vel": 0.0, "FollowPath.min_approach_linear_velocity": 0.0}
    s.nav2({"controller_server": still})
    s.navigate(wait=8)


@case("spin.*not available|action /spin")
def nav2_no_behavior_server(s: Stack) -> None:
    names = ["controller_server", "planner_server", "velocity_smoother", "collision_monitor"]
    manager = {"lifecycle_manager_navigation": {"node_names": [*names, "bt_navigator"]}}
    s.nav2(manager, STOPPED, without="behavior_server")


@case("/cmd_vel_smoothed.*/cmd_vel_raw|/cmd_vel_raw.*/cmd_vel_smoothed")
def nav2_monitor_on_wrong_input(s: Stack) -> None:
    s.nav2({"collision_monitor": {"cmd_vel_in_topic": "cmd_vel_raw"}})


@case("left_wheel_joint")
def control_wheel_misnamed(s: Stack) -> None:
    s.control({"base_controller": {"left_wheel_names": ["left_wheel_joint"]}})


@case("GenericSistem")
def control_hardware_plugin_misspelt(s: Stack) -> None:
    s.control(plugin="GenericSistem")


@case("joint_1|don't match", "goal")
def control_goal_for_other_joints(s: Stack) -> None:
    s.control()
    goal = {"trajectory": REACH | {"joint_names": ["joint_1", "joint_2"]}}
    action = "control_msgs/action/FollowJointTrajectory"
    s.send("/arm_controller/follow_joint_trajectory", action, goal, None)
