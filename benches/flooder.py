"""Keeps many loopback connections busy at little cost: it sends prepared bytes, and parses nothing that comes back."""

import re
import resource
import select
import socket
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle

Request = Sequence[bytes]
"""The pieces of what one connection sends. Many requests can share a large body."""

RECONNECT_INTERVAL = 0.02
MAX_NEW_CONNECTIONS = 200
"""In one interval."""

CLOSED = select.EPOLLRDHUP | select.EPOLLHUP | select.EPOLLERR
RESET_ON_CLOSE = struct.pack("ii", 1, 0)


@dataclass(frozen=True)
class Traffic:
    requests: Sequence[Request]
    """Connections take turns among them."""
    connections: int
    """So many are kept open. One that the gateway closes is replaced, from another address."""
    repeats: bool = False
    """Whether a connection sends its request over and over, and drops the answers. Otherwise it never reads."""


@dataclass
class Connection:
    socket: socket.socket
    pieces: Iterator[bytes]
    unsent: memoryview


class Flooder:
    def __init__(self, port: int, traffic: Traffic) -> None:
        self._port = port
        self._traffic = traffic
        self._requests = cycle(traffic.requests)
        self._open: dict[int, Connection] = {}
        self._poll = select.epoll()
        self._buffer = bytearray(1 << 20)
        self._opened = 0
        self._statuses: set[str] = set()

    def run(self, seconds: float) -> str:
        """Floods, and returns the HTTP/1 statuses that it happened to see."""
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            for _ in range(min(self._traffic.connections - len(self._open), MAX_NEW_CONNECTIONS)):
                self._connect()
            while (left := now + RECONNECT_INTERVAL - time.monotonic()) > 0:
                for descriptor, events in self._poll.poll(left):
                    self._handle(self._open[descriptor], events)
        for connection in list(self._open.values()):
            self._close(connection)
        return " ".join(sorted(self._statuses))

    def _connect(self) -> None:
        client = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        if not self._traffic.repeats:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self._opened += 1
        client.bind((f"127.1.{self._opened // 250 % 250}.{self._opened % 250 + 1}", 0))
        client.connect_ex(("127.0.0.1", self._port))
        request = next(self._requests)
        pieces = cycle(request) if self._traffic.repeats else iter(request)
        self._open[client.fileno()] = Connection(client, pieces, memoryview(b""))
        self._poll.register(client, CLOSED | select.EPOLLOUT | (select.EPOLLIN if self._traffic.repeats else 0))

    def _handle(self, connection: Connection, events: int) -> None:
        if events & CLOSED:
            self._close(connection)
            return
        try:
            if events & select.EPOLLIN:
                self._read(connection)
            if events & select.EPOLLOUT:
                self._write(connection)
        except ConnectionError:
            self._close(connection)

    def _read(self, connection: Connection) -> None:
        length = connection.socket.recv_into(self._buffer)
        if status := re.match(rb"HTTP/1.1 (\d+)", self._buffer[: min(length, 12)]):
            self._statuses.add(status[1].decode())

    def _write(self, connection: Connection) -> None:
        if not connection.unsent:
            piece = next(connection.pieces, None)
            if piece is None:
                self._poll.modify(connection.socket, CLOSED)
                return
            connection.unsent = memoryview(piece)
        with suppress(BlockingIOError):
            connection.unsent = connection.unsent[connection.socket.send(connection.unsent) :]

    def _close(self, connection: Connection) -> None:
        with suppress(OSError):
            self._read(connection)
        del self._open[connection.socket.fileno()]
        connection.socket.close()
