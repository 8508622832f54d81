"""A client that can make any number of calls, and a robot that is cheap enough to take them."""

from __future__ import annotations

import asyncio
import os
import queue
import re
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import probe_values as probe
from support.actions import CANCELED, SUCCEEDED, Goal
from support.client import PATIENCE, Json, Result, Rosgate, strict_json
from support.events import EventLog
from support.interfaces import Message
from support.model import LATCHED, SENSOR
from support.standin import StandIn

MIB = 1 << 20
FIBONACCI = "example_interfaces/action/Fibonacci"


@dataclass
class Reply:
    number: int
    time: float
    message: Json

    @property
    def result(self) -> Result:
        return Result(self.message["result"])


@dataclass
class Usage:
    mib: float
    peak_mib: float
    threads: int
    descriptors: int


class Client(Rosgate):
    """Replies to `post` go to `arrivals` and are not kept. With `reading` clear, it stalls."""

    def __init__(self, *flags: object, **options: Any) -> None:
        self.arrivals: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self.reading = threading.Event()
        self.reading.set()
        super().__init__(*flags, **options)

    def post(self, number: int, tool: str, arguments: Json) -> None:
        params = {"name": tool, "arguments": arguments}
        self.send({"jsonrpc": "2.0", "id": f"#{number}", "method": "tools/call", "params": params})

    def cancel(self, number: int) -> None:
        self.notify("notifications/cancelled", {"requestId": f"#{number}"})

    def next_reply(self) -> Reply:
        try:
            return self.arrivals.get(timeout=2 * PATIENCE)
        except queue.Empty:
            raise AssertionError(f"a call was never answered; stderr:\n{self.stderr}") from None

    def usage(self) -> Usage:
        folder = Path(f"/proc/{self.process.pid}")
        status = dict(re.findall(r"(\w+):\s+(\d+)", (folder / "status").read_text()))
        now, peak, threads = (int(status[key]) for key in ("VmRSS", "VmHWM", "Threads"))
        return Usage(now / 1024, peak / 1024, threads, len(os.listdir(folder / "fd")))

    def cpu_seconds(self) -> float:
        return time.clock_gettime(~self.process.pid << 3 | 2)  # As clock_getcpuclockid gives it.

    def close(self, exit_code: int | None = None) -> None:
        self.reading.set()
        super().close(exit_code)

    def _take(self, line: bytes) -> None:
        self.reading.wait()
        now = time.monotonic()
        if b'"id":"#' in line[:32]:
            message = strict_json(line)
            self.arrivals.put(Reply(int(message["id"][1:]), now, message))
        else:
            super()._take(line)


def furnish(bot: StandIn) -> StandIn:
    """Adds one of everything that a tool can ask for."""

    async def count(goal: Goal) -> tuple[int, Message]:
        bot.record("goal_started", order=goal.request["order"])
        goal.feedback({"sequence": [0]})
        await goal.sleep(0.15)
        status = CANCELED if goal.cancel_requested else SUCCEEDED
        return status, {"sequence": [goal.request["order"]]}

    async def add(request: Message) -> Message:
        bot.record("added", a=request["a"])
        await asyncio.sleep(0.01)
        return {"sum": request["a"] + request["b"]}

    node = bot.node("/robot")
    node.parameter("pid.p", 1.5)
    for topic, name, message in [
        ("/chatter", probe.STRING, {"data": "hello"}),
        ("/camera", "sensor_msgs/msg/Image", probe.image(32, 24)),
        ("/scan", "sensor_msgs/msg/LaserScan", probe.scan(20)),
        ("/tame", "probe_msgs/msg/Tame", probe.tame()),
        ("/odom", "nav_msgs/msg/Odometry", {"header": probe.header("odom")}),
        ("/tf", probe.TF, probe.transform("odom", "base_link", 1, 0)),
    ]:
        node.publisher(topic, name, bot.encode(name, message), hz=20)
    node.publisher("/tf_static", probe.TF, probe.transform("base_link", "laser", 0, 0), qos=LATCHED)
    node.publisher("/silent", probe.STRING)
    node.subscriber("/cmd_vel", probe.TWIST)
    node.subscriber("/cmd_vel_best_effort", probe.TWIST, qos=SENSOR)
    node.subscriber("/words", probe.STRING)
    node.service("/add", "example_interfaces/srv/AddTwoInts", add)
    node.service("/never", probe.TRIGGER, lambda _: None)
    node.action("/count", FIBONACCI, count, result_timeout=1)
    return bot


def velocity(number: int) -> Json:
    """A command that the robot can tell from every other."""
    return {"topic": "/cmd_vel", "message": {"linear": {"x": 1e-6 * number}}}


def sent_twice(bot: EventLog) -> list[Any]:
    """The goals, requests, words and single velocities that came more than once."""
    came = [("goal", event["order"]) for event in bot.find("goal_started")]
    came += [("request", event["a"]) for event in bot.find("added")]
    came += [("words", message["data"]) for message in bot.received("/words")]
    came += [("velocity", m["linear"]["x"]) for m in bot.received("/cmd_vel") if m["linear"]["x"]]
    came.sort()
    return [a for a, b in zip(came, came[1:], strict=False) if a == b]
