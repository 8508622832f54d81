"""Zenoh on a narrow, distant or dying network. The tests that use `robot` run on real ROS too."""

import contextlib
import json
import time

import pytest
from support.actions import CANCELED
from support.base import GO, ZERO, Base
from support.link_driver import link_to
from support.probe_values import STRING, image
from support.proxy import HOST, Proxy
from support.zenoh_peer import eventually

pytestmark = pytest.mark.links("zenoh")
rmw_only = pytest.mark.links("rmw_zenoh")
CAMERA = "/camera/image_raw"


@pytest.fixture
def standin(make_robot):
    return make_robot(probe=True, patient=False)


@pytest.fixture
def network(robot):
    """A network between rosgate and the robot, which other clients do not share."""
    port = int(robot.flags[robot.flags.index("--zenoh") + 1].rpartition(":")[2])
    with contextlib.closing(Proxy(port)) as proxy:
        proxy.url = f"tcp/{HOST}:{proxy.port}"
        yield proxy
        proxy.shape()  # Or what is left in the buffers would hold up the router's end.


def fill_with_frames(client):
    """Reads a camera of 37 Mbit/s, until the socket's buffers hold many seconds of it."""
    reading = client.start("get_topic_snapshot", topic=CAMERA, count=100, timeout=50)
    eventually(lambda: CAMERA in client.call("get_connection_status")["active_subscriptions"])
    time.sleep(1)
    return reading


@pytest.mark.parametrize("round_trip", [0, 0.42])
def test_a_stop_does_not_wait_behind_a_camera(network, robot, rosgate, start_rosgate, round_trip):
    """The client has not written before, so the stop also needs the nodes' attachment layouts."""
    goal = {"action_name": "/fibonacci", "goal": {"order": 500}, "wait_for_result": False}
    assert not rosgate.call("send_action_goal", **goal).is_error
    client = start_rosgate("--zenoh", network.url)
    network.shape(round_trip=round_trip, mbit=2)
    reading = fill_with_frames(client)
    stopping = client.start("stop_robot")
    robot.wait_event("received", topic="/cmd_vel", msg=ZERO, timeout=5)
    robot.wait_event("goal_canceled", order=500, timeout=5)
    stopped = stopping.result()
    if robot.link == "ros2dds":
        return  # A bridge blocks on a reliable camera, and passes nothing else on meanwhile.
    assert client.call("call_service", service="/trigger")["values"]["success"]
    assert client.call("get_topic_snapshot", topic="/odom")["messages"]
    assert stopped["at_rest"] is not None and not reading.done


def test_everything_works_from_a_cold_start_on_a_distant_link(network, robot, start_rosgate):
    network.shape(round_trip=0.42)
    clients = [start_rosgate("--zenoh", network.url) for _ in range(4)]
    calls = [
        clients[0].start("publish_message", topic="/cmd_vel", message=ZERO),
        clients[1].start("call_service", service="/trigger", timeout=15),
        clients[2].start("send_action_goal", action_name="/fibonacci", goal={"order": 2}),
        clients[3].start("get_topic_snapshot", topic="/tame", timeout=15),
    ]
    published, called, sent, read = (call.result() for call in calls)
    assert published["published"] and called["success"] and sent["success"]
    assert read["messages"][0]["pad_b"] == 2


def test_a_topic_that_is_more_than_the_link_carries_is_thinned(network):
    """The scan needs twice the link or more, so it would otherwise end 2 s behind."""
    with link_to(network.url) as ask:
        ask("steer /odom 0.1")
        network.shape(mbit=0.35)
        read = ask("steer /scan 4")
    assert len(read["ages"]) > 4 and read["ages"][-1] < 1.2 and read["longest_catch_up"] < 1.2


@rmw_only
def test_distance_alone_thins_nothing(network):
    with link_to(network.url) as ask:
        ask("steer /odom 0.1")
        network.shape(round_trip=0.42)
        assert len(ask("steer /scan 3")["ages"]) > 35


def test_after_a_drop_a_fresh_session_gets_past_dead_ones(network, robot):
    with link_to(network.url) as ask:
        assert ask("publish /cmd_vel", json.dumps(GO)) == {}
        robot.wait_event("received", topic="/cmd_vel", msg=GO)
        network.roam()
        assert "did not answer in time" in ask("ping")["error"]
        ask("drop")
        assert ask("publish /cmd_vel", json.dumps(ZERO)) == {}
        robot.wait_event("received", topic="/cmd_vel", msg=ZERO)


