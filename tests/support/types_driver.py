"""A client of tests/programs/types_driver.c."""

import base64
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from support.client import BUILD, REPO, strict_json

PROBE_MSGS = REPO / "tests/support/probe_msgs"


class Refused(Exception):
    """The error text that rosgate gave."""


class TypesDriver:
    def __init__(self, *directories: Path) -> None:
        self.process = subprocess.Popen(
            [BUILD / "types_driver", *directories], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self) -> "TypesDriver":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()
        assert self.process.returncode == 0

    def ask(self, op: str, **request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        if "cdr" in request:
            request["cdr"] = base64.b64encode(request["cdr"]).decode()
        self.process.stdin.write(json.dumps({"op": op, **request}).encode() + b"\n")
        self.process.stdin.flush()
        reply = strict_json(self.process.stdout.readline())
        if "error" in reply:
            raise Refused(reply["error"])
        return reply

    def find(self, name: str, **query: str) -> Any:
        """The type's `name`, `hash`, `definition` and `template`."""
        return self.ask("find", type=name, **query)

    def learn(self, text: str, name: str = "acme/msg/T") -> Any:
        return self.ask("learn_text", type=name, text=text)

    def decode(self, name: str, cdr: bytes, **query: str) -> Any:
        return self.ask("decode", type=name, cdr=cdr, **query)["value"]

    def to_cdr(self, name: str, message: Any, **options: Any) -> bytes:
        """A message that is a str is JSON text, here and in to_json."""
        text = message if isinstance(message, str) else json.dumps(message)
        return base64.b64decode(self.ask("to_cdr", type=name, json=text, **options)["cdr"])

    def to_json(self, name: str, message: Any, **options: Any) -> str:
        text = message if isinstance(message, str) else json.dumps(message)
        return str(self.ask("to_json", type=name, json=text, **options)["json"])


def same(ours: Any, theirs: Any) -> bool:
    """Whether rosgate's JSON shows a message that has its bytes as lists and widened floats."""
    if isinstance(theirs, dict):
        return list(ours) == list(theirs) and all(same(ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, list):
        ours = list(base64.b64decode(ours)) if isinstance(ours, str) else ours
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if theirs in ("NaN", "Infinity", "-Infinity"):
        return ours is None
    if isinstance(theirs, float) and isinstance(ours, float) and ours != theirs:
        return float(np.float32(ours)) == theirs and float(str(np.float32(theirs))) == ours
    return repr(ours) == repr(theirs)


def recording(path: str) -> str:
    """The text of a file that is kept beside the checkout; without it the test is skipped."""
    file = REPO.parent / "shared" / path
    if not file.exists():
        pytest.skip(f"skipped: there is no ../shared/{path}")
    return file.read_text()
