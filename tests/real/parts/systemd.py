"""A real systemd, as PID 1 of a throwaway machine that shares the host's loopback. It needs root."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig.process import PATIENCE, Process, output_of, wait_for


@dataclass(frozen=True)
class Machine:
    init: int
    """The host's number for its PID 1."""

    def path(self, path: str) -> Path:
        return Path(f"/proc/{self.init}/root{path}")

    def write(self, path: str, content: str | bytes, mode: int = 0o644) -> None:
        draft = self.path(path).with_name(".draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.chmod(mode)
        draft.replace(self.path(path))

    def run(self, *command: str) -> str:
        return output_of(self._inside(*command))

    def succeeds(self, *command: str) -> bool:
        done = subprocess.run(self._inside(*command), capture_output=True, timeout=PATIENCE, check=False)
        return done.returncode == 0

    def show(self, unit: str, name: str) -> str:
        return self.run("systemctl", "show", "--value", f"--property={name}", unit).strip()

    def journal(self) -> str:
        return self.run("journalctl", "--output=cat", "--all")

    def _inside(self, *command: str) -> list[str]:
        return ["nsenter", f"--target={self.init}", "--all", "env", "-i", "PATH=/usr/sbin:/usr/bin", *command]


@contextmanager
def _control_group() -> Iterator[Path]:
    """systemd takes charge of the group that it starts in, so it gets a new one."""
    hierarchy = output_of(["findmnt", "--types=cgroup2", "--first-only", "--noheadings", "--output=TARGET"]).strip()
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    group = Path(hierarchy, own, f"toolgate-test-{secrets.token_hex(4)}")
    group.mkdir()
    try:
        yield group
    finally:
        wait_for("the machine to end", lambda: "populated 0" in (group / "cgroup.events").read_text())
        for directory in sorted(group.glob("**/"), reverse=True):
            directory.rmdir()


@contextmanager
def running_machine(root: Path, **shared: Path) -> Iterator[Machine]:
    """Each shared directory of the host can be read in the machine, under its name in /opt."""
    (root / "scratch").mkdir()
    with _control_group() as group:
        join = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
        # The machine ends with the tests, however they end.
        isolate = ["setpriv", "--pdeathsig=KILL", "unshare", "--kill-child", "--pid", "--mount", "--cgroup"]
        boot = [str(Path(__file__).with_name("boot-systemd")), str(root / "scratch")]
        boot += [f"{name}={directory}" for name, directory in shared.items()]
        process = Process([*join, *isolate, "--uts", "--ipc", *boot], root / "systemd.log")
        try:
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            process.wait_until(children.read_text)
            machine = Machine(int(children.read_text()))
            # Until then, a command could still reach the host's own systemd.
            process.wait_until(lambda: Path(f"/proc/{machine.init}/comm").read_text() == "systemd\n")
            process.wait_until(lambda: machine.succeeds("systemctl", "is-active", "systemd-journald.service"))
            yield machine
        finally:
            process.kill()
