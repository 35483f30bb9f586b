"""Replicas that share a Valkey open each other's next links, with no `signing_key`."""

import json

from parts.valkey import Valkey
from rig.client import Client, body_of
from rig.gateway import Gateway
from rig.process import wait_for
from rig.upstream import Reply

SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "People", "version": "1"},
    "paths": {"/people": {"get": {"operationId": "people", "responses": {"200": {"description": "A page"}}}}},
}


def page(request):
    if request.target.endswith("resume=second"):
        return Reply(b'{"value": [{"id": 2}]}')
    return Reply(b'{"value": [{"id": 1}], "@odata.nextLink": "/people?resume=second"}')


def test_a_link_opens_on_another_replica_and_after_a_restart(tmp_path, gateway, upstream):
    upstream.routes["/people"] = page
    api = f'spec = "spec.json"\nbase_url = "{upstream.url}"\nexpose = "read"\n'
    with Valkey(tmp_path / "valkey") as valkey, Gateway(tmp_path / "replica") as other:
        for replica in (gateway, other):
            replica.write({"spec.json": SPEC, "people.toml": api, "gateway.toml": f'store.redis = "{valkey.url}"\n'})
            replica.start()
        wait_for("the shared store", lambda: "the shared store is connected" in other.log())

        note = Client(gateway.url("/mcp/people")).call("people")["content"][1]["text"]
        arguments = json.loads(note.split("with these arguments: ")[1].splitlines()[0])
        assert list(arguments) == ["_continue"]
        gateway.stop()
        gateway.start()
        for replica in (other, gateway):
            assert body_of(Client(replica.url("/mcp/people")).call("people", arguments))["value"] == [{"id": 2}]
