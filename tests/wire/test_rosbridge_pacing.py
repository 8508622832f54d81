"""The rosbridge link on a bad network: no backlog behind a drive, and a way past dead sockets."""

import json

import pytest
from support.base import GO, ZERO, Base
from support.link_driver import link_to
from support.rosbridge.spy import sent

pytestmark = pytest.mark.links("rosbridge-2.7")
SCAN = {"header": {"stamp": "now"}, "ranges": [3.0] * 1080, "intensities": [1.0] * 1080}


@pytest.mark.parametrize(
    ("type_name", "message", "mbit"),
    [
        ("sensor_msgs/msg/LaserScan", SCAN, 1),
        ("nav_msgs/msg/Odometry", {"header": {"stamp": "now"}}, 0.12),
    ],
    ids=["scan", "odometry"],
)
def test_no_backlog_builds_on_a_narrow_link(make_robot, type_name, message, mbit):
    """Either topic needs about twice the link or more, so unpaced it would end 2 s behind."""
    bot = make_robot()
    bot.node("/n").publisher("/t", type_name, message, hz=40)
    bot.shape(mbit=mbit)
    with link_to(bot.url) as ask:
        read = ask("steer /t 4")
    assert len(read["ages"]) > 12 and read["ages"][-1] < 1


@pytest.mark.parametrize("round_trip", [0, 0.42])
def test_a_wide_link_is_not_throttled_however_far(make_robot, round_trip):
    bot = make_robot()
    bot.node("/n").publisher("/scan", "sensor_msgs/msg/LaserScan", SCAN, hz=20)
    bot.shape(round_trip=round_trip)
    with link_to(bot.url) as ask:
        read = ask("steer /scan 3")
    assert len(read["ages"]) > 35
    assert any("throttle_rate" not in frame for frame in sent(bot, "subscribe"))


def test_after_a_drop_a_fresh_connection_gets_past_dead_ones(make_robot):
    base = Base(make_robot())
    with link_to(base.bot.url) as ask:
        assert ask("publish /cmd_vel", json.dumps(GO)) == {}
        base.wait_command(GO)
        base.bot.roam()
        assert "does not answer" in ask("ping")["error"]
        ask("drop")
        assert ask("publish /cmd_vel", json.dumps(ZERO)) == {}
        base.wait_command(ZERO)


def test_a_zero_that_was_queued_before_a_drop_still_comes_last(make_robot):
    base = Base(make_robot())
    with link_to(base.bot.url) as ask:
        ask("publish /cmd_vel", json.dumps(GO))
        base.wait_command(GO)
        base.bot.freeze()
        for command in GO, GO, ZERO:
            assert ask("publish /cmd_vel", json.dumps(command)) == {}
        ask("drop")
        base.bot.thaw()
        base.wait_command(ZERO)
    assert base.commands == [GO, GO, GO, ZERO]
