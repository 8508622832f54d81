"""ROS interface types: their fields, text, descriptions and hashes."""

from __future__ import annotations

import ast
import functools
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

from .layouts import DEFAULTS, LAYOUTS

Message = dict[str, Any]

PLACEHOLDER = "structure_needs_at_least_one_member"
TYPE_IDS = {
    **{"int8": 2, "uint8": 3, "char": 3, "int16": 4, "uint16": 5, "int32": 6, "uint32": 7},
    **{"int64": 8, "uint64": 9, "float32": 10, "float64": 11, "bool": 15, "byte": 16},
    **{"string": 17, "wstring": 18},
}
ARRAY_IDS = {"": 0, "fixed": 48, "bounded": 96, "unbounded": 144}
FIELD = re.compile(r"([\w/]+)(?:<=(\d+))?(\[(<=)?(\d*)\])?\s+(\w+)\s*(=?)\s*(.*)")


@dataclass(frozen=True)
class Field:
    name: str
    base: str  # A primitive, or a type's full name.
    array: str = ""  # A key of ARRAY_IDS.
    size: int = 0
    bound: int = 0  # Of a string.
    default: Any = None

    @property
    def nested(self) -> bool:
        return "/" in self.base

    @property
    def numeric(self) -> bool:
        return self.base in TYPE_IDS and self.base not in ("bool", "string", "wstring")

    def line(self, package: str) -> str:
        base = short(self.base).removeprefix(f"{package}/")
        bound = f"<={self.bound}" if self.bound else ""
        suffix = {"fixed": f"[{self.size}]", "bounded": f"[<={self.size}]", "unbounded": "[]"}
        default = "" if self.default is None else f" {json.dumps(self.default)}"
        return f"{base}{bound}{suffix.get(self.array, '')} {self.name}{default}"

    def describe(self, defaults: bool) -> Message:
        type_id = TYPE_IDS.get(self.base, 1) + (4 if self.bound else 0) + ARRAY_IDS[self.array]
        kind = {
            "type_id": type_id,
            "capacity": self.size,
            "string_capacity": self.bound,
            "nested_type_name": self.base if self.nested else "",
        }
        described: Message = {"name": self.name, "type": kind}
        if defaults and self.default is not None:
            described["default_value"] = str(tuple(self.default) if self.array else self.default)
        return described


@dataclass
class Struct:
    fields: list[Field]
    constants: Message = field(default_factory=dict)
    text: str | None = None  # None for a type that ROS generates.


def short(name: str) -> str:
    """`pkg/msg/T` as `pkg/T`."""
    return re.sub("/(msg|srv|action)/", "/", name)


def _literal(text: str, base: str, array: bool) -> Any:
    if base == "bool":
        flags = [word.lower() in ("true", "1") for word in re.findall(r"\w+", text)]
        return flags if array else flags[0]
    if base.endswith("string") and text[:1] not in ("[", '"', "'"):
        return text
    value = ast.literal_eval(text)
    if base.startswith("float"):
        return [float(item) for item in value] if array else float(value)
    return value


def _parse(package: str, text: str) -> Struct:
    struct = Struct([])
    for line in filter(None, (line.partition("#")[0].strip() for line in text.splitlines())):
        match = FIELD.fullmatch(line)
        assert match, f"not a field: {line}"
        base, bound, brackets, at_most, size, name, equals, rest = match.groups()
        if equals:
            struct.constants[name] = _literal(rest, base, False)
            continue
        if base not in TYPE_IDS:
            parts = base.split("/")
            base = f"{parts[0] if parts[1:] else package}/msg/{parts[-1]}"
        array = "bounded" if at_most else "fixed" if size else "unbounded" if brackets else ""
        default = _literal(rest, base, bool(array)) if rest else None
        struct.fields.append(Field(name, base, array, int(size or 0), int(bound or 0), default))
    return struct


def _from_rosbags(owner: str, name: str, description: Any) -> Field:
    node, detail = description
    array, size = "", 0
    if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        element, size = detail
        array = "fixed" if node == Nodetype.ARRAY else "bounded" if size else "unbounded"
        node, detail = element
    base, bound = (detail, 0) if node == Nodetype.NAME else detail
    return Field(name, base, array, size, bound, DEFAULTS.get((owner, name)))


