"""Many APIs, listeners and callers, and latency at a fixed rate while something else goes on.

Latency is that of 5,000 calls a second on one connection, each timed from when it was due, so a
stall counts against every call that it delays. "Added" is less the same figure for the upstream alone.
Nothing is pinned to a core.
"""

import resource
import selectors
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from multiprocessing import Process as Fork
from select import select
from statistics import median, quantiles

import nginx
import orders
from load import GITHUB
from measure import command_line, memory_mb, print_row, quiet_gateway
from pacing import connect, timed_calls
from stage import Stage, key_and_quota
from wire import as_bytes

from rig.client import Client
from rig.gateway import Gateway
from rig.process import wait_for

RATE, SECONDS = 5000, 6
READ = {"name": "get_order", "arguments": {"id": "1kb"}}


def many_apis(upstream: nginx.Nginx) -> None:
    with quiet_gateway() as gateway:
        spec, config = orders.pair(upstream.url, tools=50).values()
        for n in range(1000):
            gateway.write({f"api{n}.json": spec, f"api{n}.toml": str(config).replace("orders.json", f"api{n}.json")})
        began = time.perf_counter()
        server, client = gateway.spawn(), Client(gateway.url("/mcp/api999"))
        server.wait_until(lambda: orders.MARK.encode() in client.send("tools/call", READ).body, interval=0.005)
        serving = time.perf_counter() - began

        def seconds_to_add(tools: int) -> float:
            time.sleep(0.73)  # Out of step with the gateway's poll, so that an event has to find the edit.
            began, added = time.perf_counter(), {"name": f"get_archive{tools - 3}", "arguments": {"id": "1"}}
            gateway.write({"api999.json": orders.description(tools)})
            wait_for("the new tool", lambda: "result" in client.send("tools/call", added).json(), interval=0.002)
            return time.perf_counter() - began

        edit = median(seconds_to_add(tools) for tools in range(51, 58))
        memory = f"{memory_mb(server, 'VmRSS'):.0f} MB"
        print_row("1,000 APIs, 50,000 tools", f"up {serving:.2f} s", memory, f"edit {edit * 1e3:.0f} ms")


