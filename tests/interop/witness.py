"""A second client, whose subscriptions must outlast whatever rosgate does."""

from __future__ import annotations

import contextlib
import functools
import json
import threading

from support.client import PATIENCE
from support.zenoh_front import open_client
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

TOPICS = {"/chatter": "std_msgs/msg/String", "/scan_small": "sensor_msgs/msg/LaserScan"}


def hear(heard: threading.Event, _: object) -> None:
    heard.set()


class Witness:
    def __init__(self, link: str, url: str, stack: contextlib.ExitStack) -> None:
        self._heard = {topic: threading.Event() for topic in TOPICS}
        if link.startswith("rosbridge"):
            self._socket = stack.enter_context(connect(url, proxy=None, ping_interval=None))
            for topic, kind in TOPICS.items():
                self._socket.send(json.dumps({"op": "subscribe", "topic": topic, "type": kind}))
            threading.Thread(target=self._read, daemon=True).start()
            return
        session = stack.enter_context(open_client(url))
        for topic, heard in self._heard.items():
            key = f"0{topic}/*/*" if link == "rmw_zenoh" else topic[1:]
            stack.enter_context(session.declare_subscriber(key, functools.partial(hear, heard)))

    def silent(self) -> list[str]:
        """The topics on which no new message arrives."""
        for heard in self._heard.values():
            heard.clear()
        return [topic for topic, heard in self._heard.items() if not heard.wait(PATIENCE)]

    def _read(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            for frame in self._socket:
                # A binary frame means that the bridge changed our subscription to CBOR.
                if isinstance(frame, str):
                    self._heard[json.loads(frame)["topic"]].set()
