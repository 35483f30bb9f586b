"""A Prefect server on SQLite, without its background services."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig.process import Process, free_port, installed
from rig.web import fetch


@dataclass(frozen=True)
class Prefect:
    url: str

    def create(self, collection: str, fields: dict[str, str]) -> str:
        """Returns the id of what was made."""
        response = fetch(f"{self.url}/{collection}/", {"Content-Type": "application/json"}, json.dumps(fields))
        if response.status != 201:
            raise RuntimeError(f"Prefect answered {response.status}: {response.body!r}")
        return str(response.json()["id"])


@contextmanager
def running_prefect(root: Path) -> Iterator[Prefect]:
    port = free_port()
    prefect = Prefect(f"http://127.0.0.1:{port}/api")
    command = [str(installed("prefect/bin/prefect")), "server", "start", "--host=127.0.0.1", f"--port={port}"]
    settings = {
        "PREFECT_HOME": str(root),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_ENABLED": "false",
        "DO_NOT_TRACK": "1",
    }
    with Process([*command, "--no-services"], root / "prefect.log", settings) as server:
        server.wait_until(lambda: fetch(f"{prefect.url}/health").status == 200, interval=0.25)
        yield prefect
