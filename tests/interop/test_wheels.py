"""Real rclpy and rosidl from PyPI judge our types. This needs no ROS to be sourced."""

import json
import subprocess

import pytest
from support.client import REPO
from support.types_driver import TypesDriver, same

from .rig import SCRIPTS

pytestmark = pytest.mark.usefixtures("router")

WHEELS = REPO / ".deps/wheels-jazzy"
SHARE = WHEELS / "share"
PARTS = {"msg": [""], "srv": ["_Request", "_Response"], "action": ["_Goal", "_Result", "_Feedback"]}


@pytest.fixture(scope="module")
def driver():
    with TypesDriver(SHARE) as process:
        yield process


@pytest.fixture(scope="module")
def rclpy():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [WHEELS / "bin/python", SCRIPTS / "serializer.py"]
    with subprocess.Popen(command, env={"AMENT_PREFIX_PATH": str(WHEELS)}, **pipes) as process:

        def ask(name, **request):
            print(json.dumps({"type": name, **request}), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def message_types():
    names = [
        f"{file.parts[-3]}/{folder}/{file.stem}{part}"
        for folder, parts in PARTS.items()
        for file in sorted(SHARE.glob(f"*/{folder}/*.{folder}"))
        for part in parts
    ]
    assert len(names) > 200
    return names


def test_hashes_are_those_of_rosidl(driver):
    theirs = {
        entry["type_name"]: entry["hash_string"]
        for folder in PARTS
        for file in SHARE.glob(f"*/{folder}/*.json")
        for entry in json.loads(file.read_text())["type_hashes"]
    }
    assert len(theirs) > 250
    assert {name: driver.find(name)["hash"] for name in theirs} == theirs


def test_random_messages_agree_with_rclpy_both_ways(driver, rclpy):
    for name in message_types():
        for seed in range(5):
            theirs = rclpy(name, seed=f"{name}{seed}")
            assert same(driver.decode(name, bytes.fromhex(theirs["cdr"])), theirs["value"]), name
            ours = driver.to_cdr(name, theirs["value"])
            assert rclpy(name, cdr=ours.hex())["value"] == theirs["value"], name


def test_omitted_fields_are_rclpys_defaults(driver, rclpy):
    for name in message_types():
        ours = rclpy(name, cdr=driver.to_cdr(name, {}).hex())
        assert ours["value"] == rclpy(name, seed=None)["value"], name
