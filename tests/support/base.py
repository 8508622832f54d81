"""A wheeled base that keeps its last velocity for ever, as a base with no time-out does."""

from __future__ import annotations

import math
import time
from typing import Any

from .actions import CANCELED, Action, Goal
from .client import Call, Rosgate
from .events import Event
from .interfaces import Message
from .standin import StandIn

TWIST = "geometry_msgs/msg/Twist"


def twist(forward: float = 0, turn: float = 0) -> Message:
    """As the robot records it."""
    return {"linear": {"x": forward, "y": 0, "z": 0}, "angular": {"x": 0, "y": 0, "z": turn}}


ZERO = twist()
GO = twist(0.5)


class Base:
    """Has `cmd_vel`, `odom`, `joint_states` and `go`, an action that runs until it is cancelled."""

    def __init__(self, bot: StandIn, namespace: str = "") -> None:
        self.bot = bot
        self.topic = f"{namespace}/cmd_vel"
        self.x = self.y = self.yaw = self.forward = self.turn = 0.0
        self._since = time.monotonic()
        self.node = bot.node(f"{namespace}/base")
        self.subscriber = self.node.subscriber("cmd_vel", TWIST, self.command)
        self.odometry = self.node.publisher("odom", "nav_msgs/msg/Odometry", self.pose, hz=25)
        self.joints = self.node.publisher(
            "joint_states", "sensor_msgs/msg/JointState", self._wheel, hz=20
        )
        self.go = self.endless_action(f"{namespace}/go")

    def endless_action(self, name: str, **options: Any) -> Action:
        async def execute(goal: Goal) -> tuple[int, Message]:
            self.bot.record("goal_started", action=name, **goal.request)
            goal.feedback({"sequence": [1]})
            await goal.canceling.wait()
            self.bot.record("goal_canceled", action=name, **goal.request)
            return CANCELED, {"sequence": [2]}

        return self.node.action(name, "example_interfaces/action/Fibonacci", execute, **options)

    @property
    def commands(self) -> list[Message]:
        return self.bot.received(self.topic)

    def wait_command(self, command: Message, after: Event | None = None, count: int = 1) -> Event:
        since = after["time"] if after else 0
        return self.bot.wait_event(
            "received", lambda e: e["time"] > since, count, topic=self.topic, msg=command
        )

    def advance(self) -> None:
        now = time.monotonic()
        passed, self._since = now - self._since, now
        self.x += self.forward * math.cos(self.yaw) * passed
        self.y += self.forward * math.sin(self.yaw) * passed
        self.yaw += self.turn * passed

    def command(self, command: Message) -> None:
        self.advance()
        self.forward, self.turn = command["linear"]["x"], command["angular"]["z"]

    def pose(self, _: int) -> Message:
        self.advance()
        heading = {"z": math.sin(self.yaw / 2), "w": math.cos(self.yaw / 2)}
        return {
            "header": {"stamp": "now"},
            "pose": {"pose": {"position": {"x": self.x, "y": self.y}, "orientation": heading}},
            "twist": {"twist": twist(self.forward, self.turn)},
        }

    def _wheel(self, _: int) -> Message:
        return {"header": {"stamp": "now"}, "name": ["wheel"], "position": [self.x * 10]}


def start_driving(
    client: Rosgate, base: Base, message: Message = GO, **arguments: object
) -> tuple[Call, Event]:
    """A long stream of commands, of which the base has had two."""
    arguments = {"duration": 40, "rate_hz": 25, **arguments}
    call = client.start("publish_message", topic="/cmd_vel", message=message, **arguments)
    return call, base.wait_command(message, count=2)
