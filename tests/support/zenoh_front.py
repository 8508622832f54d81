"""What both Zenoh links share: a router, and callbacks that run on the robot's loop."""

from __future__ import annotations

import asyncio
import datetime
import json
import time
from collections.abc import Callable
from typing import Any

import zenoh

from .cdr import Malformed, Sample
from .interfaces import Message
from .loop import LOOP, on_loop
from .model import Endpoint, Front, Graph, Service
from .node import Node
from .proxy import HOST, reserve_port

REMOTE = zenoh.Locality.REMOTE


def optional_bytes(data: zenoh.ZBytes | None) -> bytes | None:
    return None if data is None else data.to_bytes()


class ZenohFront(Front):
    def __init__(
        self, graph: Graph, connect: str | None, admin: bool = True, patient: bool = True
    ) -> None:
        self.graph = graph
        self.writes: list[Message] = []  # Each put and request that reached an endpoint.
        self._declared: dict[object, list[Any]] = {}
        self._answering: dict[Service, set[asyncio.Task[Any]]] = {}
        with reserve_port() as holder:
            self.port = holder.getsockname()[1]
            # The generous waits keep large samples from being dropped on a loaded machine. Behind a
            # full link they hold up the whole robot, as Zenoh's own waits do not.
            waits = {"wait_before_drop": 500_000, "max_wait_before_drop_fragments": 2_000_000}
            usual = {"wait_before_drop": 1000, "max_wait_before_drop_fragments": 50_000}
            config = {
                "mode": "router",
                "listen": {"endpoints": [f"tcp/{HOST}:{self.port}"]},
                "connect": {"endpoints": [connect] if connect else []},
                "scouting": {
                    "multicast": {"enabled": False},
                    "gossip": {"enabled": False},
                    "delay": 0,
                },
                "adminspace": {"enabled": admin, "permissions": {"read": True, "write": False}},
                "timestamping": {"enabled": True},
                "transport": {
                    "shared_memory": {"enabled": False},
                    "link": {
                        "tx": {
                            "queue": {"congestion_control": {"drop": waits if patient else usual}}
                        }
                    },
                },
            }
            self.session = zenoh.open(zenoh.Config.from_json5(json.dumps(config)))
        self.zid = str(self.session.zid())

    def keep(self, owner: object, declared: Any) -> Any:
        self._declared.setdefault(owner, []).append(declared)
        return declared

    def undeclare(self, owner: object) -> None:
        for declared in reversed(self._declared.pop(owner, [])):
            declared.undeclare()

    def removed(self, entity: Node | Endpoint) -> None:
        self.undeclare(entity)
        if isinstance(entity, Service):
            for task in self._answering.pop(entity, ()):
                task.cancel()

    def close(self) -> None:
        self.session.close()  # type: ignore[no-untyped-call]
        on_loop(self._declared.clear)()

    def callback(self, function: Callable[[Any], object]) -> Any:
        async def run(item: Any) -> None:
            function(item)

        def arrive(item: Any) -> None:
            LOOP.call_soon_threadsafe(lambda: self.graph.closed or self.graph.spawn(run(item)))

        return zenoh.handlers.Callback(arrive, indirect=False)

    def timestamp(self, seconds: float) -> zenoh.Timestamp:
        moment = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
        return zenoh.Timestamp(moment, self.session.new_timestamp().get_id())

    def declare_token(self, owner: object, key: str) -> None:
        self.keep(owner, self.session.liveliness().declare_token(key))

    def declare_publisher(self, owner: object, key: str) -> zenoh.Publisher:
        declared = self.session.declare_publisher(key, allowed_destination=REMOTE)
        self.keep(owner, declared)
        return declared

    def declare_queryable(
        self,
        owner: object,
        key: str,
        answer: Callable[[zenoh.Query], object],
        complete: bool = False,
    ) -> None:
        """The query ends when `answer` returns, unless it returns the task that will end it."""

        def handle(query: Any) -> None:
            task = answer(query)
            if isinstance(task, asyncio.Task):
                task.add_done_callback(lambda _: query.drop())
            else:
                query.drop()

        handler = self.callback(handle)
        self.keep(owner, self.session.declare_queryable(key, handler, complete=complete))

    def note_write(self, write: zenoh.Sample | zenoh.Query) -> tuple[bytes, bytes | None]:
        """Logs a put or a request, and gives its payload and attachment."""
        payload, attachment = optional_bytes(write.payload) or b"", optional_bytes(write.attachment)
        entry = {"key": str(write.key_expr), "payload": payload, "attachment": attachment}
        self.writes.append({**entry, "time": time.monotonic()})
        return payload, attachment

    def serve(
        self, service: Service, payload: bytes, reply: Callable[[Sample], None]
    ) -> asyncio.Task[Any] | None:
        request = service.request(payload)
        try:
            _ = request.value
        except Malformed as error:
            service.node.die(f"{service.name}: {error}")
            return None

        async def answer() -> None:
            reply(await service.call(request))

        task = self.graph.spawn(answer())
        tasks = self._answering.setdefault(service, set())
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        return task


def wanted_history(query: zenoh.Query, key: str, held: list[Any]) -> list[Any]:
    """The part of a publisher's cache that an `@adv` query may be given on `key`."""
    any_key = query.accepts_replies() == zenoh.ReplyKeyExpr.ANY
    if not any_key and not query.key_expr.intersects(key):
        return []
    limit = query.parameters.get("_max")
    return held[-int(limit) :] if limit else held


def open_client(endpoint: str) -> zenoh.Session:
    """A session such as another program on the robot's network would have."""
    config = {
        "mode": "client",
        "connect": {"endpoints": [endpoint]},
        "scouting": {"multicast": {"enabled": False}},
        "transport": {"shared_memory": {"enabled": False}},
    }
    return zenoh.open(zenoh.Config.from_json5(json.dumps(config)))
