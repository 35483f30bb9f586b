"""The part `prune` of `audit`: the latency of calls while the gateway deletes much of a large trail."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles
from threading import Event

from audit_gateway import AuditedGateway
from audit_history import DAY_US, DAYS, History, person
from measure import print_row
from pacing import timed_calls
from scenarios import READ
from stage import Issuer
from wire import as_bytes

from rig.client import Client

RATE = 1000
SECONDS_AT_REST = 15
SECONDS_TO_GIVE_UP = 1800
DELETED_DAYS = DAYS // 5
FIRST_ID = "SELECT min(id) FROM audit"


def latency_cells_until(gateway: AuditedGateway, request: bytes, is_done: Callable[[], bool]) -> list[str]:
    done = Event()

    def call(url: str, request: bytes) -> list[float]:
        times = []
        for latency in timed_calls(url, request, RATE):
            times.append(latency)
            if done.is_set():
                break
        return times

    deadline = time.monotonic() + SECONDS_TO_GIVE_UP
    with ThreadPoolExecutor() as threads:
        caller = threads.submit(call, gateway.url, request)
        direct = f"{gateway.stage.upstream_url}/orders/1kb"
        control = threads.submit(call, direct, as_bytes(direct, {}, ""))
        try:
            while not caller.done():
                time.sleep(0.5)
                if is_done():
                    break
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the records were not deleted in {SECONDS_TO_GIVE_UP} s")
        finally:
            done.set()
    times = caller.result()
    figures = [median(times), quantiles(times, n=100)[98], max(times), max(control.result())]
    return [f"{figure:.3f} ms" for figure in figures]


def measure(gateway: AuditedGateway, issuer: Issuer, history: History, row_filter: str) -> list[str]:
    """Prints the rows, and returns the faults that its checks found."""
    store = gateway.store
    client = Client(gateway.url, headers={"Authorization": f"Bearer {issuer.token(**person(0, org=0))}"})
    request = as_bytes(client.url, *client.request("tools/call", READ.params))
    # The gateway fetches the issuer's keys, and connects to the upstream.
    client.result("tools/call", READ.params)

    def measure_deletion(name: str, first_kept_id: int, lower_bound: Callable[[], None]) -> None:
        doomed = store.number(f"SELECT count(*) FROM audit WHERE id < {first_kept_id}")
        began = time.perf_counter()
        lower_bound()
        cells = latency_cells_until(gateway, request, lambda: store.number(FIRST_ID) >= first_kept_id)
        print_row(name, *cells, f"{doomed:,}", f"{time.perf_counter() - began:.1f} s")

    def first_id_after(days: int) -> int:
        return store.number(f"SELECT id FROM audit WHERE at >= {history.start_us + days * DAY_US} ORDER BY at LIMIT 1")

    print()
    print_row(f"{RATE:,} calls a second", "median", "p99", "worst", "control", "deleted", "in")
    rest_ends = time.monotonic() + SECONDS_AT_REST

    def has_rested() -> bool:
        # The other rows watch the store in this way too.
        store.number(FIRST_ID)
        return time.monotonic() > rest_ends

    print_row("at rest", *latency_cells_until(gateway, request, has_rested))
    if row_filter in "lower keep":
        keep = f"{DAYS - DELETED_DAYS}d"
        measure_deletion("lower keep", first_id_after(DELETED_DAYS), lambda: gateway.set_bounds(keep=keep))
    if row_filter in "lower max_bytes":
        first_kept_id = first_id_after(2 * DELETED_DAYS)
        # The records get nine tenths of `max_bytes`.
        max_bytes = (store.number("SELECT max(id) FROM audit") - first_kept_id) * 10 // 9
        measure_deletion("lower max_bytes", first_kept_id, lambda: gateway.set_bounds(max_bytes=max_bytes))
    gateway.wait_until_stored()
    return gateway.faults("pruning", store.number("SELECT count(*) FROM audit WHERE api = 'orders'"))
