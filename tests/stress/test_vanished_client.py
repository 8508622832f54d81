"""An HTTP client that sends a goal and is never heard of again."""

import time

import pytest
from support.http_client import HttpServer, stateless


@pytest.mark.links("rosbridge-2.1", "rmw_zenoh")
def test_faults_of_the_client_leave_no_goal_running(make_robot, full, measured):
    if not full:
        pytest.skip("waits out the lease of 60 s; make stress runs it")
    bot = make_robot(probe=True)
    goal = {"action_name": "/fibonacci", "goal": {"order": 1000}, "wait_for_result": False}
    with HttpServer(*bot.flags) as server:
        sent = time.monotonic()
        server.send(
            *stateless("tools/call", {"name": "send_action_goal", "arguments": goal})
        ).reply()
        lasted = bot.wait_event("goal_canceled", timeout=90)["time"] - sent
    measured(f"the goal was cancelled after {lasted:.1f} s")
    assert 60 <= lasted < 62
