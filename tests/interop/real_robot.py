"""The stand-in's interface over real ROS 2: each node and endpoint is one of ros_nodes/puppet.py.

A test's callbacks stay in its own process, on the stand-ins' loop, so a test runs unchanged.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import queue
import threading
from collections.abc import Callable
from multiprocessing.connection import Listener
from typing import Any

import pytest
from support.actions import CANCELING, EXECUTING, Goal
from support.cdr import plain
from support.client import PATIENCE
from support.interfaces import Message
from support.loop import LOOP, finish, in_loop, on_loop, resolve
from support.model import Endpoint, Front, Graph, Published, Publisher
from support.node import Node
from support.proxy import Proxy
from support.zenoh_peer import eventually

from .lookout import Lookout
from .network import Relay
from .rig import SCRIPTS, START_TIME, Rig


class Puppet(Front):
    """Mirrors the graph into an rclpy process, and brings back what its nodes hear."""

    def __init__(self, robot: RealRobot) -> None:
        self._robot = robot
        self._things: dict[int, Any] = {}
        self._tickets = itertools.count(1)
        self._waiting: dict[int, queue.SimpleQueue[Any]] = {}
        self._sending = threading.Lock()
        address = robot.rig.directory / "puppet"
        # A socket's path is limited to 108 bytes.
        folder = os.open(address.parent, os.O_PATH)
        with Listener(f"/proc/{os.getpid()}/fd/{folder}/{address.name}") as listener:
            robot.rig.spawn("puppet", "python3", SCRIPTS / "puppet.py", listener.address)
            self._link = listener.accept()
        os.close(folder)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def tell(self, method: str, *arguments: object, ticket: int = 0) -> None:
        with self._sending:
            self._link.send((ticket, method, arguments))

    def order(self, method: str, *arguments: object) -> Any:
        """Waits until it is done."""
        ticket = next(self._tickets)
        answer = self._waiting[ticket] = queue.SimpleQueue()
        self.tell(method, *arguments, ticket=ticket)
        try:
            return answer.get(timeout=PATIENCE)
        except queue.Empty:
            raise AssertionError(self._robot.rig.processes["puppet"].tail) from None

    def added(self, entity: Node | Endpoint | RealAction) -> None:
        self._things[id(entity)] = entity
        if isinstance(entity, Node):
            self.order("node", id(entity), entity.namespace, entity.base_name)
            return
        words: list[object] = [id(entity), id(entity.node), entity.name, entity.type]
        if isinstance(entity, Endpoint):
            words.append((entity.qos.reliable, entity.qos.latched, entity.qos.depth))
        self.order(kind_of(entity), *words)

    def removed(self, entity: Node | Endpoint | RealAction) -> None:
        self.order("remove", id(entity))

    def wants(self, publisher: Publisher) -> bool:
        return bool(self.order("subscribers", id(publisher)))

    def send(self, publisher: Publisher, published: Published) -> None:
        self.tell("publish", id(publisher), published.sample.cdr)

    def close(self) -> None:
        """After the process has ended."""
        self._reader.join()
        self._link.close()

    def _read(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                what, *words = self._link.recv()
                if what == "done":
                    self._waiting.pop(words[0]).put(words[1])
                else:
                    work = getattr(self, f"_{what}")
                    LOOP.call_soon_threadsafe(lambda f, w: self._robot.spawn(f(*w)), work, words)

    async def _called(self, service: str, request: Message) -> None:
        self._robot.calls.append({"service": service, "request": request})

    async def _received(self, key: int, payload: bytes) -> None:
        subscriber = self._things[key]
        subscriber.take(self._robot.sample(subscriber.type, payload))

    async def _asked(self, number: int, key: int, question: str, arguments: Any) -> None:
        server = self._things[key]
        if question == "serve":
            answer = (await server.call(server.request(*arguments))).cdr
        else:
            answer = await resolve(getattr(server, f"on_{question}")(*arguments))
        self.tell("answer", number, answer)


def kind_of(entity: Endpoint | RealAction) -> str:
    return type(entity).__name__.removeprefix("Real").lower()


class RealGoal(Goal):
    _action: Any

    def feedback(self, message: Message) -> None:
        graph = self._action.graph
        graph.front.tell(
            "feedback", self.uuid, graph.encode(f"{self._action.type}_Feedback", message)
        )


class RealAction:
    """An rclpy action server, with the interface of support/actions.py."""

    def __init__(
        self,
        node: RealNode,
        name: str,
        type_name: str,
        execute: Callable[[Goal], Any],
        accept: Callable[[Message], bool] = lambda _: True,
        cancel: Callable[[Message], bool] = lambda _: True,
    ) -> None:
        self.node, self.graph = node, node.graph
        self.name, self.type = node.resolve(name), type_name
        self.goals: dict[bytes, Goal] = {}
        self.alive = True
        self._execute, self._accept, self._may_cancel = execute, accept, cancel
        self.graph.front.added(self)

    def send_goal(self, request: Message) -> Goal:
        goal = self._goal(os.urandom(16), self.graph.encode(f"{self.type}_Goal", request))
        self.node.send_goal(self.name, self.type, request, goal.uuid)
        if not in_loop():
            eventually(lambda: goal.status >= EXECUTING)
        return goal

    def cancel_goals(self) -> None:
        self.graph.front.order("cancel_goals", id(self.node), self.name)

    def remove(self) -> None:
        self.alive = False
        self.graph.front.removed(self)
        self.graph.discovered(self)

    def on_accept(self, payload: bytes) -> bool:
        self.graph.calls.append({"service": f"{self.name}/_action/send_goal"})
        return self._accept(plain(self.graph.sample(f"{self.type}_Goal", payload).value))

    def on_cancel(self, uuid: bytes) -> bool:
        self.graph.calls.append({"service": f"{self.name}/_action/cancel_goal"})
        goal = self.goals.get(uuid)  # A cancel can come before the goal is executed.
        accepted = self._may_cancel(goal.request) if goal else True
        if accepted:
            self.graph.spawn(self._cancel(uuid))
        return accepted

    async def on_execute(self, uuid: bytes, payload: bytes) -> tuple[int, bytes]:
        goal = self.goals.get(uuid) or self._goal(uuid, payload)
        goal.status = EXECUTING
        goal.status, goal.result = await resolve(self._execute(goal))
        goal.ended.set()
        return goal.status, self.graph.encode(f"{self.type}_Result", goal.result)

    async def _cancel(self, uuid: bytes) -> None:
        """rclpy lets a goal end as cancelled only after it has taken in our answer."""
        while uuid not in self.goals or not self.graph.front.order("is_canceling", uuid):
            await asyncio.sleep(0.001)
        self.goals[uuid].status = CANCELING
        self.goals[uuid].canceling.set()

    def _goal(self, uuid: bytes, payload: bytes) -> Goal:
        action: Any = self
        request = self.graph.decode(f"{self.type}_Goal", payload)
        return self.goals.setdefault(uuid, RealGoal(action, uuid, request))


class RealNode(Node):
    graph: RealRobot

    def action(self, name: str, type_name: str, execute: Any, **options: Any) -> Any:
        action = RealAction(self, name, type_name, execute, **options)
        self.graph.discovered(action)
        return action

    def send_goal(self, action: str, type_name: str, request: Message, uuid: bytes) -> None:
        """From an rclpy action client of this node, to any server."""
        payload = self.graph.encode(f"{type_name}_Goal", request)
        self.graph.front.tell("send_goal", id(self), action, type_name, uuid, payload)

    def parameter(self, name: str, value: object, **descriptor: Any) -> None:
        self.graph.front.order("parameter", id(self), name, value, descriptor)

    def publisher(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(super().publisher(*arguments, **options))

    def subscriber(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(super().subscriber(*arguments, **options))

    def service(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(super().service(*arguments, **options))

    def _watched(self, endpoint: Any) -> Any:
        def remove() -> None:
            Endpoint.remove(endpoint)
            self.graph.discovered(endpoint)

        endpoint.remove = remove
        self.graph.discovered(endpoint)
        return endpoint


class RealRobot(Graph):
    """An empty robot on a rig's link, behind the relay."""

    real = True

    def __init__(self, rig: Rig, rosapi: bool = True) -> None:
        super().__init__()
        self.rig, self.link = rig, rig.setup.link
        self._stack = contextlib.ExitStack()
        rig.start_link(relayed=True)
        self.front = Puppet(self)
        eventually(lambda: rig.dead() or rig.link_is_up, START_TIME)
        assert not rig.dead(), "\n".join(rig.dead())
        self._lookout = Lookout(rig, self._stack) if rosapi and not rig.setup.dds else None
        if not rosapi:
            rig.processes.pop("rosapi").close()
        if rig.setup.dds:
            self.proxy: Proxy | Relay = rig.host.relay
            self.port, self.flags = rig.port, rig.flags  # Nothing listens on that port.
        else:
            self.proxy = self._stack.enter_context(contextlib.closing(Proxy(rig.port)))
            self.port = self.proxy.port
            self.url = rig.url.replace(f":{rig.port}", f":{self.port}")
            self.flags = [rig.flags[0], self.url]
        self.start, self.stop = self.proxy.start, self.proxy.stop
        self.freeze, self.thaw = self.proxy.freeze, self.proxy.thaw
        self.shape, self.roam = self.proxy.shape, self.proxy.roam

    def define(self, name: str, text: str) -> None:
        """The text must be that of a type which is installed."""
        if not self.front.order("has_type", name):
            pytest.skip(f"needs {name}")
        super().define(name, text)

    @on_loop
    def node(self, name: str) -> RealNode:
        return RealNode(self, name, bare=True)  # rclpy furnishes it.

    def find_node(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    def discovered(self, entity: Endpoint | RealAction) -> None:
        """Waits until the link shows that an endpoint has come or gone. A callback cannot."""
        lookout = self._lookout
        if in_loop() or not lookout or "/_" in entity.name:  # Bridges list no hidden name.
            return
        twins = self.endpoints(type(entity), entity.name) if isinstance(entity, Endpoint) else []
        if lookout.knows_nodes:
            twins = [twin for twin in twins if twin.node is entity.node]
        wanted = entity.alive or bool(twins)
        question = kind_of(entity), entity.name, entity.node.name
        eventually(lambda: lookout.shows(*question) == wanted)

    def close(self) -> None:
        """Frees everything, and asserts that no process of the robot died."""
        finish(self.halt())
        dead, complaints = self.dead + self.rig.dead(), self.rig.complaints()
        self._stack.close()
        self.rig.close()
        self.front.close()
        assert not dead, "robot processes died:\n" + "\n".join(dead)
        assert not complaints, "\n".join(complaints)
