"""nginx as one process, in its two roles: the upstream, and the proxy that costs are compared with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import orders
from measure import scratch

from rig.process import Command, Process, free_port
from rig.web import fetch

KEEP_ALIVE = "keepalive_requests 1000000000;"


@dataclass(frozen=True)
class Nginx:
    process: Process
    url: str

    def requests_handled(self) -> int:
        _accepted, _handled, requests = fetch(f"{self.url}/counters").body.splitlines()[2].split()
        return int(requests)


@contextmanager
def upstream(launcher: Command) -> Iterator[Nginx]:
    with scratch() as files:
        for order, reply in orders.replies().items():
            (files / order).write_text(reply)
        reads = f"location /orders/ {{ alias {files}/; open_file_cache max=100; }}"
        reads += f" location /archive {{ root {files}; try_files /1kb =404; open_file_cache max=100; }}"
        writes = f"""location = /orders {{ return 201 '{{"kind":"{orders.MARK}"}}'; }}"""
        writes += (
            f""" location = /graphql {{ return 200 '{{"data":{{"createOrder":{{"kind":"{orders.MARK}"}}}}}}'; }}"""
        )
        with running(launcher, f"default_type application/json; {reads} {writes}") as nginx:
            yield nginx


@contextmanager
def proxy(launcher: Command, to: Nginx) -> Iterator[Nginx]:
    """At its cheapest: connections stay open on both sides, and no reply spills to disk."""
    pool = f"upstream orders {{ server {to.url.removeprefix('http://')}; keepalive 128; {KEEP_ALIVE} }}"
    reuse = "proxy_http_version 1.1; proxy_set_header Connection '';"
    location = f"location / {{ proxy_pass http://orders; {reuse} proxy_buffers 8 128k; }}"
    with running(launcher, location, pool) as nginx:
        yield nginx


@contextmanager
def running(launcher: Command, in_server: str, in_http: str = "") -> Iterator[Nginx]:
    address = f"127.0.0.1:{free_port()}"
    # The built-in paths belong to root.
    spill = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = f"""
        master_process off;
        daemon off;
        pid nginx.pid;
        events {{ }}
        http {{
            access_log off; client_body_buffer_size 1m; {KEEP_ALIVE} {spill} {in_http}
            server {{ listen {address}; location = /counters {{ stub_status; }} {in_server} }}
        }}
    """
    with scratch() as root:
        (root / "nginx.conf").write_text(config)
        command: Command = [*launcher, "nginx", "-p", root, "-c", "nginx.conf", "-e", "stderr"]
        with Process(command, root / "nginx.log") as process:
            nginx = Nginx(process, f"http://{address}")
            process.wait_until(nginx.requests_handled)
            yield nginx
