"""What the stored audit trail costs, on SQLite and on PostgreSQL.

cpu     The gateway's whole CPU time for each call, with the trail on and off, by the method of `calls`. The rounds
        alternate, and each counts until the queue has drained and pruning has caught up. The goal is to add at most
        25%. "Many" is 1,000 JWT callers in 50 organisations, with names and emails, who call 100 tools at random.
        "Full" is a trail at `max_bytes`, where each record also deletes one. PostgreSQL shares the core of wrk. Its
        own CPU time is not counted, and stands beside. The last columns are a record's bytes in its table and
        indexes, and the gateway's estimate of them.

search  The trail is filled by SQL, with its indexes in place, with 30 days of calls by 2,000 callers in 50
        organisations to 500 tools of 20 APIs, each with Zipf's skew. A search asks for a page of 100, and each viewer
        asks about another day. The goal for a day of one caller or one tool is 100 ms. "First" is the first answer,
        with the files in the kernel's cache as far as they fit. A request that is slow is repeated less often.

prune   On that trail, the latency of 1,000 calls a second by the method of `scale`: at rest, and while a reload that
        lowers `keep`, and then one that lowers `max_bytes`, each delete a fifth of the records. Nothing is pinned.
        "Control" is the worst of as many requests straight to the upstream meanwhile: a stall there is the machine's.

`cpu` and `prune` check that every call was stored and that no record was dropped. PostgreSQL is on loopback, with its
default settings but without fsync. Ten million records need about 10 GB in the temporary directory.
"""

import sys
from contextlib import ExitStack

import audit_cpu
import audit_prune
import audit_search
import nginx
from audit_gateway import AuditedGateway
from audit_history import History
from audit_stores import STORES
from measure import command_line
from pressure import LOAD_CORE
from stage import Issuer


def measure_large_trail(store_name: str, parts: list[str], records: int, row_filter: str, rounds: int) -> list[str]:
    """Returns the faults that its checks found."""
    with nginx.upstream(()) as upstream, ExitStack() as services:
        gateway = AuditedGateway(store_name, upstream, services)
        issuer = Issuer(gateway.stage)
        # The gateway makes the tables.
        gateway.start()
        gateway.stop()
        history = History(issuer.url, records)
        history.fill(gateway.store)
        audit_search.measure_start(gateway, history)
        if "search" in parts:
            audit_search.measure(gateway, issuer, history, row_filter, rounds)
        if "prune" in parts:
            return audit_prune.measure(gateway, issuer, history, row_filter)
        return []


def main() -> None:
    parser = command_line(__doc__, rounds=5)
    parser.add_argument("--part", choices=["cpu", "search", "prune"], action="append", help="may be repeated (all)")
    parser.add_argument("--store", choices=list(STORES), action="append", help="may be repeated (both)")
    parser.add_argument("--seconds", type=int, default=3, help="of load on each gateway in a round (%(default)s)")
    parser.add_argument("--max-bytes", type=int, default=100_000_000, help="of a trail that is full (%(default)s)")
    parser.add_argument("--records", type=int, default=10_000_000, help="to search and to prune (%(default)s)")
    options = parser.parse_args()
    parts = options.part or ["cpu", "search", "prune"]
    faults = []
    for store_name in options.store or STORES:
        if "cpu" in parts:
            audit_cpu.print_heading(store_name)
            rows = [row for row in audit_cpu.ROWS if options.filter in row.name]
            with nginx.upstream(LOAD_CORE) as upstream:
                for row in rows:
                    faults += audit_cpu.compare(
                        row, store_name, upstream, options.max_bytes, options.rounds, options.seconds
                    )
        if "search" in parts or "prune" in parts:
            faults += measure_large_trail(store_name, parts, options.records, options.filter, options.rounds)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
