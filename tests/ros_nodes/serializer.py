"""rclpy's serializer on lines of JSON. It starts no node, and so needs no network.

`{"type", "seed"}` gives a random `value` and its `cdr`, or the default one for a null seed.
`{"type", "cdr"}` gives the `value`.
"""

import json
import random
import sys
from typing import Any

import numpy as np
from events import plain
from messages import message_class
from rclpy.serialization import deserialize_message, serialize_message
from rosidl_parser import definition as idl


def random_basic(chance: random.Random, name: str) -> Any:
    if name == "boolean":
        return chance.random() < 0.5
    if name == "octet":
        return chance.randbytes(1)
    if name in ("float", "double"):
        number = chance.choice([-0.0, chance.uniform(-9, 9), 10 ** chance.uniform(-44, 38)])
        return float(np.float32(number)) if name == "float" else number
    limits = np.iinfo(name)
    return chance.choice([limits.min, limits.max, chance.randint(limits.min, limits.max)])


def random_value(chance: random.Random, kind: Any) -> Any:
    if isinstance(kind, idl.BasicType):
        return random_basic(chance, kind.typename)
    if isinstance(kind, idl.AbstractGenericString):
        most = min(7, getattr(kind, "maximum_size", 99) // 4)
        return "".join(chance.choices('ab "\\\né✓🤖', k=chance.randint(0, most)))
    if isinstance(kind, idl.NamespacedType):
        return random_message(chance, message_class("/".join(kind.namespaced_name())))
    most = min(3, getattr(kind, "maximum_size", 3))
    count = kind.size if isinstance(kind, idl.Array) else chance.randint(0, most)
    return [random_value(chance, kind.value_type) for _ in range(count)]


def random_message(chance: random.Random, kind: Any) -> Any:
    slots = zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True)
    return kind(**{name: random_value(chance, slot) for name, slot in slots})


def answer(request: dict[str, Any]) -> dict[str, Any]:
    kind = message_class(request["type"])
    if "cdr" in request:
        return {"value": plain(deserialize_message(bytes.fromhex(request["cdr"]), kind))}
    seed = request["seed"]
    message = kind() if seed is None else random_message(random.Random(seed), kind)
    cdr = serialize_message(message)
    return {"value": plain(deserialize_message(cdr, kind)), "cdr": cdr.hex()}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
