"""get_tf_tree and lookup_transform."""

import math

import numpy as np
import pytest
from pytest import approx
from support.model import LATCHED
from support.places import TF, broadcast, edge

one_link = pytest.mark.links("rmw_zenoh")


def lookup(client, target, source, timeout=30):
    return client.call(
        "lookup_transform", target_frame=target, source_frame=source, timeout=timeout
    )


def xyz(result):
    return [result["translation"][axis] for axis in "xyz"]


def matrix(translation, rotation):
    x, y, z, w = rotation
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    out = np.eye(4)
    out[:3, :3], out[:3, 3] = np.eye(3) + 2 * w * cross + 2 * cross @ cross, translation
    return out


def test_the_tree_has_every_publishers_frames(rosgate):
    assert xyz(lookup(rosgate, "odom", "laser")) == approx([1.45, 0, 0.1])
    tree = rosgate.call("get_tf_tree", timeout=1.5)
    assert tree["roots"] == ["odom"] and tree["frame_count"] == 3 and "problems" not in tree
    assert tree["tree"] == {"odom": ["base_link"], "base_link": ["camera", "laser"]}
    assert tree["frames"]["laser"] == {
        "parent": "base_link",
        "translation": {"x": 0.2, "y": 0, "z": 0.1},
        "rotation": {"x": 0, "y": 0, "z": 0, "w": 1},
        "source": "static",
    }
    moving = tree["frames"]["base_link"]
    assert moving["source"] == "dynamic" and 3 < moving["rate_hz"] < 30
    assert 0 <= moving["age_s"] < 1.5


def test_a_lookup_goes_up_and_down_and_says_where_it_breaks(make_robot, start_rosgate):
    bot = make_robot()
    node = bot.node("/base")
    broadcast(node, edge("/odom", "/base_link", x=1, y=2, yaw=math.pi / 2), hz=20)
    broadcast(node, edge("base_link", "laser", x=0.5), edge("odom", "dock", x=-1))
    broadcast(bot.node("/other"), edge("map", "shelf"))
    client = start_rosgate(*bot.flags)

    found = lookup(client, "/dock", "laser")
    assert xyz(found) == approx([2, 2.5, 0]) and found["yaw"] == approx(math.pi / 2)
    assert found["chain"] == ["dock", "odom", "base_link", "laser"]
    assert not found["static"] and found["age_s"] >= 0 and "note" not in found
    assert xyz(lookup(client, "laser", "dock")) == approx([-2.5, 2, 0])
    assert lookup(client, "base_link", "laser")["static"]

    split = lookup(client, "shelf", "laser", timeout=1)
    assert split["timed_out"] and "translation" not in split
    assert "under 'map'" in split["hint"] and "under 'odom'" in split["hint"]


@one_link
def test_mistyped_frames_and_silence_are_explained(make_robot, start_rosgate):
    bot = make_robot()
    node = bot.node("/base")
    client = start_rosgate(*bot.flags)
    empty = client.call("get_tf_tree", timeout=1)
    assert (empty["frame_count"], empty["frames"], empty["tree"]) == (0, {}, {})
    assert empty["roots"] == [] and "no topic /tf" in empty["hint"]
    broadcast(node, edge("base_link", "laser"))
    assert lookup(client, "base_link", "laser")["static"]
    assert "Did you mean laser?" in lookup(client, "base_link", "lazer", timeout=1)["hint"]


@one_link
def test_the_latest_common_time_is_interpolated(make_robot, start_rosgate):
    bot = make_robot()
    early = edge("odom", "base_link", x=0, yaw=3, stamp={"sec": 100})
    late = edge("odom", "base_link", x=4, yaw=-3, stamp={"sec": 104})
    arm = edge("base_link", "arm", stamp={"sec": 101})
    ahead = edge("map", "odom", y=1, stamp={"sec": 105})
    broadcast(bot.node("/base"), late, early, arm, ahead, hz=20)
    client = start_rosgate(*bot.flags)
    found = lookup(client, "odom", "arm")
    assert found["stamp"] == 101 and xyz(found) == approx([1, 0, 0])
    assert found["yaw"] == approx(3 + (2 * math.pi - 6) / 4)  # the short way round
    assert xyz(lookup(client, "odom", "base_link")) == approx([4, 0, 0])
    held = lookup(client, "map", "base_link")
    assert xyz(held) == approx([4, 1, 0]) and "1.000 s later" in held["note"]


