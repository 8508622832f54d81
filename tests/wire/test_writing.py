"""Publishing, services, goals and parameters on the probe robot."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.client import run

one_link = pytest.mark.links("rmw_zenoh")
both_kinds = pytest.mark.links("rosbridge-2.7", "rmw_zenoh")


def test_a_publish_arrives_or_says_why_not(rosgate, robot):
    """RobotWebTools/rosbridge_suite#414: the bridge drops a wrong message without a word."""

    def publish(topic="/latched_in", **arguments):
        return rosgate.call("publish_message", topic=topic, **arguments)

    for arguments, named in [
        ({"message": {"dta": "x"}}, "data"),
        ({"message": {"data": 1}, "msg_type": "std_msgs/Int32"}, "std_msgs/msg/String"),
        ({"message": {"data": "x"}, "topic": "/latched_ni"}, "/latched_in"),
    ]:
        result = publish(**arguments)
        assert result.is_error and result["published"] is False and named in result["error"]
    result = publish(message={"data": "hi"})
    assert result["published"] and result["guarded"] is False and result["subscribers"] == 1
    assert result["type"] == "std_msgs/msg/String"
    assert robot.wait_received("/latched_in") == [{"data": "hi"}]
    unheard = publish("/latched_im", msg_type="std_msgs/Empty", message={})
    assert unheard["subscribers"] == 0 and "/latched_in" in unheard["warnings"][0]


@both_kinds
def test_messages_published_side_by_side_all_arrive(rosgate, robot):
    frames = [str(n) for n in range(10)]  # As many as the subscriber's queue holds.
    poses = [{"header": {"frame_id": frame}} for frame in frames]
    calls = [rosgate.start("publish_message", topic="/goal_pose", message=pose) for pose in poses]
    assert all(call.result()["published"] for call in calls)
    arrived = robot.wait_received("/goal_pose", count=10)
    assert {pose["header"]["frame_id"] for pose in arrived} == set(frames)


@pytest.mark.links("rosbridge-2.7")
def test_a_message_with_no_definition_is_sent_and_called_unchecked(make_robot, start_rosgate):
    bot = make_robot(rosapi=False)
    bot.define("acme/msg/Cell", "float32 volts")
    bot.node("/bms").subscriber("/cell", "acme/msg/Cell")
    client = start_rosgate(*bot.flags)
    result = client.call(
        "publish_message", topic="/cell", msg_type="acme/Cell", message={"volts": 2}
    )
    assert result["published"] and result["checked"] is False and result["subscribers"] is None
    assert bot.wait_received("/cell") == [{"volts": 2}]


def test_a_service_answers_or_the_failure_is_named(rosgate):
    def call(service, **arguments):
        return rosgate.call("call_service", service=service, **arguments)

    result = call("add_two_ints", args={"a": 2**53, "b": "1"})
    assert result["success"] and result["values"] == {"sum": 2**53 + 1}
    assert call("/empty")["values"] == {}
    for result, named in [
        (call("/add_two_ints", args={"c": 1}), "'c'"),
        (call("/triger"), "/trigger"),
        (call("/never", timeout=0.3), "/never"),
        (call("/fibonacci/_action/send_goal"), "send_action_goal"),
    ]:
        assert result.is_error and result["success"] is False and named in result["error"]


def test_a_name_of_another_kind_points_to_its_tool(rosgate):
    """ros2/rmw_zenoh#704: a goal was published."""
    for tool, arguments, right in [
        ("publish_message", {"topic": "/fibonacci", "message": {}}, "send_action_goal"),
        ("publish_message", {"topic": "/trigger", "message": {}}, "call_service"),
        ("call_service", {"service": "/cmd_vel"}, "publish_message"),
        ("call_service", {"service": "/fibonacci"}, "send_action_goal"),
        ("send_action_goal", {"action_name": "/trigger"}, "call_service"),
    ]:
        assert right in rosgate.call(tool, **arguments)["error"]


