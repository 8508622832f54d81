"""A client that is never heard of again, and nodes that take a minute to come back."""

import time

import pytest
from support.base import TWIST, ZERO, Base, start_driving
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


@pytest.mark.links("rmw_zenoh")
def test_faults_that_keep_a_base_away_for_a_minute(make_robot, start_client, full):
    """Real rmw_zenoh nodes at times hang for 60 s after their router froze."""
    if not full:
        pytest.skip("waits for 65 s; make stress runs it")
    base = Base(make_robot())
    client = start_client(*base.bot.flags)
    call, _ = start_driving(client, base)
    base.bot.stop()
    assert call.result()["connection_lost"]
    base.subscriber.remove()
    base.bot.start()
    time.sleep(65)
    base.node.subscriber("/cmd_vel", TWIST)
    base.wait_command(ZERO)


@pytest.mark.links("rmw_zenoh")
def test_faults_that_hang_a_base_unseen_are_followed_by_one_more_zero(
    make_robot, start_client, full
):
    """Such a node stays listed, drops what it is sent, and can rejoin too quickly to be seen."""
    if not full:
        pytest.skip("waits for 65 s; make stress runs it")
    base = Base(make_robot())
    base.odometry.remove()
    client = start_client(*base.bot.flags)
    call, _ = start_driving(client, base)
    base.bot.freeze()
    assert call.result().is_error
    time.sleep(3)
    base.bot.thaw()
    recovered = time.monotonic() + 61
    base.bot.wait_event("received", lambda e: e["time"] > recovered, timeout=80, msg=ZERO)
