"""The command line, and what rosgate offers over MCP besides its tools."""

import json
import os
import signal
import tomllib

import pytest
from support.client import RpcError, run
from support.http_client import HttpServer, stateless
from support.model import LATCHED
from support.shell import Command

NOWHERE = ["--rosbridge", "ws://127.0.0.1:0"]  # Nothing can listen on port 0.
FLEET = {"robots": {name: {"rosbridge": NOWHERE[1]} for name in ("rover", "arm")}}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--read-only"], "Did you mean readonly"),
        (["--readonly=no"], "takes no value"),
        (["--config"], "needs FILE"),
        (["--config", "--readonly"], "needs FILE"),
        (["--zenoh", ""], "needs ENDPOINT"),
        (["--domain", "1", "--domain", "2"], "given twice"),
        (["--domain", "x"], "whole number"),
        (["--max-output", "1k"], "number of bytes"),
        (["--types", "/no/such/place"], "--types cannot be read"),
        (["--image", "x.png"], "only with call"),
        (["list_topics"], "rosgate call list_topics"),
        (["call"], "needs a tool"),
        (["call", "list_topic"], "Did you mean list_topics"),
        (["call", "describe", "/scan", "/odom"], "needs a name"),
        (["call", "describe", "{name: 1"], "invalid YAML"),
        (["call", "describe", "name=a", '{"name": "b"}'], "given twice"),
        (["client-config", "emacs"], "claude-code, claude-desktop"),
        (["client-config", "cursor", "--http", "80"], "cannot pass --rosbridge"),
        (["generate"], "man, markdown"),
        (["ws://me:hunter2@127.0.0.1:1"], "an address or a file needs its flag"),
    ],
)
def test_wrong_use_exits_with_2_and_says_why(words, cause):
    done = run(*NOWHERE, *words)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_call_exits_by_outcome(tmp_path):
    wrong = run(*NOWHERE, "call", "describe", "nam=/scan")
    assert wrong.returncode == 2 and "Did you mean name" in wrong.json["error"]
    failed = run(*NOWHERE, "call", "list_topics")
    assert failed.returncode == 1 and failed.json["error"]
    fine = run("call", "get_connection_status", "--readonly", *NOWHERE)
    assert fine.returncode == 0 and fine.json["readonly"] and fine.stdout.count("\n") == 1
    no_picture = run(*NOWHERE, "call", "get_connection_status", "--image", tmp_path / "x")
    assert no_picture.returncode == 1 and not (tmp_path / "x").exists()


@pytest.mark.links("rmw_zenoh")
def test_call_takes_json_or_pairs(robot):
    for word in (
        "std_msgs/Bool",
        "name=std_msgs/Bool",
        "name:=std_msgs/Bool",
        ' {"name": "std_msgs/Bool"}',
    ):
        assert run(*robot.flags, "call", "describe", word).json["name"] == "std_msgs/msg/Bool"


def test_a_terminal_gets_the_same_json_indented():
    words = [*NOWHERE, "call", "get_connection_status"]
    terminal = Command(*words, terminal=True)
    assert terminal.finish() == 0
    assert terminal.shown.decode().splitlines() == json.dumps(run(*words).json, indent=2).split(
        "\n"
    )


@pytest.mark.links("rmw_zenoh")
def test_a_terminal_asks_before_a_write_and_a_pipe_cannot_answer(robot, tmp_path):
    (tmp_path / "c.yaml").write_text("confirm: [latched_in]")
    words = [*robot.flags, "--config", tmp_path / "c.yaml", "call", "publish_message"]
    words.append("topic=/latched_in")
    piped = run(*words, 'message={"data": "piped"}', stdin="yes\n")
    assert piped.returncode == 1 and "terminal" in piped.json["error"]
    for answer, exit_code in (("", 1), ("yet", 1), ("Y", 0)):
        terminal = Command(*words, "message=" + json.dumps({"data": answer}), terminal=True)
        terminal.read_until(b"[y/N]")
        os.write(terminal.reader, f"{answer}\n".encode())
        assert terminal.finish() == exit_code
    assert robot.wait_received("/latched_in") == [{"data": "Y"}]


@pytest.mark.links("rmw_zenoh")
def test_a_terminal_shows_progress_and_a_signal_is_reported(robot):
    goal = ["action_name=/fibonacci", 'goal={"order": 40}']
    terminal = Command(*robot.flags, "call", "send_action_goal", *goal, terminal=True)
    terminal.read_until(b"\r\x1b[K")
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.finish() == 1 and b"cancelled by a signal" in terminal.shown
    robot.wait_event("goal_canceled", order=40)


@pytest.mark.links("rmw_zenoh")
def test_over_http_a_client_that_leaves_stops_the_robot(robot):
    drive = {"topic": "/cmd_vel", "message": {"linear": {"x": 0.1}}, "duration": 45}
    with HttpServer(*robot.flags) as server:
        call = server.send(
            *stateless("tools/call", {"name": "publish_message", "arguments": drive})
        )
        robot.wait_received("/cmd_vel")
        call.close()
        robot.wait_event("received", where=lambda event: event["msg"]["linear"]["x"] == 0)


