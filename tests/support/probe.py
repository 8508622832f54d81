"""The probe robot: the stand-in twin of the rclpy robot from which the recordings were made."""

from __future__ import annotations

import asyncio
import functools
import io

import PIL.Image

from .actions import ABORTED, CANCELED, SUCCEEDED, Goal
from .interfaces import Message
from .loop import on_loop
from .model import LATCHED, SENSOR, Graph, QoS
from .node import Node
from .probe_values import (
    CAMERA_MOUNT,
    LASER_MOUNT,
    MAX_SPEED,
    PARAMETERS,
    SERIAL,
    STRING,
    TF,
    TRIGGER,
    TWIST,
    URDF,
    inner,
    periodic,
    pixels,
)


@functools.cache
def jpeg() -> bytes:
    file = io.BytesIO()
    PIL.Image.frombytes("RGB", (64, 48), pixels(64, 48)).save(file, "JPEG")
    return file.getvalue()


def _add_publishers(node: Node) -> None:
    add = node.publisher
    add("/chatter", STRING, lambda n: {"data": f"hello {n}"}, 10)
    profiles = {"sensor": SENSOR, "deep": QoS(depth=100), "plain": QoS()}
    for topic, kind, message, hz, qos in periodic(jpeg()):
        add(topic, kind, message, hz, profiles[qos])
    add("/robot_description", STRING, {"data": URDF}, qos=LATCHED)
    add("/tf_static", TF, LASER_MOUNT, qos=LATCHED)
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
    mount.publisher("/tf_static", TF, CAMERA_MOUNT, qos=LATCHED)

    node = Node(graph, "/robot")
    limits = [{"from_value": 0.0, "to_value": 2.0}]
    node.parameter(
        "max_speed", MAX_SPEED, description="Top speed in m/s", floating_point_range=limits
    )
    node.parameter("serial", SERIAL, read_only=True)
    for name, value in PARAMETERS.items():
        node.parameter(name, value)
    _add_publishers(node)
    _add_subscribers(node)
    _add_services(node)
    _add_actions(node)
