"""The binary under test, with a config directory of its own."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from rig.client import Client
from rig.process import Command, Process, free_port
from rig.web import fetch


class Gateway:
    """Write its files, then `start` it. Its `with` block fails on a logged secret, a panic or an unclean exit."""

    def __init__(self, root: Path) -> None:
        self.binary = os.environ["TOOLGATE"]
        self.directory = root / "config"
        self.directory.mkdir(parents=True)
        self.log_file = root / "toolgate.log"
        self.log_file.touch()
        self.env = {"TOOLGATE_STATE_DIR": str(root / "state"), "TOOLGATE_LOG": "debug"}
        self.port = free_port()
        self.process: Process | None = None
        self._secrets: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        log = self.log()
        if leaked := sorted(secret for secret in self._secrets if secret in log):
            raise AssertionError(f"the gateway logged secrets: {leaked}")
        # A task can panic and leave the process running.
        if (panic := log.find("panicked at")) >= 0:
            raise AssertionError(f"the gateway {log[panic : panic + 2000]}")

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.port}{path}"

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def write(self, files: Mapping[str, object]) -> None:
        """Replaces each file in one step, in the order given. What is not text is written as JSON."""
        for name, content in files.items():
            draft = self.directory.with_name("draft")
            draft.write_text(content if isinstance(content, str) else json.dumps(content))
            draft.replace(self.directory / name)

    def secret(self, value: str) -> str:
        """Registers a value that must never be logged, and returns it."""
        self._secrets.add(value)
        return value

    def secret_reference(self, value: str) -> str:
        """Registers a secret, and returns the TOML that refers to it. Call it before `start`."""
        variable = f"SECRET_{len(self.env)}"
        self.env[variable] = self.secret(value)
        return f'{{ env = "{variable}" }}'

    def spawn(self, launcher: Command = ()) -> Process:
        """Starts to serve HTTP, without waiting."""
        serve = [self.binary, "serve", "--dir", str(self.directory), "--port", str(self.port)]
        self.process = Process([*launcher, *serve], self.log_file, self.env)
        return self.process

    def start(self, launcher: Command = ()) -> Process:
        process = self.spawn(launcher)
        process.wait_until(lambda: fetch(self.url("/ready")).status == 200)
        return process

    def wait_for_api(self, api: str) -> str:
        """The API's endpoint, once it has tools. A spec from a URL may arrive after the gateway is ready."""
        client = Client(self.url(f"/mcp/{api}"))
        assert self.process is not None
        self.process.wait_until(lambda: client.send("tools/list", {}).status == 200 and client.tools())
        return client.url

    def stop(self) -> None:
        process, self.process = self.process, None
        if process and (status := process.stop()):
            raise AssertionError(f"the gateway exited with {status}:\n{self.log()[-4000:]}")

    def stdio_command(self, api: str) -> list[str]:
        """What a client runs to be served one pair on stdio. The log goes where it does for HTTP."""
        variables = [f"{name}={value}" for name, value in self.env.items()]
        serve = [self.binary, "serve", "--config", str(self.directory / f"{api}.toml")]
        return ["sh", "-c", 'exec env "$@" 2>>"$0"', str(self.log_file), *variables, *serve]
