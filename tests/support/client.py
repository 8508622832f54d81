"""A small MCP client that runs the real rosgate binary on stdio."""

from __future__ import annotations

import base64
import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

REPO = Path(__file__).resolve().parents[2]
BUILD = REPO / os.environ.get("ROSGATE_BUILD", "build")
BINARY = BUILD / "rosgate"
LEGACY = "2025-11-25"
MODERN = "2026-07-28"
PATIENCE = 30.0  # Seconds. Only a failing test waits this long.

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")
META = "io.modelcontextprotocol/"
CLIENT_INFO = {"name": "rosgate-tests", "version": "1"}

Json = dict[str, Any]
T = TypeVar("T")


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """An environment with nothing of the developer's ROS or proxy settings in it."""
    kept = {k: v for k, v in os.environ.items() if k.endswith(("SAN_OPTIONS", "SYMBOLIZER_PATH"))}
    return {"PATH": os.defpath, "UBSAN_OPTIONS": "print_stacktrace=1", **kept, **(extra or {})}


def watchdogs(parent: int) -> list[int]:
    """The ids of the watchdog processes that one rosgate has started."""
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if command.read_bytes() == b"rosgate\0watchdog\0%d\0" % parent:
                found.append(int(command.parent.name))
    return found


def end_watchdogs(parent: int) -> None:
    """Else one could outlive its test, and reach another test's robot on the same port."""
    for watchdog in watchdogs(parent):
        with contextlib.suppress(ProcessLookupError):
            os.kill(watchdog, signal.SIGKILL)


def strict_json(text: str | bytes) -> Any:
    """Parses JSON, refusing the bare NaN and invalid UTF-8 that Python would let through."""

    def refuse(word: str) -> NoReturn:
        raise ValueError(f"bare {word} is not JSON")

    return json.loads(text.decode() if isinstance(text, bytes) else text, parse_constant=refuse)


class RpcError(Exception):
    """A JSON-RPC error reply."""

    def __init__(self, error: Json) -> None:
        super().__init__(error)
        self.code: int = error["code"]
        self.message: str = error["message"]
        self.data = error.get("data")


@dataclass
class Image:
    mime_type: str
    data: bytes


class Result(Json):
    """A tool's JSON object, with the rest of the MCP result as attributes."""

    def __init__(self, raw: Json) -> None:
        first, *rest = raw["content"]
        super().__init__(strict_json(first["text"]))
        self.raw = raw
        self.text: str = first["text"]
        self.is_error: bool = raw.get("isError", False)
        self.images = [Image(b["mimeType"], base64.b64decode(b["data"])) for b in rest]

    def __missing__(self, key: str) -> NoReturn:
        raise KeyError(f"{key} is not in {self.text[:2000]}")


class Call:
    """A tool call under way."""

    def __init__(self, client: Rosgate, tool: str, arguments: Json) -> None:
        self._client = client
        self._token = f"progress-{client.next_id()}"
        meta = {"progressToken": self._token}
        self._params = {"name": tool, "arguments": arguments, "_meta": meta}
        self.id = client.send_request("tools/call", self._params)

    @property
    def done(self) -> bool:
        return self.id in self._client.replies

    @property
    def progress(self) -> list[Json]:
        """The params of this call's progress notifications so far."""
        notes = self._client.notifications("notifications/progress")
        return [note for note in notes if note["progressToken"] == self._token]

    def wait_progress(self, count: int = 1, timeout: float = PATIENCE) -> list[Json]:
        self._client.wait(lambda: len(self.progress) >= count, "progress", timeout)
        return self.progress

    def cancel(self) -> None:
        self._client.notify("notifications/cancelled", {"requestId": self.id})

    def result(self, timeout: float = PATIENCE) -> Result:
        raw = self._client.result_of(self.id, timeout)
        while raw.get("resultType") == "input_required":
            asked = raw.get("inputRequests", {})
            answers = {key: self._client.answer(ask["params"]) for key, ask in asked.items()}
            retry = {**self._params, "inputResponses": answers}
            if "requestState" in raw:
                retry["requestState"] = raw["requestState"]
            self.id = self._client.send_request("tools/call", retry)
            raw = self._client.result_of(self.id, timeout)
        return Result(raw)


