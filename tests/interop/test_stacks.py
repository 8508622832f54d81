"""Stops on real Nav2 and on a real diff_drive_controller."""

import os
import time

import pytest
from support import places
from support.actions import CANCELED, SUCCEEDED
from support.base import TWIST, ZERO, twist
from support.model import LATCHED
from support.zenoh_peer import eventually

from . import sourced
from .figures import milliseconds
from .rig import START_TIME

pytestmark = [pytest.mark.real, pytest.mark.timeout(0)]  # Each wait has a limit.
STACKS = sourced.HERE / "stacks"
NAVIGATE = "nav2_msgs/action/NavigateToPose"
STATES = "position", "velocity"
NAV2 = {
    "nav2_controller": "controller_server",
    "nav2_planner": "planner_server",
    "nav2_bt_navigator": "bt_navigator",
    "nav2_lifecycle_manager": "lifecycle_manager",
}


def wait_logged(rig, process, text):
    eventually(lambda: rig.dead() or text in rig.processes[process].log.read_text(), START_TIME)
    assert not rig.dead(), "\n".join(rig.dead())


def start_nav2(base):
    """It drives the base, which has no time-out, so only Nav2's own zero stops it."""

    def whereabouts(_):
        base.advance()
        return {"transforms": [places.edge("odom", "base_link", base.x, base.y, yaw=base.yaw)]}

    base.node.publisher("/tf", places.TF, whereabouts, hz=20)
    places.broadcast(base.node, places.edge("map", "odom"))
    trees = sourced.prefix_of("nav2_bt_navigator") / "share/nav2_bt_navigator/behavior_trees"
    tree = f"default_nav_to_pose_bt_xml:={trees}/navigate_w_replanning_time.xml"
    for package, name in NAV2.items():
        flags = ["--ros-args", "--params-file", STACKS / "nav2.yaml", "-p", tree]
        base.bot.rig.spawn(name, sourced.program(package, name), *flags)
    wait_logged(base.bot.rig, "lifecycle_manager", "Managed nodes are active")


@pytest.mark.needs(*NAV2, "nav2_navfn_planner", "nav2_regulated_pure_pursuit_controller")
def test_stop_robot_cancels_another_clients_nav2_goal(base, start_rosgate, rounds, measured):
    bot, states, delays = base.bot, {}, []

    def note(message):
        for entry in message["status_list"]:
            states[bytes(entry["goal_info"]["goal_id"]["uuid"])] = entry["status"]

    start_nav2(base)
    statuses = "action_msgs/msg/GoalStatusArray"
    watcher = bot.node("/dispatcher")
    watcher.subscriber("/navigate_to_pose/_action/status", statuses, note, LATCHED)
    bot.define(NAVIGATE, "geometry_msgs/PoseStamped pose\nstring behavior_tree\n---\n---\n")
    for _ in range(rounds):
        client, uuid = start_rosgate(*bot.flags), os.urandom(16)
        client.call("list_topics")
        pose = {"header": places.header("map"), "pose": places.pose(base.x + 3, base.y)}
        watcher.send_goal("/navigate_to_pose", NAVIGATE, {"pose": pose}, uuid)
        eventually(lambda far=base.x + 0.15: base.x > far)
        asked = time.monotonic()
        result = client.call("stop_robot")
        eventually(lambda goal=uuid: states[goal] >= SUCCEEDED)
        assert states[uuid] == CANCELED and not result.is_error and result["at_rest"], result
        moving = bot.find("received", topic="/cmd_vel")
        last = next(event for event in reversed(moving) if event["msg"] != ZERO)
        delays.append(base.wait_command(ZERO, after=last)["time"] - asked)
        client.close()
    measured(f"each goal ended CANCELED, and the base stood after {milliseconds(delays)}")


def description():
    def wheel(name):
        ends = f'<parent link="base_link"/><child link="{name}"/>'
        return f'<link name="{name}"/><joint name="{name}" type="continuous">{ends}</joint>'

    def motor(name):
        start = '<param name="initial_value">0</param>'
        states = (f'<state_interface name="{n}">{start}</state_interface>' for n in STATES)
        return f'<joint name="{name}"><command_interface name="velocity"/>{"".join(states)}</joint>'

    mock = "<plugin>mock_components/GenericSystem</plugin>"
    mock += '<param name="calculate_dynamics">true</param>'
    return (
        f'<robot name="cart"><link name="base_link"/>{wheel("left")}{wheel("right")}'
        f'<ros2_control name="cart" type="system"><hardware>{mock}</hardware>'
        f"{motor('left')}{motor('right')}</ros2_control></robot>"
    )


@pytest.mark.needs("controller_manager", "diff_drive_controller")
def test_diff_drive_controller_takes_each_stamp(make_robot, start_rosgate, rounds, measured):
    """It ignores a command that is 0.5 s old, and stops by itself 0.5 s after the last stamp."""
    bot, wheels, overshoots, delays = make_robot(), {}, [], []
    node, file = bot.node("/cart"), STACKS / "control.yaml"
    node.publisher(
        "/robot_description", "std_msgs/msg/String", {"data": description()}, qos=LATCHED
    )
    manager = sourced.program("controller_manager", "ros2_control_node")
    bot.rig.spawn("controllers", manager, "--ros-args", "--params-file", file)
    bot.rig.run("python3", "-m", "controller_manager.spawner", "wheels", "--param-file", file)
    node.subscriber("/wheels/odom", "nav_msgs/msg/Odometry", lambda m: wheels.update(m["pose"]))
    node.subscriber("/wheels/cmd_vel_out", f"{TWIST}Stamped")
    eventually(lambda: wheels)

    def obeyed(command, since):
        def matches(event):
            return event["time"] > since and event["msg"]["twist"] == command

        return bot.wait_event("received", matches, topic="/wheels/cmd_vel_out")["time"]

    go = {"topic": "/wheels/cmd_vel", "message": {"twist": twist(0.3)}}
    for _ in range(rounds):
        client = start_rosgate(*bot.flags, config={"velocity_hold": 0.2})
        asked = time.monotonic()
        assert client.call("publish_message", **go)["published"]
        moving = obeyed(twist(0.3), asked)
        delays.append(obeyed(ZERO, moving) - moving)
        start = wheels["pose"]["position"]["x"]
        result = client.call("publish_message", **go, distance=0.3)
        assert result["ended_by"] == "distance" and result["odometry"]["at_rest"], result
        driven = wheels["pose"]["position"]["x"] - start
        assert result["odometry"]["distance_m"] == pytest.approx(driven, abs=0.05)
        overshoots.append(driven - 0.3)
        client.close()
    assert "Ignoring" not in bot.rig.processes["controllers"].log.read_text()
    measured(
        f"a first command with a hold of 200 ms drove the wheels for {milliseconds(delays)}; "
        f"0.3 m at 0.3 m/s went {max(overshoots) * 100:.1f} cm too far at worst"
    )
