"""Directions in the robot's frame, and the summary and joints by name in fields and conditions."""

import math

import pytest
from support.bags import Entry, write_mcap
from support.base import GO
from support.marks import both_kinds, one_link
from support.rolling import SCAN, RollingBase

JOINTS = "sensor_msgs/msg/JointState"


@pytest.fixture
def base(make_robot):
    base = RollingBase(make_robot())
    base.wall = 2
    return base


@both_kinds
def test_front_is_the_robots_own_with_a_lidar_that_faces_back(base, driver):
    base.add_lidar(yaw=math.pi)
    summary = driver.call("get_topic_snapshot", topic="/scan")["summary"]
    assert (summary["sectors"]["front"], summary["sectors"]["back"]) == (2, None)
    assert summary["directions_in"] == "base_link" and abs(summary["nearest"]["angle_deg"]) < 1
    paths = ["summary.sectors.front", "range_max"]
    assert driver.call("get_topic_snapshot", topic="/scan", fields=paths)["messages"] == [
        dict(zip(paths, (2, 8), strict=True))
    ]
    until = "summary.sectors.front < 1.8"
    result = driver.call(
        "publish_message", topic="/cmd_vel", message=GO, until_topic="/scan", until=until
    )
    assert (
        result["ended_by"] == "until" and 1 < result["until_values"]["summary.sectors.front"] < 1.8
    )
    assert driver.call("wait_for_message", topic="/scan", condition=until)["matched"]
    stats = driver.call("get_topic_stats", topics="/odom", fields="summary.x", duration=1)
    assert stats["topics"][0]["fields"]["summary.x"]["last"] == pytest.approx(base.x, abs=0.01)


@one_link
def test_with_no_tf_directions_have_no_names(base, driver):
    base.add_lidar(yaw=math.pi, placed=False)
    result = driver.call("get_topic_snapshot", topic="/scan")
    assert result["summary"]["sectors_by_angle_deg"]["180"] == 2 and "front" not in result.text
    until = {"until_topic": "/scan", "until": "summary.sectors.front < 0.5"}
    result = driver.call("publish_message", topic="/cmd_vel", message=GO, **until)
    assert "TF does not place" in result["error"] and not base.commands

    def wait(topic, condition):
        return driver.call("wait_for_message", topic=topic, condition=condition)["error"]

    assert "Did you mean nearest" in wait("/scan", "summary.neares.range < 1")
    assert "has a summary" in wait("/joint_states", "summary.x < 1")


def test_a_bag_has_its_own_tf(start_rosgate, tmp_path):
    upside_down = {"rotation": {"x": 1, "w": 0}}
    mount = {"header": {"frame_id": "base_link"}, "child_frame_id": "l", "transform": upside_down}
    scan = {"header": {"frame_id": "l"}, "angle_increment": math.pi / 2, "range_max": 9}
    entries = [Entry("/scan", SCAN, 1 + i, {**scan, "ranges": [5, 4 - i]}) for i in range(4)]
    entries.insert(1, Entry("/tf_static", "tf2_msgs/msg/TFMessage", 1.5, {"transforms": [mount]}))
    write_mcap(tmp_path / "run.mcap", entries)
    result = start_rosgate("--bag", tmp_path / "run.mcap").call(
        "wait_for_message", topic="/scan", condition="summary.sectors.right < 3"
    )
    assert result["values"] == {"summary.sectors.right": 2}


@both_kinds
def test_joints_by_name_among_those_of_another_driver(base, driver):
    arm = {"name": ["left/lift", "elbow"], "position": [0.25, 1.5]}
    base.bot.node("/arm").publisher("/joint_states", JOINTS, arm, hz=20)

    def call(tool, **arguments):
        return driver.call(tool, **{"topic": "/joint_states", **arguments})

    paths = ["position.elbow", 'position["left/lift"]', "velocity[elbow]"]
    found = call("wait_for_message", condition="position[elbow] > 1", fields=paths)
    assert list(found["message"].values()) == [1.5, 0.25, None]
    some = call("get_topic_snapshot", fields="position[elbow]", count=10)
    assert {message["position[elbow]"] for message in some["messages"]} == {1.5, None}
    assert '["wheel"]' in some["hint"]
    misspelt = "position[elbo] > 1"
    assert "'elbo'" in call("wait_for_message", condition=misspelt, timeout=1)["error"]
    result = call(
        "publish_message", topic="/cmd_vel", message=GO, until_topic="/joint_states", until=misspelt
    )
    assert "'elbo'" in result["error"] and not base.commands
    assert (
        "names no joints"
        in call("get_topic_snapshot", topic="/odom", fields="pose.covariance[x]")["error"]
    )

    def stats(path):
        return driver.call("get_topic_stats", topics="/joint_states", fields=path, duration=1)

    assert stats("position.elbow")["topics"][0]["fields"]["position.elbow"]["mean"] == 1.5
    assert "'elbo'" in stats("position.elbo")["error"]
