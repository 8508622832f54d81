"""Recordings of real ROS 2: the cases in tests/data/captures, and more beside the checkout."""

import json
from typing import Any

from support.client import REPO

KEPT = REPO / "tests" / "data" / "captures"
WHOLE = REPO.parent / "shared" / "captures"
DEFINITIONS = ("typedefs_full_text", "raw_file_contents")


def cases(path: str) -> list[dict[str, Any]]:
    """The cases of one file. Those that quote other projects' .msg files come only from WHOLE."""
    kept = [json.loads(line) for line in (KEPT / path).read_text().splitlines()]
    lines = (WHOLE / path).read_text().splitlines() if (WHOLE / path).exists() else []
    quoting = [json.loads(line) for line in lines if any(key in line for key in DEFINITIONS)]
    return [case for case in quoting if case not in kept] + kept


def document(path: str) -> Any:
    """A recording that is one JSON value."""
    return json.loads((KEPT / path).read_text())
