"""A gateway that serves the shop, with the ways to call it and to ask for its records."""

import hashlib
import json
import os
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from records.shop import AUDIENCE, FILES, SCOPES, Shop
from rig.client import Client, Json, failure_of
from rig.gateway import Gateway
from rig.process import PATIENCE, free_port, wait_for
from rig.web import Response, fetch

SPARE_KEYS = [f"spare-{number}" for number in range(8)]
"""These are there to be revoked."""
KEYS = {
    "admin": 'org = "acme"\nroles = ["admin"]',
    "ann": 'org = "acme"\nowner = "alice"',
    "bob": 'org = "acme"',
    "eve": 'org = "globex"',
    "loner": "",
    "lone-admin": 'roles = ["admin"]',
    "acme-auditor": 'org = "acme"\nroles = ["auditor"]',
    "auditor": 'roles = ["auditor"]',
} | dict.fromkeys(SPARE_KEYS, 'org = "acme"')
SEALING_KEYS = {"old": "0123456789abcdef" * 4, "new": "fedcba9876543210" * 4}
CAN_ASK_A_PERSON: Json = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}


def credential_of(caller: str) -> str:
    """A caller is the id of one of `KEYS`, or else a credential."""
    return f"ak_{caller:x<43}" if caller in KEYS else caller


def outcome_of(result: Json) -> str:
    """Gives `ok`, or the failure's code."""
    return str(failure_of(result)["code"]) if result.get("isError") else "ok"


