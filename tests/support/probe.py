"""The probe robot: the stand-in twin of the rclpy robot from which the recordings were made."""

from __future__ import annotations

import asyncio
import functools
import io
import math
from typing import Any

import numpy as np
import PIL.Image

from .actions import ABORTED, CANCELED, SUCCEEDED, Goal
from .interfaces import Message
from .loop import on_loop
from .model import LATCHED, SENSOR, Graph, QoS
from .node import Node

INF, NAN = math.inf, math.nan
STRING = "std_msgs/msg/String"
TF = "tf2_msgs/msg/TFMessage"
TWIST = "geometry_msgs/msg/Twist"
TRIGGER = "std_srvs/srv/Trigger"
URDF = (
    '<?xml version="1.0"?>\n<robot name="probe"><link name="base_link"/><link name="laser"/>'
    '<joint name="laser_joint" type="fixed"><parent link="base_link"/><child link="laser"/>'
    "</joint></robot>\n"
)
PARAMETERS = {
    "robot_name": "probe",
    "retries": 3,
    "enabled": True,
    "gains": [1.0, 0.5],
    "ids": [1, 2],
    "frames": ["a", "b"],
    "mask": [True, False],
    "key": b"\x01\xff",
    "pid.p": 1.5,
}
WIDE = {"before": 1, "text": "héllo ✓ 🤖", "short_text": "ab", "texts": ["", "z"], "after": 2}


def header(frame: str) -> Message:
    return {"stamp": "now", "frame_id": frame}


def transform(parent: str, child: str, x: float, z: float) -> Message:
    moved = {"translation": {"x": x, "z": z}}
    return {"transforms": [{"header": header(parent), "child_frame_id": child, "transform": moved}]}


def part(n: int) -> Message:
    return {"tag": n, "pair": [n + 0.5, -float(n)], "samples": list(range(-1, n - 1))}


def inner(n: int) -> Message:
    return {**part(n), "label": f"in{n}"}


def tame(nested: Any = part) -> Message:
    return {
        "header": header("base_link"),
        "text": 'héllo ✓ "q"\n',
        "pad_a": 1,
        "pad_b": 2,
        "fixed_floats": [1.5, -0.25],
        "flags": [True, False, True],
        "chars": [104, 105],
        "blob": [0, 1, 254, 255],
        "fixed_blob": [9, 8, 7, 6],
        "bounded_blob": [1, 2],
        "signed_bytes": [-128, 127],
        "longs": [-(2**63), 2**53 + 1],
        "fixed_names": ["x", ""],
        "inner": nested(1),
        "fixed_inners": [nested(2), nested(0)],
        "bounded_inners": [nested(3)],
        "inners": [nested(1), nested(2)],
        "points": [{"x": 1, "y": 2, "z": 3}],
        "stamp": {"sec": 1700000000, "nanosec": 5},
        "span": {"sec": -1, "nanosec": 500000000},
    }


def awkward() -> Message:
    extra = {"bytes": [0, 127, 255], "fixed_bytes": [1, 254], "bounded_names": ["abcde"]}
    return {**tame(inner), **extra}


def scan(beams: int) -> Message:
    ranges = (2 + np.sin(np.arange(beams) * 0.05)).astype("float32")
    ranges[1:4] = INF, -INF, NAN
    return {
        "header": header("laser"),
        "angle_min": -2.35,
        "angle_max": 2.35,
        "angle_increment": 4.7 / (beams - 1),
        "scan_time": 0.05,
        "range_min": 0.1,
        "range_max": 30,
        "ranges": ranges,
    }


