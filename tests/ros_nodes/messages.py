"""rclpy's messages from the dicts that the stand-in takes."""

import array
import importlib
from typing import Any

from rosidl_parser import definition as idl


def message_class(name: str) -> Any:
    """Also of a part, such as `package/action/Name_Goal`."""
    module, _, last = name.rpartition("/")
    whole, _, part = last.partition("_")
    kind = getattr(importlib.import_module(module.replace("/", ".")), whole)
    return getattr(kind, part) if part else kind


def _convert(slot: Any, value: Any) -> Any:
    if isinstance(slot, idl.NamespacedType):
        return build("/".join(slot.namespaced_name()), {} if value == "now" else value)
    if isinstance(slot, idl.AbstractNestedType):
        if isinstance(value, bytes):
            return array.array("B", value)
        return [_convert(slot.value_type, item) for item in value]
    name = getattr(slot, "typename", "")
    if name == "octet":
        return bytes([value])
    return float(value) if name in ("float", "double") else value


def build(name: str, fields: dict[str, Any]) -> Any:
    """A time of "now" is left at zero, for the publisher to fill in."""
    kind = message_class(name)
    slots = dict(zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True))
    return kind(**{key: _convert(slots[key], value) for key, value in fields.items()})
