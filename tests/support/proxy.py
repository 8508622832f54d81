"""A loopback TCP relay that can be cut, restored and frozen."""

from __future__ import annotations

import contextlib
import socket
import threading

HOST = "127.0.0.1"


def reserve_port(port: int = 0) -> socket.socket:
    """A bound socket that refuses connections, and lets a server listen on the same port."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((HOST, port))
    return holder


def _shut(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(how)


class Proxy:
    """Runs on threads of its own, so that it drains a Zenoh put that blocks the robot's loop."""

    def __init__(self, target: int, port: int = 0) -> None:
        self._holder = reserve_port(port)
        self.port: int = self._holder.getsockname()[1]
        self.accepted = 0
        self._target = target
        self._listener: tuple[socket.socket, threading.Thread] | None = None
        self._sockets: set[socket.socket] = set()
        self._flowing = threading.Event()
        self.start()

    def start(self) -> None:
        if not self._listener:
            self._flowing.set()
            server = socket.create_server((HOST, self.port), backlog=256)
            thread = threading.Thread(target=self._accept, args=[server], daemon=True)
            self._listener = server, thread
            thread.start()

    def stop(self) -> None:
        """Drops every connection, with whatever was frozen in it, and refuses new ones."""
        if self._listener:
            server, thread = self._listener
            self._listener = None
            _shut(server)
            thread.join()
            server.close()
        self.cut()

    def cut(self) -> None:
        """Drops every connection, and goes on accepting new ones."""
        for connection in self._sockets.copy():
            _shut(connection)
        self._flowing.set()

    def freeze(self) -> None:
        """Connections stay open and new ones are accepted, but bytes wait for the thaw."""
        self._flowing.clear()

    def thaw(self) -> None:
        self._flowing.set()

    def close(self) -> None:
        self.stop()
        self._holder.close()

    def _accept(self, server: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                pair = server.accept()[0], socket.create_connection((HOST, self._target))
                for connection in pair:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.update(pair)
                self.accepted += 1
                threading.Thread(target=self._relay, args=pair, daemon=True).start()

    def _relay(self, client: socket.socket, robot: socket.socket) -> None:
        back = threading.Thread(target=self._pump, args=[robot, client], daemon=True)
        back.start()
        self._pump(client, robot)
        back.join()
        self._sockets -= {client, robot}
        client.close()
        robot.close()

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                self._flowing.wait()
                with contextlib.suppress(
                    OSError
                ):  # Keep draining, as a closed peer's kernel would.
                    sink.sendall(data)
        self._flowing.wait()
        _shut(sink, socket.SHUT_WR)
