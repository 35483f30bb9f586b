"""Requests as the bytes that a client sends, for the benchmarks that write to sockets themselves."""

import struct
from urllib.parse import urlsplit

HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
HEADERS, SETTINGS = 1, 4
END_STREAM, END_HEADERS = 1, 4


def as_bytes(url: str, headers: dict[str, str], body: str) -> bytes:
    return head(url, headers, len(body)) + body.encode()


def head(url: str, headers: dict[str, str], length: int) -> bytes:
    """The head of an HTTP/1.1 request: a POST if it has a body, and else a GET."""
    address = urlsplit(url)
    lines = [f"{'POST' if length else 'GET'} {address.path} HTTP/1.1", f"Host: {address.netloc}"]
    lines += [f"{name}: {value}" for name, value in (headers | {"Content-Length": str(length)}).items()]
    return "\r\n".join([*lines, "", ""]).encode()


def http2_requests(method: str, url: str, headers: dict[str, str], count: int) -> bytes:
    """The start of an HTTP/2 connection with `count` requests. The body of a POST never comes."""
    address = urlsplit(url)
    fields = {":method": method, ":scheme": address.scheme, ":authority": address.netloc, ":path": address.path}
    block = b"".join(b"\0" + _literal(name.lower()) + _literal(value) for name, value in (fields | headers).items())
    flags = END_HEADERS if method == "POST" else END_HEADERS | END_STREAM
    requests = [_frame(HEADERS, flags, 2 * n + 1, block) for n in range(count)]
    return b"".join([HTTP2_PREFACE, _frame(SETTINGS, 0, 0, b""), *requests])


def http2_tiny_requests(after: int, count: int) -> bytes:
    """More requests for a connection that has sent `after`. Each is `GET /`, in three bytes of HPACK's static table."""
    numbers = range(after, after + count)
    return b"".join(_frame(HEADERS, END_HEADERS | END_STREAM, 2 * n + 1, b"\x82\x86\x84") for n in numbers)


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _literal(text: str) -> bytes:
    """An HPACK string whose length fits one byte."""
    assert len(text) < 127, text
    return bytes([len(text)]) + text.encode()
