"""Time from saving a spec until the tool that it adds answers a call.

The spec is renamed into place, as editors do, and the new tool is tried every 2 ms.
"""

import json
import time
from statistics import median

import orders
from measure import command_line, print_row, quiet_gateway

from rig.client import Client
from rig.gateway import Gateway
from rig.process import wait_for
from rig.upstream import Reply, Upstream

SIZES = {"reload 30 tools": 30, "reload 1,000 tools": 1000}


def milliseconds_to_add_a_tool(gateway: Gateway, upstream: Upstream, tools: int) -> float:
    description = orders.description(tools)
    path, item = list(description["paths"].items())[-1]
    upstream.routes[path.format(id="1")] = Reply(orders.MARK.encode(), "text/plain")
    call = {"name": item["get"]["operationId"], "arguments": {"id": "1"}}
    client, text = Client(gateway.url("/mcp/orders")), json.dumps(description)
    began = time.perf_counter()
    gateway.write({"orders.json": text})
    wait_for("the new tool", lambda: orders.MARK.encode() in client.send("tools/call", call).body, interval=0.002)
    return (time.perf_counter() - began) * 1e3


def report(name: str, tools: int, rounds: int) -> None:
    with Upstream() as upstream, quiet_gateway() as gateway:
        gateway.write(orders.pair(upstream.url, tools))
        gateway.start()
        times = []
        for added in range(1, rounds + 1):
            time.sleep(0.3)  # So that no edit rides on the reload of the one before.
            times.append(milliseconds_to_add_a_tool(gateway, upstream, tools + added))
    print_row(name, f"{median(times):.0f} ms", f"{max(times):.0f} ms")


def main() -> None:
    options = command_line(__doc__, rounds=20).parse_args()
    print_row("", "median", "slowest")
    for name, tools in SIZES.items():
        if options.filter in name:
            report(name, tools, options.rounds)


if __name__ == "__main__":
    main()