def test_help_and_the_generated_pages_cover_every_tool(start_rosgate):
    client = start_rosgate()
    tools = client.request("tools/list")["tools"]
    assert run("--version").stdout == f"rosgate {client.server['serverInfo']['version']}\n"
    overview = run("--help").stdout
    pages = [run("generate", kind).stdout for kind in ("man", "markdown")]
    for tool in tools:
        assert f"\n  {tool['name']} " in overview
        for page in [run("call", tool["name"], "--help").stdout, *pages]:
            assert all(name in page for name in [tool["name"], *tool["inputSchema"]["properties"]])
    assert len(client.server["instructions"]) < 2000


@pytest.mark.parametrize(
    ("client", "servers"),
    [
        ("claude-code", "mcpServers"),
        ("claude-desktop", "mcpServers"),
        ("cursor", "mcpServers"),
        ("gemini", "mcpServers"),
        ("vscode", "servers"),
        ("codex", "mcp_servers"),
    ],
)
def test_a_clients_snippet_starts_the_same_rosgate(
    start_rosgate, tmp_path, monkeypatch, client, servers
):
    def entry(*flags, **env):
        text = run("client-config", client, *flags, env=env).stdout
        return (tomllib.loads if client == "codex" else json.loads)(text)[servers]["rosgate"]

    (tmp_path / 'my "é".yaml').write_text(f"rosbridge: {NOWHERE[1]}")
    monkeypatch.chdir(tmp_path)
    local = entry("--config", 'my "é".yaml', ROSBRIDGE_MCP_READONLY="1")
    monkeypatch.chdir("/")
    started = start_rosgate(*local["args"], binary=local["command"], env=local["env"])
    status = started.call("get_connection_status")
    assert (status["url"], status["readonly"]) == (NOWHERE[1], True)
    if client != "claude-desktop":
        remote = json.dumps(entry("--http", "8000", ROSGATE_TOKEN="s3cret"))
        assert '"http://127.0.0.1:8000/mcp"' in remote
        assert "ROSGATE_TOKEN" in remote and "s3cret" not in remote


def read(client, uri):
    (contents,) = client.request("resources/read", {"uri": uri})["contents"]
    assert contents["uri"] == uri
    return contents["text"]


def test_the_urdf_and_types_are_resources(make_robot, start_rosgate):
    bot = make_robot()
    client = start_rosgate(*bot.flags)
    urdf = '<robot name="é">\n' + '<link name="x"/>' * 5000 + "</robot>"
    node = bot.node("/robot_state_publisher")
    node.publisher("/left/robot_description", "std_msgs/msg/String", {"data": urdf}, qos=LATCHED)
    (listed,) = client.request("resources/list")["resources"]
    assert read(client, listed["uri"]) == urdf
    (template,) = client.request("resources/templates/list")["resourceTemplates"]
    uri = template["uriTemplate"].format(package="geometry_msgs", kind="msg", name="Twist")
    assert "Vector3 angular" in read(client, uri)
    for missing in (uri + "y", "rosgate://urdf/x", "file:///robot.urdf"):
        with pytest.raises(RpcError) as caught:
            read(client, missing)
        assert caught.value.code == -32002


@pytest.mark.links("rosbridge-2.7")
def test_each_robot_of_a_fleet_has_its_own_resources(make_robot, tmp_path):
    bots = {name: make_robot() for name in ("rover", "arm")}
    for name, bot in bots.items():
        message = {"data": f"<robot name='{name}'/>"}
        bot.node("/n").publisher("/robot_description", "std_msgs/msg/String", message, qos=LATCHED)
    config = json.dumps({"robots": {name: {"rosbridge": bot.url} for name, bot in bots.items()}})
    path = tmp_path / "fleet.yaml"
    path.write_text(config)
    with HttpServer("--config", path) as server:
        for name in bots:
            reply = server.send(*stateless("resources/read", {"uri": f"rosgate://{name}/urdf"}))
            assert name in reply.reply()["result"]["contents"][0]["text"]


def test_prompts_take_their_arguments(start_rosgate):
    client = start_rosgate(config=FLEET)

    def get(name, **arguments):
        reply = client.request("prompts/get", {"name": name, "arguments": arguments})
        return reply["messages"][0]["content"]["text"]

    prompts = client.request("prompts/list")["prompts"]
    assert [p["name"] for p in prompts] == ["explore_robot", "why_not_moving", "drive_safely"]
    for prompt in prompts:
        text = get(prompt["name"], robot="arm", **{prompt["arguments"][0]["name"]: "100%s sure"})
        assert "100%s sure" in text and text.endswith("arm")
    for name, arguments, cause in [
        ("drive_safely", {"robot": "arm"}, "needs the argument task"),
        ("explore_robot", {"robot": "rovr"}, "Did you mean rover"),
        ("explore_robot", {"robot": "arm", "x": "1"}, "takes only"),
        ("explore_robots", {}, "Did you mean explore_robot"),
    ]:
        with pytest.raises(RpcError, match=cause):
            get(name, **arguments)
