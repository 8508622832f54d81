"""Goals over rosbridge: a cancel reaches our goal, and only ours, on every kind of bridge."""

import asyncio

import pytest
from support.actions import CANCELED, SUCCEEDED
from support.client import run
from support.loop import LOOP
from support.rosbridge.spy import eventually, sent

FIBONACCI = "example_interfaces/action/Fibonacci"
BRIDGES = {
    "threaded": ("rosbridge-2.7", {}),
    "blocking": ("rosbridge-2.1", {}),
    "humble": ("rosbridge-2.1", {"private_goals": True}),
}
pytestmark = pytest.mark.links("rosbridge-2.7")
every_bridge = pytest.mark.parametrize("kind", BRIDGES)


@pytest.fixture
def serve(make_robot):
    """A robot whose goals run, without feedback, until they are cancelled."""

    def make(kind, **options):
        async def execute(goal):
            bot.record("started", order=goal.request["order"])
            await goal.canceling.wait()
            bot.record("canceled", order=goal.request["order"])
            return CANCELED, {}

        link, settings = BRIDGES[kind]
        bot = make_robot(link, **settings)
        return bot, bot.node("/n").action("/go", FIBONACCI, execute, **options)

    return make


def send(rosgate, order):
    return rosgate.call(
        "send_action_goal", action_name="/go", goal={"order": order}, wait_for_result=False
    )


def cancel(rosgate, goal):
    return rosgate.call("cancel_action_goal", action_name="/go", goal_id=goal["goal_id"])


def cancelled(action):
    return [goal.request["order"] for goal in action.goals.values() if goal.cancel_requested]


@every_bridge
def test_cancel_hits_only_that_goal(kind, serve, start_rosgate):
    """RobotWebTools/rosbridge_suite#909: a cancel waited for the end of its goal."""
    bot, action = serve(kind)
    rosgate = start_rosgate(*bot.flags, "--history", "0")
    action.send_goal({"order": 1})
    first, second = send(rosgate, 2), send(rosgate, 3)
    action.send_goal({"order": 4})
    assert cancel(rosgate, second)["cancel_sent"]
    bot.wait_event("canceled", order=3)
    assert cancelled(action) == [3]
    assert cancel(rosgate, first)["cancel_sent"]
    bot.wait_event("canceled", order=2)
    assert cancelled(action) == [2, 3]
    eventually(lambda: not bot.front.topics.readers)


@every_bridge
def test_goals_sent_together_are_told_apart(kind, serve, start_rosgate):
    bot, action = serve(kind)
    rosgate = start_rosgate(*bot.flags)
    options = {"action_name": "/go", "wait_for_result": False}
    calls = [rosgate.start("send_action_goal", goal={"order": n}, **options) for n in range(3)]
    goals = [call.result() for call in calls]
    cancel(rosgate, goals[1])
    bot.wait_event("canceled")
    assert cancelled(action) == [1]


@every_bridge
def test_cancel_works_after_a_lost_connection(kind, serve, start_rosgate):
    bot, action = serve(kind)
    rosgate = start_rosgate(*bot.flags)
    goal = send(rosgate, 1)
    bot.stop()
    eventually(lambda: not rosgate.call("get_connection_status")["connected"])
    action.send_goal({"order": 2})
    bot.start()
    assert cancel(rosgate, goal)["cancel_sent"]
    bot.wait_event("canceled")
    assert cancelled(action) == [1] and len(sent(bot, "send_action_goal")) == 1


@every_bridge
def test_a_goal_that_began_beside_ours_is_never_taken_for_it(kind, serve, start_rosgate):
    def accept(request):
        if request["order"] == 1:
            action.send_goal({"order": 2})
        return True

    bot, action = serve(kind, accept=accept)
    rosgate = start_rosgate(*bot.flags, config={"cancel_on_exit": False})
    result = cancel(rosgate, send(rosgate, 1))
    if kind == "humble":
        assert result.is_error and "stop_robot" in result["error"]
        assert cancelled(action) == []
    else:
        bot.wait_event("canceled")
        assert cancelled(action) == [1]


@every_bridge
def test_a_cancelled_call_cancels_its_goal(kind, serve, start_rosgate):
    bot, _ = serve(kind)
    waiting = start_rosgate(*bot.flags).start(
        "send_action_goal", action_name="/go", goal={"order": 1}
    )
    bot.wait_event("started")
    waiting.cancel()
    bot.wait_event("canceled")


def test_another_process_can_cancel(serve):
    bot, _ = serve("humble")
    goal = run(
        *bot.flags, "call", "send_action_goal", "action_name=/go", "wait_for_result=false"
    ).json
    run(*bot.flags, "call", "cancel_action_goal", "action_name=/go", f"goal_id={goal['goal_id']}")
    bot.wait_event("canceled")


@pytest.mark.parametrize("kind", ["threaded", "blocking"])
def test_a_rejected_or_unserved_goal_does_not_hang(kind, serve, start_rosgate):
    """RobotWebTools/rosbridge_suite#1152"""
    bot, _ = serve(kind, accept=lambda request: request["order"] > 0)
    rosgate = start_rosgate(*bot.flags)
    rejected = rosgate.call("send_action_goal", action_name="/go", timeout=120)
    assert not rejected.get("success") and "rejected" in rejected.text
    for name, claim in [("/gone", FIBONACCI), ("/go", "probe_msgs/action/Travel")]:
        assert rosgate.call("send_action_goal", action_name=name, action_type=claim).is_error
    assert len(sent(bot, "send_action_goal")) == 1
    assert send(rosgate, 1)["result_pending"]