def many_listeners(upstream: nginx.Nginx) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with quiet_gateway() as gateway, ExitStack() as open_streams, selectors.DefaultSelector() as waiting:
        gateway.write(orders.pair(upstream.url, tools=30))
        server, client = gateway.start(), Client(gateway.url("/mcp/orders"))
        listen = client.request("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        for _ in range(10_000):
            stream = open_streams.enter_context(connect(client.url))
            stream.sendall(as_bytes(client.url, *listen))
            while b"acknowledged" not in stream.recv(4096):
                pass
            waiting.register(stream, selectors.EVENT_READ, stream)
        memory, began = memory_mb(server, "VmRSS"), time.perf_counter()
        gateway.write({"orders.json": orders.description(tools=31)})
        while waiting.get_map():
            for ready, _ in waiting.select():
                event = ready.data.recv(4096)
                assert event, "a stream closed"
                if b"list_changed" in event:
                    waiting.unregister(ready.data)
        print_row("10,000 listeners", f"{memory:.0f} MB", f"told {(time.perf_counter() - began) * 1e3:.0f} ms")


def many_callers(upstream: nginx.Nginx) -> None:
    """Each makes one call at the public endpoint, from an address of its own, under two quotas."""
    rules = "".join(f'[[quotas]]\nper = "caller"\nlimit = 100\nwindow = "{window}"\n' for window in ("10m", "1d"))
    with quiet_gateway() as gateway:
        gateway.write(orders.pair(upstream.url) | {"gateway.toml": f'trusted_proxies = ["127.0.0.1"]\n{rules}'})
        server, client = gateway.start(), Client(gateway.url("/mcp/orders/public"), headers={"X-Forwarded-For": "@"})
        search = {"name": "search_docs", "arguments": {"query": "order"}}
        before, after = as_bytes(client.url, *client.request("tools/call", search)).split(b"@")
        with connect(client.url) as connection, connection.makefile("rb") as replies:
            for batch in range(10_000):
                addresses = (f"10.{batch // 100}.{batch % 100}.{n}".encode() for n in range(100))
                connection.sendall(b"".join(before + address + after for address in addresses))
                received = b""
                while received.count(b"resultType") < 100:
                    received += replies.read1()
                assert b"isError" not in received, received
        time.sleep(3)
        print_row("1,000,000 callers", f"peak {memory_mb(server, 'VmHWM'):.0f} MB")


def latencies(url: str, request: bytes) -> tuple[float, float]:
    """The median and the 99th percentile, in milliseconds."""
    times = list(islice(timed_calls(url, request, RATE), RATE * SECONDS))
    return median(times), quantiles(times, n=100)[98]


@contextmanager
def meanwhile(work: Callable[[], None]) -> Iterator[None]:
    other = Fork(target=work)
    other.start()
    try:
        yield
        assert other.is_alive(), "the work in the background ended early"
    finally:
        other.terminate()
        other.join()


def recompile_github(gateway: Gateway) -> None:
    for n in range(1, SECONDS * 4):
        settings = f'spec = "github.json"\nbase_url = "http://127.0.0.1:1"\nexpose = "write"\ntimeout = "{n}s"'
        gateway.write({"github.toml": settings})
        time.sleep(0.5)
        assert "ERROR" not in gateway.log(), "the spec did not load"


def call_a_hung_upstream(gateway: Gateway, headers: dict[str, str]) -> None:
    client = Client(gateway.url("/mcp/hung"), headers=headers)
    calls = [connect(client.url) for _ in range(200)]
    for call in calls:
        call.sendall(as_bytes(client.url, *client.request("tools/call", READ)))
    assert not select(calls, [], [], SECONDS * 4)[0], "a call did not hang"


def latency(upstream: nginx.Nginx) -> None:
    with ExitStack() as services, socket.create_server(("127.0.0.1", 0), backlog=1000) as hung:
        stage = Stage(services.enter_context(quiet_gateway()), upstream.url, services)
        gateway, hung_url = stage.gateway, f"http://127.0.0.1:{hung.getsockname()[1]}"
        hung_pair = orders.pair(hung_url, settings='scopes.read = ["orders:read"]')
        gateway.write(orders.pair(upstream.url) | {"hung.toml": hung_pair["orders.toml"]})
        shutil.copy(GITHUB, gateway.directory / "github.json")
        key_and_quota(stage)
        gateway.start()
        headers = stage.headers()
        client, direct = Client(gateway.url("/mcp/orders"), headers=headers), f"{upstream.url}/orders/1kb"
        floor = latencies(direct, as_bytes(direct, {}, ""))
        conditions: dict[str, Callable[[], None]] = {
            "latency": lambda: time.sleep(SECONDS * 4),
            "latency, GitHub recompiling": lambda: recompile_github(gateway),
            "latency, another API hung": lambda: call_a_hung_upstream(gateway, headers),
        }
        for name, work in conditions.items():
            with meanwhile(work):
                time.sleep(0.3)
                middle, tail = latencies(client.url, as_bytes(client.url, *client.request("tools/call", READ)))
            added = f"added {middle - floor[0]:.3f}", f"added {tail - floor[1]:.3f}"
            print_row(name, f"p50 {middle:.3f} ms", added[0], f"p99 {tail:.3f} ms", added[1])


def main() -> None:
    options = command_line(__doc__, rounds=1).parse_args()
    with nginx.upstream(()) as upstream:
        for measure in (many_apis, many_listeners, many_callers, latency):
            for _ in range(options.rounds if options.filter in measure.__name__ else 0):
                measure(upstream)


if __name__ == "__main__":
    main()
