"""A Valkey that keeps nothing on disk, and that a test can kill, freeze and start again."""

import os
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import trustme

from rig.process import Process, free_port, output_of


class Valkey:
    """With a password, it also speaks only TLS, under the authority in the file `ca`."""

    def __init__(self, root: Path, password: str | None = None) -> None:
        root.mkdir(exist_ok=True)
        self.root, self.port, self.ca = root, free_port(), root / "ca.pem"
        self.url = f"redis://127.0.0.1:{self.port}"
        self._options = ["--port", str(self.port)]
        if password:
            authority, identity = trustme.CA(), str(root / "identity.pem")
            authority.cert_pem.write_to_path(self.ca)
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(identity)
            self.url = f"rediss://:{password}@127.0.0.1:{self.port}"
            self._options = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._options += ["--tls-cert-file", identity, "--tls-key-file", identity, "--requirepass", password]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        command = ["valkey-server", "--bind", "127.0.0.1", "--save", "", "--dir", str(self.root), *self._options]
        self._process = Process(command, self.root / "valkey.log")
        self._process.wait_until(self._is_listening)

    def kill(self) -> None:
        self._process.kill()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and nothing answers on them."""
        os.kill(self._process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._process.pid, signal.SIGCONT)

    def ask(self, *command: str) -> str:
        """Only without a password."""
        return output_of(["valkey-cli", "-h", "127.0.0.1", "-p", str(self.port), *command]).strip()

    def _is_listening(self) -> bool:
        with socket.create_connection(("127.0.0.1", self.port)):
            return True
