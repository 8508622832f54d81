"""What the probe robot publishes and declares, both as a stand-in and on rclpy.

ROS's own Python reads this too, so it imports only what that has.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

Message = dict[str, Any]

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
MAX_SPEED, SERIAL = 0.5, "R-001"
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


def periodic(jpeg: bytes) -> list[tuple[str, str, Message, float, str]]:
    """Rows of a topic, its type, its message, its rate, and "sensor", "deep" or "plain" QoS."""
    odometry = {
        "header": header("odom"),
        "child_frame_id": "base_link",
        "pose": {"pose": {"position": {"x": 1.25}}, "covariance": [0.01] + [0] * 35},
        "twist": {"twist": {"linear": {"x": 0.1}}},
    }
    joints = {"name": ["left", "right"], "position": [0.5, -0.5], "velocity": [1, NAN]}
    imu = {"linear_acceleration": {"x": NAN}, "orientation_covariance": [NAN, INF, -INF] + [0] * 6}
    picture = {"header": header("camera"), "format": "rgb8; jpeg compressed bgr8", "data": jpeg}
    battery = {"level": 1, "name": "battery", "message": "low", "hardware_id": "bms"}
    battery["values"] = [{"key": "volts", "value": "11.1"}]
    diagnostics = {"header": header(""), "status": [battery]}

    return [
        ("/scan", "sensor_msgs/msg/LaserScan", scan(1080), 20, "sensor"),
        ("/scan_small", "sensor_msgs/msg/LaserScan", scan(6), 5, "sensor"),
        ("/odom", "nav_msgs/msg/Odometry", odometry, 10, "plain"),
        (
            "/joint_states",
            "sensor_msgs/msg/JointState",
            {"header": header(""), **joints},
            10,
            "plain",
        ),
        ("/imu", "sensor_msgs/msg/Imu", {"header": header("imu"), **imu}, 5, "plain"),
        ("/tf", TF, transform("odom", "base_link", 1.25, 0), 10, "deep"),
        ("/camera/image_raw", "sensor_msgs/msg/Image", image(640, 480), 5, "plain"),
        ("/camera/thumb", "sensor_msgs/msg/Image", image(4, 3), 5, "plain"),
        ("/camera/image_raw/compressed", "sensor_msgs/msg/CompressedImage", picture, 5, "plain"),
        ("/awkward", "probe_msgs/msg/Awkward", awkward(), 5, "plain"),
        ("/tame", "probe_msgs/msg/Tame", tame(), 5, "plain"),
        ("/nothing", "probe_msgs/msg/Nothing", {}, 5, "plain"),
        ("/wide", "probe_msgs/msg/Wide", WIDE, 5, "plain"),
        ("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", diagnostics, 2, "plain"),
    ]


LASER_MOUNT = transform("base_link", "laser", 0.2, 0.1)
CAMERA_MOUNT = transform("base_link", "camera", 0.1, 0.5)