class Types:
    """The types installed on one robot."""

    def __init__(self, base: Types | None = None) -> None:
        self.structs: dict[str, Struct] = dict(base.structs) if base else {}
        self._hashes: dict[str, str] = dict(base._hashes) if base else {}

    def define(self, name: str, text: str) -> None:
        """Adds or replaces a type, given the text of its .msg, .srv or .action file."""
        if name in self.structs:
            self._hashes.clear()
        package, kind, _ = name.split("/")
        parts = [_parse(package, part) for part in re.split(r"(?m)^\s*---\s*$", text)]
        if kind == "msg":
            (self.structs[name],) = parts
        elif kind == "srv":
            self._service(name, *parts)
        else:
            self._action(name, *parts)
        self.structs[name].text = text

    def fields(self, name: str) -> list[Field]:
        return self.structs[name].fields

    def reachable(self, name: str, backwards: bool = False) -> list[str]:
        """The type, then every type inside it once, depth first."""

        def walk(current: str) -> Iterator[str]:
            yield current
            for member in self.fields(current)[:: -1 if backwards else 1]:
                if member.nested:
                    yield from walk(member.base)

        return list(dict.fromkeys(walk(name)))

    def description(self, name: str, defaults: bool = True) -> Message:
        def one(current: str) -> Message:
            members = self.fields(current) or [Field(PLACEHOLDER, "uint8")]
            return {"type_name": current, "fields": [m.describe(defaults) for m in members]}

        referenced = [one(other) for other in sorted(self.reachable(name)[1:])]
        return {"type_description": one(name), "referenced_type_descriptions": referenced}

    def hash(self, name: str) -> str:
        """RIHS01. That of rosbags knows no services or wstrings, and is wrong for `char`."""
        if name not in self._hashes:
            text = json.dumps(self.description(name, defaults=False))
            self._hashes[name] = "RIHS01_" + hashlib.sha256(text.encode()).hexdigest()
        return self._hashes[name]

    def _service(self, name: str, request: Struct, response: Struct) -> None:
        event = [
            Field("info", "service_msgs/msg/ServiceEventInfo"),
            Field("request", f"{name}_Request", "bounded", 1),
            Field("response", f"{name}_Response", "bounded", 1),
        ]
        parts = {"Request": request, "Response": response, "Event": Struct(event)}
        self.structs.update({f"{name}_{part}": struct for part, struct in parts.items()})
        self.structs[name] = Struct([Field(f"{p.lower()}_message", f"{name}_{p}") for p in parts])

    def _action(self, name: str, goal: Struct, result: Struct, feedback: Struct) -> None:
        self.structs[f"{name}_Goal"] = goal
        self.structs[f"{name}_Result"] = result
        self.structs[f"{name}_Feedback"] = feedback
        goal_id = Field("goal_id", "unique_identifier_msgs/msg/UUID")
        parts = [Field(part.lower(), f"{name}_{part}") for part in ("Goal", "Result", "Feedback")]
        accepted = [Field("accepted", "bool"), Field("stamp", "builtin_interfaces/msg/Time")]
        ended = [Field("status", "int8"), parts[1]]
        self._service(f"{name}_SendGoal", Struct([goal_id, parts[0]]), Struct(accepted))
        self._service(f"{name}_GetResult", Struct([goal_id]), Struct(ended))
        self.structs[f"{name}_FeedbackMessage"] = Struct([goal_id, parts[2]])
        generated = [
            Field("send_goal_service", f"{name}_SendGoal"),
            Field("get_result_service", f"{name}_GetResult"),
            Field("feedback_message", f"{name}_FeedbackMessage"),
        ]
        self.structs[name] = Struct(parts + generated)


@functools.cache
def installed(distro: str = "jazzy") -> Types:
    """The standard types of a distribution, and probe_msgs. Shared: copy it before defining."""
    types = Types()
    # Jazzy lies beneath, because hashing a service takes types that Humble lacks.
    for store in dict.fromkeys([Stores.ROS2_JAZZY, Stores(f"ros2_{distro}")]):
        for name, (constants, members) in get_typestore(store).fielddefs.items():
            fields = [_from_rosbags(name, *m) for m in members if m[0] != PLACEHOLDER]
            lines = [f"{base} {key}={value}" for key, base, value in constants]
            lines += [member.line(name.partition("/")[0]) for member in fields]
            text = "".join(f"{line}\n" for line in lines)
            types.structs[name] = Struct(fields, {key: value for key, _, value in constants}, text)
    for name, layout in LAYOUTS.items():
        types.define(name, layout.replace("---", "\n---\n").replace(",", "\n") + "\n")
    for path in Path(__file__).with_name("probe_msgs").glob("*/*"):
        types.define(f"probe_msgs/{path.parent.name}/{path.stem}", path.read_text())
    return types