@rmw_only
def test_a_fresh_session_keeps_the_layouts_that_were_found(make_robot):
    bot = make_robot(attachment=77)
    node = bot.node("/n")
    node.subscriber("/in", STRING)
    evidence = node.publisher("/beat", STRING, {}, hz=50)
    with link_to(bot.url) as ask:
        assert ask("publish /in {}") == {}
        bot.wait_received("/in")
        evidence.pause()
        bot.roam()
        ask("drop")
        assert ask("publish /in {}") == {}
        bot.wait_received("/in", 2)


@rmw_only
def test_a_cancel_that_overtakes_a_large_goal_is_sent_again(make_robot):
    async def run(goal):
        await goal.canceling.wait()
        bot.record("goal_canceled")
        return CANCELED, {}

    bot = make_robot()
    bot.define("acme/action/Follow", "string path\n---\n---")
    bot.node("/n").action("/follow", "acme/action/Follow", run)
    bot.shape(mbit=2)
    with link_to(bot.url) as ask:
        assert ask("overtake /follow 500000") == {"outcome": "accepted"}
    bot.wait_event("goal_canceled")
    requests = [write["key"].split("/")[3] for write in bot.front.writes]
    assert requests[-3:] == ["cancel_goal", "send_goal", "cancel_goal"]


@rmw_only
def test_a_large_message_holds_up_no_command(make_robot, start_rosgate):
    base = Base(make_robot())
    base.node.subscriber("/upload", STRING)
    client = start_rosgate(*base.bot.flags)
    assert client.call("publish_message", topic="/upload", message={})["published"]
    base.bot.shape(mbit=2)
    client.start("publish_message", topic="/upload", message={"data": "x" * 3_000_000})
    time.sleep(0.5)
    assert client.call("publish_message", topic="/cmd_vel", message=ZERO)["published"]
    base.wait_command(ZERO)
    assert len(base.bot.received("/upload")) == 1


@rmw_only
def test_frames_that_nobody_waits_for_never_pass_for_new_ones(make_robot, start_rosgate):
    bot = make_robot()
    frame, label = image(200, 150), ["old"]
    bot.node("/n").publisher(
        CAMERA,
        "sensor_msgs/msg/Image",
        lambda _: {**frame, "header": {"frame_id": label[0]}},
        hz=30,
    )
    client = start_rosgate(*bot.flags)
    bot.shape(mbit=2)
    read = {"topic": CAMERA, "fields": ["header.frame_id"], "timeout": 20}
    assert client.call("get_topic_snapshot", count=2, **read)["received"] == 2
    label[0] = "new"
    assert client.call("get_topic_snapshot", **read)["messages"] == [{"header.frame_id": "new"}]


@rmw_only
def test_sessions_open_only_when_they_are_needed(network, robot, start_rosgate):
    client = start_rosgate("--zenoh", network.url, "--history", "0")
    assert client.call("list_topics")["topics"]
    assert client.call("get_parameters", node="/robot")["parameters"]
    assert network.accepted == 2
    eventually(lambda: network.open_connections == 1)
    for _ in range(2):
        assert client.call("get_topic_snapshot", topic="/chatter")["messages"]
    assert network.accepted == 3


@rmw_only
def test_one_session_does_everything_if_its_id_is_fixed(network, robot, start_rosgate, tmp_path):
    (file := tmp_path / "zenoh.json5").write_text('{id: "abc123"}')
    client = start_rosgate("--zenoh", network.url, config={"zenoh_config": str(file)})
    assert client.call("get_camera_image", topic="/camera/thumb")["width"] == 4
    assert client.call("get_topic_snapshot", topic="/chatter")["messages"]
    large = {"data": "x" * 100_000}
    assert client.call("publish_message", topic="/latched_in", message=large)["published"]
    assert network.accepted == 1
    assert client.call("stop_robot")["at_rest"] is not None
    assert client.call("publish_message", topic="/cmd_vel", message=GO)["published"]
    robot.wait_event("received", topic="/cmd_vel", msg=GO)
