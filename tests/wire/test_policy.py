"""What a policy does to writes once it is loaded, and what `describe` says of it."""

import pytest
from support.base import twist

pytestmark = pytest.mark.links("rmw_zenoh")


def test_a_namespace_with_its_slash_covers_all_below_it(make_robot, start_rosgate):
    bot = make_robot()
    for name in "/motors", "/motors/left":
        bot.node(name).parameter("gain", 1)
    node = bot.node("/other")
    for topic in "/motors", "/motors/left/power", "/motors_log":
        node.subscriber(topic, "std_msgs/msg/Bool")
    client = start_rosgate(*bot.flags, config="deny: [/motors/]")
    for topic in "/motors", "/motors/left/power":
        assert "'/motors/'" in client.call("publish_message", topic=topic, message={})["error"]
    for name in "/motors", "/motors/left":
        refused = client.call("set_parameters", node=name, parameters={"gain": 2})
        assert "deny.parameters" in refused["error"]
    assert client.call("publish_message", topic="/motors_log", message={})["published"]


def test_an_entry_leaves_the_limits_that_it_omits_to_later_ones(base, start_rosgate):
    topics = {
        "/cmd_vel": {"velocity_hold": 0.25},
        "/cmd_*": {"max_linear_speed": 0.2, "max_angular_speed": 9, "velocity_hold": 0.1},
        "*": {"max_linear_speed": 0.1},
    }
    client = start_rosgate(*base.bot.flags, config={"topics": topics})
    refused = client.call("publish_message", topic="/cmd_vel", message=twist(0.5))
    assert "0.2" in refused["error"] and "/cmd_*" in refused["error"]
    assert client.call("publish_message", topic="/cmd_vel", message={"angular": {"z": 5}}).is_error
    sent = client.call("publish_message", topic="/cmd_vel", message=twist(0.15))
    assert sent["zero_after_s"] == 0.25
    shown = client.call("describe")["policy"]["topics"]["/cmd_vel"]
    assert shown == {"max_linear_speed": 0.2, "max_angular_speed": 4, "velocity_hold": 0.25}


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_describe_shows_the_policy_and_what_matches_nothing(robot, start_rosgate):
    node = start_rosgate(*robot.flags).call("describe")["nodes"][0]
    config = {
        "deny": ["/cmd_vel", "/fibonacci", "*cmdvel*", "cmd-vel", f"{node}:a", "/nobody:*"],
        "confirm": {"services": ["/cmd_vel"], "actions": "all"},
        "stop_exclude": ["/land"],
        "topics": {"/cmd_vell": {"max_linear_speed": 0.1}},
        "max_linear_speed": 0.5,
    }
    policy = start_rosgate(*robot.flags, config=config).call("describe")["policy"]
    assert policy["confirm"] == {"services": ["/cmd_vel"], "actions": ["*"]}
    assert (policy["max_linear_speed"], policy["stop_exclude"]) == (0.5, ["/land"])
    assert "allow" not in policy
    assert policy["matches_nothing"] == [
        *("deny: *cmdvel*", "deny: /nobody:*", "deny: cmd-vel"),
        *("confirm: /cmd_vel", "stop_exclude: /land", "topics: /cmd_vell"),
    ]


def test_describe_names_the_other_robots_even_if_this_one_is_off(start_rosgate):
    robots = {name: {"rosbridge": "ws://127.0.0.1:0"} for name in ("rover", "arm", "drone")}
    client = start_rosgate(config={"robots": robots, "allow": ["/cmd_vel"]})
    result = client.call("describe", robot="arm")
    assert result.is_error and result["other_robots"] == ["rover", "drone"]
    assert result["policy"]["allow"]["parameters"] == []
    assert "matches_nothing" not in result["policy"]
