"""Plays real rmw_zenoh's recorded tokens and replies to rosgate, and compares what it sends."""

import base64

import pytest
import zenoh
from support import captures
from support.types_driver import PROBE_MSGS
from support.zenoh_peer import Peer, eventually

CURRENT, LABELLED = "rmw_zenoh-0.2.10", "rmw_zenoh-0.2.3"

pytestmark = pytest.mark.links("rmw_zenoh")


class Recording:
    """A robot that can only say what was recorded."""

    def __init__(self, release, peer):
        self.peer = peer
        self.cases = {}
        for path in sorted((captures.KEPT / release).glob("*.jsonl")):
            for case in captures.cases(f"{release}/{path.name}"):
                self.cases.setdefault(case["case"], case["steps"])
        self.tokens = captures.document(f"{release}/liveliness.json")["tokens"]
        peer.token(*self.tokens)
        history = self.steps("history of /tf_static", "reply")
        peer.serve(f"{history[0]['key']}/@adv/pub/**", lambda query: self.reply(query, history))
        if release == CURRENT:
            peer.serve("0/robot/get_type_description/**", self.describe, complete=True)

    def steps(self, case, event):
        return [step for step in self.cases[case] if step.get("event") == event]

    def reply(self, query, steps):
        for step in steps:
            attached = bytes.fromhex(step["attachment"])
            query.reply(step["key"], bytes.fromhex(step["payload"]), attachment=attached)

    def describe(self, query):
        for case in self.cases:
            for asked in self.steps(case, "get")[:1]:
                digest = (asked.get("value") or {}).get("type_hash")
                if digest and digest.encode() in query.payload.to_bytes():
                    return self.reply(query, self.steps(case, "reply"))
        return None

    def serve(self, case, part=""):
        """Answers as in a case. Gives its recorded request, and a list of the real ones."""
        asked, answer = (
            next(step for step in self.steps(case, event) if part in step["key"])
            for event in ("get", "reply")
        )
        requests = []

        def handle(query):
            requests.append(wire(query))
            self.reply(query, [answer])

        self.peer.serve(asked["key"], handle, complete=True)
        return asked, requests


def wire(write):
    return str(write.key_expr), write.payload.to_bytes(), write.attachment.to_bytes()


def check_like(sent, recorded):
    key, payload, attachment = sent
    assert (key, payload.hex()) == (recorded["key"], recorded["payload"])
    wanted = bytes.fromhex(recorded["attachment"])
    fixed = [16] if len(wanted) == 33 else [*range(16), *range(24, 41), *range(49, 61)]
    assert len(attachment) == len(wanted)
    assert [attachment[i] for i in fixed] == [wanted[i] for i in fixed]


def same(shown, recorded):
    """Whether a result holds a recorded value, which spells bytes and floats in its own way."""
    if isinstance(recorded, dict):
        return shown.keys() == recorded.keys() and all(same(shown[k], recorded[k]) for k in shown)
    if isinstance(recorded, list):
        shown = list(base64.b64decode(shown)) if isinstance(shown, str) else shown
        return len(shown) == len(recorded) and all(map(same, shown, recorded))
    if isinstance(recorded, float):
        return shown == pytest.approx(recorded, rel=1e-6)
    return shown == (None if recorded in ("NaN", "Infinity", "-Infinity") else recorded)


@pytest.fixture
def play(make_robot, robots, start_rosgate):
    def start(release, *flags):
        router = make_robot(admin=False)
        peer = robots.enter_context(Peer(router.front.port))
        return Recording(release, peer), start_rosgate(*router.flags, "--history", "0", *flags)

    return start


@pytest.mark.parametrize("release", [CURRENT, LABELLED])
def test_graph_history_put_and_request(play, release):
    robot, client = play(release)
    assert client.call("list_nodes")["nodes"] == ["/robot", "/sensors/camera_mount"]
    ends = [token.split("/") for token in robot.tokens]
    names = {end[9].replace("%", "/") for end in ends if end[5] in ("MP", "MS")}
    listed = {topic["name"] for topic in client.call("list_topics")["topics"]}
    assert listed == {name for name in names if "/_action/" not in name}

    history = client.call("get_topic_snapshot", topic="/tf_static", count=2)["messages"]
    assert same(history, [step["value"] for step in robot.steps("history of /tf_static", "reply")])

    (put,) = robot.steps("with attachment, no liveliness token", "put")
    samples = robot.peer.listen(put["key"])
    twist = {"linear": {"x": 0.25}, "angular": {"z": -1}}
    assert client.call("publish_message", topic="/cmd_vel", message=twist)["published"]
    eventually(lambda: samples)
    check_like(wire(samples[0]), put)
    assert samples[0].congestion_control == zenoh.CongestionControl.BLOCK

    asked, requests = robot.serve("add_two_ints")
    result = client.call("call_service", service="/add_two_ints", args=asked["value"])
    assert result["values"] == {"sum": 5}
    check_like(requests[0], asked)


def test_every_recorded_sample_decodes(play):
    # The recorded description of Awkward is among those that quote other projects' files.
    robot, client = play(CURRENT, *([] if captures.WHOLE.exists() else ["--types", PROBE_MSGS]))
    recorded = {case: robot.steps(case, "sample") for case in robot.cases if case.startswith("/")}
    samples = {topic: steps[0] for topic, steps in recorded.items() if "value" in steps[0]}
    assert {"/awkward", "/wide", "/nothing", "/odom"} <= samples.keys()
    for topic, step in samples.items():
        running = client.start("get_topic_snapshot", topic=topic, timeout=30)
        robot.peer.wait_subscribed(step["key"])
        payload, attached = bytes.fromhex(step["payload"]), bytes.fromhex(step["attachment"])
        robot.peer.session.put(step["key"], payload, attachment=attached)
        assert same(running.result()["messages"], [step["value"]]), topic


def test_an_empty_request_has_its_dummy_byte(play):
    robot, client = play(CURRENT)
    _, requests = robot.serve("trigger")
    assert client.call("call_service", service="/trigger")["values"]["message"] == "triggered"
    assert requests[0][1] == b"\0\1\0\0\0"


def test_a_goal_its_result_and_its_cancel(play):
    robot, client = play(CURRENT)
    exchanges = [robot.serve("aborted", part) for part in ("send_goal", "get_result")]
    exchanges.append(robot.serve("cancelled", "cancel_goal"))
    goal = exchanges[0][0]["value"]["goal"]
    ended = client.call("send_action_goal", action_name="/fibonacci", goal=goal)
    assert (ended["success"], ended["status_text"]) == (False, "aborted")
    other = "0123456789abcdef" * 2
    assert client.call("cancel_action_goal", action_name="/fibonacci", goal_id=other)["cancel_sent"]
    ids = [ended["goal_id"].replace("-", "")] * 2 + [other]
    for (asked, requests), goal_id in zip(exchanges, ids, strict=True):
        payload = asked["payload"][:8] + goal_id + asked["payload"][40:]
        check_like(requests[0], {**asked, "payload": payload})
