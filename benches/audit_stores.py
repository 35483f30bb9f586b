"""A gateway's store of records, read and filled by SQL from outside the gateway."""

import csv
import os
import sqlite3
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from measure import scratch
from stage import Stage

from parts.postgres import Postgres


class Store(ABC):
    name: str
    row_overhead: int
    index_factor: float
    """What the gateway adds for a record, and for each byte that is indexed, as in src/store/audit/append.rs."""

    @abstractmethod
    def ask(self, sql: str) -> str:
        """Runs one statement, and returns the one value that it gives, if any."""

    @abstractmethod
    def insert(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Adds rows to the table `audit`."""

    @abstractmethod
    def audit_bytes(self) -> int:
        """Returns the room that the table `audit` and its indexes take."""

    @abstractmethod
    def settle(self) -> None:
        """Does the upkeep that the store would have done by itself, had it been filled over a month."""

    @abstractmethod
    def pin(self, core: int) -> None:
        """Keeps the store's own server, if it has one, on a core."""

    @abstractmethod
    def server_cpu_seconds(self) -> float:
        """Returns the user and system time of the store's own server, if it has one."""

    def number(self, sql: str) -> int:
        return int(self.ask(sql) or 0)

    def bytes_per_record(self) -> tuple[str, str]:
        """Returns the cells for the real size and for the gateway's estimate, which is the difference of ids."""
        count = self.number("SELECT count(*) FROM audit")
        estimate = self.number("SELECT (SELECT max(id) FROM audit) - (SELECT min(id) FROM audit)") / (count - 1)
        return f"{self.audit_bytes() / count:.0f} B", f"{estimate:.0f} B"


class SqliteStore(Store):
    name = "SQLite"
    row_overhead = 150
    index_factor = 1.5

    def __init__(self, stage: Stage) -> None:
        self._file = Path(stage.gateway.env["TOOLGATE_STATE_DIR"], "state.db")

    def ask(self, sql: str) -> str:
        with closing(sqlite3.connect(self._file)) as connection, connection:
            row = connection.execute(sql).fetchone()
        return "" if row is None or row[0] is None else str(row[0])

    def insert(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        with closing(sqlite3.connect(self._file)) as connection:
            # These only shorten the filling. The file is put back into the gateway's mode afterwards.
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
            values = ", ".join("?" for _ in columns)
            with connection:
                connection.executemany(f"INSERT INTO audit ({', '.join(columns)}) VALUES ({values})", rows)
            connection.execute("PRAGMA journal_mode = WAL")

    def audit_bytes(self) -> int:
        names = "SELECT name FROM sqlite_schema WHERE tbl_name = 'audit'"
        # The sums that dbstat can make by itself overflow at 2 GB.
        return self.number(f"SELECT sum(pgsize) FROM dbstat WHERE name IN ({names})")

    def settle(self) -> None:
        self.ask("PRAGMA wal_checkpoint(TRUNCATE)")

    def pin(self, core: int) -> None:
        return

    def server_cpu_seconds(self) -> float:
        return 0


class PostgresStore(Store):
    name = "PostgreSQL"
    row_overhead = 200
    index_factor = 3.5

    def __init__(self, stage: Stage) -> None:
        services = stage.services
        self._server = services.enter_context(Postgres(services.enter_context(scratch())))
        self._postmaster = int(Path(self.ask("SHOW data_directory"), "postmaster.pid").read_text().split()[0])
        stage.prepend("gateway.toml", f'store = {{ postgres = "{self._server.url}" }}')

    def ask(self, sql: str) -> str:
        return self._server.ask(sql)

    def insert(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        copy = f"COPY audit ({', '.join(columns)}) FROM STDIN (FORMAT csv)"
        command = ["psql", "--no-psqlrc", "--quiet", self._server.url, "-c", copy]
        with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as psql:
            assert psql.stdin
            csv.writer(psql.stdin).writerows(rows)
        if psql.returncode:
            raise RuntimeError(f"psql exited with {psql.returncode}")

    def audit_bytes(self) -> int:
        return self.number("SELECT pg_total_relation_size('audit')")

    def settle(self) -> None:
        self.ask("VACUUM ANALYZE")
        self.ask("CHECKPOINT")

    def pin(self, core: int) -> None:
        for pid in self._processes():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(pid, {core})

    def server_cpu_seconds(self) -> float:
        ticks = 0
        for pid in self._processes():
            # The time of a backend that has ended is among that of the postmaster's children.
            with suppress(FileNotFoundError, ProcessLookupError):
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                ticks += sum(int(own_or_children) for own_or_children in fields[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def _processes(self) -> list[int]:
        children = Path(f"/proc/{self._postmaster}/task/{self._postmaster}/children").read_text()
        return [self._postmaster, *map(int, children.split())]


STORES: dict[str, Callable[[Stage], Store]] = {"sqlite": SqliteStore, "postgres": PostgresStore}