@one_link
def test_old_stamps_show_even_when_they_arrive_on_time(make_robot, start_rosgate):
    bot = make_robot()
    bot.clock_offset = -60
    broadcast(bot.node("/base"), edge("odom", "base_link"), hz=20)
    assert 59 < lookup(start_rosgate(*bot.flags), "odom", "base_link")["stamp_age_s"] < 90


@one_link
def test_lookups_agree_with_matrices_on_a_random_tree(make_robot, start_rosgate):
    random, poses, edges = np.random.default_rng(7), [np.eye(4)], []
    for child in range(1, 25):
        parent, place, turn = random.integers(child), random.normal(size=3), random.normal(size=4)
        turn /= np.linalg.norm(turn)
        poses.append(poses[parent] @ matrix(place, turn))
        rotation = dict(zip("xyzw", turn, strict=True))
        edges.append(edge(f"f{parent}", f"f{child}", *place, rotation=rotation))
    bot = make_robot()
    broadcast(bot.node("/base"), *edges)
    client = start_rosgate(*bot.flags)
    for target, source in random.integers(25, size=(30, 2)):
        found = lookup(client, f"f{target}", f"f{source}")
        expected = np.linalg.inv(poses[target]) @ poses[source]
        assert matrix(xyz(found), found["rotation"].values()) == approx(expected, abs=1e-7)
        angles = np.eye(4)
        for axis, name in enumerate(["roll", "pitch", "yaw"]):
            half = found[name] / 2
            angles = matrix(0, [*np.eye(3)[axis] * math.sin(half), math.cos(half)]) @ angles
        assert angles[:3, :3] == approx(expected[:3, :3], abs=1e-5)


@one_link
def test_a_broken_tree_is_shown_with_its_problems(make_robot, start_rosgate):
    bot = make_robot()
    broadcast(
        bot.node("/base"),
        *[edge("odom", "base_link"), edge("map", "base_link"), edge("a", "b"), edge("b", "a")],
        *[edge("base_link", "imu", rotation={"w": 0}), edge("base_link", "gps", x=math.nan)],
        *[edge("c", "c"), edge("", "d"), edge("base_link", "e" * 300)],
    )
    client = start_rosgate(*bot.flags)
    assert "two parents" in lookup(client, "map", "base_link")["problems"][0]
    problems = " ".join(client.call("get_tf_tree", timeout=1)["problems"])
    for part in ("'a' is its own", "length 1", "not finite", "itself", "empty frame", "255 bytes"):
        assert part in problems
    assert "cycle" in lookup(client, "map", "a", timeout=1)["hint"]
    assert "length 1" in lookup(client, "map", "imu", timeout=1)["hint"]


@one_link
def test_a_tree_past_the_limit_is_cut_and_says_so(make_robot, start_rosgate):
    bot = make_robot()
    broadcast(bot.node("/base"), *(edge("world", f"tag{n}") for n in range(10_010)))
    client = start_rosgate(*bot.flags)
    assert lookup(client, "tag0", "tag9000")["static"]
    tree = client.call("get_tf_tree", timeout=2)
    assert len(tree.text) <= 32_000 and tree["omitted"] and tree["frame_count"] == 9_999
    assert "11 transforms were left out" in tree["problems"][0]


def broadcast_in(bot, space, x):
    node = bot.node(f"{space}/state")
    node.publisher(f"{space}/tf", TF, {"transforms": [edge("odom", "base_link", x)]}, hz=20)
    mount = {"transforms": [edge("base_link", "laser", 0.5)]}
    node.publisher(f"{space}/tf_static", TF, mount, qos=LATCHED)


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_tf_in_one_namespace_is_found_unless_tf_itself_has_a_publisher(make_robot, start_rosgate):
    bot = make_robot()
    broadcast_in(bot, "/a200_0000", 1)
    bot.node("/rviz").subscriber("/tf", TF)
    client = start_rosgate(*bot.flags)
    assert xyz(lookup(client, "odom", "laser")) == approx([1.5, 0, 0])
    tree = client.call("get_tf_tree", timeout=1)
    assert tree["topic"] == "/a200_0000/tf" and "laser" in tree["frames"]
    broadcast(bot.node("/state"), edge("odom", "base_link", 7), hz=20)
    assert xyz(lookup(start_rosgate(*bot.flags), "odom", "base_link")) == approx([7, 0, 0])


@one_link
def test_tf_of_two_robots_is_not_mixed(make_robot, start_rosgate):
    bot = make_robot()
    broadcast_in(bot, "/left", 1)
    broadcast_in(bot, "/right", 2)
    result = start_rosgate(*bot.flags).call("get_tf_tree", timeout=0.5)
    assert not result.get("frames") and "/left/tf" in result.text and "/right/tf" in result.text
