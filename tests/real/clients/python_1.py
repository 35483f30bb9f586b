"""Drives the Python SDK 1.x."""

import asyncio

from driver import Status, obey, server
from mcp import ClientSession, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ServerNotification, ToolListChangedNotification


async def main() -> None:
    status, target = Status(), server()

    async def hear(message: object) -> None:
        if isinstance(message, ServerNotification) and isinstance(message.root, ToolListChangedNotification):
            status.changes += 1

    transport = streamable_http_client(target) if isinstance(target, str) else stdio_client(target)
    async with transport as streams, ClientSession(streams[0], streams[1], message_handler=hear) as session:
        status.revision = str((await session.initialize()).protocolVersion)
        await obey(session, status)


asyncio.run(main())
