"""Drives a link by itself, through tests/programs/link_driver.c."""

from __future__ import annotations

import contextlib
import json
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from .client import BUILD


@contextlib.contextmanager
def link_to(url: str) -> Iterator[Callable[..., Any]]:
    """Gives a function that runs one of the program's commands."""
    command, pipe = [str(BUILD / "link_driver"), url], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as driver:

        def ask(*words: str) -> Any:
            assert driver.stdout
            print(*words, file=driver.stdin)
            return json.loads(driver.stdout.readline())

        yield ask
    assert driver.returncode == 0
