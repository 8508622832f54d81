"""Each kind of exchange with a robot, as a bare client makes it. The C programs keep the time."""

from __future__ import annotations

import json
import os
import time
from functools import cached_property, partial

from support.cdr import Sample
from support.client import Json
from support.interfaces import Types, installed
from support.rmw_zenoh import attachment
from support.zenoh_front import open_client

from .clients import Process
from .report import Measure
from .robots import FIBONACCI, GET_PLAN, Robot

TYPES = Types(installed("jazzy"))
TYPES.define("nav_msgs/srv/GetPlan", GET_PLAN)


def in_turn(*steps: Measure) -> Measure:
    return lambda: sum(step() for step in steps)


class Rosbridge:
    def __init__(self, process: Process) -> None:
        self.process = process

    def exchange(self, expected: str, *operations: Json) -> Measure:
        request, *farewell = map(json.dumps, operations)
        return partial(self.process.ask, request, expected, *farewell)

    def call(self, service: str, _kind: str, request: Json) -> Measure:
        operation = {"op": "call_service", "service": service, "args": request}
        return self.exchange("service_response", operation)

    def graph(self, *lists: str, **about: str) -> Measure:
        return in_turn(*(self.call(f"/rosapi/{name}", "", about) for name in lists))

    def next(self, topic: str, cbor: bool = False, kind: str = "") -> Measure:
        hello = {"op": "subscribe", "topic": topic, "compression": "cbor" if cbor else "none"}
        hello |= {"type": kind} if kind else {}
        return self.exchange(topic.split("/")[-1], hello, {"op": "unsubscribe", "topic": topic})

    latched = next

    def publish(self, topic: str, _kind: str, _message: Json) -> Measure:
        """A publish has no answer to wait for. This is the rest: finding who is on the topic."""
        return self.graph("subscribers", "publishers", topic=topic)

    def goal(self, action: str, goal: Json) -> Measure:
        operation = {"op": "send_action_goal", "action": action, "action_type": FIBONACCI}
        return self.exchange("action_result", {**operation, "id": "floor", "args": goal})


class Zenoh:
    def __init__(self, process: Process, robot: Robot) -> None:
        self.process, self.robot = process, robot

    @cached_property
    def attached(self) -> str:
        """A node aborts on an attachment that is not in its own layout, so copy a sample's."""
        if self.robot.link == "ros2dds":
            return ""
        with open_client(self.robot.url) as session:
            history = session.get(f"{self.robot.key('/tf_static')}/@adv/**?_anyke")
            seen = next(reply.ok.attachment for reply in history if reply.ok)
        assert seen
        return attachment(len(seen), 1, time.time(), bytes(16)).hex()

    def send(self, how: str, key: str, kind: str, message: Json) -> Measure:
        payload = Sample(TYPES, kind, message).cdr.hex()
        return partial(self.process.ask, how, key, payload, self.attached)

    def call(self, service: str, kind: str, request: Json) -> Measure:
        return self.send("get", self.robot.key(service), f"{kind}_Request", request)

    def graph(self, *_lists: str, **_about: str) -> Measure:
        tokens = "@/*/@ros2_lv/**" if self.robot.link == "ros2dds" else "@ros2_lv/**"
        return partial(self.process.ask, "tokens", tokens)

    def next(self, topic: str, cbor: bool = False, kind: str = "") -> Measure:
        return partial(self.process.ask, "next", self.robot.key(topic))

    def latched(self, topic: str, cbor: bool = False, kind: str = "") -> Measure:
        return partial(self.process.ask, "get", f"{self.robot.key(topic)}/@adv/**")

    def publish(self, topic: str, kind: str, message: Json) -> Measure:
        return self.send("put", self.robot.key(topic), kind, message)

    def goal(self, action: str, goal: Json) -> Measure:
        start, end = (self.robot.key(f"{action}/_action/{s}") for s in ("send_goal", "get_result"))

        def run() -> float:
            named = {"goal_id": {"uuid": os.urandom(16)}}
            sent = self.send("get", start, f"{FIBONACCI}_SendGoal_Request", {**named, "goal": goal})
            return sent() + self.send("get", end, f"{FIBONACCI}_GetResult_Request", named)()

        return run


Floor = Rosbridge | Zenoh
