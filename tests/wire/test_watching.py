"""The tools that listen for a while: wait_for_message and get_logs."""

import pytest
from support.model import QoS
from support.zenoh_peer import eventually

BATTERY = "sensor_msgs/msg/BatteryState"
LINKS = pytest.mark.links("rosbridge-2.7", "rmw_zenoh")


def test_the_first_match_comes_with_the_messages_before_it(make_robot, start_rosgate):
    bot = make_robot()
    battery = bot.node("/bms").publisher("/battery", BATTERY, qos=QoS(latched=True, depth=10))
    for percentage in 0.5, 0.4, 0.3, 0.2, 0.1, 0.05:
        battery.publish({"percentage": percentage, "location": "rear"})
    result = start_rosgate(*bot.flags).call(
        "wait_for_message",
        topic="/battery",
        condition='percentage < 0.2 and location == "rear"',
        before=2,
        fields=["percentage"],
        timeout=20,
    )
    assert (result["matched"], result["timed_out"], result["checked"]) == (True, False, 5)
    assert result["message"] == {"percentage": 0.1}
    assert result["values"] == {"percentage": 0.1, "location": "rear"}
    assert result["before"] == [{"percentage": 0.3}, {"percentage": 0.2}]


@LINKS
def test_a_miss_is_a_result_and_a_bad_condition_an_error(rosgate):
    def wait(topic, condition, timeout=250):
        return rosgate.call("wait_for_message", topic=topic, condition=condition, timeout=timeout)

    assert wait("/scan", 'min(ranges) < 1.5 and header.frame_id == "laser"')["matched"]
    assert wait("/chatter", None)["message"]["data"].startswith("hello")
    miss = wait("/scan", "max(ranges) > 5", timeout=1)
    assert not miss.is_error and (miss["matched"], miss["timed_out"]) == (False, True)
    assert miss["last_values"] == {"max(ranges)": pytest.approx(3, abs=0.01)}
    # Nothing publishes /cmd_vel, so only the definition can tell.
    assert "Did you mean linear?" in wait("/cmd_vel", "liner.x > 0")["error"]
    assert "at its end" in wait("/cmd_vel", "linear.x >")["error"]


def test_logs_are_folded_filtered_and_newest_last(make_robot, start_rosgate):
    bot = make_robot()
    motor, planner = bot.node("/left/motor"), bot.node("/planner")
    motor.log("error", "too hot")
    planner.log("info", "planning")
    planner.log("warning", "no path")
    motor.log("error", "too hot")
    queries = [{}, {"level": "WARN"}, {"node": "/left/motor"}, {"match": "PATH"}, {"match": "zz"}]
    rosgate = start_rosgate(*bot.flags)
    calls = [rosgate.start("get_logs", duration=1.5, **query) for query in queries]
    everything, *filtered = results = [running.result() for running in calls]
    assert not any(result.is_error for result in results)

    lines = [line for line in everything["logs"] if line["node"] in ("left.motor", "planner")]
    assert [(line["level"], line["message"], line.get("count")) for line in lines] == [
        ("info", "planning", None),
        ("warn", "no path", None),
        ("error", "too hot", 2),
    ]
    texts = [[line["message"] for line in result["logs"]] for result in filtered]
    assert texts == [["no path", "too hot"], ["too hot"], ["no path"], []]
    assert "none passed" in filtered[-1]["hint"]


@LINKS
def test_the_budget_keeps_the_newest_logs(make_robot, start_rosgate):
    bot = make_robot()
    node = bot.node("/talker")
    for i in range(10):
        node.log("info", f"line {i}")
    result = start_rosgate(*bot.flags).call("get_logs", node="talker", duration=1.5, max_bytes=500)
    assert len(result.text) <= 500 and result["logs"][-1]["message"] == "line 9"
    [cut] = result["omitted"]
    assert (cut["path"], cut["length"], cut["shown_last"]) == ("logs", 10, len(result["logs"]))


@pytest.mark.parametrize("condition", ["min(ranges) < 0.5", "ranges < 0.5"])
def test_an_obstacle_too_close_to_measure_is_near(rosgate, condition):
    """The probe's scan has no finite range under 1 m, and one beam at minus infinity."""
    assert rosgate.call("wait_for_message", topic="/scan", condition=condition)["matched"]


@pytest.mark.links("rmw_zenoh")
def test_history_that_comes_after_a_live_line_is_kept(make_robot, start_rosgate):
    bot = make_robot()
    node = bot.node("/motor")
    node.log("error", "old")
    bot.front.history_delay = 1.5
    reading = start_rosgate(*bot.flags).start("get_logs", node="motor", duration=3)
    eventually(lambda: any("/MS/" in token for token in bot.front.tokens))
    node.log("error", "new")
    lines = reading.result()["logs"]
    assert [(line["message"], line.get("count")) for line in lines] == [
        ("old", None),
        ("new", None),
    ]
