"""Replays what real rmw_zenoh nodes were sent, and expects the stand-in to answer alike."""

import json
import re

import pytest
import zenoh
from support import captures
from support.cdr import plain
from support.client import PATIENCE, REPO
from support.model import Endpoint, Service
from support.zenoh_front import open_client

LAYOUTS = {"rmw_zenoh-0.2.10": 33, "rmw_zenoh-0.2.3": 77}
FILES = ["services", "service-errors", "put", "latched", "type-descriptions"]

pytestmark = pytest.mark.links("rmw_zenoh")


def steady(value):
    """A message without its stamps, and without the comments in upstream's files."""
    if isinstance(value, dict):
        return {k: steady(v) for k, v in value.items() if k not in ("stamp", "raw_file_contents")}
    return [steady(item) for item in value] if isinstance(value, list) else value


def wire(step):
    return {name: step[name] and bytes.fromhex(step[name]) for name in ("payload", "attachment")}


def ask(session, step):
    any_key = "_anyke" if step["accept_replies"] == "any" else ""
    parameters = ";".join(filter(None, [step["parameters"], any_key]))
    replies = session.get(
        zenoh.Selector(step["key"], parameters),
        target=getattr(zenoh.QueryTarget, step["target"].upper()),
        consolidation=getattr(zenoh.ConsolidationMode, step["consolidation"].upper()),
        timeout=PATIENCE,
        **wire(step),
    )
    return [reply.ok for reply in replies]


def check_replies(robot, types, replies, recorded):
    assert [str(reply.key_expr) for reply in replies] == [step["key"] for step in recorded]
    for reply, step in zip(replies, recorded, strict=True):
        attachment = reply.attachment.to_bytes()
        assert len(attachment) == len(step["attachment"]) // 2
        assert attachment[:8].hex() == step["attachment"][:16]
        if "tf_static" not in step["key"]:  # Its publishers answer in any order.
            name = types[step["key"]]
            wanted = robot.decode(name, bytes.fromhex(step["payload"]))
            assert steady(robot.decode(name, reply.payload.to_bytes())) == steady(wanted)


def replay(robot, case):
    types = {
        robot.front.key(end): end.type + ("_Response" if isinstance(end, Service) else "")
        for end in robot.endpoints(Endpoint)
    }
    barrier = {"key": "0/history/*/*/@adv/**", "parameters": "", "accept_replies": "any"}
    barrier |= {"target": "all", "consolidation": "none", "payload": None, "attachment": None}
    replies, recorded = [], []
    with open_client(robot.url) as session:
        for step in case["steps"]:
            if step.get("event") == "get":
                replies, recorded = ask(session, step), []
            elif step.get("event") == "reply":
                recorded.append(step)
            elif step.get("event") == "query_done":
                check_replies(robot, types, replies, recorded)
            elif step.get("event") == "put":
                robot.events.clear()
                session.put(step["key"], **wire(step))
                ask(session, barrier)
            elif "robot" in step:
                events = [{k: v for k, v in e.items() if k != "time"} for e in robot.events]
                assert events == ([step["robot"]] if step["robot"] else [])
    assert bool(robot.dead) == ("robot_exited" in case)
    robot.dead.clear()


@pytest.mark.parametrize(
    "path", [*(f"rmw_zenoh-0.2.10/{name}" for name in FILES), "rmw_zenoh-0.2.3/exchanges"]
)
def test_stand_in_answers_as_recorded(make_robot, subtests, path):
    for case in captures.cases(f"{path}.jsonl"):
        layout = LAYOUTS[path.split("/")[0]]
        with subtests.test(case["case"]), make_robot(probe=True, attachment=layout) as robot:
            replay(robot, case)


def test_tokens_are_the_recorded_ones(standin):
    def anonymous(tokens):
        return sorted(re.sub(r"/[0-9a-f]{20,}/\d+(/\d+)?/", "/", str(token)) for token in tokens)

    recorded = captures.document("rmw_zenoh-0.2.10/liveliness.json")
    caches = recorded["publisher_cache_tokens"]
    with open_client(standin.url) as session:
        for key, tokens in [
            ("@ros2_lv/**", recorded["tokens"]),
            (caches["query"], caches["tokens"]),
        ]:
            found = [reply.ok.key_expr for reply in session.liveliness().get(key)]
            assert anonymous(found) == anonymous(tokens)


def test_hashes_are_the_recorded_ones(standin):
    recorded = dict(map(str.split, (REPO / "tests/data/type-hashes.txt").read_text().splitlines()))
    held = {name: recorded[name] for name in recorded if name in standin.types.structs}
    assert len(held) > 300
    assert {name: standin.types.hash(name) for name in held} == held


def test_cdr_is_the_recorded_one(standin):
    for case in map(json.loads, (REPO / "tests/data/cdr.jsonl").read_text().splitlines()):
        decoded = standin.decode(case["type"], bytes.fromhex(case["cdr"]))
        assert plain(decoded, words=True) == case["value"]
        assert standin.encode(case["type"], case["value"]).hex() == case["cdr_clean"]
