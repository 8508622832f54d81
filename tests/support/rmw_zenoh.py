"""The graph as rmw_zenoh puts it on the wire. All nodes share the router's session."""

from __future__ import annotations

import asyncio
import importlib.metadata
import itertools
import json
import struct
from typing import Any

import zenoh

from .cdr import Sample
from .model import Endpoint, Graph, Published, Publisher, QoS, Service, Subscriber
from .node import Node
from .zenoh_front import REMOTE, ZenohFront, wanted_history

LABELS = (b"\x0fsequence_number", b"\x10source_timestamp", b"\x0asource_gid")
KINDS = {Publisher: "MP", Subscriber: "MS", Service: "SS"}
ZENOH_VERSION = importlib.metadata.version("eclipse-zenoh")


def attachment(size: int, sequence: int, seconds: float, gid: bytes) -> bytes:
    values = struct.pack("<q", sequence), struct.pack("<q", int(seconds * 1e9)), b"\x10" + gid
    labels = LABELS if size == 77 else (b"",) * 3
    return b"".join(label + value for label, value in zip(labels, values, strict=True))


def parse_attachment(size: int, data: bytes) -> tuple[int, int, bytes] | None:
    """Sequence number, nanoseconds and gid, or None for anything but that layout."""
    if len(data) != size:
        return None
    if size == 77:
        first, sequence, second, stamp, third, length, gid = struct.unpack("<16sq17sq11sB16s", data)
        return (sequence, stamp, gid) if (first, second, third, length) == (*LABELS, 16) else None
    sequence, stamp, length, gid = struct.unpack("<qqB16s", data)
    return (sequence, stamp, gid) if length == 16 else None


def _mangle(name: str) -> str:
    return name.replace("/", "%") or "%"


def _qos(qos: QoS) -> str:
    reliability, durability = "" if qos.reliable else "2", "1" if qos.latched else ""
    depth = "" if qos.depth == 42 else qos.depth
    lifespan = f"{qos.lifespan},0" if qos.lifespan else ","
    return f"{reliability}:{durability}:,{depth}:,:{lifespan}:,,"


