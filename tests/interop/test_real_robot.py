"""What the wire tests prove with additions to the stand-in, here on the real probe robot."""

import io
import json
import math
import signal

import PIL.Image
import pytest
from support.base import ZERO, twist
from support.client import run
from support.probe_values import WIDE, awkward, tame
from support.zenoh_peer import eventually

from . import sourced
from .setups import CYCLONE, ZENOH

LOCKS_OUT = ("2.0.0", "2.1.0", "2.2.0")
GO = twist(0.5)
FIBONACCI = {"action_name": "/fibonacci"}


def read(rosgate, topic, **arguments):
    return rosgate.call("get_topic_snapshot", topic=topic, timeout=20, **arguments)


def start_goal(rosgate, robot, order):
    goal = rosgate.call(
        "send_action_goal", **FIBONACCI, goal={"order": order}, wait_for_result=False
    )
    robot.wait_event("goal_started", order=order)
    return {**FIBONACCI, "goal_id": goal["goal_id"]}


def wait_zero(robot, topic="/cmd_vel"):
    robot.wait_event("received", topic=topic, msg=ZERO)


@pytest.mark.parametrize("topic", ["/cmd_vel", "/cmd_vel_best_effort"])
def test_a_command_from_the_shell_arrives_and_is_zeroed(robot, topic):
    done = run(
        *robot.flags, "call", "publish_message", f"topic={topic}", f"message={json.dumps(GO)}"
    )
    assert done.returncode == 0, done
    wait_zero(robot, topic)
    assert robot.received(topic) == [GO, ZERO]


@pytest.mark.parametrize("end", ["cancel", "close", "signal"])
def test_motion_and_goals_end_with_the_call_or_the_process(rosgate, robot, end):
    calls = [
        rosgate.start("publish_message", topic="/cmd_vel", message=GO, duration=40),
        rosgate.start("send_action_goal", **FIBONACCI, goal={"order": 500}),
    ]
    robot.wait_received("/cmd_vel", count=2)
    robot.wait_event("goal_started")
    if end == "cancel":
        for call in calls:
            call.cancel()
    else:
        rosgate.close() if end == "close" else rosgate.signal(signal.SIGTERM)
    wait_zero(robot)
    robot.wait_event("goal_canceled")
    assert robot.received("/cmd_vel")[-1] == ZERO


def test_stop_robot_ends_what_another_process_started(rosgate, robot, start_rosgate):
    start_goal(rosgate, robot, 500)
    result = start_rosgate(*robot.flags).call("stop_robot")
    assert {step["topic"] for step in result["zeroed"]} >= {"/cmd_vel", "/cmd_vel_best_effort"}
    assert result["at_rest"] is not True  # This robot's odometry always moves.
    wait_zero(robot)
    wait_zero(robot, "/cmd_vel_best_effort")
    robot.wait_event("goal_canceled", order=500)


def test_a_cancel_hits_one_goal_while_everything_else_goes_on(rosgate, robot):
    first, second = start_goal(rosgate, robot, 500), start_goal(rosgate, robot, 501)
    stuck = rosgate.start("call_service", service="/never", timeout=30)
    robot.wait_event("never_called")
    assert rosgate.call("publish_message", topic="/latched_in", message={"data": "x"})["published"]
    assert rosgate.call("call_service", service="/trigger")["values"]["success"]
    assert rosgate.call("cancel_action_goal", **first)["cancel_sent"]
    assert rosgate.call("get_action_status", **first, timeout=20)["status_text"] == "canceled"
    assert rosgate.call("get_action_status", **second)["result_pending"]
    robot.wait_event("goal_canceled")  # The robot reports it after the goal has ended.
    assert [e["order"] for e in robot.events if e["event"] == "goal_canceled"] == [500]
    assert not stuck.done
    stuck.cancel()


def test_a_refused_cancel_is_a_failure(rosgate, robot):
    goal = start_goal(rosgate, robot, 11)
    result = rosgate.call("cancel_action_goal", **goal)
    assert result.is_error and result["outcome"] == "refused"
    assert rosgate.call("get_action_status", **goal, timeout=20)["success"]


def test_a_rejected_goal_is_a_failure_on_every_link(rosgate, robot):
    result = rosgate.call("send_action_goal", **FIBONACCI, goal={"order": -1})
    assert result.is_error and result["success"] is False and "reject" in result["error"]


def test_slow_answers_outlast_the_default_time_outs_of_the_links(rosgate, robot):
    """rosbridge gives up on a call after 5 s, and Zenoh on a query after 10 s."""
    goal = rosgate.start("send_action_goal", **FIBONACCI, goal={"order": 55}, timeout=60)
    assert rosgate.call("call_service", service="/slow", timeout=20)["values"]["success"]
    assert len(goal.result(60)["values"]["sequence"]) == 56


