"""The smallest MCP client, for when a test needs the HTTP exchange itself."""

import json
from collections.abc import Mapping
from typing import Any

from rig.web import Response, fetch

STATELESS = "2026-07-28"
HANDSHAKE = "2025-11-25"
"""The last revision that begins with `initialize`."""

Json = dict[str, Any]


def text_of(result: Json) -> str:
    """The first block of a tool call that must have succeeded."""
    if result.get("isError"):
        raise AssertionError(f"the call failed: {result['content']}")
    return str(result["content"][0]["text"])


def body_of(result: Json) -> Any:
    return json.loads(text_of(result))


def failure_of(result: Json) -> Any:
    if not result.get("isError"):
        raise AssertionError(f"the call succeeded: {result['content']}")
    return json.loads(result["content"][0]["text"])


class Client:
    def __init__(self, url: str, revision: str = STATELESS, headers: Mapping[str, str] | None = None) -> None:
        self.url, self.revision = url, revision
        self.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self.headers |= headers or {}
        if revision != STATELESS:
            self._initialize()
        self.headers["MCP-Protocol-Version"] = revision

    def tools(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.result("tools/list", {})["tools"]}

    def call(self, name: str, arguments: Json | None = None) -> Json:
        return self.result("tools/call", {"name": name, "arguments": arguments or {}})

    def result(self, method: str, params: Json) -> Json:
        response = self.send(method, params)
        if response.status != 200 or "result" not in (message := response.json()):
            raise AssertionError(f"{method} got HTTP {response.status}: {response.body[:2000]!r}")
        return dict(message["result"])

    def send(self, method: str, params: Json) -> Response:
        return fetch(self.url, *self.request(method, params))

    def request(self, method: str, params: Json, request_id: int | str = 1) -> tuple[dict[str, str], str]:
        """The headers and the body that `send` posts."""
        headers = dict(self.headers)
        if self.revision == STATELESS:
            headers["Mcp-Method"] = method
            if method == "tools/call":
                headers["Mcp-Name"] = params["name"]
            meta = {
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": {"name": "rig", "version": "0"},
            }
            params = params | {"_meta": meta | params.get("_meta", {})}
        return headers, json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})

    def _initialize(self) -> None:
        offer = {"protocolVersion": self.revision, "capabilities": {}, "clientInfo": {"name": "rig", "version": "0"}}
        if session := self.send("initialize", offer).headers["Mcp-Session-Id"]:
            self.headers["Mcp-Session-Id"] = session
        fetch(self.url, self.headers, json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
