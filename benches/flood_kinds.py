"""The floods: what each sends, and what it needs of the gateway."""

import json
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import jwt
import wire
from cryptography.hazmat.primitives.asymmetric import rsa
from flooder import Request, Traffic

from rig.client import HANDSHAKE, STATELESS, Client, Json

KEYS = [f"ak_flooder{n:040}" for n in range(100)]
ONE_KEY = KEYS[:1]
ISSUER = "https://issuer.invalid"
"""It is only a name. Its keys are fetched from the upstream."""
LARGE = 16_000_000
"""A body of about this size is just within `limits.request_bytes`."""

JSON = {"Content-Type": "application/json"}
EVENTS = {"Accept": "text/event-stream", "MCP-Protocol-Version": HANDSHAKE}
LISTEN: Json = {"notifications": {"toolsListChanged": True}}


@dataclass(frozen=True)
class Flood:
    name: str
    traffic: Callable[[str], Traffic]
    """It is given the gateway's URL."""
    has_public_tool: bool = False
    descriptors: int | None = None
    uses_tls: bool = False


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def posts(url: str, headers: dict[str, str], body: str, keys: Sequence[str], unsent: int = 0) -> list[Request]:
    """A request for each key, or one stranger's request to the public endpoint. Its last `unsent` bytes never come."""
    sent = body.encode()[: len(body) - unsent]
    if keys:
        heads = [wire.head(url, headers | bearer(key), len(body)) for key in keys]
    else:
        heads = [wire.head(f"{url}/public", headers, len(body))]
    return [(head, sent) if len(sent) > 10_000 else (head + sent,) for head in heads]


def message(method: str, params: Json, request_id: int | str = 1) -> tuple[dict[str, str], str]:
    return Client("", STATELESS).request(method, params, request_id)


def call(tool: str, arguments: Json) -> tuple[dict[str, str], str]:
    return message("tools/call", {"name": tool, "arguments": arguments})


def pipelined(requests: Sequence[Request], connections: int) -> Traffic:
    """Small requests go 100 to a write, without waiting for their answers."""
    return Traffic([(b"".join(request) * 100,) for request in requests], connections, repeats=True)


def unfinished_bodies(keys: Sequence[str]) -> Callable[[str], Traffic]:
    def traffic(url: str) -> Traffic:
        return Traffic(posts(f"{url}/mcp/orders", JSON, " " * LARGE, keys, unsent=1), 100)

    return traffic


def large_bodies(keys: Sequence[str]) -> Callable[[str], Traffic]:
    def traffic(url: str) -> Traffic:
        request = call("create_order", {"body": {"customer": "x" * LARGE}})
        return Traffic(posts(f"{url}/mcp/orders", *request, keys), 40, repeats=True)

    return traffic


def huge_ids(keys: Sequence[str]) -> Callable[[str], Traffic]:
    def traffic(url: str) -> Traffic:
        url += "/mcp/orders"
        listens = posts(url, *message("subscriptions/listen", LISTEN, "x" * LARGE), keys)
        listings = posts(url, *message("tools/list", {}, "x" * LARGE), keys)
        return Traffic(listens + listings, 40)

    return traffic


def tiny_values(url: str) -> Traffic:
    headers, body = call("create_order", {"body": {"customer": "c", "items": "@"}})
    body = body.replace('"@"', f"[{'0,' * (LARGE // 2)}0]")
    return Traffic(posts(f"{url}/mcp/orders", headers, body, KEYS), 16, repeats=True)


def growing_requests(url: str) -> Traffic:
    """A form repeats a field's name for each of its values, so 200 KB would become 3.5 GB."""
    request = call("send_form", {"body": {"k" * 100_000: [0] * 35_000}})
    return Traffic(posts(f"{url}/mcp/orders", *request, KEYS), 16, repeats=True)


def unread_replies(order: str, keys: Sequence[str]) -> Callable[[str], Traffic]:
    def traffic(url: str) -> Traffic:
        return Traffic(posts(f"{url}/mcp/orders", *call("get_order", {"id": order}), keys), 100)

    return traffic


def silent_connections(_: str) -> Traffic:
    return Traffic([()], 8000)


def unfinished_heads(url: str) -> Traffic:
    return Traffic([(wire.head(f"{url}/mcp", {"X-Filler": "x" * 60_000}, 0)[:-4],)], 8000)


def unfinished_handshakes(_: str) -> Traffic:
    hello = ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), hello, server_hostname="127.0.0.1")
    with suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return Traffic([(hello.read(),)], 2000)


def streams(keys: Sequence[str], count: int) -> Callable[[str], Traffic]:
    def traffic(url: str) -> Traffic:
        return Traffic(posts(f"{url}/mcp/orders", *message("subscriptions/listen", LISTEN), keys), count)

    return traffic


def http2_streams(url: str) -> Traffic:
    requests = [(wire.http2_requests("GET", f"{url}/mcp/orders", EVENTS | bearer(key), 200),) for key in KEYS]
    return Traffic(requests, 500)


def http2_unfinished_bodies(url: str) -> Traffic:
    return Traffic([(wire.http2_requests("POST", f"{url}/mcp/orders/public", JSON, 200),)], 1000)


