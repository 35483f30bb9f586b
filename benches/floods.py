"""Floods of each kind, against a gateway with default limits whose memory the kernel caps at 512 MiB.

Each flood gets a new gateway, with 101 keys, an issuer, 2,000 tools, and a quota that nobody reaches. One process
floods it from many loopback addresses. Another, the bystander, has a key of its own and makes a small call every
5 ms on a connection that it keeps. After every tenth it makes one on a new connection, whose median is "new".
A call that fails, or takes a second, is a failure and counts as a second. "Peak" is the cgroup's own figure.
"Statuses" are those that the flooder happened to see. Nothing is pinned to a core.

The goal is a gateway that lives, with a median under 5 ms. It needs the right to make a memory cgroup.
"""

import gzip
import hashlib
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import nginx
import orders
from bystander import Bystander, Timings
from cgroup import MemoryCap, memory_cap
from cryptography.hazmat.primitives.asymmetric import rsa
from flood_kinds import FLOODS, ISSUER, KEYS, Flood, bearer
from flooder import Flooder
from jwt.algorithms import RSAAlgorithm
from measure import command_line, print_row, quiet_gateway, scratch
from stage import QUOTA, SCOPES, write_certificates

from rig.client import Client
from rig.gateway import Gateway
from rig.process import Process

CAP = 512 << 20
GOAL_MS = 5
SECONDS = 3.5
TIME_TO_CONNECT = 0.1
"""The bystander has this long to open its connection before the flood begins."""
HEAD_START = 0.5
"""The flood has this long before the bystander's calls are timed."""
BYSTANDER_KEY = "ak_" + "bystander" * 5


@contextmanager
def upstream() -> Iterator[nginx.Nginx]:
    """Serves the API, with replies just within `limits.reply_bytes`, and the issuer's public key."""
    large = json.dumps([{"id": n, "text": "x" * 80} for n in range(290_000)]).encode()
    public_key = RSAAlgorithm.to_jwk(rsa.generate_private_key(65537, 2048).public_key(), True)
    with scratch() as root:
        (root / "orders").mkdir()
        (root / "orders/1kb").write_text(orders.replies()["1kb"])
        (root / "orders/large").write_bytes(large)
        (root / "orders/compressed").write_bytes(gzip.compress(large, 1))
        (root / "orders/image").write_bytes(b"\x89PNG\r\n\x1a\n" + os.urandom(3_000_000))
        (root / "keys").write_text(json.dumps({"keys": [public_key]}))
        locations = f"""
            root {root}; default_type application/json; sendfile on; client_max_body_size 0;
            location = /orders/compressed {{ add_header Content-Encoding gzip; }}
            location = /orders/image {{ default_type image/png; }}
            location ~ ^/(orders|forms)$ {{ return 201 '{{}}'; }}
        """
        with nginx.running((), locations) as server:
            yield server


def write_apis(gateway: Gateway, upstream_url: str, flood: Flood) -> None:
    """`orders` is small. `archive` and `listed` have 1,000 tools, behind `search_docs` and in the listing."""
    small = orders.description()
    form = {"application/x-www-form-urlencoded": {"schema": {"type": "object", "properties": {"to": {}}}}}
    small["paths"]["/forms"] = {"post": {"operationId": "send_form", "requestBody": {"content": form}}}
    common = f'base_url = "{upstream_url}"\nexpose = "write"\nscopes = {{ read = {SCOPES}, write = {SCOPES} }}\n'
    public = "tools.get_order.public = true" if flood.has_public_tool else ""
    gateway.write({"small.json": small, "large.json": orders.description(1000)})
    gateway.write({"orders.toml": f'spec = "small.json"\n{common}{public}'})
    gateway.write({"archive.toml": f'spec = "large.json"\n{common}mode = "compact"'})
    gateway.write({"listed.toml": f'spec = "large.json"\n{common}mode = "direct"'})


def write_settings(gateway: Gateway, upstream_url: str, flood: Flood) -> Path | None:
    """Returns the certificate to trust, if the gateway speaks TLS."""
    settings = f'{QUOTA}[[access.issuers]]\nissuer = "{ISSUER}"\njwks_url = "{upstream_url}/keys"\n'
    settings += 'audiences = ["toolgate"]\n'
    for n, key in enumerate([BYSTANDER_KEY, *KEYS]):
        digest = hashlib.sha256(key.encode()).hexdigest()
        settings += f'[[access.keys]]\nid = "key-{n}"\nsha256 = "{digest}"\nscopes = {SCOPES}\n'
    if not flood.uses_tls:
        gateway.write({"gateway.toml": settings})
        return None
    tls, ca = write_certificates(gateway.directory)
    gateway.write({"gateway.toml": f"{tls}\n{settings}"})
    return ca


@contextmanager
def serving(gateway: Gateway, cap: MemoryCap, flood: Flood) -> Iterator[Process]:
    """The gateway is killed at the end, since a clean stop would wait for the flood's calls."""
    limit = ["prlimit", f"--nofile={flood.descriptors}:{flood.descriptors}"] if flood.descriptors else []
    process = gateway.spawn([*cap.launcher(), *limit])
    try:
        yield process
    finally:
        process.kill()
        gateway.process = None


def run_bystander(client: Client, ca: Path | None) -> Timings:
    return Bystander(client, ca).run(TIME_TO_CONNECT + HEAD_START, SECONDS - HEAD_START)


def measure(flood: Flood, upstream_url: str) -> bool:
    """Prints the flood's row, and returns whether the goal was met."""
    with memory_cap(CAP) as cap, quiet_gateway() as gateway:
        write_apis(gateway, upstream_url, flood)
        ca = write_settings(gateway, upstream_url, flood)
        url = f"{'https' if ca else 'http'}://127.0.0.1:{gateway.port}"
        client = Client(f"{url}/mcp/orders", headers=bearer(BYSTANDER_KEY))
        traffic = flood.traffic(url)
        with serving(gateway, cap, flood) as process, ProcessPoolExecutor(1) as other_process:
            process.wait_until(Bystander(client, ca).is_served)
            bystander = other_process.submit(run_bystander, client, ca)
            time.sleep(TIME_TO_CONNECT)
            statuses = Flooder(gateway.port, traffic).run(SECONDS)
            timings = bystander.result()
            is_alive = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        peak = cap.peak_mb()

    times = sorted(timings.kept_connection)
    figures = [median(times), times[len(times) * 99 // 100], median(timings.new_connection)]
    failures = f"{timings.failures} of {len(times) + len(timings.new_connection)}"
    cells = ["alive" if is_alive else "DEAD", f"{peak:.0f} MB", *(f"{figure:.2f} ms" for figure in figures)]
    print_row(flood.name, *cells, failures, statuses)
    return is_alive and median(times) < GOAL_MS


def main() -> None:
    options = command_line(__doc__, rounds=1).parse_args()
    floods = [flood for flood in FLOODS if options.filter in flood.name] * options.rounds
    print_row("flood", "gateway", "peak", "median", "p99", "new", "failures", "statuses")
    with upstream() as server:
        missed = [flood.name for flood in floods if not measure(flood, server.url)]
    if missed:
        raise SystemExit(f"the goal was missed under: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
