"""The one event loop on which every stand-in robot runs."""

from __future__ import annotations

import asyncio
import functools
import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

LOOP = asyncio.new_event_loop()
_thread = threading.Thread(target=LOOP.run_forever, name="robot", daemon=True)
_thread.start()


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine on the loop and waits for it, from another thread."""
    return asyncio.run_coroutine_threadsafe(coroutine, LOOP).result()


def in_loop() -> bool:
    return threading.current_thread() is _thread


def on_loop(function: Callable[P, T]) -> Callable[P, T]:
    """Makes a function safe to call from a test's thread as well as from a robot's callback."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        if in_loop():
            return function(*args, **kwargs)

        async def call() -> T:
            return function(*args, **kwargs)

        return finish(call())

    return wrapper


async def resolve(value: Any) -> Any:
    """The result of a callback that may or may not be `async`."""
    return await value if inspect.isawaitable(value) else value
