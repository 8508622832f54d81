"""The list tools, describe and the connection status, on every link."""

import pytest

FIBONACCI = "example_interfaces/action/Fibonacci"


def test_topics_come_sorted_with_their_types(rosgate):
    topics = rosgate.call("list_topics")["topics"]
    assert {"name": "/scan", "type": "sensor_msgs/msg/LaserScan"} in topics
    assert {"name": "/cmd_vel", "type": "geometry_msgs/msg/Twist"} in topics  # nobody publishes it
    names = [topic["name"] for topic in topics]
    assert names == sorted(set(names))
    assert not [name for name in names if "/_action/" in name]


def test_nodes_services_and_actions(rosgate):
    nodes = rosgate.call("list_nodes")["nodes"]
    assert {"/robot", "/sensors/camera_mount"} <= set(nodes)
    assert not [node for node in nodes if "rosgate" in node]
    services = rosgate.call("list_services")["services"]
    assert {"/add_two_ints", "/trigger"} <= set(services)
    assert not [name for name in services if "/_action/" in name]
    assert {"name": "/fibonacci", "type": FIBONACCI} in rosgate.call("list_actions")["actions"]


def test_match_takes_a_part_a_pattern_or_a_type(rosgate):
    def found(match):
        return [topic["name"] for topic in rosgate.call("list_topics", match=match)["topics"]]

    assert found("SCAN") == ["/scan", "/scan_small"]
    assert found("/camera/*/compressed") == ["/camera/image_raw/compressed"]
    assert found("Odometry") == ["/odom"]
    assert found("no such thing") == []
    assert rosgate.call("list_nodes", match="mount")["nodes"] == ["/sensors/camera_mount"]


def test_the_overview_hides_boilerplate(rosgate):
    overview = rosgate.call("describe")
    assert overview["nodes"] == ["/robot", "/sensors/camera_mount"]
    assert "/odom nav_msgs/msg/Odometry" in overview["topics"]
    assert "/add_two_ints example_interfaces/srv/AddTwoInts" in overview["services"]
    assert f"/fibonacci {FIBONACCI}" in overview["actions"]
    assert "get_parameters" not in overview.text and overview["boilerplate_hidden"] > 0
    assert len(overview.text) < 3000


def test_describe_a_topic(rosgate, robot):
    scan = rosgate.call("describe", name="scan")
    assert (scan["kind"], scan["type"]) == ("topic", "sensor_msgs/msg/LaserScan")
    assert [end["node"] for end in scan["publishers"]] == ["/robot"]
    assert scan["subscribers"] == []
    if robot.link.startswith("rosbridge"):
        assert "qos" not in scan["publishers"][0]
    else:
        assert scan["publishers"][0]["qos"]["reliability"] == "best_effort"
    command = rosgate.call("describe", name="/cmd_vel")
    assert [end["node"] for end in command["subscribers"]] == ["/robot"]
    assert command["template"]["linear"] == {"x": 0, "y": 0, "z": 0}


def test_describe_a_service_an_action_and_a_node(rosgate, robot):
    service = rosgate.call("describe", name="/add_two_ints")
    assert (service["kind"], service["template"]) == ("service", {"a": 0, "b": 0})
    assert [end["node"] for end in service["servers"]] == ["/robot"]
    action = rosgate.call("describe", name="/fibonacci")
    assert (action["kind"], action["type"], action["template"]) == (
        "action",
        FIBONACCI,
        {"order": 0},
    )
    assert "hash" not in action
    node = rosgate.call("describe", name="/robot")
    assert node["kind"] == "node"
    assert {"name": "/odom", "type": "nav_msgs/msg/Odometry"} in node["publishes"]
    assert {"name": "/cmd_vel", "type": "geometry_msgs/msg/Twist"} in node["subscribes"]
    assert {"name": "/trigger", "type": "std_srvs/srv/Trigger"} in node["services"]
    if robot.link.startswith("rosbridge"):
        assert node["actions"] is None  # rosapi does not say who serves an action
    else:
        assert {"name": "/fibonacci", "type": FIBONACCI} in node["actions"]


def test_describe_a_type_that_only_the_robot_knows(rosgate):
    tame = rosgate.call("describe", name="probe_msgs/Tame")
    assert (tame["kind"], tame["name"]) == ("type", "probe_msgs/msg/Tame")
    assert "int32[<=4] bounded_ints" in tame["definition"]
    assert tame["constants"]["MODE_RUN"] == 1
    assert tame["template"]["fixed_ints"] == [1, 2, 3]


