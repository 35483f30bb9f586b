"""An MCP server of one revision that gives the orders, and does as little else as it can.

usage: mcp_origin.py REVISION json|events PORT
       mcp_origin.py REVISION stdio
"""

import asyncio
import json
import re
import sys

import orders

from rig.client import STATELESS, Json

TOOL: Json = {
    "name": "get_order",
    "description": "Get order",
    "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
}
RESULTS = {
    order: json.dumps({"content": [{"type": "text", "text": reply}]}).encode()
    for order, reply in orders.replies().items()
}


def respond(revision: str, text: bytes) -> bytes | None:
    """The response to a message, unless that is a notification."""
    message = json.loads(text)
    if "id" not in message:
        return None
    greeting: Json = {"capabilities": {"tools": {}}, "serverInfo": {"name": "orders", "version": "1"}}
    match message["method"]:
        case "tools/call":
            member = b'"result":' + RESULTS[message["params"]["arguments"]["id"]]
        case "tools/list":
            member = b'"result":' + json.dumps({"tools": [TOOL]}).encode()
        case "server/discover" if revision == STATELESS:
            member = b'"result":' + json.dumps(greeting | {"supportedVersions": [revision]}).encode()
        case "initialize":
            member = b'"result":' + json.dumps(greeting | {"protocolVersion": revision}).encode()
        case _:
            member = b'"error":{"code":-32601,"message":"no such method"}'
    return b'{"jsonrpc":"2.0","id":%s,%s}' % (json.dumps(message["id"]).encode(), member)


def http_reply(response: bytes | None, as_events: bool) -> bytes:
    if response is None:
        return b"HTTP/1.1 202 \r\nContent-Length: 0\r\n\r\n"
    if not as_events:
        head = b"HTTP/1.1 200 \r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        return head % len(response) + response
    event = b"event: message\ndata: %s\n\n" % response
    head = b"HTTP/1.1 200 \r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(event), event)


async def serve_http(revision: str, as_events: bool, port: int) -> None:
    async def serve_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                if length:
                    writer.write(http_reply(respond(revision, await reader.readexactly(int(length[1]))), as_events))
                else:
                    writer.write(b"HTTP/1.1 405 \r\nContent-Length: 0\r\n\r\n")
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(serve_connection, "127.0.0.1", port)
    await server.serve_forever()


def serve_stdio(revision: str) -> None:
    for line in sys.stdin.buffer:
        if response := respond(revision, line):
            sys.stdout.buffer.write(response + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    if sys.argv[2] == "stdio":
        serve_stdio(sys.argv[1])
    else:
        asyncio.run(serve_http(sys.argv[1], sys.argv[2] == "events", int(sys.argv[3])))
