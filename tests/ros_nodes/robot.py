"""The probe robot on rclpy: `robot.py JPEG_FILE`, and `robot.py mount` for its second process.

It needs tests/ on PYTHONPATH, for its values.
SIGUSR1 ends its goals and restores its parameters, so that one robot can serve many tests.
"""

import array
import itertools
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from builtin_interfaces.msg import Duration
from events import plain, report
from example_interfaces.action import Fibonacci
from example_interfaces.srv import AddTwoInts
from geometry_msgs.msg import PoseStamped, Twist
from messages import build
from probe_msgs.action import Travel
from probe_msgs.msg import Awkward, Tame
from probe_msgs.srv import Lookup
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Empty, Trigger
from support import probe_values as values
from waiting import sleep

SENSOR = qos_profile_sensor_data
PARAMETERS = {
    name: [bytes([byte]) for byte in value] if isinstance(value, bytes) else value
    for name, value in values.PARAMETERS.items()
}


def inner(n: int) -> Any:
    return build("probe_msgs/msg/Inner", values.inner(n))


def latched(depth: int = 1) -> Any:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def stamped(node: Any, message: Any) -> Any:
    for part in getattr(message, "transforms", [message]):
        if hasattr(part, "header"):
            part.header.stamp = node.get_clock().now().to_msg()
    return message


def latch(node: Any, topic: str, *history: Any, depth: int = 1) -> None:
    publisher = node.create_publisher(type(history[0]), topic, latched(depth))
    for message in history:
        publisher.publish(stamped(node, message))


def changes(message: Any) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    kind = type(message)
    defaults = plain(deserialize_message(serialize_message(kind()), kind))
    return {k: v for k, v in plain(message).items() if v != defaults[k] and k != "header"}


