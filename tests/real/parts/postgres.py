"""A PostgreSQL that a test can stop, kill, freeze and start again, with its data kept until the `with` block ends."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote, urlencode

import trustme

from rig.process import Process, free_port, output_of, wait_for


class Postgres:
    """With a password, it asks for that by SCRAM. With `tls`, it speaks only TLS, under the authority in the file `ca`.

    `url` names the superuser and the password, and says nothing of TLS. The port stays the same through restarts.
    """

    def __init__(self, root: Path, password: str | None = None, tls: bool = False) -> None:
        root.mkdir(exist_ok=True)
        self.root = root
        self.port = free_port()
        self.ca = root / "ca.pem"
        self._password = password
        self._tls = tls
        self._process: Process | None = None
        self.url = self.url_of("postgres")

    def __enter__(self) -> Self:
        # The data has a directory of its own, which can belong to the server's user.
        self._directory = tempfile.TemporaryDirectory()
        self._data = Path(self._directory.name, "data")
        self._initialize()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self.stop()
        self._directory.cleanup()

    def url_of(self, database: str) -> str:
        password = f":{quote(self._password, safe='')}" if self._password else ""
        return f"postgres://postgres{password}@127.0.0.1:{self.port}/{quote(database, safe='')}"

    def start(self) -> None:
        """Returns once it answers queries, which after a kill is when it has recovered."""
        # Without fsync (-F), commits still survive a kill, since the machine stays up.
        options = ["-D", str(self._data), "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self._process = Process([*_launcher(), "postgres", *options], self.root / "postgres.log")
        self._process.wait_until(self._answers)

    def stop(self) -> None:
        """A fast shutdown, which ends every session and rolls back its transaction."""
        postmaster = self._postmaster()
        os.kill(postmaster.pid, signal.SIGINT)
        # This only waits, since the gentler signal that it sends does not slow a shutdown that has begun.
        postmaster.stop()
        self._process = None

    def kill(self) -> None:
        """Ends every one of its processes with no warning, as in a crash."""
        processes = self._suspend()
        _send(signal.SIGKILL, processes)
        self._postmaster().kill()
        # A new server refuses to start while a backend of the old one is alive.
        wait_for("the backends to end", lambda: all(_has_ended(pid) for pid in processes))
        self._process = None

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and nothing answers on them."""
        processes = self._suspend()
        try:
            yield
        finally:
            _send(signal.SIGCONT, processes)

    @contextmanager
    def locked(self, table: str) -> Iterator[None]:
        """It answers, but whatever changes this table waits."""
        hold = f"BEGIN; LOCK TABLE {table} IN EXCLUSIVE MODE; SELECT pg_sleep(600)"
        holders = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        with Process(["psql", "--no-psqlrc", self.url, "-c", hold], self.root / "lock.log") as psql:
            psql.wait_until(lambda: self.ask(f"SELECT count(*) {holders}") == "1")
            try:
                yield
            finally:
                self.ask(f"SELECT pg_terminate_backend(pid) {holders}")

    def ask(self, sql: str, database: str = "postgres") -> str:
        """The result as a line for each row, with `|` between the columns."""
        url = self.url_of(database)
        if self._tls:
            url += "?" + urlencode({"sslmode": "verify-full", "sslrootcert": self.ca}, quote_via=quote)
        return output_of(["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", url, "-c", sql]).strip()

    def create_database(self, name: str) -> str:
        """Returns the URL of the new, empty database."""
        self.ask(f'create database "{name}"')
        return self.url_of(name)

    def _initialize(self) -> None:
        directory = self._data.parent
        if os.geteuid() == 0:
            shutil.chown(directory, "nobody")
        options = ["--pgdata", str(self._data), "--username=postgres", "--encoding=UTF8", "--locale=C", "--no-sync"]
        # This keeps shared memory among the data, so that a kill leaves none in /dev/shm.
        options.append("--set=dynamic_shared_memory_type=mmap")
        if self._password:
            options.append(f"--pwfile={_write_private(directory / 'password', self._password.encode())}")
        if self._tls:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(self.ca)
            certificate = authority.issue_cert("localhost", "127.0.0.1")
            identity = _write_private(directory / "identity.pem", certificate.private_key_and_cert_chain_pem.bytes())
            options += ["--set=ssl=on", f"--set=ssl_cert_file={identity}", f"--set=ssl_key_file={identity}"]
        output_of([*_launcher(), "initdb", *options])
        connection = "hostssl" if self._tls else "host"
        method = "scram-sha-256" if self._password else "trust"
        (self._data / "pg_hba.conf").write_text(f"{connection} all all 127.0.0.1/32 {method}\n")

    def _answers(self) -> bool:
        try:
            return self.ask("select 1") == "1"
        except RuntimeError:
            return False

    def _postmaster(self) -> Process:
        if not self._process:
            raise RuntimeError("PostgreSQL is not running")
        return self._process

    def _suspend(self) -> list[int]:
        """Suspends all its processes, and returns their ids. Each leads its own group, so each needs its own signal."""
        postmaster = self._postmaster().pid
        os.kill(postmaster, signal.SIGSTOP)
        # The list of its children is complete only when it can start no more.
        wait_for("the postmaster to stop", lambda: _state_of(postmaster) == "T", interval=0.001)
        children = [int(pid) for pid in Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()]
        _send(signal.SIGSTOP, children)
        return [*children, postmaster]


def _launcher() -> list[str]:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return []
    launcher = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    # It must still reach its own programs in a checkout that only root may enter, such as one in /root.
    launcher += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search", "--securebits=+no_setuid_fixup"]
    return launcher


def _write_private(path: Path, content: bytes) -> Path:
    """Writes a file that only the owner of its directory may read, as PostgreSQL demands of a key."""
    path.touch(0o600)
    path.write_bytes(content)
    os.chown(path, path.parent.stat().st_uid, -1)
    return path


def _send(number: signal.Signals, processes: list[int]) -> None:
    for pid in processes:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def _state_of(pid: int) -> str | None:
    """The kernel's letter for the state of a process, or None if there is no such process."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def _has_ended(pid: int) -> bool:
    return _state_of(pid) in (None, "Z")
