"""Drives the Python SDK 2.x for a user who accepts a question only if it shows the text in `ACCEPT_IF`.

With `HANDSHAKE` set, it speaks the last revision that has `initialize`.
"""

import asyncio
import os
from typing import Literal

from driver import Status, obey, server
from mcp import Client
from mcp.types import ElicitRequestParams, ElicitResult


async def answer(context: object, params: ElicitRequestParams) -> ElicitResult:
    is_wanted = os.environ["ACCEPT_IF"] in params.message
    return ElicitResult(action="accept", content={}) if is_wanted else ElicitResult(action="decline")


async def main() -> None:
    mode: Literal["auto", "legacy"] = "legacy" if "HANDSHAKE" in os.environ else "auto"
    async with Client(server(), mode=mode, elicitation_callback=answer) as client:
        await obey(client, Status(client.protocol_version))


asyncio.run(main())
