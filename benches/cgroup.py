"""A cap on a process's memory that the kernel enforces, as a container's is. It works with cgroup v1 and v2."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig.process import Command

ROOT = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class MemoryCap:
    directory: Path
    is_v2: bool

    def launcher(self) -> Command:
        """Goes before a command, which then runs under the cap from its start."""
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', self.directory / "cgroup.procs"]

    def peak_mb(self) -> float:
        """The most that counted against the cap. It can still be read after the kernel has killed the process."""
        reading = self.directory / ("memory.peak" if self.is_v2 else "memory.max_usage_in_bytes")
        return int(reading.read_text()) / 1e6

    def set_limit(self, limit: int) -> None:
        (self.directory / ("memory.max" if self.is_v2 else "memory.limit_in_bytes")).write_text(str(limit))
        # The file is there only if the kernel counts swap.
        swap = self.directory / ("memory.swap.max" if self.is_v2 else "memory.memsw.limit_in_bytes")
        if swap.exists():
            swap.write_text("0" if self.is_v2 else str(limit))


@contextmanager
def memory_cap(limit: int) -> Iterator[MemoryCap]:
    """A new cgroup, which is removed afterwards. Its processes must have ended by then."""
    is_v2 = (ROOT / "cgroup.controllers").exists()
    try:
        parent = _v2_parent() if is_v2 else ROOT / "memory" / _own_path("memory")
        cap = MemoryCap(parent / f"toolgate-bench-{os.getpid()}", is_v2)
        cap.directory.mkdir()
    except OSError as error:
        raise SystemExit(f"cannot make a memory cgroup: {error}\nRun as root, or in a delegated cgroup.") from None
    try:
        cap.set_limit(limit)
        yield cap
    finally:
        cap.directory.rmdir()


def _own_path(controller: str) -> str:
    """This process's cgroup, below the root of a hierarchy. That of v2 has an empty name."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return path.lstrip("/")
    raise OSError("the kernel has no memory controller")


def _v2_parent() -> Path:
    """The nearest cgroup whose children can have a memory limit. In v2, one that has processes is not such."""
    own = Path(_own_path(""))
    for path in (own, *own.parents):
        if "memory" in (ROOT / path / "cgroup.subtree_control").read_text().split():
            return ROOT / path
    raise OSError("no cgroup above this process gives its children the memory controller")