class Replica(Gateway):
    """It keeps its records in PostgreSQL if `database` is a URL, and otherwise in SQLite."""

    def __init__(self, root: Path, shop: Shop, database: str | None = None) -> None:
        super().__init__(root)
        self.shop = shop
        self.database = database
        self.sealing_keys = ["old"] if database else []
        self.state = Path(self.env["TOOLGATE_STATE_DIR"])
        self.admin_address = f"127.0.0.1:{free_port()}"
        self.env["SHOP_URL"] = shop.url
        self.write(FILES | {f"{name}.key": self.secret(key) for name, key in SEALING_KEYS.items()})
        self.configure()

    def configure(self, settings: str = "") -> None:
        """Writes gateway.toml, with these further settings."""
        lines = [f'admin_listen = "{self.admin_address}"']
        if self.database:
            self.env["DATABASE_URL"] = self.database
            lines.append('store.postgres = { env = "DATABASE_URL" }')
        if self.sealing_keys:
            files = ", ".join(f'{{ file = "{name}.key" }}' for name in self.sealing_keys)
            lines.append(f"sealing_keys = [{files}]")
        lines += [settings, "[[quotas]]", 'per = "caller"', "limit = 1_000_000", 'window = "1h"']
        lines += ["[[access.issuers]]", f'issuer = "{self.shop.url}"', f'audiences = ["{AUDIENCE}"]']
        lines += ['org_claim = "org"', "[access.issuers.introspection]", f'url = "{self.shop.url}/introspect"']
        lines += ['client_id = "toolgate"', 'client_secret = { env = "INTROSPECTION_SECRET" }']
        self.env["INTROSPECTION_SECRET"] = self.secret("the-introspection-secret")
        for name, details in KEYS.items():
            digest = hashlib.sha256(self.secret(credential_of(name)).encode()).hexdigest()
            lines += ["[[access.keys]]", f'id = "{name}"', f'sha256 = "{digest}"', f"scopes = {SCOPES}", details]
        self.write({"gateway.toml": "\n".join(lines)})

    def restart(self) -> None:
        self.stop()
        self.start()

    def kill(self) -> None:
        assert self.process is not None
        self.process.kill()
        self.process = None

    def start_unready(self) -> None:
        """Returns once it answers, whether or not it is ready."""
        self.spawn().wait_until(lambda: fetch(self.url("/health")).status == 200)

    def wait_until_ready(self) -> None:
        assert self.process is not None
        self.process.wait_until(self.is_ready)

    def is_ready(self) -> bool:
        return fetch(self.url("/ready")).status == 200

    def wait_for_log(self, text: str, times: int = 1) -> None:
        wait_for(f"the log to say {text!r}", lambda: self.log().count(text) >= times)

    def metric(self, name: str) -> float | None:
        lines = fetch(f"http://{self.admin_address}/metrics").body.decode().splitlines()
        for line in lines:
            if line.startswith(f"{name} "):
                return float(line.split()[1])
        return None

    def wait_for_store(self, is_up: bool) -> None:
        wait_for("the heartbeat to notice", lambda: self.metric("toolgate_records_up") == is_up)

    def client(self, caller: str = "ann", api: str = "shop") -> Client:
        return Client(self.url(f"/mcp/{api}"), headers={"Authorization": f"Bearer {credential_of(caller)}"})

    def call(self, tool: str, caller: str = "ann", **arguments: object) -> Json:
        return self.client(caller).call(tool, arguments)

    def admits(self, caller: str) -> bool:
        status = self.client(caller).send("tools/list", {}).status
        assert status in (200, 401)
        return status == 200

    def ask_a_person(self, item: str) -> Json:
        """Begins to delete an item, from a client that can show a form."""
        params = {"name": "delete_item", "arguments": {"name": item}, "_meta": CAN_ASK_A_PERSON}
        return self.client().result("tools/call", params)

    def accept(self, item: str, question: Json) -> str:
        params = {"name": "delete_item", "arguments": {"name": item}, "_meta": CAN_ASK_A_PERSON}
        answer = {"requestState": question["requestState"], "inputResponses": {"approval": {"action": "accept"}}}
        return outcome_of(self.client().result("tools/call", params | answer))

    def next_link(self) -> Json:
        """The arguments that ask for the second page of items."""
        note = self.call("list_items")["content"][1]["text"]
        return dict(json.loads(note.split("with these arguments: ")[1].splitlines()[0]))

    def opens(self, link: Json) -> bool:
        return outcome_of(self.client().call("list_items", link)) == "ok"

    def request(self, path: str, asker: str = "admin", body: Json | None = None, **query: object) -> Response:
        """A request to the management API, which is a POST if it has a body."""
        headers = {"Authorization": f"Bearer {credential_of(asker)}", "Content-Type": "application/json"}
        url = f"http://{self.admin_address}/api/{path}?{urlencode(query)}"
        return fetch(url, headers, None if body is None else json.dumps(body))

    def get(self, path: str, asker: str = "admin", **query: object) -> Any:
        response = self.request(path, asker, None, **query)
        assert response.status == 200, response.body
        return response.json()

    def revoke(self, key: str) -> Response:
        return self.request(f"keys/{key}/revoke", body={})

    def listed_as_revoked(self) -> list[str]:
        keys = json.loads(self.run("keys", "list", "--json"))["keys"]
        return [key["id"] for key in keys if key["status"] == "revoked"]

    def revisions(self) -> list[str]:
        return [each["revision"] for each in self.get("apis/shop/revisions")["revisions"]]

    def edit_spec(self, spec: str) -> str:
        """Returns the new revision, once it is served."""
        before = self.get("apis/shop")["revision"]
        self.write({"shop.yaml": spec})
        wait_for("the edit to be served", lambda: self.get("apis/shop")["revision"] != before)
        return str(self.get("apis/shop")["revision"])

    def records(self, asker: str = "auditor", limit: int = 1000, **filters: object) -> list[Json]:
        """The records on all pages, the newest first."""
        page = self.get("audit", asker, limit=limit, **filters)
        records = list(page["calls"])
        while page["next"]:
            page = self.get("audit", asker, limit=limit, cursor=page["next"], **filters)
            records += page["calls"]
        return records

    def wait_for_records(self, count: int, **filters: Any) -> list[Json]:
        """Waits for this many finished records, and fails if there are more."""

        def finished() -> list[Json]:
            return [record for record in self.records(**filters) if record["outcome"] != "unfinished"]

        wait_for(f"{count} records", lambda: len(finished()) >= count)
        records = self.records(**filters)
        assert len(records) == count, records
        return records

    def command(self, *arguments: str) -> list[str]:
        return [self.binary, *arguments, "--dir", str(self.directory)]

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs a toolgate command on this gateway's directories."""
        env = os.environ | self.env | {"TOOLGATE_LOG": "warn"}
        command = self.command(*arguments)
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False)

    def run(self, *arguments: str) -> str:
        """The output of a toolgate command that must succeed."""
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout
