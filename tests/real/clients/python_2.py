"""Drives the Python SDK 2.x."""

import asyncio
from collections.abc import AsyncIterable

from driver import Status, obey, server
from mcp import Client


async def count(changes: AsyncIterable[object], status: Status) -> None:
    async for _ in changes:
        status.changes += 1


async def main() -> None:
    async with (
        Client(server()) as client,
        client.listen(tools_list_changed=True) as changes,
        asyncio.TaskGroup() as tasks,
    ):
        status = Status(client.protocol_version)
        counting = tasks.create_task(count(changes, status))
        await obey(client, status)
        counting.cancel()


asyncio.run(main())
