"""What `calls` measures. Unless a row says otherwise, the caller has an API key and a quota."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import stage
from orders import MARK, NEW_ORDER

from rig.client import HANDSHAKE, STATELESS, Json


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
    settings: str = "results = { max_chars = 1_000_000, structured = true }"
    """Added to orders.toml."""
    setup: Callable[[stage.Stage], None] | None = stage.key_and_quota
    http2: bool = False

    @property
    def reaches_upstream(self) -> bool:
        return self.method == "tools/call" and self.params["name"] != "search_docs"


def read(name: str, order: str, **more: object) -> Scenario:
    call = {"name": "get_order", "arguments": {"id": order, "currency": "EUR", **more}}
    return Scenario(name, call, f"/orders/{order}?currency=EUR")


def write(name: str, order: Json) -> Scenario:
    return Scenario(name, {"name": "create_order", "arguments": {"body": order}}, "/orders", order)


def as_graphql(on: stage.Stage) -> None:
    """The write of orders.py, as a mutation."""
    schema = """
        type Mutation { createOrder(order: NewOrder!): Order }
        type Order { kind: String }
        input NewOrder { customer: String!, comment: String, items: [Item!] }
        input Item { product: String!, count: Int! }
    """
    config = f'spec = "orders.graphql"\nbase_url = "{on.upstream_url}/graphql"\nexpose = "write"\n{Scenario.settings}'
    on.gateway.write({"orders.graphql": schema, "orders.toml": config})
    stage.key_and_quota(on)


READ = read("read 1 KB", "1kb")
LARGE_READ = read("read 100 KB", "100kb")
WRITE = write("write 20 lines", NEW_ORDER)
SEARCH = {"name": "search_docs", "arguments": {"query": "fetch one order"}}
EXECUTE = {"name": "execute", "arguments": {"operation": "get_order", "arguments": READ.params["arguments"]}}
MUTATION = {"name": "mutation_create_order", "arguments": {"order": NEW_ORDER}}
LIST = replace(READ, name="list 30 tools", method="tools/list", params={}, tools=30, expected="get_order")
MANY_CALLERS = partial(stage.token_exchange, callers=10_000)

HEADLINE = [READ, WRITE, LARGE_READ, replace(READ, name="read 1 KB among 1,000 tools", tools=1000)]

SCENARIOS = [
    *HEADLINE,
    replace(READ, name="read 1 KB, open gateway", setup=None),
    replace(READ, name=f"read 1 KB, {HANDSHAKE}", revision=HANDSHAKE),
    replace(READ, name="read 1 KB, by execute", params=EXECUTE),
    replace(READ, name="read 1 KB, audit line", setup=stage.audit_line),
    replace(READ, name="read 1 KB, TLS", setup=stage.tls),
    replace(READ, name="read 1 KB, HTTP/2", http2=True),
    replace(READ, name="read 1 KB, quota in Valkey", setup=stage.shared_quota),
    replace(READ, name="read 1 KB, JWT and exchange", setup=stage.token_exchange),
    replace(READ, name="read 1 KB, 10,000 JWTs", setup=MANY_CALLERS),
    replace(WRITE, name="write 20 lines, GraphQL", params=MUTATION, setup=as_graphql),
    write("write 2,000 lines", NEW_ORDER | {"items": NEW_ORDER["items"] * 100}),
    replace(write("upload 100 KB", {"file": "QUJD" * 33_333}), setup=stage.upload),
    read("read 100 KB, pretty-printed", "100kb-pretty"),
    read("read 100 KB, non-ASCII", "100kb-non-ascii"),
    read("read 100 KB, long strings", "100kb-long-strings"),
    read("read 100 KB, two fields", "100kb", fields=["kind", "items.product"]),
    replace(LARGE_READ, name="read 100 KB, cut to fit", settings=""),
    replace(read("read 1 MB, cut to fit", "1mb"), settings=""),
    # These have no exchange to proxy, so they stand beside the small read.
    LIST,
    replace(LIST, name="list 30 tools, 10,000 JWTs", setup=MANY_CALLERS),
    replace(READ, name="list 1,000 tools, compact", method="tools/list", params={}, tools=1000, expected="execute"),
    replace(READ, name="search 1,000 tools", params=SEARCH, tools=1000, expected="get_order"),
]
