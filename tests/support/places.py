"""Messages that say where things are."""

import math
from typing import Any

from support.model import LATCHED, QoS
from support.node import Node

TF = "tf2_msgs/msg/TFMessage"
Fields = dict[str, Any]


def header(frame: str, stamp: Fields | str = "now") -> Fields:
    return {"frame_id": frame, "stamp": stamp}


def turned(yaw: float) -> Fields:
    return {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def pose(x: float, y: float, yaw: float = 0) -> Fields:
    return {"position": {"x": x, "y": y}, "orientation": turned(yaw)}


def edge(
    parent: str,
    child: str,
    x: float = 0,
    y: float = 0,
    z: float = 0,
    yaw: float = 0,
    stamp: Fields | str = "now",
    rotation: Fields | None = None,
) -> Fields:
    moved = {"translation": {"x": x, "y": y, "z": z}, "rotation": rotation or turned(yaw)}
    return {"header": header(parent, stamp), "child_frame_id": child, "transform": moved}


def broadcast(node: Node, *edges: Fields, hz: float | None = None) -> None:
    """Publishes transforms on /tf at a rate, or on /tf_static without one."""
    if hz:
        node.publisher("/tf", TF, {"transforms": list(edges)}, hz, QoS(depth=100))
    else:
        node.publisher("/tf_static", TF, {"transforms": list(edges)}, qos=LATCHED)
