"""MCP servers: our own fixture (mcp-fixture/), and the commands that start real ones on stdio."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from rig.client import HANDSHAKE, STATELESS
from rig.process import Process, free_port, installed
from rig.web import fetch

Transport = Literal["http", "sse", "stdio"]
"""Streamable HTTP, the older HTTP+SSE, or stdio."""

NODE = str(installed("conda/bin/node"))
FIXTURE = Path(__file__).parent / "mcp-fixture/main.ts"
ERAS = {STATELESS: "modern", HANDSHAKE: "legacy"}


def fixture_command(revision: str, transport: Transport = "stdio") -> list[str]:
    return [NODE, str(FIXTURE), "--era", ERAS[revision], "--transport", transport]


@contextmanager
def running_fixture(root: Path, revision: str, transport: Transport = "http") -> Iterator[str]:
    """Gives the URL of a fixture on one of the HTTP transports."""
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    command = [*fixture_command(revision, transport), "--port", str(port)]
    with Process(command, root / f"mcp-fixture-{port}.log") as process:
        # Any answer will do. A GET of /mcp would open a stream on HTTP+SSE.
        process.wait_until(lambda: fetch(origin))
        yield f"{origin}/mcp"


def everything_command() -> list[str]:
    """Only stdio is offered, because this server's HTTP modes listen on every address."""
    return [NODE, str(installed("npm/node_modules/.bin/mcp-server-everything")), "stdio"]


def filesystem_command(directory: Path) -> list[str]:
    return [NODE, str(installed("npm/node_modules/.bin/mcp-server-filesystem")), str(directory)]


def time_command() -> list[str]:
    return [str(installed("python/bin/mcp-server-time")), "--local-timezone", "UTC"]
