"""What a robot received and did, for tests to wait on."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from .client import PATIENCE

Event = dict[str, Any]


class EventLog:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.dead: list[str] = []  # Each process that died, with the cause.
        self._changed = threading.Condition()

    def record(self, event: str, **fields: Any) -> None:
        with self._changed:
            self.events.append({"event": event, "time": time.monotonic(), **fields})
            self._changed.notify_all()

    def find(self, event: str, **fields: Any) -> list[Event]:
        wanted = {"event": event, **fields}.items()
        return [e for e in self.events if all(e.get(key) == value for key, value in wanted)]

    def wait_event(
        self,
        event: str,
        where: Callable[[Event], object] | None = None,
        count: int = 1,
        timeout: float = PATIENCE,
        **fields: Any,
    ) -> Event:
        """The `count`th such event, past or future."""

        def matches() -> list[Event]:
            return list(filter(where, self.find(event, **fields)))

        with self._changed:
            arrived = self._changed.wait_for(lambda: len(matches()) >= count, timeout)
        assert arrived, f"no {event} {fields} in {timeout} s: {self.events[-10:]} {self.dead}"
        return matches()[count - 1]

    def received(self, topic: str) -> list[Any]:
        return [event["msg"] for event in self.find("received", topic=topic)]

    def wait_received(self, topic: str, count: int = 1, timeout: float = PATIENCE) -> list[Any]:
        self.wait_event("received", count=count, timeout=timeout, topic=topic)
        return self.received(topic)
