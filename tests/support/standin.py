"""A stand-in robot: a graph behind one link."""

from __future__ import annotations

from typing import Any

from .events import EventLog
from .loop import finish, on_loop
from .model import Graph
from .node import Node
from .probe import add_probe
from .proxy import HOST, Proxy
from .rmw_zenoh import RmwZenoh
from .ros2dds import Ros2dds
from .rosbridge.server import Rosbridge

LINKS = ("rosbridge-2.7", "rosbridge-2.1", "rmw_zenoh", "ros2dds")
FAMILIES = {"rosbridge": LINKS[:2], "zenoh": LINKS[2:]}


def links_named(marker: Any) -> list[str]:
    """The links of a test's `links` marker, or all of them without one."""
    names = marker.args if marker else LINKS
    return [one for name in names for one in FAMILIES.get(name, [name])]


class StandIn(Graph):
    def __init__(
        self, link: str, probe: bool = False, distro: str = "jazzy", port: int = 0, **options: Any
    ) -> None:
        assert link in LINKS, f"{link} is none of {LINKS}"
        super().__init__(distro)
        self.link = link
        if link.startswith("rosbridge"):
            self.front = Rosbridge(self, old=link == "rosbridge-2.1", **options)
            flag, scheme = "--rosbridge", "wss://" if options.get("tls") else "ws://"
        else:
            self.front = (RmwZenoh if link == "rmw_zenoh" else Ros2dds)(self, **options)
            flag, scheme = "--zenoh", "tcp/"
        if probe:
            add_probe(self)
        self.proxy = Proxy(self.front.port, port)
        self.port = self.proxy.port
        self.url = f"{scheme}{HOST}:{self.port}"
        self.flags = [flag, self.url]
        self.start, self.stop = self.proxy.start, self.proxy.stop
        self.freeze, self.thaw = self.proxy.freeze, self.proxy.thaw
        self.shape, self.roam = self.proxy.shape, self.proxy.roam

    def __enter__(self) -> StandIn:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @on_loop
    def node(self, name: str, bare: bool = False) -> Node:
        """A new node. A bare one has no /rosout, parameters or type descriptions."""
        return Node(self, name, bare)

    @on_loop
    def find_node(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    def close(self) -> None:
        """Frees everything, and asserts that no process of the robot died."""
        if self.closed:
            return
        self.proxy.close()
        finish(self.halt())
        self.front.close()
        assert not self.dead, "robot processes died:\n" + "\n".join(self.dead)


class Robot:
    """As much of the probe robot as a test could also have of a real one."""

    def __init__(self, link: str, flags: list[str], log: EventLog) -> None:
        self.link = link
        self.flags = flags
        self.events = log.events
        self.dead = log.dead
        self.wait_event = log.wait_event
        self.received = log.received
        self.wait_received = log.wait_received