class Probe:
    def __init__(self, jpeg: bytes) -> None:
        self.node = rclpy.create_node("robot")
        self.waiting = ReentrantCallbackGroup()
        self.unanswered: list[Any] = []
        self.goals = 0
        self.resetting = False
        self.add_parameters()
        self.add_publishers(jpeg)
        self.add_subscribers()
        self.add_services()
        self.add_actions()
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "resetting", True))

    def reset(self) -> None:
        first = {"max_speed": values.MAX_SPEED, **PARAMETERS}
        self.node.set_parameters([Parameter(name, value=value) for name, value in first.items()])
        self.resetting = False
        report("reset")

    def add_parameters(self) -> None:
        limits = [FloatingPointRange(from_value=0.0, to_value=2.0)]
        speed = ParameterDescriptor(description="Top speed in m/s", floating_point_range=limits)
        self.node.declare_parameter("max_speed", values.MAX_SPEED, speed)
        self.node.declare_parameter("serial", values.SERIAL, ParameterDescriptor(read_only=True))
        for name, value in PARAMETERS.items():
            self.node.declare_parameter(name, value)

    def add_publishers(self, jpeg: bytes) -> None:
        node, numbers = self.node, itertools.count(1)

        def every(topic: str, hz: float, message: Any, qos: Any) -> None:
            publisher = node.create_publisher(type(message), topic, qos)
            node.create_timer(1 / hz, lambda: publisher.publish(stamped(node, message)))

        chatter = node.create_publisher(String, "/chatter", 10)
        node.create_timer(0.1, lambda: chatter.publish(String(data=f"hello {next(numbers)}")))
        profiles = {"sensor": SENSOR, "deep": 100, "plain": 10}
        for topic, kind, fields, hz, qos in values.periodic(jpeg):
            every(topic, hz, build(kind, fields), profiles[qos])
        latch(node, "/robot_description", String(data=values.URDF))
        latch(node, "/tf_static", build(values.TF, values.LASER_MOUNT))
        latch(node, "/history", *(String(data=f"entry {i}") for i in range(5)), depth=3)

    def add_subscribers(self) -> None:
        def add(topic: str, kind: Any, qos: Any = 10, show: Callable[[Any], Any] = plain) -> None:
            def take(message: Any) -> None:
                report("received", topic=topic, msg=show(message))

            self.node.create_subscription(kind, topic, take, qos)

        add("/cmd_vel", Twist)
        add("/cmd_vel_best_effort", Twist, SENSOR)
        add("/awkward_in", Awkward, show=changes)
        add("/tame_in", Tame, show=changes)
        add("/goal_pose", PoseStamped)
        add("/latched_in", String, latched())

    def add_services(self) -> None:
        def trigger(*_: Any) -> Any:
            self.node.get_logger().warning("triggered")
            return Trigger.Response(success=True, message="triggered")

        def lookup(request: Any, _: Any) -> Any:
            blob = array.array("B", request.key.encode())
            return Lookup.Response(found=True, code=-(2**63), value=inner(2), blob=blob)

        async def never(*_: Any) -> None:
            report("never_called")
            self.unanswered.append(Future())
            await self.unanswered[-1]

        async def slow(*_: Any) -> Any:
            await self.sleep(7)
            return Trigger.Response(success=True)

        add = self.node.create_service
        add(AddTwoInts, "/add_two_ints", lambda ask, _: AddTwoInts.Response(sum=ask.a + ask.b))
        add(Trigger, "/trigger", trigger)
        add(Lookup, "/lookup", lookup)
        add(Empty, "/empty", lambda _, response: response)
        add(Trigger, "/never", never, callback_group=self.waiting)
        add(Trigger, "/slow", slow, callback_group=self.waiting)

    def add_actions(self) -> None:
        def accept(request: Any) -> Any:
            return GoalResponse.ACCEPT if request.order >= 0 else GoalResponse.REJECT

        def cancel(goal: Any) -> Any:
            return CancelResponse.REJECT if goal.request.order == 11 else CancelResponse.ACCEPT

        shared = {"callback_group": self.waiting}
        answers = {"goal_callback": accept, "cancel_callback": cancel}
        self.servers = [
            ActionServer(self.node, Fibonacci, "/fibonacci", self.fibonacci, **answers, **shared),
            ActionServer(self.node, Travel, "/travel", self.travel, **shared),
        ]

    async def sleep(self, seconds: float) -> None:
        await sleep(self.node, seconds, self.waiting)

    async def fibonacci(self, goal: Any) -> Any:
        order, sequence = goal.request.order, [0, 1]
        self.goals += 1
        report("goal_started", order=order)
        end, event = goal.succeed, "goal_succeeded"
        for step in range(1, order):
            await self.sleep(0.2)
            if goal.is_cancel_requested:
                end, event = goal.canceled, "goal_canceled"
                break
            if self.resetting or (order == 13 and step == 3):
                end, event = goal.abort, "goal_aborted"
                break
            sequence.append((sequence[-1] + sequence[-2]) % 2**31)
            goal.publish_feedback(Fibonacci.Feedback(sequence=sequence))
        end()
        report(event, order=order)
        self.goals -= 1
        return Fibonacci.Result(sequence=sequence)

    async def travel(self, goal: Any) -> Any:
        await self.sleep(0.2)
        goal.publish_feedback(Travel.Feedback(remaining=0.5, elapsed=Duration(sec=1)))
        await self.sleep(0.2)
        goal.succeed()
        return Travel.Result(arrived=True, log=[inner(1)])

    def spin(self) -> None:
        executor = rclpy.get_global_executor()
        executor.add_node(self.node)
        report("ready")
        while True:
            executor.spin_once()
            if self.resetting and not self.goals:
                self.reset()


def main() -> None:
    rclpy.init()
    if sys.argv[1] != "mount":
        Probe(Path(sys.argv[1]).read_bytes()).spin()
    node = rclpy.create_node("camera_mount", namespace="/sensors")
    latch(node, "/tf_static", build(values.TF, values.CAMERA_MOUNT))
    report("ready")
    rclpy.spin(node)


if __name__ == "__main__":
    main()
