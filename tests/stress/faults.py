"""Every kind of call at once, with a fault of the link at some point among them."""

from __future__ import annotations

import functools
import random
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from load import Client, sent_twice, velocity
from support.base import ZERO
from support.client import Json
from support.events import EventLog
from support.zenoh_peer import eventually

# What docs/limits.md allows a silent link to cost a tool that has no time-out.
WAIT, LONG_WAIT = 5, 10
TIMEOUT = 1
GRACE = 0.2

Row = tuple[str, Json, float]


def calls(n: int, link: str) -> Iterator[Row]:
    """Rows of a tool, its arguments, and the seconds that it may take."""
    wait = {"timeout": TIMEOUT}
    yield "get_topic_snapshot", {"topic": "/tame", "count": 3, **wait}, TIMEOUT
    yield "get_topic_snapshot", {"topic": "/silent", **wait}, TIMEOUT
    yield "wait_for_message", {"topic": "/scan", "condition": "len(ranges) > 1", **wait}, TIMEOUT
    yield "get_camera_image", {"topic": "/camera", **wait}, TIMEOUT
    yield "get_camera_image", {"topic": "/scan", **wait}, TIMEOUT
    yield "view_scene", wait, TIMEOUT
    yield "get_tf_tree", wait, TIMEOUT
    yield "lookup_transform", {"target_frame": "odom", "source_frame": "laser", **wait}, TIMEOUT
    yield "call_service", {"service": "/add", "args": {"a": n}, **wait}, TIMEOUT
    yield "call_service", {"service": "/never", **wait}, TIMEOUT
    yield "send_action_goal", {"action_name": "/count", "goal": {"order": n}, **wait}, TIMEOUT
    yield "get_action_status", {"action_name": "/count", **wait}, TIMEOUT
    yield "cancel_action_goal", {"action_name": "/count", "goal_id": "ab" * 16}, WAIT
    yield "publish_message", velocity(n), WAIT
    yield "publish_message", {"topic": "/words", "message": {"data": str(n)}}, WAIT
    new = {"topic": "/new", "msg_type": "std_msgs/String", "message": {}}
    yield "publish_message", new, WAIT
    yield "get_topic_stats", {"topics": ["/odom"], "duration": 0.2}, 0.2
    yield "get_logs", {"duration": 0.2}, 0.2
    yield "get_parameters", {"node": "/robot"}, WAIT
    for tool in ("describe", "list_topics", "list_nodes", "list_services", "list_actions"):
        yield tool, {}, WAIT
    if n % 5 == 1:  # These make a frozen round slow.
        yield "set_parameters", {"node": "/robot", "parameters": {"pid.p": 1.5}}, LONG_WAIT
        yield "get_parameters", {"match": "pid"}, LONG_WAIT
        yield "diagnose", {"duration": 0.5}, LONG_WAIT + 0.5
        drive = {**velocity(n), "topic": "/cmd_vel_best_effort", "duration": 0.3}
        yield "publish_message", drive, LONG_WAIT + 0.3
    if n % 5 == 0:  # It ends the writes beside it, so most rounds go without.
        yield "stop_robot", {}, LONG_WAIT
    if "rosbridge" not in link:
        yield "zenoh_get", {"selector": "demo/**", "timeout_ms": 1000 * TIMEOUT}, TIMEOUT
        yield "zenoh_put", {"key": "demo/a", "value": "b"}, WAIT
        yield "zenoh_subscribe", {"key": "**", "duration_secs": 1, "max_samples": 3}, 1 + 1
        yield "zenoh_info", {}, WAIT


def lateness(seconds: float, begun: float, fault: float, ended: float) -> float:
    """The calls with the long wait have it anew after each answer, so it counts from the fault."""
    renewed = seconds >= LONG_WAIT and begun < fault < ended
    return ended - (fault if renewed else begun) - seconds


