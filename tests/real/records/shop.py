"""A small API that has each kind of tool, and an issuer of tokens for the people who use it."""

import json
import time
from urllib.parse import parse_qs

from rig.client import Json
from rig.upstream import Reply, Request, Upstream

SPEC = """\
openapi: 3.1.0
info: {title: Shop, version: "1"}
paths:
  /items:
    get: {operationId: list_items, responses: {200: {description: A page.}}}
  /items/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get: {operationId: get_item, responses: {200: {description: The item.}}}
    put:
      operationId: put_item
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {price: {type: integer}, note: {type: string}}}
      responses: {200: {description: The item.}}
    delete: {operationId: delete_item, responses: {200: {description: Done.}}}
"""
CONFIG = """\
spec = "shop.yaml"
base_url = { env = "SHOP_URL" }
expose = "write"
guides = ["intro.md"]
docs = { feedback = true }

[tools.put_item]
audit_fields = ["body.price"]

[tools.delete_item]
enabled = true
"""
FILES = {"shop.yaml": SPEC, "intro.md": "# Shop\n", "shop.toml": CONFIG}
SCOPES = ["shop:read", "shop:write", "depot:read", "toolgate:read", "toolgate:write"]
AUDIENCE = "toolgate"


def spec_with(tool: str) -> str:
    """The spec with one more operation."""
    return f"{SPEC}  /{tool}:\n    get: {{operationId: {tool}, responses: {{200: {{description: Done.}}}}}}\n"


class Shop(Upstream):
    """It has every item but `missing`, and its list of items has two pages."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens: dict[str, Json] = {}
        self.routes["/items"] = _page
        self.routes["/items/missing"] = Reply(b"{}", status=404)
        self.routes["/introspect"] = self._introspect

    def reply_to(self, request: Request) -> Reply:
        if request.target.startswith("/items/"):
            self.routes.setdefault(request.target, Reply(b"{}"))
        return super().reply_to(request)

    def issue_token(self, **claims: object) -> str:
        token = f"opaque-token-{len(self.tokens)}"
        usual = {"active": True, "aud": AUDIENCE, "exp": int(time.time()) + 3600, "scope": " ".join(SCOPES)}
        self.tokens[token] = usual | claims
        return token

    def targets_of(self, method: str) -> list[str]:
        return [request.target for request in self.requests if request.method == method]

    def _introspect(self, request: Request) -> Reply:
        [token] = parse_qs(request.body.decode())["token"]
        return Reply(json.dumps(self.tokens.get(token, {"active": False})).encode())


def _page(request: Request) -> Reply:
    if request.target.endswith("resume=second"):
        return Reply(b'{"value": [{"id": 2}]}')
    return Reply(b'{"value": [{"id": 1}], "@odata.nextLink": "/items?resume=second"}')
