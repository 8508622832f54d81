"""Over MCP, every wait returns before the client gives up. Each asks for longer than PATIENCE."""

import asyncio
import time

import pytest
from support.base import twist
from support.client import run

pytestmark = pytest.mark.links("rmw_zenoh")

SOON = ("--max-wait", 1)


def test_every_long_wait_returns_and_says_how_to_go_on(make_robot, start_rosgate):
    async def never(_):
        await asyncio.sleep(600)

    bot = make_robot()
    node = bot.node("/a")
    node.publisher("/quiet", "sensor_msgs/msg/Image")
    node.publisher("/n", "std_msgs/msg/Int32", {"data": 1}, hz=50)
    node.service("/slow", "std_srvs/srv/Trigger", never)
    client = start_rosgate(*bot.flags, *SOON)
    client.call("list_topics")
    calls = [
        client.start("get_topic_snapshot", topic="/quiet", timeout=60),
        client.start("wait_for_message", topic="/n", condition="data > 1", timeout=300),
        client.start("get_camera_image", topic="/quiet", timeout=30),
        client.start("get_logs", duration=60),
        client.start("zenoh_subscribe", key="demo/**", duration_secs=30),
        client.start("get_topic_stats", topics=["/n"], duration=60),
    ]
    for call in calls:
        assert "Call again" in call.result(timeout=20)["max_wait_reached"]
    slow = client.call("call_service", service="/slow", timeout=600)
    assert slow["timed_out"] and "do not send it again" in slow["max_wait_reached"]
    within = client.call("get_topic_snapshot", topic="/quiet", timeout=1)
    assert within["timed_out"] and "max_wait_reached" not in within


def test_a_goal_runs_on(robot, start_rosgate):
    client = start_rosgate(*robot.flags, env={"ROSGATE_MAX_WAIT": "2"})
    sent = client.call(
        "send_action_goal", action_name="/fibonacci", goal={"order": 5000}, timeout=120
    )
    later = client.call("get_action_status", goal_id=sent["goal_id"], timeout=120)
    for result in sent, later:
        assert result["result_pending"] and result["max_wait_reached"] and not result.is_error
        assert "get_action_status" in result["hint"]
    assert later["status_text"] == "executing"


def test_an_answer_that_comes_early_says_nothing_of_the_limit(rosgate):
    assert "max_wait_reached" not in rosgate.call("call_service", service="/trigger", timeout=600)


def test_a_drive_is_refused_whole_and_the_shell_has_no_limit(base, start_rosgate):
    client = start_rosgate(*base.bot.flags, *SOON)
    refused = client.call("publish_message", topic="/cmd_vel", message=twist(0.1), duration=1.5)
    assert "max_wait of 1 s" in refused["error"] and not base.bot.received("/cmd_vel")
    words = ["call", "publish_message", "topic=/cmd_vel", "message={}", "duration=0.5"]
    done = run(*base.bot.flags, *words, env={"ROSGATE_MAX_WAIT": "0.1"})
    assert done.json["ended_by"] == "duration" and done.json["elapsed_s"] >= 0.5


def test_a_question_that_nobody_answers_is_withdrawn(base, start_rosgate):
    client = start_rosgate(*base.bot.flags, "--max-wait", 2, config="confirm: true", protocol=None)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}}
    client.request("initialize", hello)
    result = client.call("publish_message", topic="/cmd_vel", message=twist(0.1))
    assert "Call again to ask again" in result["error"] and not base.bot.received("/cmd_vel")
    assert client.notifications("notifications/cancelled")


def test_the_time_that_a_person_takes_counts(robot, start_rosgate):
    def approve(_):
        time.sleep(4)
        return {"action": "accept", "content": {"confirm": True}}

    client = start_rosgate(*robot.flags, "--max-wait", 6, config="confirm: true", elicit=approve)
    began = time.monotonic()
    sent = client.call(
        "send_action_goal", action_name="/fibonacci", goal={"order": 5000}, timeout=120
    )
    assert sent["result_pending"] and time.monotonic() - began < 4 + 6
