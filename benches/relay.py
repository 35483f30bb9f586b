"""CPU per call to an MCP server behind the gateway, as a multiple of what nginx spends on proxying such a call.

The method is that of `calls`, with a key and a quota. The MCP server shares a core with wrk, and its own time is not
counted, even where it is the gateway's child. For a child, nginx proxies to the same server over HTTP.
"""

import json
import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import nginx
import orders
from mcp_origin import TOOL
from measure import command_line, print_row, quiet_gateway, scratch
from pressure import LOAD_CORE, SERVER_CORE, Load, print_comparison
from stage import Stage, key_and_quota, without_audit_trail

from rig.client import HANDSHAKE, STATELESS, Client
from rig.process import Process, free_port
from rig.web import fetch

ORIGIN = [*LOAD_CORE, sys.executable, "-B", str(Path(__file__).with_name("mcp_origin.py"))]


@dataclass(frozen=True)
class Row:
    name: str
    client: str = STATELESS
    server: str = STATELESS
    transport: str = "json"
    order: str = "1kb"
    is_reviewed: bool = False
    can_be_asked: bool = False


ROWS = [
    Row("1 KB, new to new"),
    Row("  old to old", HANDSHAKE, HANDSHAKE),
    Row("  new to old", STATELESS, HANDSHAKE),
    Row("  old to new", HANDSHAKE, STATELESS),
    Row("  old client that can be asked", HANDSHAKE, can_be_asked=True),
    Row("  with a reviewed listing", is_reviewed=True),
    Row("  as an event stream", transport="events"),
    Row("  from a child", transport="stdio"),
    Row("100 KB", order="100kb"),
    Row("  as an event stream", transport="events", order="100kb"),
    Row("  from a child", transport="stdio", order="100kb"),
]


def start_origin(row: Row, services: ExitStack) -> nginx.Nginx:
    port = free_port()
    command = [*ORIGIN, row.server, "events" if row.transport == "events" else "json", str(port)]
    process = services.enter_context(Process(command, services.enter_context(scratch()) / "origin.log"))
    url = f"http://127.0.0.1:{port}"
    process.wait_until(lambda: fetch(url))
    return nginx.Nginx(process, url)


def through_gateway(row: Row, origin_url: str, services: ExitStack) -> Load:
    stage = Stage(services.enter_context(quiet_gateway()), origin_url, services)
    config = 'expose = "write"\nresults.max_chars = 1_000_000\n'
    if row.transport == "stdio":
        config += f"mcp.command = {json.dumps([*ORIGIN, row.server, 'stdio'])}\n"
        config += f"mcp.env.PYTHONPATH = {json.dumps(str(Path(os.environ['PYTHONPATH']).resolve()))}\n"
    else:
        config += f'mcp.url = "{origin_url}/mcp"\n'
    if row.is_reviewed:
        stage.gateway.write({"orders.mcp.json": {"tools": [TOOL]}})
        config += 'spec = "orders.mcp.json"\n'
    stage.gateway.write({"orders.toml": config})
    key_and_quota(stage)
    without_audit_trail(stage)
    server = stage.gateway.spawn(SERVER_CORE)
    url = stage.gateway.url("/mcp/orders")
    server.wait_until(lambda: fetch(url))

    client = Client(url, row.client, stage.headers())
    if row.can_be_asked:
        offer = {"protocolVersion": row.client, "capabilities": {"elicitation": {}}}
        client.headers["Mcp-Session-Id"] = client.send("initialize", offer).headers["Mcp-Session-Id"]
    headers, body = client.request("tools/call", {"name": "get_order", "arguments": {"id": row.order}}, "@id")
    return Load(server, url, headers, body, orders.MARK, None, stage.credentials)


def compare(row: Row, rounds: int, seconds: int) -> None:
    with ExitStack() as services:
        origin = start_origin(row, services)
        gateway = through_gateway(row, origin.url, services)
        proxy = services.enter_context(nginx.proxy(SERVER_CORE, origin))
        floor = Load(proxy.process, f"{proxy.url}/mcp", gateway.headers, gateway.body, orders.MARK, None)
        print_comparison(row.name, gateway, floor, rounds, seconds)


def main() -> None:
    parser = command_line(__doc__, rounds=5)
    parser.add_argument("--seconds", type=int, default=2, help="of load on each server in a round (%(default)s)")
    options = parser.parse_args()
    print_row("", "toolgate", "nginx", "multiple", "range", "peak memory")
    for row in ROWS:
        if options.filter in row.name:
            compare(row, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
