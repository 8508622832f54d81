"""How soon a base has its zero, while a camera streams and 60 other calls wait."""

from __future__ import annotations

import signal
import statistics
import time
from collections.abc import Iterator

from support import probe_values as probe
from support.base import ZERO, Base, twist
from support.client import Rosgate
from support.standin import LINKS, StandIn

from .report import Run, duration, row, table

CAUSES = "the hold's end", "a cancel", "`stop_robot`", "SIGTERM"
HOLD, RUNS = 1, 5


def delays(base: Base, client: Rosgate) -> Iterator[float]:
    """One for each cause."""
    drive = {"topic": base.topic, "message": twist(0.5)}
    client.call("publish_message", **drive)
    moving = base.wait_command(twist(0.5))
    yield base.wait_command(ZERO, after=moving)["time"] - moving["time"] - HOLD
    for speed, cause in enumerate(CAUSES[1:], 1):
        drive["message"] = command = twist(speed / 10)
        stream = client.start("publish_message", **drive, duration=30)
        moving = base.wait_command(command, count=3)
        asked = time.monotonic()
        if cause == "a cancel":
            stream.cancel()
        elif cause == "SIGTERM":
            client.signal(signal.SIGTERM)
        else:
            client.call("stop_robot")
        yield base.wait_command(ZERO, after=moving)["time"] - asked


def measure(link: str) -> list[float]:
    with StandIn(link) as bot, Rosgate(*bot.flags) as client:
        base = Base(bot)
        frame = bot.encode("sensor_msgs/msg/Image", probe.image(640, 480))
        camera = base.node.publisher("/image", "sensor_msgs/msg/Image", frame, hz=10)
        base.node.publisher("/quiet", "std_msgs/msg/Bool")
        busy = [client.start("get_topic_stats", topics=["/image"], duration=30)]
        busy += [client.start("get_topic_snapshot", topic="/quiet", timeout=60) for _ in range(60)]
        camera.wait_subscribed()
        found: list[float] = []
        for delay in delays(base, client):
            assert len(found) == len(CAUSES) - 1 or not any(call.done for call in busy)
            found.append(delay)
        return found


def zeros(run: Run) -> None:
    table("Time until the zero, as median / worst in ms", "Link", *(f"After {c}" for c in CAUSES))
    worst = 0.0
    for link in LINKS:
        columns = list(zip(*(measure(link) for _ in range(RUNS)), strict=True))
        row(link, *(f"{statistics.median(c) * 1e3:.1f} / {max(c) * 1e3:.1f}" for c in columns))
        worst = max(worst, *map(max, columns))
    run.stays_under("The latest zero", worst, 0.05, duration)
