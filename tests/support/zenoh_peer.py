"""Another program on a stand-in's Zenoh network, which can declare anything at all."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import zenoh

from .client import PATIENCE
from .zenoh_front import open_client

TOKEN_QOS = "::,10:,:,:,,"


def eventually(condition: Callable[[], object], timeout: float = PATIENCE) -> None:
    """Waits for what has no event of its own, such as a declaration reaching a router."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)


class Peer:
    def __init__(self, port: int) -> None:
        self.session = open_client(f"tcp/127.0.0.1:{port}")
        self.zid = str(self.session.zid())
        self._declared: list[Any] = []

    def __enter__(self) -> Peer:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.close()  # type: ignore[no-untyped-call]

    def settle(self) -> None:
        """Returns once the router has what was declared or put before."""
        list(self.session.get("@settle", timeout=PATIENCE))

    def token(self, *keys: str) -> None:
        self._declared += [self.session.liveliness().declare_token(key) for key in keys]
        self.settle()

    def endpoint(self, kind: str, key: str, node: str = "peer", qos: str = TOKEN_QOS) -> None:
        """Declares the rmw_zenoh token of a node and of its endpoint on a data key."""
        domain, *name, type_name, digest = key.split("/")
        start = f"@ros2_lv/{domain}/{self.zid}/0"
        details = f"%{'%'.join(name)}/{type_name}/{digest}/{qos}"
        number = len(self._declared) + 1
        self.token(f"{start}/0/NN/%/%/{node}", f"{start}/{number}/{kind}/%/%/{node}/{details}")

    def listen(self, key: str) -> list[zenoh.Sample]:
        """The samples on key, in a list that grows."""
        samples: list[zenoh.Sample] = []
        handler = zenoh.handlers.Callback(samples.append, indirect=False)
        self._declared.append(self.session.declare_subscriber(key, handler))
        self.settle()
        return samples

    def serve(self, key: str, answer: Callable[[zenoh.Query], object], **options: Any) -> None:
        def handle(query: zenoh.Query) -> None:
            with query:
                answer(query)

        handler = zenoh.handlers.Callback(handle, indirect=False)
        self._declared.append(self.session.declare_queryable(key, handler, **options))
        self.settle()

    def wait_subscribed(self, key: str, subscribed: bool = True) -> None:
        publisher: Any = self.session.declare_publisher(key)
        self._declared.append(publisher)
        self.settle()
        eventually(lambda: publisher.matching_status.matching == subscribed)
