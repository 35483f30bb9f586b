#!/usr/bin/env python3
"""Fails on a dependency that no source file names, and on a crate whose licence is not an accepted one."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

# Each asks for no more than its notice, so the binary can be handed on under Apache-2.0.
ACCEPTED = {
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Zlib",
}

# These crates give a licence file in place of an expression. A new version must be read again.
READ_FROM_FILE = {("jsonpath-rust", "0.3.5"): "MIT"}

SOURCES = {None: ["src"], "dev": ["src", "tests/it", "benches"]}


def is_accepted(expression: str) -> bool:
    """Whether an SPDX expression can be met with accepted licences alone. Old crates write `/` for OR."""
    if group := re.search(r"\(([^()]*)\)", expression):
        return is_accepted(expression.replace(group[0], "MIT" if is_accepted(group[1]) else "refused"))
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ACCEPTED for name in choice.split(" AND ")) for choice in choices)


def licence_faults(packages: list[dict[str, Any]]) -> Iterator[str]:
    for package in packages:
        name, version = package["name"], package["version"]
        licence = package["license"] or READ_FROM_FILE.get((name, version), "no stated licence")
        if not is_accepted(licence):
            yield f"{name} {version} has {licence}, which is not accepted"


def unused(dependencies: list[dict[str, Any]]) -> Iterator[str]:
    for kind, folders in SOURCES.items():
        code = "".join(file.read_text() for folder in folders for file in (ROOT / folder).rglob("*.rs"))
        # A crate starts a path, or is named by a serde attribute.
        named = set(re.findall(r"(?<![\w:])(\w+)::", code)) | set(re.findall(r'with = "(\w+)"', code))
        for dependency in (each for each in dependencies if each["kind"] == kind):
            if (dependency["rename"] or dependency["name"]).replace("-", "_") not in named:
                yield f"{dependency['name']} is in Cargo.toml, and nothing in {', '.join(folders)} uses it"


def main() -> None:
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"]
    metadata = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
    packages = metadata["packages"]
    own = next(package for package in packages if package["id"] == metadata["resolve"]["root"])
    if faults := [*unused(own["dependencies"]), *licence_faults(packages)]:
        sys.exit("\n".join(faults))
    print(f"{len(own['dependencies'])} dependencies are used, and {len(packages)} crates have accepted licences")


if __name__ == "__main__":
    main()
