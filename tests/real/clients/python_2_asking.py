"""Drives the Python SDK 2.x for a user who accepts a question only if it shows the text in `ACCEPT_IF`."""

import asyncio
import os

from driver import Status, obey, server
from mcp import Client
from mcp.types import ElicitRequestParams, ElicitResult


async def answer(context: object, params: ElicitRequestParams) -> ElicitResult:
    is_wanted = os.environ["ACCEPT_IF"] in params.message
    return ElicitResult(action="accept", content={}) if is_wanted else ElicitResult(action="decline")


async def main() -> None:
    async with Client(server(), elicitation_callback=answer) as client:
        await obey(client, Status(client.protocol_version))


asyncio.run(main())
