"""The write gate: read-only mode, patterns, approval and the audit log, by every route."""

import json

import pytest
from support.base import ZERO, Base, twist
from support.client import MODERN
from support.http_client import HttpServer, stateless
from support.marks import both_kinds, one_link
from support.zenoh_peer import eventually

GO = twist(0.5)
pytestmark = pytest.mark.real
READS = ("/get_", "/list_", "/describe_", "/rosapi/")


def approve(_):
    return {"action": "accept", "content": {"confirm": True}}


def set_request(name, text="x"):
    return {"parameters": [{"name": name, "value": {"type": 4, "string_value": text}}]}


WRITES = {
    "topics": [
        ("publish_message", {"topic": topic, "message": GO, **more})
        for topic, more in [("/cmd_vel", {}), ("cmd_vel", {"duration": 1}), (" //cmd_vel/", {})]
    ],
    "services": [("call_service", {"service": name}) for name in ["/reset", "reset/"]],
    "actions": [
        ("send_action_goal", {"action_name": "go", "goal": {"order": 1}}),
        ("cancel_action_goal", {"action_name": "/go", "goal_id": "1" * 32}),
        ("call_service", {"service": "/go/_action/cancel_goal"}),
        ("call_service", {"service": "/go/_action/send_goal"}),
        ("publish_message", {"topic": "/go/_action/status", "message": {}}),
    ],
    "parameters": [
        ("set_parameters", {"node": "base", "parameters": {"drive.mode": "x"}}),
        ("set_parameters", {"node": "/base", "parameters": {"drive": {"mode": "x"}}}),
        ("call_service", {"service": "/base/set_parameters", "args": set_request("drive.mode")}),
        (
            "call_service",
            {
                "service": "/base/set_parameters_atomically",
                "args": {"parameters": [json.dumps(set_request("drive.mode")["parameters"][0])]},
            },
        ),
    ],
}
EVERY_WRITE = [write for writes in WRITES.values() for write in writes]
ROSAPI_WRITES = [
    ("call_service", {"service": "/rosapi/set_param", "args": {"name": name, "value": '"x"'}})
    for name in ["/base:drive.mode", "base:drive.mode"]
] + [("call_service", {"service": "/rosapi/delete_param", "args": {"name": "/base:drive.mode"}})]
PROTECTED = {
    "topics": ["/cmd_vel"],
    "services": ["/reset"],
    "actions": ["/go"],
    "parameters": ["/base:drive.*"],
}


@pytest.fixture
def bot(base):
    base.node.service("/reset", "std_srvs/srv/Trigger", lambda _: {"success": True})
    base.node.subscriber("/note", "std_msgs/msg/String")
    base.node.parameter("drive.mode", "slow")
    base.node.parameter("wifi_password", "hunter2")
    return base.bot


def writes_for(link):
    return EVERY_WRITE + (ROSAPI_WRITES if link.startswith("rosbridge") else [])


def assert_untouched(bot):
    assert bot.events == []
    assert [c for c in bot.calls if not any(part in c["service"] for part in READS)] == []
    assert [c for c in bot.calls if c["service"].endswith(("set_param", "delete_param"))] == []


def test_in_read_only_mode_no_tool_changes_the_robot(bot, link, start_rosgate):
    client = start_rosgate(*bot.flags, "--readonly")
    bot.find_node("/base").service("/trap/get_parameters", "std_srvs/srv/Trigger", lambda _: {})
    attempts = [
        *writes_for(link),
        ("publish_message", {"topic": "/cmd_vel", "message": ZERO}),
        ("stop_robot", {}),
        ("move", {"forward": 1}),
        ("move_joints", {"joints": {"wheel": 1}}),
        ("set_state", {"name": "/base", "state": "inactive"}),
        ("set_parameters", {"restore": True}),
        ("zenoh_put", {"key": "demo/x", "value": "1", "connect": f"tcp/127.0.0.1:{bot.port}"}),
        ("call_service", {"service": "/trap/get_parameters"}),
    ]
    for tool, arguments in attempts:
        result = client.call(tool, **arguments)
        assert result.is_error and result["readonly"] is True, (tool, arguments)
    tools = client.request("tools/list")["tools"]
    writing = {tool["name"] for tool in tools if not tool["annotations"]["readOnlyHint"]}
    assert writing == {tool for tool, _ in attempts}
    assert bot.calls == [c for c in bot.calls if c["service"] != "/trap/get_parameters"]
    assert_untouched(bot)

    names = {"names": ["drive.mode"]}
    read = client.call("call_service", service="/base/get_parameters", args=names)
    assert read["values"]["values"][0]["string_value"] == "slow"
    if link.startswith("rosbridge"):
        assert "/base" in client.call("call_service", service="/rosapi/nodes")["values"]["nodes"]


