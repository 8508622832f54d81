"""Takes the place of tests/wire/conftest.py, and gives its tests a real robot."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from importlib import metadata
from typing import Any

import pytest
from support.standin import Robot, links_named
from wire.conftest import rosgate, start_rosgate  # noqa: F401

from . import sourced
from .rig import Rig
from .setups import NO_ROS, RCLCPP, SETUPS, Setup

REAL = {"robot", "ros", "router"}
STAND_IN_ONLY = {"standin", "make_robot"}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--faults", type=int, default=4, help="how often a link's process is hit")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "links(*names): the links on which a test runs")
    config.addinivalue_line("markers", "needs(*packages): ROS packages that a test needs too")
    with open("/proc/net/route") as routes:
        if routes.readlines()[1:]:
            raise pytest.UsageError("This network has a way out. Start with tests/interop/run.")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "setup" in metafunc.fixturenames:
        links = links_named(metafunc.definition.get_closest_marker("links"))
        setups = [s for s in SETUPS if s.rmw and s.link in links and not s.missing]
        if "router" in metafunc.fixturenames:
            setups = [NO_ROS]
        metafunc.parametrize("setup", setups or [None], ids=name_of, indirect=True, scope="session")


def name_of(setup: Setup | None) -> str:
    return setup.name if setup else "missing"


def setup_of(item: Any) -> Setup | None:
    return item.callspec.params.get("setup") if hasattr(item, "callspec") else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    def applies(item: Any) -> bool:
        fixtures = set(item.fixturenames)
        return bool(setup_of(item) and fixtures & REAL and not fixtures & STAND_IN_ONLY)

    chosen = list(filter(applies, items))
    items[:] = [item for setup in SETUPS for item in chosen if setup_of(item) is setup]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.user_properties.append(("setup", name_of(setup_of(item))))
    for marker in item.iter_markers("needs"):
        if missing := [package for package in marker.args if not sourced.version(package)]:
            pytest.skip(f"needs {', '.join(missing)}")


@pytest.fixture(scope="session")
def setup(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Rig]:
    """Keeps one set-up's processes for all of its tests."""
    rig = Rig(request.param, tmp_path_factory.mktemp(request.param.name))
    yield rig
    rig.close()


@pytest.fixture
def rig(setup: Rig) -> Iterator[Rig]:
    try:
        if not setup.started:
            setup.start()
        yield setup
        setup.check()
    except BaseException:
        setup.close()  # The next test gets a new robot.
        raise


@pytest.fixture
def robots(rig: Rig) -> None:
    """`start_rosgate` depends on this, so the robot is checked after rosgate has exited."""


@pytest.fixture
def link(setup: Rig) -> str:
    return setup.setup.link


@pytest.fixture
def ros(rig: Rig) -> Rig:
    """For the tests that only make sense on real ROS."""
    return rig


@pytest.fixture
def router(rig: Rig) -> Rig:
    """For the tests that need no ROS."""
    return rig


@pytest.fixture
def robot(rig: Rig) -> Robot:
    return Robot(rig.setup.link, rig.flags, rig.log)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for outcome in "passed", "failed", "error", "skipped":
        for report in terminalreporter.stats.get(outcome, []):
            counts[dict(report.user_properties).get("setup", "")][outcome] += 1
    terminalreporter.section("real software")
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        if text := dict(report.user_properties).get("measured"):
            terminalreporter.line(f"{report.head_line}: {text}")
    for setup in SETUPS:
        if setup.missing:
            terminalreporter.line(f"MISSING {setup.name}: needs {', '.join(setup.missing)}")
            continue
        peers = [f"{name} {sourced.version(name)}" for name in setup.peers]
        wheels = ["eclipse-zenoh"] * setup.new_router + ["zenoh-ros2-sdk"] * (setup is NO_ROS)
        peers += [f"{name} {metadata.version(name)}" for name in wheels]
        peers += ["the wheels of interop/wheels.txt"] * (setup is NO_ROS)
        tally = ", ".join(f"{count} {outcome}" for outcome, count in counts[setup.name].items())
        state = f"ran     {setup.name}: {tally}" if tally else f"not run {setup.name}"
        terminalreporter.line(f"{state} ({', '.join(peers)})")
    if missing := [name for name in RCLCPP if not sourced.version(name)]:
        terminalreporter.line(f"MISSING rclcpp nodes: needs {', '.join(missing)}")
    else:
        terminalreporter.line(f"The rclcpp nodes are on rclcpp {sourced.version('rclcpp')}.")