def test_success_means_succeeded(rosgate):
    def start(order):
        return rosgate.start("send_action_goal", action_name="/fibonacci", goal={"order": order})

    call = start(3)
    result = call.result()
    assert (result["success"], result["status"], result["status_text"]) == (True, 4, "succeeded")
    assert result["values"] == {"sequence": [0, 1, 1, 2]} and result["last_feedback"]["sequence"]
    assert "sequence" in call.progress[0]["message"]
    aborted = start(13).result()
    assert aborted.is_error and aborted["success"] is False and aborted["status_text"] == "aborted"
    assert (
        rosgate.call("get_action_status", goal_id=result["goal_id"])["values"] == result["values"]
    )
    assert (
        "order"
        in rosgate.call("send_action_goal", action_name="/fibonacci", goal={"odrer": 1})["error"]
    )
    assert "/fibonacci" in rosgate.call("send_action_goal", action_name="/fibonaci")["error"]


@both_kinds
def test_a_rejected_goal_is_a_failure(rosgate):
    result = rosgate.call("send_action_goal", action_name="/fibonacci", goal={"order": -1})
    assert result.is_error and result["success"] is False and "reject" in result["error"]


def test_a_goal_outlives_its_wait_and_only_it_is_cancelled(base, driver):
    theirs = base.go.send_goal({"order": 1})
    result = driver.call("send_action_goal", action_name="/go", goal={"order": 2}, timeout=0.3)
    assert not result.is_error and result["timed_out"] and result["result_pending"]
    goal_id = result["goal_id"]
    listed = driver.call("get_action_status", action_name="/go")
    assert {goal["goal_id"] for goal in listed["goals"]} == {goal_id, theirs.uuid.hex()}
    assert listed["sent_by_rosgate"] == [goal_id]
    for wrong in ["0" * 32, "1" * 32, "all"]:
        assert driver.call("cancel_action_goal", action_name="/go", goal_id=wrong).is_error
    assert base.bot.find("goal_canceled") == []
    assert driver.call("cancel_action_goal", action_name="/go", goal_id=goal_id)["cancel_sent"]
    ended = driver.call("get_action_status", goal_id=goal_id, timeout=20)
    assert ended["status_text"] == "canceled" and ended["values"] == {"sequence": [2]}
    assert not theirs.cancel_requested

    other = {"action_name": "/go", "goal_id": theirs.uuid.hex()}
    assert driver.call("get_action_status", **other)["result_pending"]
    assert driver.call("cancel_action_goal", **other)["outcome"] == "accepted"
    assert driver.call("get_action_status", timeout=20, **other)["status_text"] == "canceled"


@both_kinds
def test_a_refused_cancel_is_a_failure(base, driver):
    base.endless_action("/stubborn", cancel=lambda _: False)
    goal = driver.call("send_action_goal", action_name="/stubborn", wait_for_result=False)
    result = driver.call("cancel_action_goal", action_name="/stubborn", goal_id=goal["goal_id"])
    assert result.is_error and result["outcome"] == "refused"
    driver.close()
    assert "may still be running" in driver.stderr


def test_cancelling_the_call_cancels_its_goal(base, driver):
    call = driver.start("send_action_goal", action_name="/go")
    base.bot.wait_event("goal_started")
    call.cancel()
    base.bot.wait_event("goal_canceled")


@both_kinds
def test_a_cancel_is_owed_across_a_lost_link_and_the_goal_is_not_sent_again(base, driver):
    call = driver.start("send_action_goal", action_name="/go")
    call.wait_progress()
    base.bot.stop()
    assert call.result()["connection_lost"] and "may still be running" in call.result()["error"]
    assert "failed" in driver.call("stop_robot")["own_goals"][0]
    base.bot.start()
    base.bot.wait_event("goal_canceled")
    assert len(base.bot.find("goal_started")) == 1


@one_link
def test_cancel_on_exit_can_be_turned_off(base, start_rosgate):
    client = start_rosgate(*base.bot.flags, config={"cancel_on_exit": False})
    client.start("send_action_goal", action_name="/go").wait_progress()
    client.close()
    assert [c for c in base.bot.calls if c["service"].endswith("cancel_goal")] == []


@both_kinds
def test_the_shell_leaves_running_only_a_goal_that_it_was_told_not_to_wait_for(base):
    def shell(*words):
        return run(*base.bot.flags, "call", *words, "action_name=/go")

    left = shell("send_action_goal", 'goal={"order": 1}', "wait_for_result=false")
    waited = shell("send_action_goal", 'goal={"order": 2}', "timeout=0.3")
    assert left.returncode == 0 and waited.returncode == 1 and waited.json["cancelled_on_exit"]
    assert [event["order"] for event in base.bot.find("goal_canceled")] == [2]
    assert shell("cancel_action_goal", f"goal_id={left.json['goal_id']}").returncode == 0
    base.bot.wait_event("goal_canceled", order=1)


