"""rosbridge's conversions between messages and JSON or CBOR."""

from __future__ import annotations

import base64
import binascii
import json
import math
from typing import Any

import cbor2
import numpy as np

from ..cdr import primitive
from ..interfaces import Field, Message, Types, short

CBOR_TAGS = {
    **{"uint16": 69, "uint32": 70, "uint64": 71, "int8": 72, "int16": 77, "int32": 78},
    **{"int64": 79, "float32": 85, "float64": 86},
}
IDL_NAMES = {"float32": "float", "float64": "double", "bool": "boolean", "byte": "octet"}
TIMES = ("builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration")
HEADER = "std_msgs/msg/Header"


class Refused(Exception):
    """The bridge raises this too; calls report it, and topics only log it."""


class Aborted(Exception):
    """An assertion in ROS's C code, which ends the bridge."""


def dumps(frame: object) -> str:
    """As ujson writes it. Bytes, which are left for this step, fail it with a TypeError."""
    return json.dumps(frame, separators=(",", ":")).replace("/", "\\/")


def idl_name(member: Field) -> str:
    if member.bound:
        return f"{member.base}<{member.bound}>"
    return IDL_NAMES.get(member.base, "uint8" if member.base == "char" else short(member.base))


def _odd_string(member: Field) -> bool:
    return bool(member.bound) or member.base == "wstring"


def _binary(member: Field) -> bool:
    return member.base in ("uint8", "char") and member.array in ("fixed", "unbounded")


class Converter:
    def __init__(self, types: Types, old: bool) -> None:
        self._types = types
        self._old = old

    def to_json(self, name: str, message: Message) -> Message:
        return {m.name: self._json_field(m, message[m.name]) for m in self._types.fields(name)}

    def to_cbor(self, name: str, message: Message) -> Message:
        return {m.name: self._cbor_field(m, message[m.name]) for m in self._types.fields(name)}

    def from_json(self, name: str, given: Any, publishing: bool = False) -> Message:
        """The fields that were given, checked as loosely as the bridge checks them."""
        members = self._types.fields(name)
        if isinstance(given, list) and not publishing:
            given = {member.name: value for member, value in zip(members, given, strict=False)}
        message: Message = self._object(name, given, short(name), "")
        if (
            not self._old
            and members[:1]
            and (members[0].name, members[0].base) == ("header", HEADER)
        ):
            message["header"] = {"stamp": "now", **message.get("header", {})}
        return message

    def _json_field(self, member: Field, value: Any) -> Any:
        if not member.array:
            return self._json_element(member, value)
        if _binary(member):
            return base64.b64encode(value).decode()
        if member.base == "byte":
            return [bytes([item]) for item in value]
        if member.numeric and (member.array == "fixed" or np.isfinite(value).all()):
            return value.tolist()
        items = value.tolist() if member.numeric else value
        return [self._json_element(member, item) for item in items]

    def _json_element(self, member: Field, value: Any) -> Any:
        if member.nested:
            return self.to_json(member.base, value)
        if _odd_string(member):
            if self._old:
                raise Refused("'str' object has no attribute 'get_fields_and_field_types'")
            raise Refused("inst is not a ROS Message, but a <class 'str'>")
        return None if isinstance(value, float) and not math.isfinite(value) else value

    def _cbor_field(self, member: Field, value: Any) -> Any:
        sized = member.array in ("fixed", "bounded")
        if member.base == "byte" and (not member.array or len(value)):
            raise Refused(f"cbor cannot carry the byte {member.name}")
        if (_odd_string(member) or (member.base == "string" and sized)) and (
            value or not member.array
        ):
            raise Refused(f"cbor cannot carry the string {member.name}")
        if member.nested:
            if member.array:
                return [self.to_cbor(member.base, item) for item in value]
            return self.to_cbor(member.base, value)
        if not member.array or not member.numeric:
            return value
        if sized and self._old:
            raise Refused(f"cbor cannot carry the array {member.name}")
        if sized or member.base == "byte":
            return value.tolist()
        if _binary(member):
            return value.tobytes()
        return cbor2.CBORTag(CBOR_TAGS[member.base], value.tobytes())

    def _object(self, name: str, given: Any, root: str, path: str) -> Any:
        if name in TIMES:
            return self._time(name, given)
        if not isinstance(given, dict):
            raise self._mismatch(root, short(name), path, given, structured=True)
        members = {member.name: member for member in self._types.fields(name)}
        message: Message = {"stamp": "now"} if name == HEADER and self._old else {}
        for key, value in given.items():
            where = f"{path}.{key}".lstrip(".")
            if key not in members:
                raise Refused(f"Message type {root} does not have a field {where}")
            convert = self._array if members[key].array else self._element
            message[key] = convert(members[key], value, root, where)
        return message

    def _time(self, name: str, given: Any) -> Any:
        if given == "now" and name == TIMES[0]:
            return given
        if not isinstance(given, dict):
            raise Refused(f"msg is not a dict, but a {type(given)}")
        sec, nanosec = (
            given.get(a, given.get(b, 0)) for a, b in [("sec", "secs"), ("nanosec", "nsecs")]
        )
        if not isinstance(sec, int) or not isinstance(nanosec, int):
            raise Refused("The 'sec' field must be of type 'int'")
        return {"sec": (sec + 2**31) % 2**32 - 2**31, "nanosec": nanosec % 2**32}

    def _array(self, member: Field, given: Any, root: str, path: str) -> Any:
        if _binary(member) and isinstance(given, str):
            try:
                given = list(base64.b64decode(given))
            except binascii.Error as error:
                raise Refused(str(error)) from error
        if not isinstance(given, list):
            raise self._mismatch(root, idl_name(member), path, given)
        items = [self._element(member, item, root, path) for item in given]
        if member.array == "bounded" and len(items) > member.size:
            raise Refused(f"array size exceeds upper bound in {path}")
        if member.array != "fixed" or len(items) == member.size:
            return items
        if not items:
            return member.default
        if not member.numeric or member.base == "byte":
            raise Aborted(f"{path} needs {member.size} elements")
        if len(items) > 1:
            raise Refused(f"could not broadcast input array into {path}")
        return items * member.size

    def _element(self, member: Field, given: Any, root: str, path: str) -> Any:
        if member.nested:
            return self._object(member.base, given, root, path)
        if _odd_string(member):
            raise self._mismatch(root, idl_name(member), path, given, structured=True)
        kinds: Any = {"string": str, "bool": bool, "float32": int | float, "float64": int | float}
        if not isinstance(given, kinds.get(member.base, int)):
            raise self._mismatch(root, idl_name(member), path, given)
        if member.base in kinds:
            return given
        if not -(2**63) <= given < (2**64 if member.base == "uint64" else 2**63):
            raise Refused(f"<function {root}.{path}> returned a result with an exception set")
        limits = np.iinfo(primitive(member))
        return (given - limits.min) % 2**limits.bits + limits.min

    def _mismatch(
        self, root: str, wanted: str, path: str, given: object, structured: bool = False
    ) -> Refused:
        if structured and not self._old:
            return Refused(f"msg is not a dict, but a {type(given)}")
        return Refused(
            f"{root} message requires a {wanted} for field {path}, but got a {type(given)}"
        )
