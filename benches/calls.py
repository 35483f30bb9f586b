"""CPU per call, as a multiple of what nginx spends on proxying the same exchange.

The server being measured has one core to itself; wrk (32 connections) and the upstream share
another. A cost is the server's user and system time, divided by the requests that wrk completed.
Rounds alternate between toolgate and nginx, after one that warms both up. toolgate logs at `warn`.
"""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import median

import nginx
import orders
from measure import command_line, cpu_seconds, memory_mb, print_row, quiet_gateway
from scenarios import SCENARIOS, Scenario, Stage

from rig.client import Client
from rig.process import Process, output_of
from rig.web import fetch

SERVER_CORE, LOAD_CORE = (["taskset", "--cpu-list", str(core)] for core in sorted(os.sched_getaffinity(0))[:2])
SCRIPT = Path(__file__).with_suffix(".lua")


@dataclass(frozen=True)
class Load:
    """One request, to be sent over and over."""

    server: Process
    url: str
    headers: dict[str, str]
    body: str
    expected: str
    upstream: nginx.Nginx | None
    """Where every request must arrive."""

    def microseconds_each(self, seconds: int) -> float:
        wrk = [*LOAD_CORE, "wrk", "--threads=1", "--connections=32", f"--duration={seconds}", "--timeout=30"]
        arrivals, cpu = self._arrivals(), cpu_seconds(self.server)
        report = output_of([*wrk, f"--script={SCRIPT}", self.url, "--", self.body, *chain(*self.headers.items())])
        cpu, arrivals = cpu_seconds(self.server) - cpu, self._arrivals() - arrivals
        completed, failed, received = map(int, report.splitlines()[-1].split())

        # A tool's failure is an HTTP 200 too, so wrk's own count of errors is not enough.
        sample = fetch(self.url, self.headers, self.body or None).body
        if self.expected.encode() not in sample:
            raise RuntimeError(f"{self.url} gives a wrong answer: {sample[:500]!r}")
        if failed or received < completed * len(sample) or (self.upstream and arrivals < completed):
            raise RuntimeError(f"some requests failed; {arrivals} reached the upstream:\n{report}")
        return cpu / completed * 1e6

    def _arrivals(self) -> int:
        return self.upstream.requests_handled() if self.upstream else 0


def through_gateway(scenario: Scenario, upstream: nginx.Nginx, services: ExitStack) -> Load:
    stage = Stage(services.enter_context(quiet_gateway()), upstream.url, services)
    stage.gateway.write(orders.pair(upstream.url, scenario.tools, scenario.settings))
    if scenario.setup:
        scenario.setup(stage)
    server = stage.gateway.start(SERVER_CORE)
    client = Client(stage.gateway.url("/mcp/orders"), scenario.revision, stage.headers)
    headers, body = client.request(scenario.method, scenario.params, request_id="@id")
    is_call = scenario.method == "tools/call"
    return Load(server, client.url, headers, body, scenario.expected, upstream if is_call else None)


def through_proxy(scenario: Scenario, upstream: nginx.Nginx, services: ExitStack) -> Load:
    proxy = services.enter_context(nginx.proxy(SERVER_CORE, upstream))
    body = json.dumps(scenario.plain_body) if scenario.plain_body else ""
    return Load(proxy.process, proxy.url + scenario.plain_target, {}, body, orders.MARK, upstream)


def compare(scenario: Scenario, upstream: nginx.Nginx, rounds: int, seconds: int) -> None:
    with ExitStack() as services:
        gateway, proxy = through_gateway(scenario, upstream, services), through_proxy(scenario, upstream, services)
        durations = [1, *[seconds] * rounds]
        _warm_up, *costs = [(gateway.microseconds_each(each), proxy.microseconds_each(each)) for each in durations]
        peak = memory_mb(gateway.server, "VmHWM")
    ratios = [ours / floor for ours, floor in costs]
    medians = (f"{median(column):.1f} µs" for column in zip(*costs, strict=True))
    spread = f"{min(ratios):.2f}-{max(ratios):.2f}"
    print_row(scenario.name, *medians, f"{median(ratios):.2f}", spread, f"{peak:.0f} MB")


def main() -> None:
    parser = command_line(__doc__, rounds=5)
    parser.add_argument("--seconds", type=int, default=2, help="of load on each server in a round (%(default)s)")
    options = parser.parse_args()
    print_row("", "toolgate", "nginx", "multiple", "range", "peak memory")
    with nginx.upstream(LOAD_CORE) as upstream:
        for scenario in SCENARIOS:
            if options.filter in scenario.name:
                compare(scenario, upstream, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
