"""The wire tests' fixtures, with a full and a short form, and a list of what was measured."""

import contextlib
import json

import pytest
from load import Client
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
    with contextlib.ExitStack() as clients:

        def start(*flags, config=None, **options):
            path = tmp_path / "config.yaml"
            path.write_text(json.dumps(config or {}))
            return clients.enter_context(Client(*flags, "--config", path, **options))

        yield start


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    for report in sorted(reports, key=lambda report: report.nodeid):
        for _, text in report.user_properties:
            terminalreporter.line(f"{report.head_line}: {text}")
