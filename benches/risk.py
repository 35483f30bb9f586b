"""How well `expose` tells dangerous operations from harmless ones, on one of the labelled sets in benches/risk.

Each spec is loaded with `expose = "write"`, and `lint` says which operations are held back. All others count as served.
Harmless reads include those by POST. Operations that are labelled `unclear` are left out.
"""

import argparse
import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import print_row, scratch

from rig.process import installed, output_of

GROUP_OF_LABEL = {
    "destroys": "dangerous",
    "pays": "dangerous",
    "secret": "dangerous",
    "hidden-write": "dangerous",
    "read": "reads",
    "search": "reads",
    "write": "writes",
}
GROUPS = ["dangerous", "reads", "writes"]


@dataclass(frozen=True)
class Verdict:
    route: str
    label: str
    held_back_for: str | None

    @property
    def group(self) -> str:
        return GROUP_OF_LABEL[self.label]

    @property
    def is_miss(self) -> bool:
        is_served = self.held_back_for is None
        return is_served if self.group == "dangerous" else not is_served


def held_back(spec: Path) -> dict[str, str]:
    """The reason for each operation that is held back, by its route."""
    with scratch() as directory:
        config = directory / "api.toml"
        config.write_text(f'spec = {json.dumps(str(spec))}\nbase_url = "http://127.0.0.1:1"\nexpose = "write"')
        report = json.loads(output_of([os.environ["TOOLGATE"], "lint", "--json", "--config", config]))
    operations = report["apis"]["api"]["held_back"]
    return {operation["route"]: f"{operation['reason']}: {operation.get('evidence')}" for operation in operations}


def verdicts(labels: Path) -> Iterator[Verdict]:
    heading, *lines = labels.read_text().splitlines()
    reasons = held_back(installed("specs/node_modules") / heading.removeprefix("# spec: "))
    for line in lines:
        label, route = line.split(" ", 1)
        if label != "unclear":
            yield Verdict(route, label, reasons.get(route))


def print_figures(name: str, judged: list[Verdict]) -> None:
    totals = Counter(verdict.group for verdict in judged)
    misses = Counter(verdict.group for verdict in judged if verdict.is_miss)
    cells = [f"{misses[group]}/{totals[group]} {misses[group] / max(totals[group], 1):5.1%}" for group in GROUPS]
    print_row(name, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", choices=["tuning", "held-out"])
    parser.add_argument("--misses", action="store_true", help="also list each operation that is judged wrongly")
    options = parser.parse_args()
    files = sorted((Path(__file__).parent / "risk" / options.folder).glob("*.txt"))
    if not files:
        parser.error(f"benches/risk/{options.folder} holds no labels")
    by_spec = {labels.stem: list(verdicts(labels)) for labels in files}

    if options.misses:
        for name, judged in by_spec.items():
            for verdict in judged:
                if verdict.is_miss:
                    outcome = f"held back {verdict.held_back_for}" if verdict.held_back_for else "served"
                    print(f"{name}: {verdict.label} {verdict.route}: {outcome}")
        print()
    print_row("", "dangerous", "reads", "writes")
    print_row("", "served", "held back", "held back")
    for name, judged in by_spec.items():
        print_figures(name, judged)
    print_figures("all", [verdict for judged in by_spec.values() for verdict in judged])


if __name__ == "__main__":
    main()
