"""A PostGraphile on a PostgreSQL whose row-level security gives each user only their own notes."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jwt

from rig.process import Process, free_port, installed, output_of
from rig.web import fetch

SCHEMA = """
    create role member;
    create role postgraphile login noinherit in role member;
    create table notes (
        id serial primary key,
        author text not null default current_setting('jwt.claims.sub'),
        title text not null,
        share_token text
    );
    alter table notes enable row level security;
    create policy own_notes on notes using (author = current_setting('jwt.claims.sub'));
    grant all on notes, notes_id_seq to member;
"""


@dataclass(frozen=True)
class PostGraphile:
    url: str
    signing_key: str

    def token_for(self, user: str) -> str:
        claims = {"sub": user, "role": "member", "aud": "postgraphile", "exp": int(time.time()) + 3600}
        return jwt.encode(claims, self.signing_key, "HS256")


@contextmanager
def running_postgraphile(root: Path) -> Iterator[PostGraphile]:
    port, key = free_port(), secrets.token_hex(32)
    with _running_postgres(root) as address:
        command = [
            *("node", str(installed("npm/node_modules/postgraphile/cli.js")), "--host=127.0.0.1", f"--port={port}"),
            *(f"--connection=postgres://postgraphile@{address}/postgres", f"--jwt-secret={key}"),
            "--extended-errors=errcode",
        ]
        api = PostGraphile(f"http://127.0.0.1:{port}/graphql", key)
        probe = ({"Content-Type": "application/json"}, '{"query": "{ __typename }"}')
        with Process(command, root / "postgraphile.log") as server:
            server.wait_until(lambda: fetch(api.url, *probe).status == 200, interval=0.25)
            yield api


@contextmanager
def _running_postgres(root: Path) -> Iterator[str]:
    port = free_port()
    launcher = []
    with tempfile.TemporaryDirectory() as data:
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            shutil.chown(data, "nobody")
            launcher = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
            # It must still reach its own programs in a checkout that only root may enter, such as one in /root.
            launcher += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
            launcher += ["--securebits=+no_setuid_fixup"]
        output_of([*launcher, "initdb", "--pgdata", data, "--username=postgres", "--auth=trust", "--no-sync"])
        command = [*launcher, "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with Process(command, root / "postgres.log") as server:
            server.wait_until(lambda: "ready to accept connections" in server.log())
            output_of(["psql", f"postgres://postgres@127.0.0.1:{port}", "--command", SCHEMA])
            yield f"127.0.0.1:{port}"
