"""The part `search` of `audit`: how soon a large trail answers."""

import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import median
from urllib.parse import urlencode

from audit_gateway import AuditedGateway
from audit_history import APIS, DAY_US, DAYS, HOUR_US, ORGS, TOOLS_PER_API, History, api_name, person, tool_name
from measure import print_row
from stage import Issuer

from rig.client import Json
from rig.web import Response, fetch

SECONDS_FOR_REPEATS = 2
DEEP_PAGES = 100
EXPORTED_DAYS = 3
COMMON_TOOL = tool_name(0, 0)
RARE_TOOL = tool_name(APIS - 1, TOOLS_PER_API - 1)


@dataclass(frozen=True)
class Viewer:
    name: str
    token: str


@dataclass(frozen=True)
class Asker:
    """Times requests to the management API, and prints their rows."""

    admin_url: str
    row_filter: str
    rounds: int

    def get(self, viewer: Viewer, path: str, query: Mapping[str, object]) -> Response:
        return fetch(f"{self.admin_url}{path}?{urlencode(query)}", {"Authorization": f"Bearer {viewer.token}"})

    def measure(self, name: str, viewer: Viewer, path: str, query: Mapping[str, object]) -> Json | None:
        """Returns the answer, unless the row is left out or the gateway gave up."""
        if self.row_filter not in name:
            return None
        times: list[float] = []
        while len(times) <= self.rounds and sum(times) < SECONDS_FOR_REPEATS:
            began = time.perf_counter()
            response = self.get(viewer, path, query)
            times.append(time.perf_counter() - began)
        cells = [viewer.name, f"{times[0] * 1e3:.1f} ms", f"{median(times[1:] or times) * 1e3:.1f} ms"]
        if response.status != 200:
            print_row(name, *cells, f"HTTP {response.status}", response.body.decode())
            return None
        answer: Json = response.json()
        print_row(name, *cells, f"{len(answer['calls' if path == '/api/audit' else 'totals']):,}")
        return answer

    def search(self, name: str, viewer: Viewer, span: dict[str, str], fields: dict[str, str]) -> None:
        answer = self.measure(name, viewer, "/api/audit", span | fields)
        for record in answer["calls"] if answer else ():
            assert span["since"] <= record["timestamp"] < span["until"], record
            for field, value in fields.items():
                assert record["email" if "@" in value else field] == value, record


def timestamp(microseconds: int) -> str:
    return datetime.fromtimestamp(microseconds / 1e6, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def span_of(end_us: int, length_us: int) -> dict[str, str]:
    return {"since": timestamp(end_us - length_us), "until": timestamp(end_us)}


def measure_start(gateway: AuditedGateway, history: History) -> None:
    """Starts the gateway on the store that has been filled."""
    sizes = gateway.store.bytes_per_record()
    began = time.perf_counter()
    gateway.start()
    ready = time.perf_counter() - began
    print()
    print_row(gateway.store.name, "ready", "on disk", "estimate")
    print_row(f"{history.records:,} records", f"{ready * 1e3:.0f} ms", *sizes)


def measure(gateway: AuditedGateway, issuer: Issuer, history: History, row_filter: str, rounds: int) -> None:
    def viewer(name: str, claims: Mapping[str, str], *roles: str) -> Viewer:
        return Viewer(name, issuer.token(**claims, roles=roles, scope="toolgate:read"))

    auditor = viewer("auditor", {"sub": "auditor"}, "auditor")
    admin = viewer("large admin", person(-1, org=0), "admin")
    small_admin = viewer("small admin", person(-2, org=ORGS - 1), "admin")
    member = viewer("busy member", history.people[0])
    viewers = [auditor, admin, small_admin, member]
    asker = Asker(gateway.admin_url, row_filter, rounds)
    # The gateway fetches the issuer's keys for the first token, which is no part of a search.
    assert asker.get(auditor, "/api/account", {}).status == 200

    print()
    print_row("GET /api/audit", "as", "first", "median", "records")
    measure_searches(asker, viewers, history)
    measure_deep_page(asker, auditor, history)
    print()
    print_row("GET /api/audit/totals", "as", "first", "median", "groups")
    measure_totals(asker, [auditor, admin, member], history)
    print()
    print_row("toolgate audit", "records", "a second")
    for flag in ("--jsonl", "--csv"):
        if row_filter in flag:
            measure_export(gateway, history, flag)


def measure_searches(asker: Asker, viewers: list[Viewer], history: History) -> None:
    of_a_day = {
        "common caller": {"caller": history.caller_id(history.people[0])},
        "rare caller": {"caller": history.caller_id(history.people[-1])},
        "common tool": {"tool": COMMON_TOOL},
        "rare tool": {"tool": RARE_TOOL},
        "rare API": {"api": api_name(APIS - 1)},
        "rare outcome": {"outcome": "timeout"},
        "email": {"caller": history.people[-1]["email"]},
    }
    for name, fields in of_a_day.items():
        for days_ago, viewer in enumerate(viewers, start=1):
            asker.search(f"day, {name}", viewer, span_of(history.end_us - days_ago * DAY_US, DAY_US), fields)

    asker.search("month, common tool", viewers[0], span_of(history.end_us, DAYS * DAY_US), {"tool": COMMON_TOOL})

    # Both values of the last are common, so that no index alone can tell that nothing matches.
    matching_nothing = {
        "unknown tool": {"tool": "no_such_tool"},
        "tool of another API": {"tool": COMMON_TOOL, "api": api_name(1)},
    }
    for name, fields in matching_nothing.items():
        for period, length_us in {"day": DAY_US, "month": DAYS * DAY_US}.items():
            asker.search(f"{period}, {name}", viewers[0], span_of(history.end_us, length_us), fields)


def measure_deep_page(asker: Asker, auditor: Viewer, history: History) -> None:
    query: dict[str, object] = {}
    pages = min(DEEP_PAGES, history.records // 2000)
    for _ in range(pages):
        query = {"cursor": asker.get(auditor, "/api/audit", query | {"limit": 1000}).json()["next"]}
    asker.measure(f"page after {pages * 1000:,} records", auditor, "/api/audit", query)


def measure_totals(asker: Asker, viewers: list[Viewer], history: History) -> None:
    periods = [("hour", HOUR_US, "minute"), ("day", DAY_US, "hour"), ("month", DAYS * DAY_US, "day")]
    for period, length_us, by_time in periods:
        for grouping in (by_time, "tool", "caller"):
            for viewer in viewers:
                query = span_of(history.end_us, length_us) | {"by": grouping}
                answer = asker.measure(f"{period} by {grouping}", viewer, "/api/audit/totals", query)
                if answer and period == "month" and viewer.name == "auditor":
                    assert sum(group["calls"] for group in answer["totals"]) == history.records


def measure_export(gateway: AuditedGateway, history: History, flag: str) -> None:
    files = gateway.stage.gateway
    since_us = history.end_us - EXPORTED_DAYS * DAY_US
    places = ["--dir", str(files.directory), "--state-dir", files.env["TOOLGATE_STATE_DIR"]]
    command = [files.binary, "audit", *places, "--since", timestamp(since_us), flag]
    lines = 0
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as export:
        assert export.stdout
        while chunk := export.stdout.read(1 << 16):
            lines += chunk.count(b"\n")
    seconds = time.perf_counter() - began
    records = lines - 1 if flag == "--csv" else lines
    assert export.returncode == 0
    assert records == gateway.store.number(f"SELECT count(*) FROM audit WHERE at >= {since_us}")
    print_row(f"{flag}, {EXPORTED_DAYS} days", f"{records:,}", f"{records / seconds:,.0f}")
