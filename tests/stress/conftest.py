"""The wire tests' fixtures, with a full and a short form, and a list of what was measured."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from load import Client
from support.client import watchdogs
from support.zenoh_peer import eventually
from wire.conftest import make_robot, pytest_configure, pytest_generate_tests, robots  # noqa: F401


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the full form")


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture
def measured(record_property):
    return lambda text: record_property("measured", text)


@pytest.fixture
def start_client(tmp_path, robots):  # noqa: F811
    """The watchdog has no stderr, so ThreadSanitizer reports to files."""
    ours = f"log_path={tmp_path}/race suppressions={Path(__file__).parent}/tsan-suppressions.txt"
    env = {"TSAN_OPTIONS": f"{os.environ.get('TSAN_OPTIONS', '')} {ours}"}
    with contextlib.ExitStack() as clients:

        def start(*flags, config=None, **options):
            path = tmp_path / "config.yaml"
            path.write_text(json.dumps(config or {}))
            client = clients.enter_context(Client(*flags, "--config", path, env=env, **options))
            clients.callback(see_out, client)
            return client

        clients.callback(assert_no_races, tmp_path)
        yield start


def see_out(client):
    """While its robot is still there, the watchdog has to leave by itself."""
    client.close()
    eventually(lambda: not watchdogs(client.process.pid))


def assert_no_races(folder):
    reports = "\n".join(path.read_text() for path in folder.glob("race.*"))
    assert not reports, reports


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    for report in sorted(reports, key=lambda report: report.nodeid):
        for _, text in report.user_properties:
            terminalreporter.line(f"{report.head_line}: {text}")