@pytest.mark.links("rosbridge-2.7")
def test_the_shell_does_not_call_a_lost_link_a_time_out(base):
    with ThreadPoolExecutor() as pool:
        goal = ["call", "send_action_goal", "action_name=/go", 'goal={"order": 1}']
        running = pool.submit(run, *base.bot.flags, *goal)
        base.bot.wait_event("goal_started")
        time.sleep(0.2)  # Earlier, the loss ends the sending instead of the wait.
        base.bot.proxy.cut()
    ran = running.result()
    assert ran.json["connection_lost"] and "timed_out" not in ran.json


def test_parameters_are_read_as_plain_values(rosgate, link):
    result = rosgate.call("get_parameters", node="robot")
    wanted = {"max_speed": 0.5, "retries": 3, "gains": [1.0, 0.5], "frames": ["a", "b"]}
    assert result["parameters"].items() >= wanted.items()
    if link.startswith("rosbridge"):
        assert result["unreadable_over_this_link"] == ["/robot:key"]
    else:
        assert result["parameters"]["key"] == [1, 255]
    assert rosgate.call("get_parameters", node="/robot", names="pid")["parameters"] == {
        "pid.p": 1.5
    }
    assert rosgate.call("get_parameters", match="RETRI")["parameters"] == {"/robot": {"retries": 3}}
    assert "retries" in rosgate.call("get_parameters", node="/robot", names=["retires"])["error"]
    assert "/robot" in rosgate.call("get_parameters", node="/robto")["error"]


def test_an_infinite_parameter_is_not_shown_as_one_with_no_value(make_robot, start_rosgate, link):
    bot = make_robot()
    node = bot.node("/limits")
    for name, value in {"top": math.inf, "gain": math.nan, "span": [-math.inf, 1.0]}.items():
        node.parameter(name, value)
    client = start_rosgate(*bot.flags)
    read = client.call("get_parameters", node="/limits")
    changed = client.call("set_parameters", node="/limits", parameters={"top": "-Infinity"})
    if link.startswith("rosbridge"):
        assert read["unreadable_over_this_link"] == ["/limits:gain", "/limits:top"]
        assert changed["parameters"]["top"].items() >= {"set": True, "read_back": False}.items()
    else:
        words = {"top": "Infinity", "gain": "NaN", "span": ["-Infinity", 1.0]}
        assert read["parameters"].items() >= words.items()
        assert changed["parameters"]["top"] == {
            "set": True,
            "old": "Infinity",
            "value": "-Infinity",
        }


def test_parameters_are_converted_set_and_read_back(rosgate):
    def change(**parameters):
        return rosgate.call("set_parameters", node="/robot", parameters=parameters)

    result = change(max_speed=1, robot_name=12, retries="4", gains=[2, 3], enabled="false")
    assert result["parameters"]["max_speed"] == {"set": True, "old": 0.5, "value": 1.0}
    values = [entry["value"] for entry in result["parameters"].values()]
    assert values == [1.0, "12", 4, [2.0, 3.0], False]
    refused = change(max_speed=9, retries=5)
    assert refused.is_error and refused["parameters"]["max_speed"]["reason"]
    assert [entry["value"] for entry in refused["parameters"].values()] == [1.0, 5]
    for wrong in [{"retries": 1.5}, {"retries": None}, {"retires": 1}, {"enabled": "maybe"}]:
        assert change(max_speed=0.1, **wrong).is_error
    assert rosgate.call("get_parameters", node="/robot")["parameters"]["max_speed"] == 1.0


@pytest.mark.links("rosbridge-2.1")
def test_giving_up_on_a_goal_does_not_cancel_the_next_one(base, driver):
    picky = base.endless_action("/picky", accept=lambda request: request["order"] > 0)
    assert driver.call("send_action_goal", action_name="/picky").is_error
    theirs = picky.send_goal({"order": 1})
    assert driver.call("get_action_status", action_name="/picky", timeout=1.5)["timed_out"]
    driver.close()
    assert not theirs.cancel_requested
