"""What the benchmarks share: their command line, scratch space, and readings of a process."""

import argparse
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory

from rig.gateway import Gateway
from rig.process import Process


def command_line(description: str | None, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("filter", nargs="?", default="", help="measure only the rows whose name has this")
    parser.add_argument("--rounds", type=int, default=rounds, help="a figure is the median of these (%(default)s)")
    return parser


def print_row(name: str, *cells: str) -> None:
    print(f"{name:<32}", *(f"{cell:>13}" for cell in cells), flush=True)


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="toolgate-bench-") as directory:
        yield Path(directory)


@contextmanager
def quiet_gateway() -> Iterator[Gateway]:
    with scratch() as root, Gateway(root) as gateway:
        gateway.env["TOOLGATE_LOG"] = "warn"
        yield gateway


def cpu_seconds(process: Process | Popen[str]) -> float:
    """User and system time, of all its threads."""
    # This is the clock that clock_getcpuclockid(3) names. /proc/<pid>/stat counts only in hundredths.
    return time.clock_gettime(~process.pid << 3 | 2)


def memory_mb(process: Process, reading: str) -> float:
    """`VmRSS` is what is resident now, and `VmHWM` the most that ever was."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{reading}:\s+(\d+) kB", status)[0]) * 1024 / 1e6