def test_deny_holds_by_every_route(bot, link, start_rosgate):
    client = start_rosgate(*bot.flags, config={"deny": PROTECTED})
    for tool, arguments in writes_for(link):
        assert "deny" in client.call(tool, **arguments)["error"], (tool, arguments)
    for name in ["/cmd_*", "/**", "/cmd_vel$*", "/cmd_ve?"]:
        assert client.call("publish_message", topic=name, message=GO).is_error
    assert sorted(client.call("stop_robot")["forbidden_by_policy"]) == ["/cmd_vel", "/go"]
    assert_untouched(bot)
    assert client.call("publish_message", topic="/note", message={"data": "hi"})["published"]


@pytest.mark.links("rosbridge-2.7")
def test_a_denied_parameter_service_is_not_reached_through_rosapi(bot, start_rosgate):
    client = start_rosgate(*bot.flags, config={"deny": {"services": ["/base/set_parameters"]}})
    for tool, arguments in [*WRITES["parameters"][:3], *ROSAPI_WRITES]:
        assert "deny" in client.call(tool, **arguments)["error"], (tool, arguments)
    assert_untouched(bot)


@both_kinds
def test_allow_lets_only_its_names_through(bot, link, start_rosgate):
    allow = {"topics": ["/note"], "services": ["*set_param*", "*_param", "*/_action/*"]}
    client = start_rosgate(*bot.flags, config={"allow": allow})
    for tool, arguments in writes_for(link):
        assert "allow" in client.call(tool, **arguments)["error"], (tool, arguments)
    assert_untouched(bot)
    assert client.call("publish_message", topic="/note", message={"data": "hi"})["published"]


@both_kinds
def test_confirm_refuses_without_a_yes(bot, link, start_rosgate):
    for elicit in [None, lambda _: {"action": "decline"}]:
        client = start_rosgate(*bot.flags, config={"confirm": PROTECTED}, elicit=elicit)
        for tool, arguments in writes_for(link):
            assert client.call(tool, **arguments).is_error, (tool, arguments)
    assert_untouched(bot)


@one_link
@pytest.mark.parametrize("era", [{}, {"protocol": MODERN}], ids=["handshake", "stateless"])
def test_confirm_asks_once_for_motion_and_never_for_its_end(base, start_rosgate, era):
    base.node.subscriber("/stamped", "geometry_msgs/msg/TwistStamped")
    client = start_rosgate(
        *base.bot.flags,
        config={"confirm": ["*"], "velocity_hold": 40},
        elicit=approve,
        **era,
    )
    assert client.call("publish_message", topic="/stamped", message={"twist": GO})["published"]
    goal = client.call("send_action_goal", action_name="/go", wait_for_result=False)
    assert client.call("publish_message", topic="/stamped", message={})["published"]
    assert not client.call(
        "cancel_action_goal", action_name="/go", goal_id=goal["goal_id"]
    ).is_error
    assert not client.call("stop_robot").is_error
    questions = [question["message"] for question in client.elicitations]
    assert len(questions) == 2 and "/stamped" in questions[0] and "0.5" in questions[0]
    assert [m["twist"] for m in base.bot.wait_received("/stamped", count=3)] == [GO, ZERO, ZERO]
    assert len(base.bot.find("goal_started")) == 1


@pytest.mark.links("rmw_zenoh")
def test_raw_zenoh_writes_meet_the_policy_at_any_endpoint(bot, start_rosgate):
    robots = {
        "free": {"zenoh": bot.url},
        "rover": {"zenoh": bot.url, "deny": {"zenoh": ["demo/secret"]}},
    }
    client = start_rosgate(config={"robots": robots})
    alias = f"tcp/localhost:{bot.port}"
    for key in ["demo/secret", "demo/*", "**"]:
        for connect in [None, alias]:
            assert "rover" in client.call("zenoh_put", key=key, value="1", connect=connect)["error"]
    assert client.call("zenoh_put", key="demo/open", value="1")["ok"]


