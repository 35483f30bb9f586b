"""A Vault in development mode, which keeps everything in memory."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from rig.process import Process, free_port
from rig.web import fetch


@dataclass(frozen=True)
class Vault:
    url: str
    token: str

    def is_ready(self) -> bool:
        """The store at `secret/` is mounted and upgraded some time after the server has begun to answer."""
        return fetch(f"{self.url}/secret/config", {"X-Vault-Token": self.token}).status == 200

    def store(self, path: str, fields: dict[str, str]) -> None:
        address = f"{self.url}/secret/data/{quote(path)}"
        response = fetch(address, {"X-Vault-Token": self.token}, json.dumps({"data": fields}))
        if response.status != 200:
            raise RuntimeError(f"Vault answered {response.status}: {response.body!r}")


@contextmanager
def running_vault(root: Path) -> Iterator[Vault]:
    address = f"127.0.0.1:{free_port()}"
    vault = Vault(f"http://{address}/v1", secrets.token_hex(16))
    command = ["vault", "server", "-dev", "-dev-no-store-token", f"-dev-listen-address={address}"]
    with Process(command, root / "vault.log", {"HOME": str(root), "VAULT_DEV_ROOT_TOKEN_ID": vault.token}) as server:
        server.wait_until(vault.is_ready, interval=0.25)
        yield vault
