"""What the probe robot publishes. support/probe.py has the same values."""

import array
import math
from typing import Any

from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, TransformStamped
from nav_msgs.msg import Odometry
from probe_msgs.msg import Awkward, Inner, Part, Tame, Wide
from sensor_msgs.msg import CompressedImage, Image, Imu, JointState, LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

INF, NAN = math.inf, math.nan
URDF = (
    '<?xml version="1.0"?>\n<robot name="probe"><link name="base_link"/><link name="laser"/>'
    '<joint name="laser_joint" type="fixed"><parent link="base_link"/><child link="laser"/>'
    "</joint></robot>\n"
)


def transform(parent: str, child: str, x: float, z: float) -> Any:
    moved = TransformStamped(header=Header(frame_id=parent), child_frame_id=child)
    moved.transform.translation.x = x
    moved.transform.translation.z = z
    return TFMessage(transforms=[moved])


def part(n: int, kind: Any = Part, **more: Any) -> Any:
    return kind(tag=n, pair=[n + 0.5, -float(n)], samples=list(range(-1, n - 1)), **more)


def inner(n: int) -> Any:
    return part(n, Inner, label=f"in{n}")


def tame(kind: Any = Tame, nested: Any = part, **more: Any) -> Any:
    return kind(
        header=Header(frame_id="base_link"),
        text='héllo ✓ "q"\n',
        pad_a=1,
        pad_b=2,
        fixed_floats=[1.5, -0.25],
        flags=[True, False, True],
        chars=[104, 105],
        blob=[0, 1, 254, 255],
        fixed_blob=[9, 8, 7, 6],
        bounded_blob=[1, 2],
        signed_bytes=[-128, 127],
        longs=[-(2**63), 2**53 + 1],
        fixed_names=["x", ""],
        inner=nested(1),
        fixed_inners=[nested(2), nested(0)],
        bounded_inners=[nested(3)],
        inners=[nested(1), nested(2)],
        points=[Point(x=1.0, y=2.0, z=3.0)],
        stamp=Time(sec=1700000000, nanosec=5),
        span=Duration(sec=-1, nanosec=500000000),
        **more,
    )


def awkward() -> Any:
    octets = {"bytes": [b"\x00", b"\x7f", b"\xff"], "fixed_bytes": [b"\x01", b"\xfe"]}
    return tame(Awkward, inner, bounded_names=["abcde"], **octets)


def wide() -> Any:
    return Wide(before=1, text="héllo ✓ 🤖", short_text="ab", texts=["", "z"], after=2)


def scan(beams: int) -> Any:
    ranges = [2 + math.sin(i * 0.05) for i in range(beams)]
    ranges[1:4] = INF, -INF, NAN
    return LaserScan(
        header=Header(frame_id="laser"),
        angle_min=-2.35,
        angle_max=2.35,
        angle_increment=4.7 / (beams - 1),
        scan_time=0.05,
        range_min=0.1,
        range_max=30.0,
        ranges=ranges,
    )


def odometry() -> Any:
    message = Odometry(header=Header(frame_id="odom"), child_frame_id="base_link")
    message.pose.pose.position.x = 1.25
    message.pose.covariance[0] = 0.01
    message.twist.twist.linear.x = 0.1
    return message


def joints() -> Any:
    return JointState(name=["left", "right"], position=[0.5, -0.5], velocity=[1.0, NAN])


def imu() -> Any:
    message = Imu(header=Header(frame_id="imu"))
    message.linear_acceleration.x = NAN
    message.orientation_covariance[:3] = [NAN, INF, -INF]
    return message


def image(width: int, height: int) -> Any:
    """Red grows to the right and green downwards; blue is 128."""
    data = array.array("B", [128]) * (3 * width * height)
    data[0::3] = array.array("B", (x * 255 // width for x in range(width))) * height
    data[1::3] = array.array(
        "B", b"".join(bytes([y * 255 // height]) * width for y in range(height))
    )
    size = {"width": width, "height": height, "step": 3 * width}
    return Image(header=Header(frame_id="camera"), encoding="rgb8", data=data, **size)


def compressed(jpeg: bytes) -> Any:
    return CompressedImage(
        header=Header(frame_id="camera"),
        format="rgb8; jpeg compressed bgr8",
        data=array.array("B", jpeg),
    )


def diagnostics() -> Any:
    battery = DiagnosticStatus(level=DiagnosticStatus.WARN, name="battery", message="low")
    battery.hardware_id = "bms"
    battery.values = [KeyValue(key="volts", value="11.1")]
    return DiagnosticArray(status=[battery])