@both_kinds
def test_the_audit_log_has_each_write_and_refusal_and_no_secret(base, bot, start_rosgate, tmp_path):
    log = tmp_path / "audit.jsonl"
    config = {"audit_log": str(log), "deny": {"services": ["/reset"]}, "velocity_hold": 40}
    client = start_rosgate(*bot.flags, config=config)
    client.call("publish_message", topic="/cmd_vel", message=twist(9))
    client.call("publish_message", topic="/cmd_vel", message=GO)
    client.call("call_service", service="/reset")
    client.call("get_parameters", node="/base")
    client.call("set_parameters", node="/base", parameters={"wifi_password": "swordfish"})
    request = set_request("wifi_password", "swordfish")
    client.call("call_service", service="/base/set_parameters", args=request)
    client.call("publish_message", topic="/note", message={"data": "two\nlines"})
    client.close()
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    outcomes = {line["id"]: line for line in lines if line["decision"] == "finished"}
    lines = [line for line in lines if line["decision"] != "finished"]
    assert [outcomes[line["id"]]["outcome"] for line in lines if "id" in line] == ["ok"] * 4
    assert lines[3]["old_values"] == lines[4]["old_values"] == {"/base:wifi_password": "***"}
    assert lines[-1]["outcome"] == "ok" and "hunter2" not in log.read_text()
    assert [(line["decision"], line["operation"], line["name"]) for line in lines] == [
        ("refused", "publish", "/cmd_vel"),
        ("allowed", "publish", "/cmd_vel"),
        ("refused", "call", "/reset"),
        ("allowed", "set", "/base:wifi_password"),
        ("allowed", "call", "/base/set_parameters"),
        ("allowed", "publish", "/note"),
        ("allowed", "publish", "/cmd_vel"),
    ]
    assert all(line["version"] == 1 and line["time"].endswith("Z") for line in lines)
    assert "max_linear_speed" in lines[0]["reason"]
    assert (lines[1]["content"], lines[-1]["content"]) == (GO, ZERO)
    assert "swordfish" not in log.read_text()


@one_link
def test_the_audit_log_has_outcomes_and_approvals_after_a_torn_line(bot, start_rosgate, tmp_path):
    log = tmp_path / "audit.jsonl"
    old = '{"version":1,"time":"2027-01-02T09:14:03.120Z","decision":"allowed"}\n{"version":1,"ti'
    log.write_text(old)
    bot.find_node("/base").service("/stuck", "std_srvs/srv/Trigger", lambda _: None)
    config = {"audit_log": str(log), "confirm": ["/base/*"]}
    client = start_rosgate(*bot.flags, config=config, elicit=approve)
    client.call("set_parameters", node="/base", parameters={"drive.mode": "fast"})
    client.call("call_service", service="/stuck", timeout=0.3)
    goal = client.call("send_action_goal", action_name="/go", wait_for_result=False)["goal_id"]
    client.call("cancel_action_goal", action_name="/go", goal_id=goal)
    client.call("get_action_status", goal_id=goal, timeout=20)
    eventually(lambda: '"canceled"' in log.read_text() and '"cancel_goal"' in log.read_text())
    assert log.read_text().startswith(old + "\n")
    lines = [json.loads(line) for line in log.read_text().splitlines()[2:]]
    assert lines[0]["approved_by_person"] and lines[0]["old_values"] == {"/base:drive.mode": "slow"}
    assert lines[1]["answer"]["results"][0]["successful"]
    assert "approved_by_person" not in lines[2] and lines[3]["outcome"] == "unknown"
    assert [line["result"] for line in lines[5:] if line.get("id") == lines[4]["id"]] == [
        "sent",
        "canceled",
    ]
    assert client.elicitations[0]["message"].startswith(
        'The agent wants to set the parameter /base:drive.mode. Its value is now "slow". Do you'
    )


@one_link
@pytest.mark.parametrize("rule", ["deny", "confirm"])
@pytest.mark.parametrize("pattern", ["/base/*", "/base/set_parameters"])
def test_a_rule_on_set_parameters_covers_every_way_to_set_one(bot, start_rosgate, rule, pattern):
    client = start_rosgate(*bot.flags, config={rule: [pattern]})
    for tool, arguments in WRITES["parameters"]:
        assert rule in client.call(tool, **arguments)["error"], (tool, arguments)
    assert_untouched(bot)


