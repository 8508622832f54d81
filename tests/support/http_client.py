"""Runs a server with --http on a free loopback port, and speaks plain HTTP to it."""

from __future__ import annotations

import http.client
import json
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from support.client import (
    BINARY,
    LEGACY,
    META,
    MODERN,
    PATIENCE,
    SANITIZER_REPORT,
    Json,
    end_watchdogs,
    environment,
    strict_json,
)

Headers = Mapping[str, str | None]


def stateless(method: str, params: Json | None = None, **capabilities: Json) -> tuple[Json, Json]:
    """A stateless request, and the headers that must go with it."""
    params = dict(params or {})
    meta = {META + "protocolVersion": MODERN, META + "clientCapabilities": capabilities}
    params["_meta"] = {**meta, **params.get("_meta", {})}
    headers = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method}
    if name := params.get("name", params.get("uri")):
        headers["Mcp-Name"] = name
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


class Exchange:
    """One request on a connection of its own. The response is read on first use."""

    def __init__(self, connection: http.client.HTTPConnection) -> None:
        self.connection = connection
        self._response: http.client.HTTPResponse | None = None

    @property
    def response(self) -> http.client.HTTPResponse:
        self._response = self._response or self.connection.getresponse()
        return self._response

    @property
    def status(self) -> int:
        return self.response.status

    def messages(self) -> Iterator[Any]:
        """The JSON body, or each event of the stream as it comes."""
        if self.response.getheader("Content-Type") == "application/json":
            yield strict_json(self.response.read())
        for line in self.response:
            if line.startswith(b"data: "):
                yield strict_json(line[6:])

    def reply(self) -> Any:
        return list(self.messages())[-1]

    def close(self) -> None:
        if self._response:
            self._response.close()
        self.connection.close()


class HttpServer:
    def __init__(
        self, *flags: object, binary: Path = BINARY, env: Mapping[str, str] | None = None
    ) -> None:
        self.process = subprocess.Popen(
            [binary, "--http", "0", *map(str, flags)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=environment(env),
            text=True,
        )
        self.log: list[str] = []
        self._exchanges: list[Exchange] = []
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.url = self.wait_log("serving").split()[-1]
        self.port = int(self.url.split(":")[2].split("/")[0])

    def __enter__(self) -> HttpServer:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGTERM)
        try:
            code = self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            end_watchdogs(self.process.pid)
            for exchange in self._exchanges:
                exchange.close()
        self._reader.join()
        assert code == 0 and not SANITIZER_REPORT.search("".join(self.log)), self.log

    def wait_log(self, text: str) -> str:
        """The first line of stderr that holds text."""
        with self._changed:
            found = self._changed.wait_for(lambda: [x for x in self.log if text in x], PATIENCE)
        assert found, f"no {text!r} in {self.log}"
        return found[0]

    def send(
        self, body: Any, headers: Headers | None = None, verb: str = "POST", path: str = "/mcp"
    ) -> Exchange:
        """Sends a dict or a list as JSON, and anything else as it is. None leaves a header out."""
        usual = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        chosen = {k: v for k, v in {**usual, **(headers or {})}.items() if v is not None}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        self._exchanges.append(Exchange(connection))
        data = json.dumps(body).encode() if isinstance(body, dict | list) else body
        connection.request(verb, path, data, chosen)
        return self._exchanges[-1]

    def open_session(self, version: str = LEGACY, **capabilities: Json) -> Headers:
        """Shakes hands, and gives the headers for the session's later messages."""
        hello = {"protocolVersion": version, "capabilities": capabilities}
        exchange = self.send({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        session = exchange.response.getheader("Mcp-Session-Id")
        exchange.close()
        return {"Mcp-Session-Id": session, "MCP-Protocol-Version": version}

    def _read(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                with self._changed:
                    self.log.append(line)
                    self._changed.notify_all()
