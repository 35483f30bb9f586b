"""One HTTP exchange, for probes and for asking a real part directly."""

import json
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rig.process import PATIENCE


@dataclass(frozen=True)
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def fetch(
    url: str, headers: Mapping[str, str] | None = None, body: str | None = None, ca: Path | None = None
) -> Response:
    """A GET, or a POST if there is a body. Redirects are not followed, and no proxy is used."""
    address = urlsplit(url)
    if address.scheme == "https":
        context = ssl.create_default_context(cafile=ca)
        connection: HTTPConnection = HTTPSConnection(address.netloc, timeout=PATIENCE, context=context)
    else:
        connection = HTTPConnection(address.netloc, timeout=PATIENCE)
    with closing(connection):
        target = address._replace(scheme="", netloc="").geturl()
        connection.request("GET" if body is None else "POST", target, body and body.encode(), headers or {})
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