@one_link
def test_without_its_audit_log_rosgate_only_stops(base, start_rosgate, tmp_path):
    log = tmp_path / "audit.jsonl"
    client = start_rosgate(*base.bot.flags, config={"audit_log": str(log), "velocity_hold": 40})
    assert client.call("publish_message", topic="/cmd_vel", message=GO)["published"]
    log.unlink()
    log.mkdir()
    assert "audit_log" in client.call("publish_message", topic="/cmd_vel", message=GO)["error"]
    assert client.call("publish_message", topic="/cmd_vel", message=ZERO)["published"]
    assert not client.call("stop_robot").is_error
    assert base.bot.wait_received("/cmd_vel", count=3) == [GO, ZERO, ZERO]


@both_kinds
def test_secrets_are_masked_by_every_route(bot, link, start_rosgate):
    client = start_rosgate(*bot.flags)
    names = {"names": ["drive.mode", "wifi_password"]}
    results = [
        client.call("get_parameters", node="/base"),
        client.call("get_parameters", match="pass"),
        client.call("call_service", service="/base/get_parameters", args=names),
    ]
    if link.startswith("rosbridge"):
        name = {"name": "/base:wifi_password"}
        results.append(client.call("call_service", service="/rosapi/get_param", args=name))
    results.append(
        client.call("set_parameters", node="/base", parameters={"wifi_password": "hunter3"})
    )
    for result in results:
        assert not result.is_error and "***" in result.text and "hunter" not in result.text
    assert "slow" in results[2].text


@both_kinds
def test_parameter_events_do_not_show_secrets(bot, link, start_rosgate):
    changed = [
        set_request(*pair)["parameters"][0] for pair in [("token", "hunter2"), ("a", "open")]
    ]
    event_type = "rcl_interfaces/msg/ParameterEvent"
    bot.node("/vault").publisher("/events", event_type, {"changed_parameters": changed}, hz=20)
    client = start_rosgate(*bot.flags)
    results = [client.call("get_topic_snapshot", topic="/events")]
    if link == "rmw_zenoh":
        results.append(client.call("zenoh_subscribe", key="0/events/**", max_samples=1))
    for result in results:
        assert "open" in result.text and "hunter" not in result.text


@pytest.mark.links("rmw_zenoh")
def test_rosapi_is_not_put_at_risk_over_zenoh(bot, start_rosgate):
    bot.node("/rosapi").service("~/node_details", "rosapi_msgs/srv/NodeDetails", lambda _: {})
    client = start_rosgate(*bot.flags)
    result = client.call("call_service", service="/rosapi/node_details", args={"node": "/nope"})
    assert "describe" in result["error"]
    assert [call for call in bot.calls if call["service"] == "/rosapi/node_details"] == []


@one_link
def test_a_pattern_may_include_the_robots_namespace(make_robot, start_rosgate):
    base = Base(make_robot(), "/rover")
    config = {"namespace": "/rover", "deny": ["/rover/go"]}
    config["topics"] = {"/rover/cmd_vel": {"max_linear_speed": 0.1}}
    client = start_rosgate(*base.bot.flags, config=config)
    assert "deny" in client.call("send_action_goal", action_name="/go")["error"]
    assert "0.1 m/s" in client.call("publish_message", topic="/cmd_vel", message=GO)["error"]
    assert_untouched(base.bot)


@pytest.mark.links("rmw_zenoh")
def test_over_http_goals_are_leased_and_connect_is_fixed(bot, make_robot):
    other = make_robot()
    with HttpServer(*bot.flags) as server:

        def call(tool, **arguments):
            request, headers = stateless("tools/call", {"name": tool, "arguments": arguments})
            reply = server.send(request, headers).reply()
            return json.loads(reply["result"]["content"][0]["text"])

        assert "60 s" in call("send_action_goal", action_name="/go", wait_for_result=False)["lease"]
        assert call("zenoh_info", connect=bot.url)["connected"]
        assert "configured" in call("zenoh_info", connect=other.url)["error"]
    assert other.proxy.accepted == 0
    bot.wait_event("goal_canceled")
