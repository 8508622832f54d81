"""Messages that say where things are."""

import math

from support.model import LATCHED, QoS

TF = "tf2_msgs/msg/TFMessage"


def header(frame, stamp="now"):
    return {"frame_id": frame, "stamp": stamp}


def turned(yaw):
    return {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def pose(x, y, yaw=0):
    return {"position": {"x": x, "y": y}, "orientation": turned(yaw)}


def edge(parent, child, x=0, y=0, z=0, yaw=0, stamp="now", rotation=None):
    moved = {"translation": {"x": x, "y": y, "z": z}, "rotation": rotation or turned(yaw)}
    return {"header": header(parent, stamp), "child_frame_id": child, "transform": moved}


def broadcast(node, *edges, hz=None):
    """Publishes transforms on /tf at a rate, or on /tf_static without one."""
    if hz:
        return node.publisher("/tf", TF, {"transforms": list(edges)}, hz, QoS(depth=100))
    return node.publisher("/tf_static", TF, {"transforms": list(edges)}, qos=LATCHED)
