"""Revoking a key through the management API, with two replicas on a Valkey that fails."""

import hashlib

from parts.valkey import Valkey
from rig.client import STATELESS, Client, body_of
from rig.gateway import Gateway
from rig.process import wait_for

MANAGEMENT = 'spec = "builtin:management"\n[tools.api_keys_revoke]\nenabled = true\n'


def credential(name):
    return f"ak_{name:x<43}"


def start(gateway, valkey):
    settings = f'store.redis = "{valkey.url}"\n'
    for name in ("admin", "early", "late"):
        digest = hashlib.sha256(gateway.secret(credential(name)).encode()).hexdigest()
        settings += f'[[access.keys]]\nid = "{name}"\nsha256 = "{digest}"\n'
        settings += 'roles = ["admin"]\nscopes = ["toolgate:write"]\n'
    gateway.write({"gateway.toml": settings, "ops.toml": MANAGEMENT})
    gateway.start()
    wait_for("the shared store", lambda: "the shared store is connected" in gateway.log())


def client_of(gateway, name):
    return Client(gateway.url("/mcp/ops"), STATELESS, {"Authorization": f"Bearer {credential(name)}"})


def revoke(gateway, name):
    return body_of(client_of(gateway, "admin").call("api_keys_revoke", {"id": name, "confirm": True}))["reach"]


def is_refused(gateway, name):
    return client_of(gateway, name).send("tools/list", {}).status == 401


def test_a_revocation_reaches_the_other_replica_and_outlasts_the_shared_store(tmp_path, gateway):
    with Valkey(tmp_path / "valkey") as valkey, Gateway(tmp_path / "replica") as replica:
        start(gateway, valkey)
        start(replica, valkey)
        assert not is_refused(replica, "early")
        assert revoke(gateway, "early") == "everywhere"
        wait_for("the other replica to refuse the key", lambda: is_refused(replica, "early"))

        valkey.kill()
        assert revoke(gateway, "late") == "local"
        assert is_refused(gateway, "late")
        assert is_refused(replica, "early")
        assert not is_refused(replica, "late")

        valkey.start()
        wait_for("the other replica to catch up", lambda: is_refused(replica, "late"))
