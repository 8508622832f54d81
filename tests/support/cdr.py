"""Messages as dicts, to and from CDR through rosbags."""

from __future__ import annotations

import math
import struct
from functools import cached_property
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from .interfaces import PLACEHOLDER, Field, Message, Types

# rosbags has no wstring, which on the wire is a sequence of one uint32 for each UTF-16 unit.
WSTRING = "wire/msg/WString"
_store: Any = get_typestore(Stores.EMPTY)
_store.register(
    {WSTRING: ([], [("units", (Nodetype.SEQUENCE, ((Nodetype.BASE, ("uint32", 0)), 0)))])}
)


class Malformed(Exception):
    """A payload that a ROS node could not decode."""


def primitive(member: Field) -> str:
    return "uint8" if member.base in ("byte", "char") else member.base


def stamp(seconds: float) -> Message:
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return {"sec": sec, "nanosec": nanosec}


def complete(types: Types, name: str, given: Any, now: float = 0) -> Message:
    """The message with every field present, and its numeric arrays as numpy arrays."""
    if given == "now":
        return stamp(now)
    members = types.fields(name)
    unknown = given.keys() - {member.name for member in members}
    assert not unknown, f"{name} has no field {unknown}"
    return {m.name: _complete_field(types, m, given.get(m.name, m.default), now) for m in members}


def _complete_field(types: Types, member: Field, given: Any, now: float) -> Any:
    if not member.array:
        return _complete_element(types, member, given, now)
    count = member.size if member.array == "fixed" else 0
    if not member.numeric:
        items = [None] * count if given is None else given
        return [_complete_element(types, member, item, now) for item in items]
    if given is None:
        return np.zeros(count, primitive(member))
    if isinstance(given, bytes | bytearray):
        return np.frombuffer(given, primitive(member))
    return np.ascontiguousarray(given, primitive(member)).ravel()


def _complete_element(types: Types, member: Field, given: Any, now: float) -> Any:
    if member.nested:
        return complete(types, member.base, given or {}, now)
    if member.base.endswith("string"):
        return given or ""
    if member.base == "bool":
        return bool(given)
    number = 0 if given is None else given
    if member.base == "float32":
        return float(np.float32(number))
    return float(number) if member.base == "float64" else int(number)


def plain(value: Any, words: bool = False) -> Any:
    """Arrays become lists. With `words`, floats that are not finite become their names."""
    if isinstance(value, dict):
        return {key: plain(item, words) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return plain(value.tolist(), words) if words and value.dtype.kind == "f" else value.tolist()
    if isinstance(value, list):
        return [plain(item, words) for item in value]
    if words and isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def _registered(types: Types, name: str) -> str:
    """The type's name in rosbags: its hash, since two robots may give one name two layouts."""
    key = f"wire/msg/{types.hash(name)}"
    if key not in _store.types:
        members = types.fields(name) or [Field(PLACEHOLDER, "uint8")]
        layout = [(f"f{i}", _layout(types, member)) for i, member in enumerate(members)]
        _store.register({key: ([], layout)})
    return key


def _layout(types: Types, member: Field) -> Any:
    element: Any = (Nodetype.BASE, (primitive(member), 0))
    if member.nested or member.base == "wstring":
        element = (Nodetype.NAME, _registered(types, member.base) if member.nested else WSTRING)
    if member.array == "fixed":
        return (Nodetype.ARRAY, (element, member.size))
    return (Nodetype.SEQUENCE, (element, 0)) if member.array else element


def _to_rosbags(types: Types, name: str, message: Message) -> Any:
    def convert(member: Field, value: Any) -> Any:
        if member.nested:
            return _to_rosbags(types, member.base, value)
        if member.base == "wstring":
            units = np.frombuffer(value.encode("utf-16-le"), "<u2")
            return _store.types[WSTRING](units.astype("uint32"))
        return value

    values = []
    for member in types.fields(name):
        value = message[member.name]
        if not member.array:
            value = convert(member, value)
        elif member.base == "bool":
            value = np.array(value, bool)
        elif not member.numeric:
            value = [convert(member, item) for item in value]
        values.append(value)
    return _store.types[_registered(types, name)](*values or [0])


def _from_rosbags(types: Types, name: str, decoded: Any) -> Message:
    def convert(member: Field, value: Any) -> Any:
        if member.nested:
            return _from_rosbags(types, member.base, value)
        if member.base == "wstring":
            return value.units.astype("<u2").tobytes().decode("utf-16-le")
        return bool(value) if member.base == "bool" else value

    message = {}
    for i, member in enumerate(types.fields(name)):
        value = getattr(decoded, f"f{i}")
        if not member.array:
            value = convert(member, value)
        elif not member.numeric:
            value = [convert(member, item) for item in value]
        message[member.name] = value
    return message


def encode(types: Types, name: str, message: Message) -> bytes:
    """CDR for a complete message."""
    return bytes(_store.serialize_cdr(_to_rosbags(types, name, message), _registered(types, name)))


def decode(types: Types, name: str, payload: bytes) -> Message:
    """Like ROS, and unlike rosbags' own entry point, this ignores trailing bytes."""
    if len(payload) < 5 or payload[:2] not in (b"\0\0", b"\0\1"):
        raise Malformed(f"{name}: no CDR header and body in {payload[:8].hex()}")
    codec = _store.get_msgdef(_registered(types, name))
    read = codec.deserialize_cdr_le if payload[1] else codec.deserialize_cdr_be
    try:
        decoded, end = read(memoryview(payload)[4:], 0, codec.cls, _store)
    except (SerdeError, struct.error, ValueError, IndexError) as error:
        raise Malformed(f"{name}: {error}") from error
    if end + 4 > len(payload):
        raise Malformed(f"{name}: the payload is truncated")
    return _from_rosbags(types, name, decoded)


class Sample:
    """One message, converted only to the forms that somebody asks for, and only once."""

    def __init__(self, types: Types, name: str, given: Message | bytes, now: float = 0) -> None:
        self.types = types
        self.type = name
        self.frames: dict[object, Any] = {}  # A front's own encodings.
        self._given = given
        self._now = now

    @cached_property
    def value(self) -> Message:
        if isinstance(self._given, bytes):
            return decode(self.types, self.type, self._given)
        return complete(self.types, self.type, self._given, self._now)

    @cached_property
    def cdr(self) -> bytes:
        if isinstance(self._given, bytes):
            return self._given
        return encode(self.types, self.type, self.value)