def test_describe_a_type_that_is_only_part_of_another(make_robot, start_rosgate):
    bot = make_robot()
    bot.define("acme/msg/Cell", "float32 volts")
    bot.define("units/msg/Heat", "float32 kelvin")
    bot.define("acme/msg/Pack", "Cell[] cells\nunits/Heat heat")
    bot.node("/battery").publisher("/pack", "acme/msg/Pack")
    for name, template in ("acme/Cell", {"volts": 0}), ("units/Heat", {"kelvin": 0}):
        assert start_rosgate(*bot.flags).call("describe", name=name)["template"] == template


@pytest.mark.links("rosbridge-2.7")
def test_a_type_with_no_definition_is_reported_as_the_kind_that_it_is(rosgate):
    for given, full in ("Travel", "action/Travel"), ("Lookup", "srv/Lookup"):
        error = rosgate.call("describe", name=f"probe_msgs/{given}")["error"]
        assert f"probe_msgs/{full}" in error and "--types" in error


def test_a_type_without_its_package_is_pointed_to(rosgate):
    assert "geometry_msgs/msg/Twist" in rosgate.call("describe", name="Twist")["error"]


def test_a_mistyped_name_gets_the_nearest(rosgate):
    result = rosgate.call("describe", name="/chater")
    assert result.is_error and "Did you mean /chatter" in result["error"]


def test_one_name_can_be_a_topic_and_a_node(make_robot, start_rosgate):
    bot = make_robot()
    bot.node("/battery").publisher("/battery", "std_msgs/msg/Float32")
    result = start_rosgate(*bot.flags).call("describe", name="/battery")
    assert [result["kind"], result["also"][0]["kind"]] == ["topic", "node"]


@pytest.mark.links("rmw_zenoh")
def test_an_end_of_another_type_is_shown(make_robot, start_rosgate):
    bot = make_robot()
    bot.node("/planner").publisher("/go", "geometry_msgs/msg/Twist")
    bot.node("/base").subscriber("/go", "geometry_msgs/msg/TwistStamped")
    result = start_rosgate(*bot.flags).call("describe", name="/go")
    assert result["type"] == "geometry_msgs/msg/Twist"
    assert result["subscribers"][0]["type"] == "geometry_msgs/msg/TwistStamped"


def test_the_status_follows_the_connection(rosgate, robot):
    before = rosgate.call("get_connection_status")
    assert (before["connected"], before["connected_since_unix"]) == (False, None)
    assert before["url"] in [*robot.flags, "DDS domain 0"] and before["readonly"] is False
    rosgate.call("list_topics")
    reading = rosgate.start("get_topic_snapshot", topic="/cmd_vel", timeout=30)
    calling = rosgate.start("call_service", service="/never", timeout=30)
    robot.wait_event("never_called")
    while not (during := rosgate.call("get_connection_status"))["active_subscriptions"]:
        assert not reading.done
    assert during["connected"] and during["connected_since_unix"] > 1e9
    assert (during["active_subscriptions"], during["pending_service_calls"]) == (["/cmd_vel"], 1)
    reading.cancel()
    calling.cancel()


def test_a_dead_endpoint_is_named_and_built_in_types_still_work(standin, start_rosgate):
    standin.stop()
    rosgate = start_rosgate(*standin.flags)
    result = rosgate.call("list_topics")
    assert result.is_error and str(standin.port) in result["error"]
    service = rosgate.call("describe", name="nav2_msgs/LoadMap")
    assert (service["name"], service["template"]) == ("nav2_msgs/srv/LoadMap", {"map_url": ""})
    assert service["constants"]["response"]["RESULT_SUCCESS"] == 0
    standin.start()
    assert not rosgate.call("list_topics").is_error


@pytest.mark.links("rmw_zenoh")
@pytest.mark.parametrize(
    ("setting", "cause"), [({"domain": 5}, "domain 0"), ({"namespace": "/bto"}, "`namespace`")]
)
def test_a_robot_that_is_looked_for_in_the_wrong_place(standin, start_rosgate, setting, cause):
    rosgate = start_rosgate(*standin.flags, config=setting)
    for tool, arguments in [
        ("list_topics", {}),
        ("list_nodes", {}),
        ("describe", {}),
        ("describe", {"name": "/scan"}),
        ("call_service", {"service": "/trigger"}),
        ("get_parameters", {"node": "/robot"}),
        ("get_topic_snapshot", {"topic": "/scan", "timeout": 0.5}),
        ("diagnose", {"duration": 0.1}),
    ]:
        assert cause in rosgate.call(tool, **arguments).text, tool


@pytest.mark.links("rosbridge-2.7")
def test_a_wrong_namespace_is_named_over_rosbridge_too(standin, start_rosgate):
    rosgate = start_rosgate(*standin.flags, config={"namespace": "/bto"})
    assert "`namespace`" in rosgate.call("list_topics")["hint"]
