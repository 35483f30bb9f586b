"""A PostGraphile on a PostgreSQL whose row-level security gives each user only their own notes."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jwt

from parts.postgres import Postgres
from rig.process import Process, free_port, installed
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
    with Postgres(root) as postgres:
        postgres.ask(SCHEMA)
        command = [
            *("node", str(installed("npm/node_modules/postgraphile/cli.js")), "--host=127.0.0.1", f"--port={port}"),
            *(f"--connection=postgres://postgraphile@127.0.0.1:{postgres.port}/postgres", f"--jwt-secret={key}"),
            "--extended-errors=errcode",
        ]
        api = PostGraphile(f"http://127.0.0.1:{port}/graphql", key)
        probe = ({"Content-Type": "application/json"}, '{"query": "{ __typename }"}')
        with Process(command, root / "postgraphile.log") as server:
            server.wait_until(lambda: fetch(api.url, *probe).status == 200, interval=0.25)
            yield api
