"""What a link shows of the graph. Real discovery takes a moment, for which a test must wait."""

from __future__ import annotations

import contextlib
import itertools
import json
from typing import Any

from support.zenoh_front import open_client
from websockets.sync.client import connect

from .rig import Rig

TOKEN_KINDS = {"publisher": "MP", "subscriber": "MS", "service": "SS", "action": "AS"}


class Lookout:
    def __init__(self, rig: Rig, stack: contextlib.ExitStack) -> None:
        self._link = rig.setup.link
        self._ids = itertools.count()
        if rig.setup.rosbridge:
            self._socket = stack.enter_context(connect(rig.url, proxy=None, ping_interval=None))
        else:
            self._session = stack.enter_context(open_client(rig.url))

    @property
    def knows_nodes(self) -> bool:
        """zenoh-bridge-ros2dds shows one route for all the nodes that share a name."""
        return self._link != "ros2dds"

    def shows(self, kind: str, name: str, node: str) -> bool | None:
        """Whether a node has such an endpoint, or None if the link gave no answer."""
        if self._link == "ros2dds":
            return self._has_token(f"@/*/@ros2_lv/{TOKEN_KINDS[kind]}/{name[1:].replace('/', '§')}")
        if self._link == "rmw_zenoh":
            if kind == "action":
                kind, name = "service", f"{name}/_action/get_result"
            end = f"{node.rpartition('/')[2]}/{name.replace('/', '%')}"
            return self._has_token(f"@ros2_lv/*/*/*/*/{TOKEN_KINDS[kind]}/*/*/{end}")
        if kind in ("service", "action"):
            leaf = "services" if kind == "service" else "action_servers"
            answer = self._ask_rosapi(leaf)
            return answer and name in answer[leaf]
        answer = self._ask_rosapi(f"{kind}s", topic=name)
        return answer and node in answer[f"{kind}s"]

    def _has_token(self, prefix: str) -> bool:
        return bool(list(self._session.liveliness().get(f"{prefix}/**")))

    def _ask_rosapi(self, leaf: str, **args: str) -> Any:
        number = str(next(self._ids))
        call = {"op": "call_service", "service": f"/rosapi/{leaf}", "args": args, "timeout": 1.0}
        self._socket.send(json.dumps({**call, "id": number}))
        while (reply := json.loads(self._socket.recv(30))).get("id") != number:
            pass
        return reply["values"] if reply.get("result") else None
