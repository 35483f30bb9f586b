"""Callers who have API keys, for tests in which it matters who calls."""

import hashlib
from collections.abc import Iterable

from rig.gateway import Gateway

NAMES = ["ann", "bob", "eve"]


def headers_of(caller: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {_key_of(caller)}"}


def access_settings(gateway: Gateway, apis: Iterable[str], calls_an_hour: int = 1_000_000) -> str:
    """The part of gateway.toml that lets each caller read and write the APIs."""
    scopes = ", ".join(f'"{api}:read", "{api}:write"' for api in apis)
    settings = f'[[quotas]]\nper = "caller"\nlimit = {calls_an_hour}\nwindow = "1h"\n'
    for caller in NAMES:
        digest = hashlib.sha256(gateway.secret(_key_of(caller)).encode()).hexdigest()
        settings += f'[[access.keys]]\nid = "{caller}"\nsha256 = "{digest}"\nscopes = [{scopes}]\n'
    return settings


def _key_of(caller: str) -> str:
    return f"ak_{caller:x<43}"
