"""What `calls` measures. A row is a `Scenario`; one that needs more than the usual config has a `setup`."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from orders import MARK, NEW_ORDER

from rig.client import HANDSHAKE, STATELESS, Json
from rig.gateway import Gateway


@dataclass
class Stage:
    """What a `setup` may change before the gateway starts."""

    gateway: Gateway
    upstream_url: str
    services: ExitStack
    """Holds whatever else the scenario starts, until it ends."""
    headers: dict[str, str] = field(default_factory=dict)
    """Sent with every request."""


@dataclass(frozen=True)
class Scenario:
    name: str
    params: Json
    plain_target: str
    """With `plain_body`, the same exchange without MCP, for nginx to proxy."""
    plain_body: Json | None = None
    method: str = "tools/call"
    expected: str = MARK
    """Found in a right answer, and in no error."""
    revision: str = STATELESS
    tools: int = 2
    settings: str = "results = { max_chars = 1_000_000 }"
    """Added to orders.toml."""
    setup: Callable[[Stage], None] | None = None


def read(name: str, order: str) -> Scenario:
    call = {"name": "get_order", "arguments": {"id": order, "currency": "EUR"}}
    return Scenario(name, call, f"/orders/{order}?currency=EUR")


READ = read("read 1 KB", "1kb")
LARGE_READ = read("read 100 KB", "100kb")
WRITE = Scenario("write 20 lines", {"name": "create_order", "arguments": {"body": NEW_ORDER}}, "/orders", NEW_ORDER)
STRUCTURED = "results = { max_chars = 1_000_000, structured = true }"

SCENARIOS = [
    READ,
    replace(READ, name=f"read 1 KB, {HANDSHAKE}", revision=HANDSHAKE),
    replace(READ, name="read 1 KB, structured", settings=STRUCTURED),
    replace(READ, name="read 1 KB among 1,000 tools", tools=1000),
    WRITE,
    replace(WRITE, name=f"write 20 lines, {HANDSHAKE}", revision=HANDSHAKE),
    LARGE_READ,
    replace(LARGE_READ, name="read 100 KB, structured", settings=STRUCTURED),
    read("read 100 KB, pretty-printed", "100kb-pretty"),
    read("read 100 KB, non-ASCII", "100kb-non-ascii"),
    read("read 100 KB, long strings", "100kb-long-strings"),
    # A listing has no exchange to proxy, so it stands beside the small read.
    replace(READ, name="list 30 tools", method="tools/list", params={}, tools=30, expected="get_order"),
]
