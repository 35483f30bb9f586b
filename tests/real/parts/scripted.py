"""Runs and directs `scripted_server.py`, and reads its journal."""

import json
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from rig.callers import access_settings, headers_of
from rig.client import Client, Json
from rig.gateway import Gateway
from rig.process import Process, free_port, wait_for

KINDS = ["modern_stdio", "modern_http", "legacy_stdio", "legacy_http", "legacy_sse"]
"""Each era on each of its transports."""


class ScriptedServer:
    """One on HTTP runs for as long as its `with` block. One on stdio is started by the gateway."""

    def __init__(self, directory: Path, kind: str, **script: object) -> None:
        era, transport = kind.split("_")
        self.is_modern = era == "modern"
        self.is_child = transport == "stdio"
        self.directory = directory
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.process: Process | None = None
        program = Path(__file__).with_name("scripted_server.py")
        self.command = [sys.executable, "-S", str(program), str(directory), era, transport, str(self.port)]
        self._script: Json = {
            "tools": ["work", "look"],
            "description": "Takes the steps.",
            "pages": 1,
            "prompts": {},
            "resources": {},
            "before": {},
            "is_stubborn": False,
        }
        directory.mkdir()
        (directory / "journal").touch()
        (directory / "announcements").touch()
        self.change(**script)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        if not self.is_child:
            self.process = Process(self.command, self.directory / "server.log")
            self.process.wait_until(self._is_listening, interval=0.01)

    def stop(self) -> None:
        if self.process:
            self.process.kill()

    def config(self, settings: str = "", mcp: str = "") -> str:
        """The API's config, with more `settings` at its top and more keys under `mcp`."""
        place = f"command = {json.dumps(self.command)}" if self.is_child else f'url = "{self.url}"'
        return f'expose = "write"\n{settings}\n[mcp]\n{place}\n{mcp}\n'

    def change(self, **script: object) -> None:
        self._script |= script
        draft = self.directory / "draft"
        draft.write_text(json.dumps(self._script))
        draft.replace(self.directory / "script.json")

    def announce(self, method: str, **params: object) -> None:
        with (self.directory / "announcements").open("a") as announcements:
            announcements.write(json.dumps({"method": f"notifications/{method}", "params": params}) + "\n")

    def open_gate(self, gate: str) -> None:
        """Lets the requests go on that wait in the step `["wait", gate]`."""
        (self.directory / f"{gate}.open").touch()

    def events(self, event: str, **details: object) -> list[Json]:
        whole_lines = (self.directory / "journal").read_text().split("\n")[:-1]
        wanted = {"event": event, **details}
        return [entry for entry in map(json.loads, whole_lines) if wanted.items() <= entry.items()]

    def wait_for(self, event: str, count: int = 1, **details: object) -> Json:
        """The event, once it has happened `count` times."""
        found = wait_for(f"{event} {details}", lambda: self.events(event, **details)[count - 1 :], interval=0.01)
        return found[0]

    def _is_listening(self) -> bool:
        with socket.create_connection(("127.0.0.1", self.port)):
            return True


def wait_for_tool(gateway: Gateway, name: str) -> None:
    """Waits until `/mcp` lists the tool, on a gateway that has `access_settings`."""
    wait_for(name, lambda: name in Client(gateway.url("/mcp"), headers=headers_of("ann")).tools())


@contextmanager
def serving_every_kind(root: Path, **script: object) -> Iterator[tuple[Gateway, dict[str, ScriptedServer]]]:
    """A gateway with one server of each kind, whose API has the kind's name."""
    with ExitStack() as stack:
        servers = {kind: stack.enter_context(ScriptedServer(root / kind, kind, **script)) for kind in KINDS}
        gateway = stack.enter_context(Gateway(root / "gateway"))
        gateway.write({f"{kind}.toml": server.config() for kind, server in servers.items()})
        gateway.write({"gateway.toml": access_settings(gateway, KINDS)})
        gateway.start()
        for kind in KINDS:
            wait_for_tool(gateway, f"{kind}_work")
        yield gateway, servers