@functools.cache
def pixels(width: int, height: int) -> bytes:
    """Red grows to the right and green downwards; blue is 128."""
    rgb = np.full((height, width, 3), 128, "uint8")
    rgb[:, :, 0] = np.arange(width) * 255 // width
    rgb[:, :, 1] = (np.arange(height) * 255 // height)[:, None]
    return rgb.tobytes()


def image(width: int, height: int) -> Message:
    size = {"width": width, "height": height, "step": 3 * width}
    return {"header": header("camera"), "encoding": "rgb8", "data": pixels(width, height), **size}


@functools.cache
def jpeg() -> bytes:
    file = io.BytesIO()
    PIL.Image.frombytes("RGB", (64, 48), pixels(64, 48)).save(file, "JPEG")
    return file.getvalue()


def _add_publishers(node: Node) -> None:
    odometry = {
        "header": header("odom"),
        "child_frame_id": "base_link",
        "pose": {"pose": {"position": {"x": 1.25}}, "covariance": [0.01] + [0] * 35},
        "twist": {"twist": {"linear": {"x": 0.1}}},
    }
    joints = {"name": ["left", "right"], "position": [0.5, -0.5], "velocity": [1, NAN]}
    imu = {"linear_acceleration": {"x": NAN}, "orientation_covariance": [NAN, INF, -INF] + [0] * 6}
    picture = {"header": header("camera"), "format": "rgb8; jpeg compressed bgr8", "data": jpeg()}
    battery = {"level": 1, "name": "battery", "message": "low", "hardware_id": "bms"}
    battery["values"] = [{"key": "volts", "value": "11.1"}]
    diagnostics = {"header": header(""), "status": [battery]}

    add = node.publisher
    add("/chatter", STRING, lambda n: {"data": f"hello {n}"}, 10)
    add("/scan", "sensor_msgs/msg/LaserScan", scan(1080), 20, SENSOR)
    add("/scan_small", "sensor_msgs/msg/LaserScan", scan(6), 5, SENSOR)
    add("/odom", "nav_msgs/msg/Odometry", odometry, 10)
    add("/joint_states", "sensor_msgs/msg/JointState", {"header": header(""), **joints}, 10)
    add("/imu", "sensor_msgs/msg/Imu", {"header": header("imu"), **imu}, 5)
    add("/tf", TF, transform("odom", "base_link", 1.25, 0), 10, QoS(depth=100))
    add("/camera/image_raw", "sensor_msgs/msg/Image", image(640, 480), 5)
    add("/camera/thumb", "sensor_msgs/msg/Image", image(4, 3), 5)
    add("/camera/image_raw/compressed", "sensor_msgs/msg/CompressedImage", picture, 5)
    add("/awkward", "probe_msgs/msg/Awkward", awkward(), 5)
    add("/tame", "probe_msgs/msg/Tame", tame(), 5)
    add("/nothing", "probe_msgs/msg/Nothing", {}, 5)
    add("/wide", "probe_msgs/msg/Wide", WIDE, 5)
    add("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", diagnostics, 2)
    add("/robot_description", STRING, {"data": URDF}, qos=LATCHED)
    add("/tf_static", TF, transform("base_link", "laser", 0.2, 0.1), qos=LATCHED)
    history = add("/history", STRING, qos=QoS(latched=True, depth=3))
    for i in range(5):
        history.publish({"data": f"entry {i}"})


def _add_subscribers(node: Node) -> None:
    node.subscriber("/cmd_vel", TWIST)
    node.subscriber("/cmd_vel_best_effort", TWIST, qos=SENSOR)
    node.subscriber("/awkward_in", "probe_msgs/msg/Awkward", brief=True)
    node.subscriber("/tame_in", "probe_msgs/msg/Tame", brief=True)
    node.subscriber("/goal_pose", "geometry_msgs/msg/PoseStamped")
    node.subscriber("/latched_in", STRING, qos=LATCHED)


def _add_services(node: Node) -> None:
    def trigger(_: Message) -> Message:
        node.log("warning", "triggered", file="./robot.py", function="trig", line=84)
        return {"success": True, "message": "triggered"}

    def lookup(request: Message) -> Message:
        return {"found": True, "code": -(2**63), "value": inner(2), "blob": request["key"].encode()}

    async def slow(_: Message) -> Message:
        await asyncio.sleep(7)
        return {"success": True}

    adder = "example_interfaces/srv/AddTwoInts"
    node.service("/add_two_ints", adder, lambda request: {"sum": request["a"] + request["b"]})
    node.service("/trigger", TRIGGER, trigger)
    node.service("/lookup", "probe_msgs/srv/Lookup", lookup)
    node.service("/empty", "std_srvs/srv/Empty", lambda _: {})
    node.service("/never", TRIGGER, lambda _: node.graph.record("never_called"))
    node.service("/slow", TRIGGER, slow)


def _add_actions(node: Node) -> None:
    async def fibonacci(goal: Goal) -> tuple[int, Message]:
        order, sequence = goal.request["order"], [0, 1]
        node.graph.record("goal_started", order=order)
        status, event = SUCCEEDED, "goal_succeeded"
        for step in range(1, order):
            await asyncio.sleep(0.2)
            if goal.cancel_requested:
                status, event = CANCELED, "goal_canceled"
                break
            if order == 13 and step == 3:
                status, event = ABORTED, "goal_aborted"
                break
            sequence.append((sequence[-1] + sequence[-2]) % 2**31)
            goal.feedback({"sequence": sequence})
        node.graph.record(event, order=order)
        return status, {"sequence": sequence}

    async def travel(goal: Goal) -> tuple[int, Message]:
        await asyncio.sleep(0.2)
        goal.feedback({"remaining": 0.5, "elapsed": {"sec": 1}})
        await asyncio.sleep(0.2)
        return SUCCEEDED, {"arrived": True, "log": [inner(1)]}

    node.action(
        "/fibonacci",
        "example_interfaces/action/Fibonacci",
        fibonacci,
        accept=lambda request: request["order"] >= 0,
        cancel=lambda request: request["order"] != 11,
    )
    node.action("/travel", "probe_msgs/action/Travel", travel, cancel=lambda _: False)


@on_loop
def add_probe(graph: Graph) -> None:
    mount = Node(graph, "/sensors/camera_mount")
    mount.publisher("/tf_static", TF, transform("base_link", "camera", 0.1, 0.5), qos=LATCHED)

    node = Node(graph, "/robot")
    limits = [{"from_value": 0.0, "to_value": 2.0}]
    node.parameter("max_speed", 0.5, description="Top speed in m/s", floating_point_range=limits)
    node.parameter("serial", "R-001", read_only=True)
    for name, value in PARAMETERS.items():
        node.parameter(name, value)
    _add_publishers(node)
    _add_subscribers(node)
    _add_services(node)
    _add_actions(node)
