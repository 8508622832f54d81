"""Zenoh networks on which others have reported trouble."""

import contextlib
import json

import pytest
from support.base import ZERO, twist
from support.zenoh_peer import eventually

from . import sourced
from .rig import ROUTER, Process, listening
from .setups import FAST_DDS, ZENOH

GATE_PORT = 7449
GATE = f"tcp/127.0.0.1:{GATE_PORT}"
GRAPH, HISTORY = "@ros2_lv/**", "**/@adv/**"
# What docs/zenoh.md says to allow.
KEYS = {"rmw_zenoh": [GRAPH], "ros2dds": ["@/*/@ros2_lv/**", "@/*/ros2/**"]}
MESSAGES = "put delete declare_subscriber query reply declare_queryable liveliness_token"
MESSAGES += " declare_liveliness_subscriber liveliness_query"


@pytest.fixture
def behind_rules(ros, start_rosgate, tmp_path):
    """Gives a client of a second router, which passes only the keys that it is given."""

    def start(*keys):
        rule = {"id": "listed", "permission": "allow", "flows": ["ingress", "egress"]}
        config = {
            "mode": "router",
            "listen": {"endpoints": [GATE]},
            "connect": {"endpoints": [ROUTER]},
            "scouting": {"multicast": {"enabled": False}},
            "access_control": {
                "enabled": True,
                "default_permission": "deny",
                "rules": [{**rule, "messages": MESSAGES.split(), "key_exprs": keys}],
                "subjects": [{"id": "everyone"}],
                "policies": [{"rules": ["listed"], "subjects": ["everyone"]}],
            },
        }
        file = tmp_path / "router.json5"
        file.write_text(json.dumps(config))
        command = ["env", f"ZENOH_ROUTER_CONFIG_URI={file}", sourced.program(ZENOH, "rmw_zenohd")]
        gate = stack.enter_context(contextlib.closing(Process(ros, "gate", command)))
        eventually(lambda: listening(GATE_PORT) or gate.popen.poll() is not None)
        assert gate.popen.poll() is None, gate.tail
        client = start_rosgate("--zenoh", GATE)
        stack.callback(client.close)
        eventually(lambda: "chatter" in client.call("zenoh_list_keys", duration_secs=1).text)
        return client

    with contextlib.ExitStack() as stack:
        yield start


@pytest.mark.needs(ZENOH)
@pytest.mark.links("zenoh")
def test_the_documented_access_rules_are_enough(behind_rules, robot):
    client = behind_rules("**", HISTORY, *KEYS[robot.link])
    assert "/robot" in client.call("list_nodes")["nodes"]
    assert "probe" in client.call("get_topic_snapshot", topic="/robot_description").text
    assert client.call("call_service", service="/trigger")["values"]["success"]
    assert client.call("send_action_goal", action_name="/fibonacci", goal={"order": 2})["success"]
    assert client.call("publish_message", topic="/cmd_vel", message=twist(0.5))["published"]
    robot.wait_event("received", topic="/cmd_vel", msg=ZERO)
    assert not client.call("diagnose", duration=0.5).is_error
    assert not client.call("stop_robot").is_error


@pytest.mark.needs(ZENOH)
@pytest.mark.links("zenoh")
def test_rules_that_block_history_are_named(behind_rules, robot):
    """ros2/rmw_zenoh#753"""
    client = behind_rules("**", *KEYS[robot.link])
    assert client.call("get_topic_snapshot", topic="/chatter")["messages"]
    latched = client.call("get_topic_snapshot", topic="/robot_description", timeout=3)
    # A bridge passes on the history by itself when its reader is new.
    assert "probe" in str(latched["messages"]) or HISTORY in latched["hint"]
    assert robot.link == "ros2dds" or not latched["messages"]


@pytest.mark.needs(ZENOH)
@pytest.mark.links("zenoh")
def test_rules_that_block_the_graph_are_named(behind_rules):
    listed = behind_rules("**").call("list_topics")
    assert listed["topics"] == [] and GRAPH in listed["hint"]


@pytest.mark.needs(FAST_DDS)
@pytest.mark.links("ros2dds")
def test_a_fast_dds_node_has_its_topics_and_is_sent_no_request(ros, rosgate):
    """eclipse-zenoh/zenoh-plugin-ros2dds#492"""
    with ros.extra("furnished", FAST_DDS):
        eventually(lambda: rosgate.call("list_actions", match="/count")["actions"])
        assert rosgate.call("get_camera_image", topic="/camera", timeout=20)["width"] == 32
        assert rosgate.call("publish_message", topic="/words", message={"data": "x"})["published"]
        assert ros.log.wait_received("/words") == [{"data": "x"}]
        for result in [
            rosgate.call("call_service", service="/add"),
            rosgate.call("send_action_goal", action_name="/count"),
            rosgate.call("get_parameters", node="/furnished"),
        ]:
            assert "nothing was sent" in result["error"] and "Fast DDS" in result["error"]
        assert rosgate.call("call_service", service="/trigger")["values"]["success"]