def test_custom_messages_come_back_as_they_were_read(rosgate, robot):
    bridged = robot.link.startswith("rosbridge")
    for name, sent in [("tame", tame())] + [("awkward", awkward())] * (not bridged):
        [message] = read(rosgate, f"/{name}")["messages"]
        assert rosgate.call("publish_message", topic=f"/{name}_in", message=message)["published"]
        [arrived] = robot.wait_received(f"/{name}_in")
        del sent["header"]
        assert arrived == {**sent, "stamp": message["stamp"]}
    assert read(rosgate, "/nothing")["messages"] == [{}]
    wide = read(rosgate, "/wide")
    assert "wstring" in wide["error"] if bridged else wide["messages"] == [WIDE]


def test_every_reader_gets_every_static_frame(robot, start_rosgate):
    clients = [start_rosgate(*robot.flags) for _ in range(2)]
    for client in clients * 2:
        frames = client.call("get_tf_tree")["frames"]
        parents = {name: frame["parent"] for name, frame in frames.items()}
        assert parents == {"base_link": "odom", "camera": "base_link", "laser": "base_link"}
        assert "probe" in read(client, "/robot_description")["messages"][0]["data"]


@pytest.mark.parametrize("topic", ["/camera/image_raw", "/camera/image_raw/compressed"])
def test_a_picture_keeps_its_colours(rosgate, robot, topic):
    [image] = rosgate.call("get_camera_image", topic=topic, timeout=20).images
    picture = PIL.Image.open(io.BytesIO(image.data)).convert("RGB")
    top_right = picture.getpixel((picture.width * 7 // 8, picture.height // 8))
    assert top_right == pytest.approx((223, 32, 128), abs=12)


def test_the_log_has_what_was_logged_before(rosgate, robot):
    rosgate.call("call_service", service="/trigger")
    assert "triggered" in rosgate.call("get_logs", node="robot", level="warn").text


def test_large_clouds_arrive(rosgate, ros):
    sizes = {"/cloud": 300_000}
    # On Cyclone DDS, one this large is lost before it reaches the bridge's best-effort reader.
    if ros.setup.rosbridge and ros.setup.rmw != CYCLONE:
        sizes["/huge_cloud"] = 900_000
    with ros.extra("clouds"):
        for topic, points in sizes.items():
            summary = read(rosgate, topic, msg_type="sensor_msgs/PointCloud2")["summary"]
            assert (summary["valid"], summary["z"]) == (points, [3, 3])


def test_no_first_message_is_lost(rosgate, robot, ros):
    def publish(topic, message):
        return rosgate.call("publish_message", topic=topic, message=message)

    with ros.extra("shared"):
        eventually(lambda: len(rosgate.call("list_topics", match="/first/")["topics"]) == 8)
        for n in range(8):
            assert publish(f"/first/t{n}", {"data": "first"})["published"]
            assert robot.wait_received(f"/first/t{n}") == [{"data": "first"}]

        [scan] = read(rosgate, "/scan_small")["messages"]
        assert '"Infinity"' in publish("/scan_in", scan)["error"]  # A null could be either.
        scan["ranges"] = ["Infinity" if r is None else r for r in scan["ranges"]]
        assert publish("/scan_in", scan)["published"]
        assert robot.wait_received("/scan_in")[0]["ranges"][:2] == [2, math.inf]


def test_publishing_locks_no_other_publisher_out(rosgate, ros):
    """RobotWebTools/rosbridge_suite#908"""
    if ros.setup.rosbridge and ros.setup.rmw != ZENOH and sourced.version("rosapi") in LOCKS_OUT:
        pytest.skip("this rosbridge has the fault; see docs/rosbridge.md")
    with ros.extra("shared"):
        eventually(lambda: rosgate.call("list_topics", match="/shared")["topics"])
        ours = rosgate.call("publish_message", topic="/shared", message={"data": "ours"})
        assert ours["published"]
        theirs = {"topic": "/shared", "condition": 'data == "theirs"', "timeout": 20}
        assert not rosgate.call("wait_for_message", **theirs)["timed_out"]


@pytest.mark.links("rosbridge")
def test_every_rosapi_look_up_is_answered_or_refused_and_rosapi_lives(robot, start_rosgate):
    """The fixture asserts that it lives."""
    client = start_rosgate(*robot.flags, "--readonly")
    services = client.call("list_services", match="/rosapi/")["services"]
    assert len(services) > 20
    names = ["", "/missing", "/robot:key", "probe_msgs/msg/Awkward", "/fibonacci"]
    for service in services:
        template = client.call("describe", name=service).get("template") or {}
        texts = [key for key, value in template.items() if value == ""]
        for name in names if texts else [""]:
            result = client.call("call_service", service=service, args=dict.fromkeys(texts, name))
            assert "restart rosapi" not in result.text, (service, name)
    assert "/rosapi" in client.call("list_nodes")["nodes"]


@pytest.mark.links("zenoh")
def test_wildcards_never_reach_a_node(rosgate, robot):
    for selector in "**", "*/**", "**/trigger/**":
        assert "call_service" in rosgate.call("zenoh_get", selector=selector)["error"]
    assert "publish_message" in rosgate.call("zenoh_put", key="**/cmd_vel/**", value="x")["error"]
    assert not rosgate.call("zenoh_get", selector="@/*/router").is_error
    assert "chatter" in rosgate.call("zenoh_list_keys", duration_secs=2).text
    assert robot.events == []
