"""A ROS graph that knows no link: nodes with publishers, subscribers and services."""

from __future__ import annotations

import asyncio
import collections
import inspect
import os
import time
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from .cdr import Sample, plain
from .client import PATIENCE
from .events import EventLog
from .interfaces import Message, Types, installed
from .loop import LOOP, on_loop, resolve

if TYPE_CHECKING:
    from .node import Node

Payload = Message | bytes
E = TypeVar("E", bound="Endpoint")


@dataclass(frozen=True)
class QoS:
    reliable: bool = True
    latched: bool = False
    depth: int = 10
    lifespan: int = 0  # Seconds. It is announced and, as on rmw_zenoh, not enforced.


DEFAULT = QoS()
SENSOR = QoS(reliable=False, depth=5)
LATCHED = QoS(latched=True, depth=1)


class Front:
    """A link's view of the graph. Its hooks run on the loop."""

    port: int

    def added(self, entity: Node | Endpoint) -> None:
        """A node or endpoint has appeared."""

    def removed(self, entity: Node | Endpoint) -> None:
        """A node or endpoint has gone."""

    def wants(self, publisher: Publisher) -> bool:
        """Whether somebody beyond the graph listens to this publisher."""
        return False

    def send(self, publisher: Publisher, published: Published) -> None:
        """Carries a message to those listeners."""

    def close(self) -> None:
        """Frees the link. This one runs on the test's thread."""


class Graph(EventLog):
    real = False  # Whether real ROS 2 carries the messages, also between the graph's own nodes.

    def __init__(self, distro: str = "jazzy") -> None:
        super().__init__()
        self.distro = distro
        self.types = Types(installed(distro))
        self.front: Any = Front()
        self.nodes: list[Node] = []
        self.calls: list[Message] = []
        self.clock_offset = 0.0
        self.closed = False
        self._endpoints: dict[str, list[Endpoint]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    def now(self) -> float:
        return time.time() + self.clock_offset

    def sample(self, name: str, message: Payload) -> Sample:
        return Sample(self.types, name, message, self.now())

    @on_loop
    def define(self, name: str, text: str) -> None:
        self.types.define(name, text)

    @on_loop
    def encode(self, name: str, message: Message) -> bytes:
        return self.sample(name, message).cdr

    @on_loop
    def decode(self, name: str, payload: bytes) -> Any:
        return plain(self.sample(name, payload).value)

    @on_loop
    def endpoints(self, kind: type[E], name: str | None = None) -> list[E]:
        groups = self._endpoints.values() if name is None else [self._endpoints.get(name, [])]
        return [endpoint for group in groups for endpoint in group if isinstance(endpoint, kind)]

    def add(self, endpoint: Endpoint) -> None:
        self._endpoints.setdefault(endpoint.name, []).append(endpoint)
        self.front.added(endpoint)

    def discard(self, endpoint: Endpoint) -> None:
        self._endpoints[endpoint.name].remove(endpoint)
        self.front.removed(endpoint)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Runs work until the robot closes. An exception in it fails the test."""
        task = LOOP.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        if self.closed:
            task.cancel()
        return task

    async def halt(self) -> None:
        self.closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.dead.append("".join(traceback.format_exception(error)))


class Endpoint:
    def __init__(self, node: Node, name: str, type_name: str, qos: QoS) -> None:
        assert type_name in node.graph.types.structs, f"define {type_name} first"
        self.node = node
        self.graph = node.graph
        self.name = node.resolve(name)
        self.type = type_name
        self.qos = qos
        self.gid = os.urandom(16)
        self.alive = True
        node.endpoints.append(self)
        self.graph.add(self)

    @on_loop
    def remove(self) -> None:
        if self.alive:
            self.alive = False
            self.node.endpoints.remove(self)
            self.graph.discard(self)

    def peers(self, kind: type[E]) -> list[E]:
        others = [] if self.graph.real else self.graph.endpoints(kind, self.name)
        return [other for other in others if other.type == self.type]


@dataclass
class Published:
    sample: Sample
    sequence: int
    time: float


class Publisher(Endpoint):
    def __init__(self, node: Node, name: str, type_name: str, qos: QoS) -> None:
        self.sequence = 0  # Raise it to make messages look lost.
        self.history: collections.deque[Published] = collections.deque(maxlen=qos.depth)
        self._paused = False
        super().__init__(node, name, type_name, qos)

    @property
    @on_loop
    def subscribed(self) -> bool:
        return self.alive and bool(self.graph.front.wants(self) or self.peers(Subscriber))

    def wait_subscribed(self, subscribed: bool = True, timeout: float = PATIENCE) -> None:
        deadline = time.monotonic() + timeout
        while self.subscribed != subscribed:
            assert time.monotonic() < deadline, f"{self.name}: subscribed is not {subscribed}"
            time.sleep(0.005)

    @on_loop
    def publish(self, message: Payload | Sample) -> None:
        if not self.alive:
            return
        sample = message if isinstance(message, Sample) else self.graph.sample(self.type, message)
        if isinstance(message, dict):
            _ = sample.value  # A mistake shows at the caller, who may also go on to change it.
        self.sequence += 1
        published = Published(sample, self.sequence, self.graph.now())
        if self.qos.latched:
            self.history.append(published)
        self.graph.front.send(self, published)
        for subscriber in self.peers(Subscriber):
            subscriber.take(sample)

    def pause(self) -> None:
        self._paused = True

    def resume(self) -> None:
        self._paused = False

    async def repeat(self, message: Payload | Callable[[int], Payload], hz: float) -> None:
        constant = self.graph.sample(self.type, message) if isinstance(message, bytes) else None
        due, count = LOOP.time(), 0
        while self.alive:
            due = max(due + 1 / hz, LOOP.time() - 0.1)  # Catches up on short stalls only.
            await asyncio.sleep(due - LOOP.time())
            count += 1
            if not self._paused and (self.graph.real or self.qos.latched or self.subscribed):
                self.publish(constant or (message(count) if callable(message) else message))


class Subscriber(Endpoint):
    def __init__(
        self, node: Node, name: str, type_name: str, qos: QoS, take: Callable[[Sample], object]
    ) -> None:
        self.take = take
        super().__init__(node, name, type_name, qos)

    def retained(self) -> list[Sample]:
        """What latched publishers hold for this subscriber."""
        publishers = self.peers(Publisher) if self.qos.latched else []
        return [old.sample for p in publishers for old in list(p.history)[-self.qos.depth :]]


class Service(Endpoint):
    def __init__(
        self, node: Node, name: str, type_name: str, qos: QoS, handler: Callable[[Message], Any]
    ) -> None:
        self.handler = handler
        super().__init__(node, name, type_name, qos)

    def request(self, message: Payload) -> Sample:
        return self.graph.sample(f"{self.type}_Request", message)

    async def call(self, request: Sample) -> Sample:
        """The response. It never comes if the handler gives None or the server goes away."""
        arguments = plain(request.value)
        self.graph.calls.append(
            {"service": self.name, "request": arguments, "time": time.monotonic()}
        )
        response = await resolve(self.handler(arguments))
        if response is None or not self.alive:
            await asyncio.Future()
        return self.graph.sample(f"{self.type}_Response", response)


def run_callback(graph: Graph, callback: Callable[[Any], Any], argument: object) -> None:
    result = callback(argument)
    if inspect.iscoroutine(result):
        graph.spawn(result)
