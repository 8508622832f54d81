"""A node, with everything that rclpy gives one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .actions import Action
from .cdr import Malformed, Sample, plain
from .interfaces import Message
from .loop import on_loop
from .model import (
    DEFAULT,
    Endpoint,
    Graph,
    Payload,
    Publisher,
    QoS,
    Service,
    Subscriber,
    run_callback,
)
from .parameters import Parameters

LEVELS = {"debug": 10, "info": 20, "warn": 30, "warning": 30, "error": 40, "fatal": 50}
STATES = {"unconfigured": 1, "inactive": 2, "active": 3, "finalized": 4}
TRANSITIONS = {
    ("unconfigured", 1): "inactive",
    ("inactive", 2): "unconfigured",
    ("inactive", 3): "active",
    ("active", 4): "inactive",
    ("unconfigured", 5): "finalized",
    ("inactive", 6): "finalized",
    ("active", 7): "finalized",
}


class Node:
    def __init__(self, graph: Graph, name: str, bare: bool = False) -> None:
        self.graph = graph
        self.name = "/" + name.lstrip("/")
        self.namespace, _, self.base_name = self.name.rpartition("/")
        self.endpoints: list[Endpoint] = []
        self.state: str | None = None
        self.alive = True
        graph.nodes.append(self)
        graph.front.added(self)
        if bare:
            return
        rosout = QoS(latched=True, depth=1000, lifespan=10)
        self._rosout = self.publisher("/rosout", "rcl_interfaces/msg/Log", qos=rosout)
        self.parameters = Parameters(self)
        if graph.distro != "humble":
            self.parameter("start_type_description_service", True, read_only=True)
        self.serve_type_descriptions()

    def serve_type_descriptions(self) -> None:
        if self.graph.distro != "humble":
            describer = "type_description_interfaces/srv/GetTypeDescription"
            self.service("~/get_type_description", describer, self._describe_type)

    def resolve(self, name: str) -> str:
        if name.startswith("~"):
            return self.name + name[1:]
        return name if name.startswith("/") else f"{self.namespace}/{name}"

    @on_loop
    def publisher(
        self,
        topic: str,
        type_name: str,
        message: Payload | Callable[[int], Payload] | None = None,
        hz: float | None = None,
        qos: QoS = DEFAULT,
    ) -> Publisher:
        """Publishes `message` at `hz`, or else once."""
        publisher = Publisher(self, topic, type_name, qos)
        if message is not None and hz:
            self.graph.spawn(publisher.repeat(message, hz))
        elif message is not None:
            publisher.publish(message(1) if callable(message) else message)
        return publisher

    @on_loop
    def subscriber(
        self,
        topic: str,
        type_name: str,
        callback: Callable[[Message], Any] | None = None,
        qos: QoS = DEFAULT,
        brief: bool = False,
    ) -> Subscriber:
        """Records each message; with `brief`, only the fields that are not at their defaults."""

        def take(sample: Sample) -> None:
            try:
                shown = plain(sample.value, words=True)
            except Malformed as error:
                self.die(f"{topic}: {error}")
                return
            if brief:
                usual = plain(self.graph.sample(type_name, {}).value)
                shown = {k: v for k, v in shown.items() if v != usual[k] and k != "header"}
            self.graph.record("received", topic=subscriber.name, msg=shown)
            if callback:
                run_callback(self.graph, callback, plain(sample.value))

        subscriber = Subscriber(self, topic, type_name, qos, take)
        for sample in subscriber.retained():
            take(sample)
        return subscriber

    @on_loop
    def service(
        self, name: str, type_name: str, handler: Callable[[Message], Any], qos: QoS = DEFAULT
    ) -> Service:
        """The handler gives the response, or None never to answer."""
        return Service(self, name, type_name, qos, handler)

    @on_loop
    def action(self, name: str, type_name: str, execute: Any, **options: Any) -> Action:
        return Action(self, name, type_name, execute, **options)

    @on_loop
    def parameter(self, name: str, value: object, **descriptor: Any) -> None:
        """Declares a parameter, or declares it anew."""
        self.parameters.declare(name, value, descriptor)

    def log(self, level: str, text: str, **fields: Any) -> None:
        logger = self.name[1:].replace("/", ".")
        entry = {"stamp": "now", "level": LEVELS[level], "name": logger, "msg": text}
        self._rosout.publish({**entry, **fields})

    @on_loop
    def lifecycle(self, state: str) -> None:
        """Makes this a lifecycle node, or moves it to another state."""
        if self.state is None:
            self.publisher("~/transition_event", "lifecycle_msgs/msg/TransitionEvent")
            self.service("~/change_state", "lifecycle_msgs/srv/ChangeState", self._change_state)
            self.service("~/get_state", "lifecycle_msgs/srv/GetState", self._get_state)
        self.state = state

    @on_loop
    def remove(self) -> None:
        if self.alive:
            self.alive = False
            for endpoint in list(self.endpoints):
                endpoint.remove()
            self.graph.nodes.remove(self)
            self.graph.front.removed(self)

    def die(self, cause: str) -> None:
        if self.alive:
            self.graph.dead.append(f"{self.name}: {cause}")
            self.remove()

    def _get_state(self, _: Message) -> Message:
        return {"current_state": {"id": STATES[str(self.state)], "label": self.state}}

    def _change_state(self, request: Message) -> Message:
        target = TRANSITIONS.get((str(self.state), request["transition"]["id"]))
        self.state = target or self.state
        return {"success": target is not None}

    def _describe_type(self, request: Message) -> Message:
        types = self.graph.types
        used = {endpoint.type for endpoint in self.endpoints}
        used |= {name.removesuffix("_SendGoal") for name in used}
        name = {types.hash(name): name for name in used}.get(request["type_hash"])
        if not name:
            parsed = request["type_hash"].startswith("RIHS01_") and len(request["type_hash"]) == 71
            reason = "Type not currently in use by this node"
            return {"failure_reason": reason if parsed else "Failed to parse type hash"}
        sources = []
        for part in [name, *sorted(types.reachable(name)[1:])]:
            text = types.structs[part].text
            encoding = "implicit" if text is None else part.split("/")[1]
            sources.append({"type_name": part, "encoding": encoding, "raw_file_contents": text})
        return {
            "successful": True,
            "type_description": types.description(name),
            "type_sources": sources if request["include_type_sources"] else [],
        }
