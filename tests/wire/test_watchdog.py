"""A second process ends the motion when rosgate dies, freezes, or quits while the link is down."""

import os
import signal
import time
from pathlib import Path

import pytest
from support.base import GO, ZERO, start_driving, twist
from support.client import run, watchdogs
from support.marks import both_kinds, one_link
from support.zenoh_peer import eventually

pytestmark = pytest.mark.real


def test_killing_the_process_group_ends_the_drive_and_only_our_goal(base, start_rosgate):
    client = start_rosgate(*base.bot.flags, config={"velocity_hold": 40}, own_group=True)
    theirs = base.go.send_goal({"order": 1})
    client.call("send_action_goal", action_name="/go", goal={"order": 2}, wait_for_result=False)
    _, moving = start_driving(client, base)
    os.killpg(client.process.pid, signal.SIGKILL)
    client.close(-signal.SIGKILL)  # This returns only if nothing else holds the client's pipes.
    base.wait_command(ZERO, after=moving)
    base.bot.wait_event("goal_canceled", order=2)
    eventually(lambda: not watchdogs(client.process.pid))
    assert base.commands[-1] == ZERO and not theirs.cancel_requested


@one_link
def test_the_watchdog_runs_from_the_first_command_and_holds_no_pipe(base, driver):
    driver.call("get_topic_snapshot", topic="/odom")
    assert not watchdogs(driver.process.pid)
    start_driving(driver, base)
    [watchdog] = watchdogs(driver.process.pid)
    ours = {os.readlink(f"/proc/{driver.process.pid}/fd/{n}") for n in range(3)}
    assert not ours & {os.path.realpath(fd) for fd in Path(f"/proc/{watchdog}/fd").iterdir()}
    assert not ours & {os.readlink(f"/proc/{watchdog}/fd/{n}") for n in range(3)}
    assert os.getsid(watchdog) != os.getsid(driver.process.pid)
    assert os.readlink(f"/proc/{watchdog}/exe") == os.readlink(f"/proc/{driver.process.pid}/exe")
    assert not any("rosgate" in node for node in driver.call("list_nodes")["nodes"])
    driver.close()
    eventually(lambda: not watchdogs(driver.process.pid))
    assert base.commands.count(ZERO) == 1


@both_kinds
def test_a_frozen_rosgate_is_stopped_at_the_end_of_the_hold(base, start_rosgate):
    client = start_rosgate(*base.bot.flags)
    client.call("send_action_goal", action_name="/go", goal={"order": 2}, wait_for_result=False)
    call, moving = start_driving(client, base)
    client.signal(signal.SIGSTOP)
    try:
        assert base.wait_command(ZERO)["time"] - moving["time"] > 0.9
        base.bot.wait_event("goal_canceled", order=2)
    finally:
        client.signal(signal.SIGCONT)
    assert call.result().is_error
    eventually(lambda: base.commands[-1] == ZERO)


@both_kinds
def test_a_zero_outlives_a_client_that_quits_during_a_dropout(base, driver):
    driver.call("send_action_goal", action_name="/go", goal={"order": 2}, wait_for_result=False)
    start_driving(driver, base)
    base.bot.stop()
    driver.close()
    assert "keeps trying" in driver.stderr and ZERO not in base.commands
    base.bot.start()
    base.wait_command(ZERO)
    base.bot.wait_event("goal_canceled", order=2)
    eventually(lambda: not watchdogs(driver.process.pid))


@one_link
def test_a_watchdog_that_is_killed_is_replaced(base, driver):
    start_driving(driver, base)
    [first] = watchdogs(driver.process.pid)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: set(watchdogs(driver.process.pid)) - {first})
    driver.signal(signal.SIGKILL)
    base.wait_command(ZERO)


@one_link
def test_a_watchdog_that_ends_just_before_a_command_is_replaced(base, start_rosgate):
    patient = {"velocity_hold": 40, "max_round_trip": 5}
    driver = start_rosgate(*base.bot.flags, "--history", 0, config=patient)
    bumper = base.node.publisher("/bumper", "std_msgs/msg/Bool")
    driver.call("publish_message", topic="/cmd_vel", message=GO, duration=0.1)
    [first] = watchdogs(driver.process.pid)
    arguments = {"duration": 40, "until": "data == true", "until_topic": "/bumper"}
    driver.start("publish_message", topic="/cmd_vel", message=twist(0.3), **arguments)
    bumper.wait_subscribed()  # The drive has readied its watchdog, and waits for a first message.
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not watchdogs(driver.process.pid))
    base.node.publisher("/bumper", "std_msgs/msg/Bool", {"data": False}, hz=25)
    moving = base.wait_command(twist(0.3))
    eventually(lambda: watchdogs(driver.process.pid))
    base.wait_command(twist(0.3), count=10)
    driver.signal(signal.SIGKILL)
    base.wait_command(ZERO, after=moving)


@one_link
def test_the_watchdog_stamps_its_zero_and_logs_it(base, start_rosgate, tmp_path):
    log = tmp_path / "audit.jsonl"
    base.bot.clock_offset = -1000
    base.node.subscriber("/stamped", "geometry_msgs/msg/TwistStamped")
    client = start_rosgate(*base.bot.flags, config={"velocity_hold": 40, "audit_log": str(log)})
    client.call(
        "publish_message", topic="/stamped", message={"header": {"frame_id": "base"}, "twist": GO}
    )
    client.signal(signal.SIGKILL)
    zero = base.bot.wait_received("/stamped", count=2)[1]
    assert zero["twist"] == ZERO and zero["header"]["frame_id"] == "base"
    assert abs(zero["header"]["stamp"]["sec"] - (time.time() - 1000)) < 30
    eventually(lambda: "by its watchdog" in log.read_text())


@one_link
def test_goals_that_are_meant_to_run_on_are_left_alone(base, start_rosgate):
    client = start_rosgate(*base.bot.flags, config={"cancel_on_exit": False})
    client.call("send_action_goal", action_name="/go", wait_for_result=False)
    client.signal(signal.SIGKILL)
    goal = ["call", "send_action_goal", "action_name=/go", "wait_for_result=false"]
    assert run(*base.bot.flags, *goal).returncode == 0
    eventually(lambda: not watchdogs(client.process.pid))
    assert start_rosgate(*base.bot.flags).call("get_action_status", action_name="/go", timeout=0.5)[
        "timed_out"
    ]
    assert base.bot.find("goal_canceled") == []


@one_link
def test_the_watchdog_repeats_a_zero_that_had_no_effect_when_rosgate_exits(base, driver):
    base.subscriber.remove()
    base.node.subscriber("/cmd_vel", "geometry_msgs/msg/Twist")
    base.forward = 0.5
    result = driver.call("publish_message", topic="/cmd_vel", message=GO, duration=0.2)
    assert "goes on moving" in result["error"]
    driver.close()
    base.wait_command(ZERO, count=3)
