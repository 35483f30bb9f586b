"""A month of calls, made up from a fixed seed, and stored as the gateway would have stored them."""

import random
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from audit_stores import Store

HOUR_US = 3_600_000_000
DAY_US = 24 * HOUR_US
DAYS = 30
CALLERS = 2000
ORGS = 50
APIS = 20
TOOLS_PER_API = 25
APIS_PER_CALLER = 3
ROWS_PER_DRAW = 10_000
COLUMNS = [
    *("id", "at", "duration_us", "kind", "request_id"),
    *("caller", "org", "name", "email", "client"),
    *("api", "tool", "revision", "route"),
    *("outcome", "cause", "upstream_status"),
]
OUTCOMES = {
    ("ok", None, 200): 95_000,
    ("upstream_error", "The API answered 404.", 404): 3_000,
    ("invalid_arguments", "The argument `id` is missing.", None): 1_500,
    ("rate_limited", "The caller's quota is used up.", None): 495,
    ("timeout", "The API did not answer in time.", None): 5,
}
"""The outcome, its cause and the upstream's status, with their share of 100,000 calls."""


def person(number: int, org: int) -> dict[str, str]:
    """Returns the claims of a caller's token."""
    return {
        "sub": str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))),
        "org": f"org-{org}",
        "name": f"Caller {number}",
        "email": f"caller-{number}@org-{org}.example.com",
    }


def api_name(api: int) -> str:
    return f"service{api}"


def tool_name(api: int, tool: int) -> str:
    """The lower the numbers are, the more it is called."""
    return f"get_service{api}_item{tool}"


def zipf(count: int) -> list[float]:
    return [1 / rank for rank in range(1, count + 1)]


@dataclass(frozen=True)
class Part:
    """Some columns of a record, with the lengths from which the gateway estimates its size."""

    values: tuple[str | int | None, ...]
    text_bytes: int
    indexed_bytes: int

    @staticmethod
    def of(values: tuple[str | int | None, ...], indexed: tuple[str, ...] = ()) -> "Part":
        text_bytes = sum(len(value) for value in values if isinstance(value, str))
        return Part(values, text_bytes, sum(len(value) for value in indexed))


class History:
    def __init__(self, issuer_url: str, records: int) -> None:
        self.records = records
        self.end_us = time.time_ns() // 1000
        self.start_us = self.end_us - DAYS * DAY_US
        self._issuer_url = issuer_url
        self._random = random.Random(1)
        orgs = self._random.choices(range(ORGS), zipf(ORGS), k=CALLERS)
        # The busiest and the quietest caller are in the largest organisation, so that its admin can ask about both.
        orgs[0] = orgs[-1] = 0
        self.people = [person(number, org) for number, org in enumerate(orgs)]
        """The busiest comes first."""

    def caller_id(self, claims: dict[str, str]) -> str:
        return f"{self._issuer_url}#{claims['sub']}"

    def fill(self, store: Store) -> None:
        store.insert(COLUMNS, self._rows(store))
        store.ask("DELETE FROM progress WHERE name = 'audit'")
        store.ask("INSERT INTO progress (name, position) SELECT 'audit', max(id) FROM audit")
        for day in range(self.start_us - self.start_us % DAY_US, self.end_us, DAY_US):
            for subject in ("tool", "caller"):
                store.ask(f"""
                    INSERT INTO audit_totals
                    SELECT at - at % {HOUR_US}, '{subject}', org, api, {subject},
                        count(*), count(*) FILTER (WHERE outcome <> 'ok'), sum(duration_us)
                    FROM audit WHERE at >= {day} AND at < {day + DAY_US} GROUP BY 1, 3, 4, 5 ORDER BY 1, 3, 4, 5
                """)
        store.settle()

    def _rows(self, store: Store) -> Iterator[tuple[object, ...]]:
        pairs, weights = self._callers_and_tools()
        cumulative_weights = list(accumulate(weights))
        outcomes = [Part.of(values) for values in OUTCOMES]
        record_id = 0
        for first in range(0, self.records, ROWS_PER_DRAW):
            numbers = range(first, min(first + ROWS_PER_DRAW, self.records))
            drawn_pairs = self._random.choices(pairs, cum_weights=cumulative_weights, k=len(numbers))
            drawn_outcomes = self._random.choices(outcomes, list(OUTCOMES.values()), k=len(numbers))
            for number, (caller, tool), outcome in zip(numbers, drawn_pairs, drawn_outcomes, strict=True):
                at = self.start_us + number * DAYS * DAY_US // self.records
                duration_us = 5000 + self._random.getrandbits(18)
                request_id = str(number % 1000)
                text_bytes = len("call") + len(request_id) + caller.text_bytes + tool.text_bytes + outcome.text_bytes
                index_bytes = int(store.index_factor * (caller.indexed_bytes + tool.indexed_bytes))
                record_id += store.row_overhead + text_bytes + index_bytes
                yield (record_id, at, duration_us, "call", request_id, *caller.values, *tool.values, *outcome.values)

    def _callers_and_tools(self) -> tuple[list[tuple[Part, Part]], list[float]]:
        """Returns each pair of a caller and a tool that occurs, and how often it does. A caller uses a few APIs."""
        tools_by_api = [[self._tool(api, tool) for tool in range(TOOLS_PER_API)] for api in range(APIS)]
        pairs = []
        weights = []
        for claims, caller_weight in zip(self.people, zipf(CALLERS), strict=True):
            caller_id = self.caller_id(claims)
            values = (caller_id, claims["org"], claims["name"], claims["email"], "desktop-agent")
            caller = Part.of(values, indexed=(caller_id, claims["org"], claims["email"]))
            for tools in self._random.choices(tools_by_api, zipf(APIS), k=APIS_PER_CALLER):
                for tool, tool_weight in zip(tools, zipf(TOOLS_PER_API), strict=True):
                    pairs.append((caller, tool))
                    weights.append(caller_weight * tool_weight)
        return pairs, weights

    def _tool(self, api: int, tool: int) -> Part:
        names = (api_name(api), tool_name(api, tool))
        route = f"GET /items{tool}/{self._random.getrandbits(48):012x}"
        return Part.of((*names, f"{api:012x}", route), indexed=names)
