"""A gateway on one of the stores, with its audit settings and the metrics that tell how its trail fares."""

import re
import time
from contextlib import ExitStack

import nginx
import orders
from audit_stores import STORES
from measure import quiet_gateway
from scenarios import Scenario
from stage import Stage

from rig.process import Command, Process, free_port, wait_for
from rig.web import fetch

ROOMY = 10**12
"""A `max_bytes` that no benchmark reaches."""


class AuditedGateway:
    """At first, its bounds are so wide that it deletes nothing."""

    def __init__(self, store_name: str, upstream: nginx.Nginx, services: ExitStack, tools: int = 2) -> None:
        self.stage = Stage(services.enter_context(quiet_gateway()), upstream.url, services)
        self.stage.gateway.write(orders.pair(upstream.url, tools, Scenario.settings))
        self.store = STORES[store_name](self.stage)
        # The gateway has to end before its store does.
        services.callback(self.stop)
        self.url = self.stage.gateway.url("/mcp/orders")
        admin_address = f"127.0.0.1:{free_port()}"
        self.admin_url = f"http://{admin_address}"
        self.stage.prepend("gateway.toml", f'admin_listen = "{admin_address}"')
        self.set_bounds()

    def set_bounds(self, keep: str = "40d", max_bytes: int = ROOMY) -> None:
        """A gateway that is running reloads them."""
        settings = (self.stage.gateway.directory / "gateway.toml").read_text()
        others = re.sub(r"(?m)^audit = .*\n", "", settings)
        self.stage.gateway.write({"gateway.toml": f'audit = {{ keep = "{keep}", max_bytes = {max_bytes} }}\n{others}'})

    def start(self, launcher: Command = ()) -> Process:
        server = self.stage.gateway.spawn(launcher)
        server.wait_until(lambda: fetch(f"{self.admin_url}/ready").status == 200, interval=0.002)
        return server

    def stop(self) -> None:
        self.stage.gateway.stop()

    def metric(self, name: str) -> float:
        """Returns the sum over all its labels. A counter that has counted nothing may be absent."""
        response = fetch(f"{self.admin_url}/metrics")
        assert response.status == 200, response.body
        return sum(float(value) for value in re.findall(rf"(?m)^{name}(?:{{.*}})? (\S+)$", response.body.decode()))

    def calls(self) -> int:
        """Returns the calls since it started, with those that a client broke off."""
        return int(self.metric("toolgate_tool_calls_total"))

    def wait_until_stored(self) -> None:
        # The gauge is set five times a second, and a trail that was within its bounds is checked again after a second.
        time.sleep(1.5)
        wait_for("the queue to drain", lambda: self.metric("toolgate_audit_queue_ratio") == 0, interval=0.25)

    def faults(self, row_name: str, stored: int) -> list[str]:
        """Compares the number of calls that are `stored` with the number that were made."""
        calls = self.calls()
        dropped = int(self.metric("toolgate_audit_records_dropped_total"))
        if stored == calls and dropped == 0:
            return []
        return [f"{self.store.name}, {row_name}: of {calls:,} calls, {stored:,} are stored and {dropped:,} dropped"]
