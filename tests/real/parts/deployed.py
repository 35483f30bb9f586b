"""What the tests of each way to deploy have in common: a small API, a key for it, and the checkout."""

import hashlib
import json
from pathlib import Path

from rig.client import Client, Json, body_of
from rig.upstream import Reply, Upstream

REPOSITORY = Path(__file__).parents[3]
KEY = "ak_" + "deployed" * 5
KEY_ENTRY: Json = {"id": "test", "sha256": hashlib.sha256(KEY.encode()).hexdigest(), "scopes": ["orders:read"]}
ACCESS = "[[access.keys]]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in KEY_ENTRY.items())


def orders_spec(*operations: str) -> str:
    """`list_orders` and the further operations named, each a GET of its own name."""
    paths = {
        f"/{name}": {"get": {"operationId": name, "responses": {"200": {"description": "OK"}}}}
        for name in ("list_orders", *operations)
    }
    return json.dumps({"openapi": "3.1.0", "info": {"title": "Orders", "version": "1"}, "paths": paths})


def orders_config(upstream: Upstream, token_file: str | None = None, spec: str = "orders.json") -> str:
    """Also makes the upstream answer `list_orders`."""
    upstream.routes["/list_orders"] = Reply(b'[{"id":7}]')
    auth = f'auth = {{ type = "bearer", token = {{ file = "{token_file}" }} }}\n' if token_file else ""
    return f'spec = "{spec}"\nbase_url = "{upstream.url}"\nexpose = "read"\n{auth}'


def orders_client(port: int) -> Client:
    return Client(f"http://127.0.0.1:{port}/mcp/orders", headers={"Authorization": f"Bearer {KEY}"})


def serves_orders(client: Client) -> bool:
    return bool(body_of(client.call("list_orders")) == [{"id": 7}])