class RmwZenoh(ZenohFront):
    def __init__(
        self,
        graph: Graph,
        domain: int = 0,
        attachment: int = 33,
        lazy: bool = False,
        admin: bool | None = None,
        connect: str | None = None,
        patient: bool = True,
    ) -> None:
        # This Zenoh is far newer than any with the old layout, so its version would mislead.
        admin = attachment == 33 if admin is None else admin
        super().__init__(graph, connect, admin, patient)
        self.domain = domain
        self.attachment = attachment
        self.tokens: set[str] = set()  # Those of other sessions.
        self.history_delay = 0.0  # Seconds.
        self._lazy = lazy
        self._numbers = itertools.count()
        self._node_ids: dict[Node, int] = {}
        self._outlets: dict[Publisher, Any] = {}
        self._pending: set[tuple[Service, bytes, int]] = set()
        watch = self.session.liveliness().declare_subscriber
        self.keep(self, watch(f"@ros2_lv/{domain}/**", self.callback(self._see), history=True))
        if admin:
            self.declare_queryable(self, f"@/{self.zid}/peer", self._answer_as_peer)

    def key(self, endpoint: Endpoint) -> str:
        return f"{self.domain}{endpoint.name}/{self._typed(endpoint)}"

    def added(self, entity: Node | Endpoint) -> None:
        number = next(self._numbers)
        if isinstance(entity, Node):
            self._node_ids[entity] = number
            self.declare_token(entity, self._token(entity, number, "NN"))
            return
        key, suffix = self.key(entity), ""
        if isinstance(entity, Publisher):
            self._outlets[entity] = self.declare_publisher(entity, key)
            suffix = "/backends:cpu:" if self._buffered(entity) else ""
            if entity.qos.latched:
                self._declare_cache(entity, number)
        elif isinstance(entity, Subscriber):
            self._declare_subscriber(entity, number)
        elif isinstance(entity, Service):
            self.declare_queryable(entity, key, lambda query: self._call(entity, query), True)
        token = self._token(entity.node, number, KINDS[type(entity)])
        details = f"{_mangle(entity.name)}/{self._typed(entity)}/{_qos(entity.qos)}"
        self.declare_token(entity, f"{token}/{details}{suffix}")

    def wants(self, publisher: Publisher) -> bool:
        if self._buffered(publisher):
            return bool(self._readers(publisher))
        matched: bool = self._outlets[publisher].matching_status.matching
        return matched and (not self._lazy or bool(self._readers(publisher)))

    def send(self, publisher: Publisher, published: Published) -> None:
        if not self.wants(publisher):
            return
        payload, attached = published.sample.cdr, self._attach(publisher, published)
        if not self._buffered(publisher):
            self._outlets[publisher].put(payload, attachment=attached)
        elif any(chunks[13:] == ["backends:cpu:"] for chunks in self._readers(publisher)):
            # Other readers are served on a key made from their gid, which is left out here.
            self.session.put(f"{self.key(publisher)}/_buf_cpu", payload, attachment=attached)

    def _typed(self, endpoint: Endpoint) -> str:
        package, kind, name = endpoint.type.split("/")
        hashed = self.graph.distro != "humble"
        digest = self.graph.types.hash(endpoint.type) if hashed else "TypeHashNotSupported"
        return f"{package}::{kind}::dds_::{name}_/{digest}"

    def _token(self, node: Node, number: int, kind: str) -> str:
        identity = f"{self.zid}/{self._node_ids[node]}/{number}"
        return (
            f"@ros2_lv/{self.domain}/{identity}/{kind}/%/{_mangle(node.namespace)}/{node.base_name}"
        )

    def _see(self, sample: zenoh.Sample) -> None:
        token = str(sample.key_expr)
        if sample.kind == zenoh.SampleKind.DELETE:
            self.tokens = self.tokens - {token}
        elif token.split("/")[2] != self.zid:
            self.tokens = self.tokens | {token}

    def _readers(self, publisher: Publisher) -> list[list[str]]:
        wanted = ["MS", _mangle(publisher.name), self._typed(publisher).split("/")[0]]
        tokens = (token.split("/") for token in self.tokens)
        return [chunks for chunks in tokens if chunks[5:6] + chunks[9:11] == wanted]

    def _buffered(self, publisher: Publisher) -> bool:
        if self.graph.distro != "lyrical" or publisher.qos.latched:
            return False
        fields = self.graph.types.fields(publisher.type)
        return any((field.base, field.array) == ("uint8", "unbounded") for field in fields)

    def _attach(self, publisher: Publisher, published: Published) -> bytes:
        return attachment(self.attachment, published.sequence, published.time, publisher.gid)

    def _declare_cache(self, publisher: Publisher, number: int) -> None:
        key = self.key(publisher)

        def reply(query: zenoh.Query) -> None:
            for old in wanted_history(query, key, list(publisher.history)):
                attached, stamp = self._attach(publisher, old), self.timestamp(old.time)
                query.reply(key, old.sample.cdr, attachment=attached, timestamp=stamp)

        async def reply_late(query: zenoh.Query) -> None:
            await asyncio.sleep(self.history_delay)
            reply(query)

        def answer(query: zenoh.Query) -> object:
            if self.history_delay:
                return asyncio.create_task(reply_late(query))
            reply(query)
            return None

        cache = f"{key}/@adv/pub/{self.zid}/{number if publisher.qos.reliable else 'uhlc'}/_"
        self.declare_queryable(publisher, cache, answer)
        self.declare_token(publisher, cache)

    def _declare_subscriber(self, subscriber: Subscriber, number: int) -> None:
        key, handler = self.key(subscriber), self.callback(lambda s: self._take(subscriber, s))
        self.keep(subscriber, self.session.declare_subscriber(key, handler, allowed_origin=REMOTE))
        if subscriber.qos.latched:
            self.declare_token(subscriber, f"{key}/@adv/sub/{self.zid}/{number}/_")

    def _take(self, subscriber: Subscriber, sample: zenoh.Sample) -> None:
        payload, attached = self.note_write(sample)
        if attached is None or not subscriber.alive:
            return
        if parse_attachment(self.attachment, attached):
            subscriber.take(self.graph.sample(subscriber.type, payload))
        else:
            subscriber.node.die(f"{subscriber.name}: bad attachment of {len(attached)} bytes")

    def _call(self, service: Service, query: zenoh.Query) -> Any:
        payload, attached = self.note_write(query)
        parsed = parse_attachment(self.attachment, attached or b"")
        if not parsed:
            service.node.die(f"{service.name}: bad attachment of {len(attached or b'')} bytes")
        if not parsed or not service.alive:
            return None
        sequence, stamp, gid = parsed
        identity = service, gid, sequence
        if sequence < 0 or stamp < 0 or identity in self._pending:
            service.node.die(f"{service.name}: negative or repeated sequence number or time")
            return None

        def reply(response: Sample) -> None:
            self._pending.discard(identity)
            echoed = attachment(self.attachment, sequence, self.graph.now(), gid)
            query.reply(self.key(service), response.cdr, attachment=echoed)

        self._pending.add(identity)
        return self.serve(service, payload, reply)

    def _answer_as_peer(self, query: zenoh.Query) -> None:
        about = {"zid": self.zid, "version": f"v{ZENOH_VERSION}", "locators": [], "sessions": []}
        query.reply(f"@/{self.zid}/peer", json.dumps(about), encoding="application/json")