def test_a_result_that_cannot_be_carried_is_explained(make_robot, start_rosgate):
    async def execute(goal):
        goal.feedback({})
        await asyncio.sleep(0.2)
        return SUCCEEDED, {"note": "done"}

    bot = make_robot()
    bot.define("acme/action/Go", "---\nstring<=8 note\n---\nint32 left")
    bot.node("/n").action("/go", "acme/action/Go", execute)
    result = start_rosgate(*bot.flags).call("send_action_goal", action_name="/go")
    assert "could not deliver its result" in result.text


def test_a_goal_that_follows_our_unreported_rejection_is_left_alone(serve, start_rosgate):
    def accept(request):
        if request["order"] == 1:
            LOOP.call_later(1.5, action.send_goal, {"order": 2})
        return request["order"] == 2

    bot, action = serve("humble", accept=accept)
    rosgate = start_rosgate(*bot.flags)
    assert cancel(rosgate, send(rosgate, 1)).is_error
    rosgate.close()
    assert len(action.goals) == 1 and cancelled(action) == []


@pytest.mark.parametrize("kind", ["threaded", "humble"])
def test_a_cancel_does_not_overtake_a_large_goal(kind, make_robot, start_rosgate):
    """The goal is still on its way when its call times out, and for seconds after."""

    async def execute(goal):
        await goal.canceling.wait()
        bot.record("canceled")
        return CANCELED, {}

    link, settings = BRIDGES[kind]
    bot = make_robot(link, **settings)
    bot.define("acme/action/Trace", "string path\n---\n---")
    bot.node("/n").action("/go", "acme/action/Trace", execute)
    rosgate = start_rosgate(*bot.flags)
    bot.shape(mbit=0.4)
    goal = {"action_type": "acme/action/Trace", "goal": {"path": "x" * 250_000}}
    result = rosgate.call("send_action_goal", action_name="/go", timeout=1.5, **goal)
    assert "did not reach rosbridge" in result["error"]
    bot.wait_event("canceled")


@pytest.mark.parametrize("kind", ["threaded", "humble"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_goal_whose_server_died_ends(kind, restarts, serve, start_rosgate):
    bot, action = serve(kind)
    action.send_goal({"order": 1})
    waiting = start_rosgate(*bot.flags, "--history", "0").start(
        "send_action_goal", action_name="/go", goal={"order": 2}, timeout=40
    )
    eventually(lambda: len(sent(bot, "subscribe")) > 1)  # the first check of a silent goal
    action.remove()
    if restarts:
        bot.node("/again").action("/go", FIBONACCI, lambda goal: (SUCCEEDED, {}))
    result = waiting.result()
    assert not result.get("success")
    assert ("restarted" if restarts else "went away") in result.text


def test_a_silent_goal_of_a_live_server_goes_on(serve, start_rosgate):
    bot, _ = serve("threaded")
    rosgate = start_rosgate(*bot.flags)
    goal = send(rosgate, 1)
    eventually(lambda: len(sent(bot, "unsubscribe")) == 2)  # two checks of its server
    assert not sent(bot, "call_service", service="/go/_action/cancel_goal")
    assert cancel(rosgate, goal)["cancel_sent"]
    bot.wait_event("canceled")


def test_an_action_that_has_only_clients_is_not_shown_as_served(serve, start_rosgate):
    bot, action = serve("threaded")
    action.send_goal({"order": 1})
    client = bot.node("/client")
    client.subscriber("/dock/_action/status", "action_msgs/msg/GoalStatusArray")
    client.subscriber("/dock/_action/feedback", f"{FIBONACCI}_FeedbackMessage")
    rosgate = start_rosgate(*bot.flags)
    assert "only clients" in rosgate.call("list_actions")["servers_unknown"]
    assert rosgate.call("describe", name="/dock")["servers"] is None
    assert not sent(bot, "call_service", service="/go/_action/cancel_goal")


def test_a_type_from_the_last_goal_does_not_hide_that_the_server_is_gone(make_robot, start_rosgate):
    bot = make_robot("rosbridge-2.1")
    action = bot.node("/n").action("/go", FIBONACCI, lambda goal: (SUCCEEDED, {}))
    rosgate = start_rosgate(*bot.flags)
    assert rosgate.call("send_action_goal", action_name="/go")["success"]
    action.remove()
    assert "no action server" in rosgate.call("send_action_goal", action_name="/go")["error"]
    assert len(sent(bot, "send_action_goal")) == 1


def test_a_first_goal_on_a_distant_robot_is_told_from_an_older_one(serve, start_rosgate):
    bot, action = serve("humble")
    action.send_goal({"order": 1})
    bot.shape(round_trip=0.42)
    rosgate = start_rosgate(*bot.flags)
    cancel(rosgate, send(rosgate, 2))
    bot.wait_event("canceled")
    assert cancelled(action) == [2]
