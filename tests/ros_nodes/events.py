"""Reports to the test what a node received or did, as one JSON object a line on stdout."""

import array
import json
import time
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """A message as the stand-in records one."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, bytes):
        return value[0]
    if isinstance(value, array.array | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def report(event: str, **fields: Any) -> None:
    print(json.dumps({"event": event, **fields, "time": time.monotonic()}), flush=True)
