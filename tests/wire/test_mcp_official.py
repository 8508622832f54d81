"""The official npm clients and conformance suite, which `make node-packages` installs."""

import contextlib
import json
import subprocess

import pytest
from support.client import BINARY, BUILD, LEGACY, MODERN, REPO, environment
from support.http_client import HttpServer

NODE = REPO / ".deps/test/bin/node"
PACKAGES = REPO / ".deps/node"
FIXTURE = BUILD / "mcp_fixture"
VERSIONS = {"sdk": None, "legacy": LEGACY, "stateless": MODERN}

pytestmark = pytest.mark.skipif(not PACKAGES.is_dir(), reason="run `make node-packages` first")


def node(*arguments):
    command = [NODE, *arguments]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr
    return done


def session(flavour, server, target):
    done = node(REPO / "tests/node/session.mjs", PACKAGES, flavour, server, target)
    seen = json.loads(done.stdout)
    assert seen["version"] == VERSIONS[flavour]
    return seen


@pytest.mark.parametrize("flavour", VERSIONS)
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_progress_questions_and_cancellation(flavour, transport):
    with HttpServer(binary=FIXTURE) if transport == "http" else contextlib.nullcontext() as server:
        seen = session(flavour, "fixture", server.url if server else FIXTURE)
        if server:
            server.wait_log("move cancelled")
    assert seen["progress"] >= 3
    assert seen["questions"] == ["First?", "Second?"] and seen["asked"] == {"approved": True}
    assert seen["cancelled"] is True and seen["after"] == {"waited": True}


@pytest.mark.parametrize("flavour", ["sdk", "stateless"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_rosgates_own_lists_pass_the_clients_checks(flavour, transport):
    with HttpServer() if transport == "http" else contextlib.nullcontext() as server:
        seen = session(flavour, "rosgate", server.url if server else BINARY)
    assert "describe" in seen["tools"] and "describe" in seen["prompt"]
    assert (seen["prompts"], seen["resources"], seen["templates"]) == (3, 1, 1)
    assert seen["status"]["connected"] is False


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_conformance(revision):
    suite = PACKAGES / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
    left_out = REPO / f"tests/node/left-out-{revision}.yaml"
    with HttpServer(binary=FIXTURE) as server:
        flags = ["--url", server.url, "--requirements", revision, "--expected-failures", left_out]
        assert "✓ tools-call-with-progress" in node(suite, "server", *flags).stdout
