"""The soak's MCP servers, the judgement of calls to them, and the search for what they leave behind."""

import json
import secrets
import sys
from asyncio import StreamReader, StreamWriter
from collections import Counter
from contextlib import suppress
from pathlib import Path

import soak_child
from unreliable import Message, Server, reset

from rig.client import Json, body_of, failure_of

HEALTHY_API = "calm"
MORTAL_APIS = ["remote", "child", "common"]
"""A server over HTTP, a child process for each caller, and one that all callers share."""
MCP_APIS = [HEALTHY_API, *MORTAL_APIS]
CHILD_APIS = ["child", "common"]
FAILURE_CODES = {"UPSTREAM_UNREACHABLE", "UNAVAILABLE"}


def reply(status: str, content: Json | None = None, session: str = "") -> bytes:
    body = json.dumps(content) if content else ""
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    if session:
        head += f"Mcp-Session-Id: {session}\r\n"
    return f"{head}\r\n{body}".encode()


class SessionServer(Server):
    """Serves Streamable HTTP. A session lasts until it is deleted, or until the server stops."""

    def __init__(self, ledger: Path) -> None:
        super().__init__()
        self.ledger = ledger
        self.sessions: set[str] = set()

    def stop(self) -> None:
        super().stop()
        self.sessions.clear()

    async def answer(self, request: Message, reader: StreamReader, writer: StreamWriter) -> None:
        if writer.is_closing():
            return
        response = self._response(request)
        if response is None:
            reset(writer)
        else:
            writer.write(response)

    def _response(self, request: Message) -> bytes | None:
        if request.start[0] == "GET":
            return reply("405 Method Not Allowed")
        message = json.loads(request.body or "{}")
        if message.get("method") == "initialize":
            opened = secrets.token_hex(8)
            self.sessions.add(opened)
            return reply("200 OK", soak_child.respond(message, opened, self.ledger), opened)

        session = request.headers.get("mcp-session-id")
        if session is None:
            return reply("400 Bad Request")
        if session not in self.sessions:
            return reply("404 Not Found")
        if request.start[0] == "DELETE":
            self.sessions.remove(session)
            return reply("200 OK")
        if "id" not in message:
            return reply("202 Accepted")
        # A session's id lets its holder in, so only a part of it goes to the caller.
        response = soak_child.respond(message, session[:12], self.ledger)
        return reply("200 OK", response) if response else None


class McpServers:
    def __init__(self, root: Path) -> None:
        self.ledger = root / "writes"
        self.ledger.touch()
        self.over_http = {"calm": SessionServer(self.ledger), "remote": SessionServer(self.ledger)}
        self._owners: dict[str, str] = {}
        self._succeeded_writes: set[str] = set()
        self._writes_said_not_to_have_run: set[str] = set()

    def configuration(self, api: str, edition: int = 0) -> str:
        """Each edition has another timeout, so the gateway must replace the sessions of the one before."""
        lines = [
            f'timeout = "{60 + edition % 2}s"',
            'mcp.idle_timeout = "1s"',
            'tools.read = { enabled = true, risk = "read" }',
            'tools.write = { enabled = true, risk = "write" }',
            'expose = "write"',
        ]
        if api in CHILD_APIS:
            command = [sys.executable, "-I", "-S", soak_child.__file__, str(self.ledger)]
            lines.append(f"mcp.command = {json.dumps(command)}")
        else:
            lines.append(f'mcp.url = "{self.over_http[api].url}/mcp"')
        if api == "common":
            lines.append('mcp.sessions = "shared"')
        return "\n".join(lines)

    def judge(self, caller: str, call: Json, result: Json) -> str | None:
        """What became of a call, or None if that must not happen."""
        api, tool = call["name"].split("_")
        value = call["arguments"]["value"]
        dies = call["arguments"]["conduct"] == "die"
        if result.get("isError"):
            failure = failure_of(result)
            if api == HEALTHY_API or failure["code"] not in FAILURE_CODES:
                return None
            # A caller's own child dies only by that caller's calls, and the next call waits for its restart.
            if api == "child" and not dies:
                return None
            if tool == "write" and "outcome is unknown" in failure["message"]:
                return "write lost"
            if tool == "write":
                self._writes_said_not_to_have_run.add(value)
            return "failed among faults"

        body = body_of(result)
        owner = self._owners.setdefault(body["served_in"], caller)
        if dies or body["value"] != value or (owner != caller and api != "common"):
            return None
        if tool == "write":
            self._succeeded_writes.add(value)
        return "right"

    def wrong_writes(self) -> list[str]:
        runs = Counter(self.ledger.read_text().split())
        problems = [f"the write {value} ran {number} times" for value, number in runs.items() if number > 1]
        problems += [f"the write {value} succeeded, and never ran" for value in self._succeeded_writes - set(runs)]
        problems += [
            f"the write {value} ran, and was denied" for value in self._writes_said_not_to_have_run & set(runs)
        ]
        return problems

    def processes(self) -> list[str]:
        """The children and their stragglers, each of which has the ledger's path among its arguments."""
        found = []
        for arguments in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if bytes(self.ledger) in arguments.read_bytes():
                    found.append(arguments.parent.name)
        return found


def children_of(pid: int) -> list[str]:
    """Those that have ended and were never reaped are among them."""
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += children.read_text().split()
    return found
