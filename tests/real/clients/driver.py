"""The part of a driver that is the same for every Python SDK. parts/sdks.py describes the orders."""

import asyncio
import json
import sys
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from mcp import StdioServerParameters
from mcp.types import CallToolResult, ListToolsResult


class McpClient(Protocol):
    async def list_tools(self) -> ListToolsResult: ...
    async def call_tool(self, name: str, arguments: dict[str, Any]) -> CallToolResult: ...


@dataclass
class Status:
    revision: str = ""
    changes: int = 0


def server() -> str | StdioServerParameters:
    command, *args = sys.argv[1:]
    return command if "://" in command else StdioServerParameters(command=command, args=args)


async def obey(client: McpClient, status: Status) -> None:
    while line := await asyncio.to_thread(sys.stdin.readline):
        order = json.loads(line)
        if order["do"] == "status":
            print(json.dumps(asdict(status)), flush=True)
            continue
        request = client.list_tools() if order["do"] == "list" else client.call_tool(order["name"], order["arguments"])
        print((await request).model_dump_json(by_alias=True, exclude_none=True), flush=True)