class Rosgate:
    """One rosgate process. `protocol=None` leaves the handshake to the test."""

    def __init__(
        self,
        *flags: object,
        env: Mapping[str, str] | None = None,
        protocol: str | None = LEGACY,
        elicit: Callable[[Json], Json] | None = None,
        binary: Path = BINARY,
        own_group: bool = False,
    ) -> None:
        self.protocol = protocol
        self.messages: list[Any] = []
        self.replies: dict[Any, Json] = {}
        self.elicitations: list[Json] = []
        self.server: Json = {}
        self._elicit = elicit
        self._capabilities: Json = {"elicitation": {}} if elicit else {}
        self._ids = itertools.count(1)
        self._cursor = 0
        self._noise: list[bytes] = []
        self._ended = self._closed = False
        self._exit_codes = {0}
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [binary, *map(str, flags)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=environment(env),
            process_group=0 if own_group else None,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        if protocol not in (None, MODERN):
            try:
                self._initialize()
            except BaseException:
                self.process.kill()
                self.process.wait()
                raise

    def __enter__(self) -> Rosgate:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.close()
        finally:
            end_watchdogs(self.process.pid)

    def call(self, tool: str, /, **arguments: Any) -> Result:
        return self.start(tool, **arguments).result()

    def start(self, tool: str, /, **arguments: Any) -> Call:
        return Call(self, tool, arguments)

    def request(self, method: str, params: Json | None = None) -> Json:
        """The request's `result`. Raises RpcError for an error reply."""
        return self.result_of(self.send_request(method, params))

    def notify(self, method: str, params: Json | None = None) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params or {}})

    def next_id(self) -> int:
        return next(self._ids)

    def send_request(self, method: str, params: Json | None = None) -> int:
        params = dict(params or {})
        if self.protocol == MODERN:
            params["_meta"] = {
                META + "protocolVersion": MODERN,
                META + "clientCapabilities": self._capabilities,
                META + "clientInfo": CLIENT_INFO,
                **params.get("_meta", {}),
            }
        request_id = self.next_id()
        self.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return request_id

    def result_of(self, request_id: object, timeout: float = PATIENCE) -> Json:
        reply = self.wait(lambda: self.replies.get(request_id), f"reply {request_id}", timeout)
        if "error" in reply:
            raise RpcError(reply["error"])
        return dict(reply["result"])

    def send(self, message: object) -> None:
        """Bytes go out as they are, text as one line, anything else as one line of JSON."""
        if not isinstance(message, bytes):
            text = message if isinstance(message, str) else json.dumps(message, allow_nan=False)
            message = text.encode() + b"\n"
        assert self.process.stdin
        with self._writing:
            self.process.stdin.write(message)
            self.process.stdin.flush()

    def receive(self, timeout: float = PATIENCE) -> Any:
        """The next message that is not the reply to the handshake."""
        self.wait(lambda: len(self.messages) > self._cursor, "a message", timeout)
        self._cursor += 1
        return self.messages[self._cursor - 1]

    def notifications(self, method: str) -> list[Json]:
        objects = (m for m in self.messages if isinstance(m, dict))
        return [m.get("params", {}) for m in objects if m.get("method") == method]

    def wait(self, ready: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
        with self._changed:
            self._changed.wait_for(lambda: ready() or self._ended, timeout)
            value = ready()
        why = "rosgate closed its output" if self._ended else f"{timeout} s passed"
        assert value, f"{why} while waiting for {what}; stderr:\n{self.stderr}"
        return value

    def answer(self, question: Json) -> Json:
        assert self._elicit, f"rosgate asked a client that cannot be asked: {question}"
        self.elicitations.append(question)
        return self._elicit(question)

    @property
    def stderr(self) -> str:
        return os.pread(self._stderr.fileno(), 1 << 22, 0).decode(errors="replace")

    def peak_mib(self) -> int:
        """The most memory that the process has held."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) >> 10

    def signal(self, number: int) -> None:
        """Sends a signal, which from then on is an accepted cause of the exit."""
        self._exit_codes |= {-number, 128 + number}
        self.process.send_signal(number)

    def close_stdin(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()

    def close(self, exit_code: int | None = None) -> None:
        """Ends input, and asserts a clean exit with nothing but protocol on stdout."""
        if self._closed:
            return
        self._closed = True
        self.close_stdin()
        try:
            code = self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.send_signal(signal.SIGKILL)
            self.process.wait()
            raise AssertionError(f"rosgate did not exit; stderr:\n{self.stderr}") from None
        self._reader.join()
        assert not SANITIZER_REPORT.search(self.stderr), self.stderr
        expected = self._exit_codes if exit_code is None else {exit_code}
        assert code in expected, f"rosgate exited with {code}; stderr:\n{self.stderr}"
        assert not self._noise, f"stdout held more than protocol: {self._noise[0][:500]!r}"

    def _initialize(self) -> None:
        hello = {
            "protocolVersion": self.protocol,
            "capabilities": self._capabilities,
            "clientInfo": CLIENT_INFO,
        }
        self.server = self.request("initialize", hello)
        self._cursor = len(self.messages)
        self.notify("notifications/initialized")

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._take(line)
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _take(self, line: bytes) -> None:
        try:
            message = strict_json(line)
        except ValueError:
            message = None
        parts = message if isinstance(message, list) else [message]
        if not all(isinstance(part, dict) and part.get("jsonrpc") == "2.0" for part in parts):
            self._noise.append(line)
            return
        with self._changed:
            self.messages.append(message)
            for part in parts:
                if "method" not in part:
                    self.replies[part.get("id")] = part
                elif part["method"] == "elicitation/create" and self._elicit:
                    threading.Thread(target=self._reply, args=[part], daemon=True).start()
            self._changed.notify_all()

    def _reply(self, request: Json) -> None:
        answer = self.answer(request["params"])
        # A slow answer may find the process gone.
        with contextlib.suppress(BrokenPipeError, ValueError):
            self.send({"jsonrpc": "2.0", "id": request["id"], "result": answer})


@dataclass
class Run:
    """A finished command line."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return strict_json(self.stdout)


def run(*arguments: object, env: Mapping[str, str] | None = None, stdin: str = "") -> Run:
    """Runs rosgate to its end, as in `run(*robot.flags, "call", "list_topics")`."""
    command, pipe = [str(BINARY), *map(str, arguments)], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment(env)
    ) as process:
        try:
            output, errors = process.communicate(stdin.encode(), PATIENCE)
        finally:
            process.kill()
            process.wait()
            end_watchdogs(process.pid)
    stderr = errors.decode(errors="replace")
    assert not SANITIZER_REPORT.search(stderr), stderr
    return Run(process.returncode, output.decode(), stderr)
