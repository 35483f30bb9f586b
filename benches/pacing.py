"""Calls at a fixed rate on one connection, each timed from when it was due."""

import socket
import time
from collections.abc import Iterator
from itertools import count
from urllib.parse import urlsplit

import orders


def connect(url: str) -> socket.socket:
    return socket.create_connection(("127.0.0.1", urlsplit(url).port))


def timed_calls(url: str, request: bytes, rate: int) -> Iterator[float]:
    """Yields each call's latency in milliseconds, without end. A stall counts against every call that it delays."""
    with connect(url) as connection:
        start = time.perf_counter()
        free_at = 0.0
        for n in count():
            due = start + n / rate
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
            # Oversleeping is this script's fault, and being behind with earlier calls is the server's.
            sent = time.perf_counter()
            connection.sendall(request)
            reply = b""
            while not reply.endswith(b"}"):
                part = connection.recv(1 << 16)
                assert part, "the connection closed"
                reply += part
            assert orders.MARK.encode() in reply, reply
            free_at = max(free_at, due) + time.perf_counter() - sent
            yield (free_at - due) * 1e3