def http2_refusals(url: str) -> Traffic:
    """The client ignores the limit on streams. When it starts over, the gateway ends the connection."""
    return Traffic([(wire.http2_requests("GET", f"{url}/mcp/orders", {}, 5000),)], 32, repeats=True)


def http2_tiny_requests(headers: dict[str, str]) -> Callable[[str], Traffic]:
    """One read brings hundreds of them. The gateway ends a connection after about a thousand refusals."""

    def traffic(url: str) -> Traffic:
        start = wire.http2_requests("GET", f"{url}/mcp/orders", EVENTS | headers, 200)
        return Traffic([(start, wire.http2_tiny_requests(200, 5000))], 32, repeats=True)

    return traffic


def unknown_arguments(url: str) -> Traffic:
    request = call("search_docs", {"query": "order"} | {f"{n:x}": 0 for n in range(1_200_000)})
    return Traffic(posts(f"{url}/mcp/archive", *request, ONE_KEY), 8, repeats=True)


def unknown_tools(url: str) -> Traffic:
    return pipelined(posts(f"{url}/mcp/listed", *call("get_archive_of_the_orders", {}), ONE_KEY), 32)


def full_batches(url: str) -> Traffic:
    search = {"name": "search_docs", "arguments": {"query": "get archive"}}
    batch = [{"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": search} for n in range(100)]
    return Traffic(posts(f"{url}/mcp/archive", JSON, json.dumps(batch), ONE_KEY), 32, repeats=True)


def listings(url: str) -> Traffic:
    return pipelined(posts(f"{url}/mcp/listed", *message("tools/list", {}), ONE_KEY), 32)


def unread_listings(url: str) -> Traffic:
    return Traffic(posts(f"{url}/mcp/listed", *message("tools/list", {}), KEYS), 3000)


def invalid_tokens(tokens: Callable[[], Sequence[str]]) -> Callable[[str], Traffic]:
    def traffic(url: str) -> Traffic:
        headers, body = message("tools/list", {})
        requests = [b"".join(request) for request in posts(f"{url}/mcp/orders", headers, body, tokens())]
        return Traffic([(b"".join(requests),)], 32, repeats=True)

    return traffic


def unknown_keys() -> list[str]:
    return [f"ak_unknown{n:040}" for n in range(100)]


def forged_tokens() -> list[str]:
    """Each names the gateway's issuer and its key, so only the check of its signature refuses it."""
    key = rsa.generate_private_key(65537, 2048)
    claims = {"iss": ISSUER, "aud": "toolgate", "exp": int(time.time()) + 3600}
    return [jwt.encode(claims | {"sub": f"caller-{n}"}, key, "RS256") for n in range(100)]


FLOODS = [
    Flood("none", lambda _: Traffic([()], 0)),
    Flood("unfinished bodies, strangers", unfinished_bodies([]), has_public_tool=True),
    Flood("unfinished bodies, one key", unfinished_bodies(ONE_KEY)),
    Flood("unfinished bodies, 100 keys", unfinished_bodies(KEYS)),
    Flood("large bodies, strangers", large_bodies([]), has_public_tool=True),
    Flood("large bodies, one key", large_bodies(ONE_KEY)),
    Flood("large bodies, 100 keys", large_bodies(KEYS)),
    Flood("huge ids, strangers", huge_ids([])),
    Flood("huge ids, 20 keys", huge_ids(KEYS[:20])),
    Flood("millions of tiny values", tiny_values),
    Flood("calls that build huge requests", growing_requests),
    Flood("unread replies, JSON", unread_replies("large", ONE_KEY)),
    Flood("unread replies, compressed", unread_replies("compressed", KEYS)),
    Flood("unread replies, images", unread_replies("image", KEYS)),
    Flood("silent connections", silent_connections),
    Flood("unfinished heads", unfinished_heads),
    Flood("unfinished TLS handshakes", unfinished_handshakes, uses_tls=True),
    Flood("streams, strangers", streams([], 8000), has_public_tool=True),
    Flood("streams, 100 keys", streams(KEYS, 16_000)),
    Flood("streams, strangers, 1,024 files", streams([], 1030), descriptors=1024),
    Flood("streams, one key, 1,024 files", streams(ONE_KEY, 1030), descriptors=1024),
    Flood("HTTP/2 streams, 100 keys", http2_streams),
    Flood("HTTP/2 bodies, strangers", http2_unfinished_bodies, has_public_tool=True),
    Flood("HTTP/2 refusals, strangers", http2_refusals),
    Flood("HTTP/2 tiny requests, strangers", http2_tiny_requests({})),
    Flood("HTTP/2 tiny requests, one key", http2_tiny_requests(bearer(KEYS[0]))),
    Flood("unknown arguments", unknown_arguments),
    Flood("unknown tool names", unknown_tools),
    Flood("full batches", full_batches),
    Flood("large listings", listings),
    Flood("large listings, unread", unread_listings),
    Flood("invalid keys", invalid_tokens(unknown_keys)),
    Flood("invalid tokens", invalid_tokens(forged_tokens)),
]