def next_calls(n: int) -> list[tuple[str, Json]]:
    """The calls that take turns at being the first after a repair."""
    return [
        ("call_service", {"service": "/add", "args": {"a": -n}}),
        ("publish_message", {"topic": "/words", "message": {"data": str(-n)}}),
        ("get_topic_snapshot", {"topic": "/tame"}),
        ("send_action_goal", {"action_name": "/count", "goal": {"order": -n}}),
        ("diagnose", {"duration": 0.1}),
        ("list_topics", {}),
        ("get_parameters", {"node": "/robot"}),
    ]


class Victim(Protocol):
    """What carries the link."""

    def stop(self) -> None: ...
    def start(self) -> None: ...
    def freeze(self) -> None: ...
    def thaw(self) -> None: ...
    def restart(self) -> None: ...

    def arm(self, share: float, fault: Callable[[], None]) -> None:
        """Brings the fault about once this share of a round's work is done."""

    def disarm(self) -> None: ...

    def wait_working(self) -> None:
        """Returns once a client that connects now would reach the robot."""


class Rounds:
    def __init__(self, link: str, log: EventLog, client: Client) -> None:
        self.link, self.log, self.client = link, log, client
        self.number = 0
        self.fault_time = 0.0
        self.overruns: dict[str, float] = {}  # The worst for each tool.

    def all_calls(self) -> None:
        self.number += 1
        rows, begun = list(calls(self.number, self.link)), []
        for index, (tool, arguments, _) in enumerate(rows):
            begun.append(time.monotonic())
            self.client.post(index, tool, arguments)
        for _ in rows:
            reply = self.client.next_reply()
            tool, _, seconds = rows[reply.number]
            assert "result" in reply.message, reply.message
            overrun = lateness(seconds, begun[reply.number], self.fault_time, reply.time)
            self.overruns[tool] = max(overrun, self.overruns.get(tool, overrun))
            if overrun > GRACE:
                text = reply.result.text[:300]
                print(f"round {self.number}: {tool} {overrun:.2f} s late: {text}")

    def strike(self, fault: Callable[[], None]) -> None:
        self.fault_time = time.monotonic()
        fault()

    def is_at_rest(self) -> bool:
        topics = "/cmd_vel", "/cmd_vel_best_effort"
        return all(self.log.received(topic)[-1:] in ([], [ZERO]) for topic in topics)

    def recover(self) -> None:
        """The very next call works, and the robot comes to rest."""
        choices = next_calls(self.number)
        tool, arguments = choices[self.number % len(choices)]
        answer = self.client.call(tool, **arguments)
        failed = answer.is_error or answer.get("timed_out")
        assert not failed, f"round {self.number}: {tool}: {answer.text}"
        try:
            eventually(self.is_at_rest, 100)  # A real node can hang for a minute.
        except AssertionError:
            last = [(e["time"] - self.fault_time, e["msg"]) for e in self.log.find("received")[-4:]]
            raise AssertionError(
                f"round {self.number} left no zero; from the fault: {last}"
            ) from None

    def run(self, victim: Victim, count: int) -> None:
        chance = random.Random(1)
        for index in range(count):
            fault, repair = [
                (victim.stop, victim.start),
                (victim.freeze, victim.thaw),
                (victim.restart, victim.start),
                (victim.freeze, victim.restart),
            ][index % 4]
            if chance.random() < 0.3:  # So that the fault can meet a connection being made.
                victim.restart()
                victim.wait_working()
            victim.arm(chance.random() ** 2, functools.partial(self.strike, fault))
            self.all_calls()
            victim.disarm()
            repair()
            victim.wait_working()
            self.recover()
        assert not sent_twice(self.log)

    def summary(self) -> str:
        tool, overrun = max(self.overruns.items(), key=lambda item: item[1])
        usage = self.client.usage()
        return (
            f"the latest call, {tool}, ended {overrun * 1000:.0f} ms after its time-out; "
            f"{usage.mib:.0f} MiB, {usage.threads} threads, {usage.descriptors} descriptors"
        )
