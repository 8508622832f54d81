"""`client-config --ssh`, through a real ssh and sshd in a network namespace with only loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import tomllib

import pytest
from support.base import ZERO, start_driving
from support.client import PATIENCE, REPO, Rosgate, run
from support.marks import one_link

SSH = REPO / ".deps" / "ssh" / "bin"
INSIDE = "ROSGATE_TEST_NAMESPACE" in os.environ
HOST, PORT = "127.0.0.2", 2222
IP = shutil.which("ip", path="/usr/sbin:/sbin:/usr/bin:/bin")
UNSHARE = [
    "unshare",
    "--map-root-user",
    "--net",
    "--mount",
    "--pid",
    "--kill-child",
    "--mount-proc",
]


def entry(client, *flags, **env):
    text = run("client-config", client, *flags, env=env).stdout
    (servers,) = (tomllib.loads if client == "codex" else json.loads)(text).values()
    return servers["rosgate"]


if INSIDE:

    @pytest.fixture(scope="module")
    def ssh_config(tmp_path_factory):
        """Runs sshd for a user who is not root, and gives the file with which ssh reaches it."""
        home = tmp_path_factory.mktemp("robot")
        for key in ("host", "user"):
            words = ["-q", "-t", "ed25519", "-N", "", "-f", home / key]
            subprocess.run([SSH / "ssh-keygen", *words], check=True)
        users = [
            f"{name}:*:{n}:{n}::{home}:/bin/sh\n" for name, n in [("root", 0), ("robot", 1000)]
        ]
        (home / "passwd").write_text("".join(users))
        subprocess.run(["mount", "--bind", home / "passwd", "/etc/passwd"], check=True)
        subprocess.run([IP, "link", "set", "lo", "up"], check=True)
        (home / "known").write_text(f"[{HOST}]:{PORT} {(home / 'host.pub').read_text()}")
        (home / "config").write_text(f"IdentityFile {home}/user\nUserKnownHostsFile {home}/known")
        (home / "sshd").write_text(
            f"ListenAddress {HOST}:{PORT}\nHostKey {home}/host\nPidFile none\nStrictModes no\n"
            f"AuthorizedKeysFile {home}/user.pub\nLogLevel ERROR\n"
        )
        user = ["unshare", "--map-user=1000", "--map-group=1000"]
        with subprocess.Popen([*user, SSH / "sshd", "-D", "-e", "-f", home / "sshd"]) as sshd:
            while sshd.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex((HOST, PORT)) == 0:
                        break
                time.sleep(0.05)
            yield home / "config"
            sshd.terminate()

    @pytest.fixture
    def client(base, ssh_config, tmp_path):
        config = tmp_path / "it's $HOME; a `file`.yaml"
        config.write_text("velocity_hold: 40")
        flags = ["--ssh", f"robot@{HOST}:{PORT}", "--config", config]
        made = entry("claude-code", *flags, ZENOH_CONNECT=base.bot.url)
        assert made["command"] == "ssh" and "env" not in made
        started = Rosgate("-F", ssh_config, *made["args"], binary=SSH / "ssh")
        yield started
        started.process.kill()

    @pytest.fixture
    def cut():
        """Drops every packet to sshd, and closes nothing."""
        route = ["blackhole", HOST, "table", "local"]
        yield lambda verb="add": subprocess.run([IP, "route", verb, *route], check=True)
        subprocess.run([IP, "route", "del", *route], capture_output=True)

    @one_link
    @pytest.mark.parametrize("death", ["killed", "silent"])
    def test_a_dropped_ssh_stops_a_drive_and_a_goal(base, client, cut, death):
        goal = {"action_name": "/go", "goal": {"order": 1}, "wait_for_result": False}
        assert not client.call("send_action_goal", **goal).is_error
        _, moving = start_driving(client, base)
        dropped = time.monotonic()
        client.process.kill() if death == "killed" else cut()
        print(death, "stopped after", base.wait_command(ZERO, after=moving)["time"] - dropped)
        base.bot.wait_event("goal_canceled", order=1)

    @one_link
    def test_a_gap_at_rest_and_a_quiet_client_end_nothing(base, client, cut):
        cut()
        time.sleep(4)
        cut("del")
        goal = {"action_name": "/go", "goal": {"order": 1}, "wait_for_result": False}
        sent = client.call("send_action_goal", **goal)
        time.sleep(4)
        assert (
            client.call("get_action_status", goal_id=sent["goal_id"])["status_text"] == "executing"
        )

else:

    @pytest.mark.timeout(6 * PATIENCE)
    def test_through_a_real_sshd(tmp_path):
        if not (SSH / "sshd").exists():
            pytest.skip("skipped: there is no sshd; `make .deps/ssh/ready` installs it")
        if not IP or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
            pytest.skip("skipped: this needs `ip`, and user namespaces or root")
        words = ["-m", "pytest", "-s", "-p", "no:cacheprovider", "--basetemp", tmp_path, __file__]
        env = {**os.environ, "ROSGATE_TEST_NAMESPACE": "1"}
        done = subprocess.run([*UNSHARE, sys.executable, *words], env=env, capture_output=True)
        print(done.stdout.decode(), done.stderr.decode())
        assert done.returncode == 0 and done.stdout.count(b"stopped after") == 2

    @pytest.mark.parametrize(
        ("client", "key", "unit"),
        [
            ("claude-code", "timeout", 1000),
            ("gemini", "timeout", 1000),
            ("codex", "tool_timeout_sec", 1),
        ],
    )
    def test_a_client_waits_longer_than_max_wait(client, key, unit, tmp_path):
        usual = entry(client)
        assert (usual["args"], usual[key]) == (["--max-wait", "300"], 330 * unit)
        (tmp_path / "c").write_text("max_wait: 20")
        for flags in (["--max-wait", "20"], ["--config", str(tmp_path / "c")]):
            chosen = entry(client, *flags)
            assert (chosen["args"], chosen[key]) == (flags, 50 * unit)

    @pytest.mark.parametrize("client", ["claude-desktop", "cursor", "vscode"])
    def test_a_client_with_no_such_setting_keeps_the_default(client):
        assert entry(client)["args"] == [] and "timeout" not in entry(client)

    def test_a_host_is_never_an_option_and_an_unseen_connection_is_said():
        assert run("client-config", "cursor", "--ssh", "-oProxyCommand=x").returncode == 2
        assert "ClientAliveInterval" in run("--demo", "--watch-ssh").stderr
