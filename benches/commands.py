"""Wall time of each local command, on an ordinary spec and on GitHub's, and CPU per call on stdio."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import nginx
import orders
from load import GITHUB
from measure import command_line, cpu_seconds, print_row, scratch
from pressure import LOAD_CORE

from rig.client import Client

BINARY = os.environ["TOOLGATE"]
PAIR = "--config old/api.toml"
COMMANDS = [
    "init --spec old/spec.json --out draft.toml --force",
    f"validate {PAIR}",
    f"print-tools {PAIR}",
    f"print-config {PAIR}",
    f"lint {PAIR}",
    "diff old new",
    f"call {PAIR} --dry-run READ",
    f"generate {PAIR} --out package",
]
STDIO_CALLS = 50_000


def milliseconds(command: str, directory: Path, read: list[str], rounds: int) -> float:
    words = [part for word in command.split() for part in (read if word == "READ" else [word])]

    def once() -> float:
        shutil.rmtree(directory / "package", ignore_errors=True)
        began = time.perf_counter()
        subprocess.run([BINARY, *words], cwd=directory, capture_output=True, check=True)
        return (time.perf_counter() - began) * 1e3

    return median(once() for _ in range(rounds))


def lay_out(directory: Path, spec: bytes, base_url: str = "http://127.0.0.1:1") -> Path:
    for version, expose in (("old", "write"), ("new", "read")):
        (directory / version).mkdir(parents=True)
        (directory / version / "spec.json").write_bytes(spec)
        config = f'spec = "spec.json"\nbase_url = "{base_url}"\nexpose = "{expose}"'
        (directory / version / "api.toml").write_text(config)
    return directory


def stdio_microseconds(directory: Path) -> float:
    """With 32 calls in flight."""
    _, call = Client("").request("tools/call", {"name": "get_order", "arguments": {"id": "1kb"}}, "@id")
    lines = [call.replace('"@id"', str(n)) + "\n" for n in range(STDIO_CALLS)]
    command, pipe, env = [BINARY, "serve", *PAIR.split()], subprocess.PIPE, {"TOOLGATE_LOG": "warn"}
    with subprocess.Popen(command, cwd=directory, env=env, stdin=pipe, stdout=pipe, text=True, bufsize=1) as server:
        assert server.stdin
        assert server.stdout
        server.stdin.writelines(lines[:32])
        for n in range(STDIO_CALLS):
            assert orders.MARK in server.stdout.readline()
            server.stdin.writelines(lines[32 + n : 33 + n])
        return cpu_seconds(server) / STDIO_CALLS * 1e6


def main() -> None:
    options, ordinary = command_line(__doc__, rounds=5).parse_args(), json.dumps(orders.description(30)).encode()
    with scratch() as root, nginx.upstream(LOAD_CORE) as upstream:
        small, large = lay_out(root / "small", ordinary, upstream.url), lay_out(root / "large", GITHUB.read_bytes())
        print_row("", "30 tools", "GitHub")
        for command in (command for command in COMMANDS if options.filter in command):
            cases = (small, ["get_order", '{"id": "1"}']), (large, ["meta_root"])
            print_row(command.split()[0], *(f"{milliseconds(command, *case, options.rounds):.0f} ms" for case in cases))
        if options.filter in "stdio":
            print_row("read 1 KB on stdio", f"{stdio_microseconds(small):.1f} µs")


if __name__ == "__main__":
    main()
