"""The ROS 2 installation that is sourced."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from support.client import REPO

HERE = Path(__file__).parent
BRIDGE = "zenoh-bridge-ros2dds"
OWN_SETTINGS = ("ZENOH_", "CYCLONEDDS_", "FASTRTPS_", "FASTDDS_", "ROS_SECURITY_", "RMW_")
OWN_NETWORK = ("ROS_DOMAIN_ID", "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


def prefix_of(package: str) -> Path | None:
    prefixes = map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")))
    index = Path("share/ament_index/resource_index/packages", package)
    return next((prefix for prefix in prefixes if (prefix / index).exists()), None)


@functools.cache
def version(name: str) -> str | None:
    """The release of a package or of the DDS bridge, or None if it is missing."""
    if name == BRIDGE:
        if not shutil.which(BRIDGE):
            return None
        words = subprocess.check_output([BRIDGE, "--version"], text=True).split()
        return words[-1].lstrip("v")
    prefix = prefix_of(name)
    if not prefix:
        return None
    return ElementTree.parse(prefix / "share" / name / "package.xml").findtext("version")


def program(package: str, name: str) -> Path:
    prefix = prefix_of(package)
    assert prefix, f"{package} is not sourced"
    return prefix / "lib" / package / name


@functools.cache
def build(project: str, *needs: str) -> Path:
    """Builds a package of this directory with the sourced ROS, and gives its prefix."""
    ours = ";".join(str(build(name)) for name in needs if not prefix_of(name))
    tree = REPO / "build" / "interop" / os.environ.get("ROS_DISTRO", "ros") / project
    prefix = tree / "install"
    python = f"-DPython3_EXECUTABLE={shutil.which('python3')}"
    configure = ["-S", HERE / project, "-B", tree, f"-DCMAKE_INSTALL_PREFIX={prefix}", python]
    configure.append(f"-DCMAKE_PREFIX_PATH={ours}")
    for arguments in configure, ["--build", tree, "-j", os.cpu_count(), "--target", "install"]:
        done = subprocess.run(["cmake", *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, f"{project} did not build:\n{done.stdout}\n{done.stderr}"
    return prefix


def environment(rmw: str) -> dict[str, str]:
    """The sourced ROS with probe_msgs, and with the middleware's stock settings."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(OWN_SETTINGS + OWN_NETWORK)}
    if not prefix_of("probe_msgs"):
        prefix = build("probe_msgs")
        [module] = prefix.glob("**/*-packages/probe_msgs")
        paths = {
            "AMENT_PREFIX_PATH": prefix,
            "LD_LIBRARY_PATH": prefix / "lib",
            "PYTHONPATH": module.parent,
        }
        for name, path in paths.items():
            env[name] = ":".join(filter(None, [str(path), env.get(name)]))
    return {**env, "RMW_IMPLEMENTATION": rmw, "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
