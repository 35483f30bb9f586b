"""The part `cpu` of `audit`: what storing its record adds to the CPU time of a call."""

from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

import nginx
import orders
from audit_gateway import ROOMY, AuditedGateway
from audit_history import person
from measure import print_row
from pressure import LOAD_CORE, SERVER_CORE, Load
from scenarios import READ, WRITE
from stage import Issuer, key_and_quota

from rig.client import Client, Json

MANY_CALLERS = 1000
MANY_TOOLS = ["get_order", *(f"get_archive{n}" for n in range(99))]


@dataclass(frozen=True)
class Row:
    name: str
    params: Json
    has_many_callers: bool = False
    is_full: bool = False


ROWS = [
    Row("read 1 KB", READ.params),
    Row("write 20 lines", WRITE.params),
    Row("read 1 KB, many", READ.params, has_many_callers=True),
    Row("read 1 KB, full", READ.params, is_full=True),
    Row("read 1 KB, many and full", READ.params, has_many_callers=True, is_full=True),
]


def print_heading(store_name: str) -> None:
    print()
    print_row(f"CPU per call, {store_name}", "off", "on", "added", "range", "PostgreSQL's", "on disk", "estimate")


def start(row: Row, gateway: AuditedGateway, upstream: nginx.Nginx) -> Load:
    stage = gateway.stage
    if row.has_many_callers:
        issuer = Issuer(stage)
        stage.credentials = [issuer.token(**person(n, org=n % 50)) for n in range(MANY_CALLERS)]
    else:
        key_and_quota(stage)
    gateway.store.pin(int(LOAD_CORE[-1]))
    server = gateway.start(SERVER_CORE)
    headers, body = Client(gateway.url, headers=stage.headers()).request("tools/call", row.params, request_id="@id")
    load = Load(
        server,
        gateway.url,
        headers,
        body,
        orders.MARK,
        upstream,
        stage.credentials,
        tools=MANY_TOOLS if row.has_many_callers else (),
        wait_until_idle=gateway.wait_until_stored,
    )
    load.meet_every_caller()
    load.microseconds_each(1)
    return load


def compare(row: Row, store_name: str, upstream: nginx.Nginx, max_bytes: int, rounds: int, seconds: int) -> list[str]:
    """Prints the row, and returns the faults that its checks found."""
    with ExitStack() as services:
        # One of the API's tools is the write.
        tools = len(MANY_TOOLS) + 1 if row.has_many_callers else 2
        without_trail = AuditedGateway(store_name, upstream, services, tools)
        without_trail.set_bounds(keep="0s")
        load_without_trail = start(row, without_trail, upstream)
        gateway = AuditedGateway(store_name, upstream, services, tools)
        gateway.set_bounds(max_bytes=max_bytes if row.is_full else ROOMY)
        load = start(row, gateway, upstream)
        store = gateway.store
        while row.is_full and store.number("SELECT max(id) FROM audit") < max_bytes:
            load.microseconds_each(seconds)

        costs_off, costs_on, server_costs = [], [], []
        for _ in range(rounds):
            costs_off.append(load_without_trail.microseconds_each(seconds))
            calls_before = gateway.calls()
            server_cpu_before = store.server_cpu_seconds()
            costs_on.append(load.microseconds_each(seconds))
            server_cpu = store.server_cpu_seconds() - server_cpu_before
            server_costs.append(server_cpu / (gateway.calls() - calls_before) * 1e6)
        gateway.wait_until_stored()

        added = [(on / off - 1) * 100 for on, off in zip(costs_on, costs_off, strict=True)]
        print_row(
            row.name,
            f"{median(costs_off):.1f} µs",
            f"{median(costs_on):.1f} µs",
            f"{median(added):.0f}%",
            f"{min(added):.0f} to {max(added):.0f}",
            f"{median(server_costs):.1f} µs" if any(server_costs) else "",
            *store.bytes_per_record(),
        )
        assert without_trail.store.number("SELECT count(*) FROM audit") == 0, "the trail that is off has records"
        if not row.is_full:
            return gateway.faults(row.name, store.number("SELECT count(*) FROM audit WHERE kind = 'call'"))
        # The totals still count the records that have been deleted.
        faults = gateway.faults(row.name, store.number("SELECT sum(calls) FROM audit_totals WHERE subject = 'tool'"))
        if store.number("SELECT max(id) - min(id) FROM audit") > max_bytes:
            faults.append(f"{store.name}, {row.name}: pruning did not keep up")
        return faults
