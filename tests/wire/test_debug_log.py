"""The log that --verbose writes."""

import json
import os
import re
import subprocess

import pytest
from support.client import BINARY, PATIENCE, environment, run
from support.zenoh_peer import eventually

NOWHERE = "ws://127.0.0.1:0"


def test_it_is_off_unless_asked_for():
    assert run("--rosbridge", NOWHERE, "call", "list_topics").stderr == ""


def test_it_shows_settings_requests_and_results_without_secrets(start_rosgate):
    config = {
        "rosbridge": "ws://me:hunter2@127.0.0.1:0/?token=hunter2",
        "headers": {"X-Robot": "hunter2"},
        "deny": ["/motors/"],
    }
    client = start_rosgate("--verbose", config=config)
    secret = {"name": "wifi_pwd", "value": {"string_value": "hunter2"}}
    for parameters in {"mqtt": {"pass": "hunter2"}}, '{"urls": ["rtsp://me:hunter2@cam/1"]}':
        client.call("set_parameters", node="/a", parameters=parameters)
    client.call("set_parameters", node="/a", parameters=["hunter2"])
    client.call("call_service", service="/a/set_parameters", args={"parameters": [secret]})
    client.call("get_connection_status")
    client.close()
    assert "hunter2" not in client.stderr
    for line in "deny.topics: [/motors/]", "tools/call", "rtsp://me:***@cam/1", "rosgate-tests":
        assert line in client.stderr
    assert re.search(r"call \d+: get_connection_status: ok after [\d.]+ ms", client.stderr)
    assert re.search(r"set_parameters: unreachable after", client.stderr)


@pytest.mark.links("rmw_zenoh")
def test_a_robots_text_cannot_steer_the_terminal(make_robot, start_rosgate):
    async def fail(goal):
        return 6, {"error_msg": "a\x1b[2J\x9b1m\nrosgate: b\x07 é"}

    bot = make_robot()
    bot.define("acme/action/Try", "---\nstring error_msg\n---")
    bot.node("/a").action("/try", "acme/action/Try", fail)
    client = start_rosgate(*bot.flags, env={"ROSGATE_VERBOSE": "1"})
    assert client.call("send_action_goal", action_name="/try").is_error
    client.close()
    assert r"a\x1b[2J\x9b1m rosgate: b\x07 é" in client.stderr


def test_a_client_that_never_reads_stderr_holds_nothing_up():
    unread, stderr = os.pipe()
    pings = [json.dumps({"jsonrpc": "2.0", "id": n, "method": "ping"}) for n in range(3000)]
    done = subprocess.run(
        [BINARY, "--verbose", "--rosbridge", NOWHERE],
        input="\n".join([*pings, ""]).encode(),
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=environment(),
        timeout=PATIENCE,
    )
    os.close(stderr)
    with open(unread, "rb") as log:
        assert 0 < log.read().count(b"\n") < len(pings) == done.stdout.count(b"\n")


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_it_shows_connections_and_losses(standin, start_rosgate):
    client = start_rosgate(*standin.flags, "--verbose")
    client.call("list_topics")
    standin.stop()
    eventually(lambda: "was lost" in client.stderr)
    assert re.search(rf"opened .*:{standin.port}", client.stderr)
