"""An honest caller with a key of its own, who times small calls while others flood the gateway."""

import ssl
import time
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

import orders

from rig.client import Client

PAUSE = 0.005
TIMEOUT = 1.0
CALLS_PER_NEW_CONNECTION = 10


@dataclass
class Timings:
    """Times are in milliseconds. A call that failed counts as having taken `TIMEOUT`."""

    kept_connection: list[float] = field(default_factory=list)
    new_connection: list[float] = field(default_factory=list)
    failures: int = 0


class Bystander:
    def __init__(self, client: Client, ca: Path | None) -> None:
        self._address = urlsplit(client.url)
        self._headers, self._body = client.request("tools/call", {"name": "get_order", "arguments": {"id": "1kb"}})
        self._tls = ssl.create_default_context(cafile=ca) if ca else None
        self._timings = Timings()

    def run(self, delay: float, seconds: float) -> Timings:
        """Opens the connection that it keeps, and after `delay` makes calls for `seconds`."""
        end = time.monotonic() + delay + seconds
        timings = self._timings
        with closing(self._connection()) as kept:
            self._call(kept)
            time.sleep(delay)
            while time.monotonic() < end:
                timings.kept_connection.append(self._timed_call(kept))
                if len(timings.kept_connection) % CALLS_PER_NEW_CONNECTION == 1:
                    with closing(self._connection()) as new:
                        timings.new_connection.append(self._timed_call(new))
                time.sleep(PAUSE)
        return timings

    def is_served(self) -> bool:
        with closing(self._connection()) as connection:
            return self._call(connection)

    def _connection(self) -> HTTPConnection:
        if self._tls:
            return HTTPSConnection(self._address.netloc, timeout=TIMEOUT, context=self._tls)
        return HTTPConnection(self._address.netloc, timeout=TIMEOUT)

    def _timed_call(self, connection: HTTPConnection) -> float:
        began = time.perf_counter()
        if self._call(connection):
            return (time.perf_counter() - began) * 1e3
        self._timings.failures += 1
        return TIMEOUT * 1e3

    def _call(self, connection: HTTPConnection) -> bool:
        try:
            connection.request("POST", self._address.path, self._body.encode(), self._headers)
            return orders.MARK.encode() in connection.getresponse().read()
        except (OSError, HTTPException):
            # The next request opens it again.
            connection.close()
            return False
