"""Revoking a key through the management API, with two replicas on a Valkey that fails."""

import hashlib

from parts.valkey import Valkey
from rig.client import STATELESS, Client, body_of
from rig.gateway import Gateway
from rig.process import wait_for
from rig.web import fetch

MANAGEMENT = 'spec = "builtin:management"\n[tools.api_keys_revoke]\nenabled = true\n'


def credential(name):
    return f"ak_{name:x<43}"


def configure(gateway, valkey):
    settings = f'store.redis = "{valkey.url}"\n'
    for name in ("admin", "early", "late"):
        digest = hashlib.sha256(gateway.secret(credential(name)).encode()).hexdigest()
        settings += f'[[access.keys]]\nid = "{name}"\nsha256 = "{digest}"\n'
        settings += 'roles = ["admin"]\nscopes = ["toolgate:write"]\n'
    gateway.write({"gateway.toml": settings, "ops.toml": MANAGEMENT})


def start(gateway, valkey):
    configure(gateway, valkey)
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


def test_a_new_replica_is_not_ready_and_admits_no_key_until_it_has_read_the_revocations(tmp_path, gateway):
    with Valkey(tmp_path / "valkey") as valkey, Gateway(tmp_path / "replica") as replica:
        start(gateway, valkey)
        assert revoke(gateway, "early") == "everywhere"
        configure(replica, valkey)
        with valkey.frozen():
            replica.spawn().wait_until(lambda: fetch(replica.url("/health")).status == 200)
            assert fetch(replica.url("/ready")).status == 503
            assert is_refused(replica, "early")
            assert is_refused(replica, "late")
            assert fetch(gateway.url("/ready")).status == 200
            assert not is_refused(gateway, "late")
        wait_for("the replica to be ready", lambda: fetch(replica.url("/ready")).status == 200)
        assert is_refused(replica, "early")
        assert not is_refused(replica, "late")


def test_a_valkey_that_takes_no_writes_still_tells_a_new_replica_what_is_revoked(tmp_path, gateway):
    with Valkey(tmp_path / "valkey") as valkey:
        valkey.ask("SADD", "toolgate:revoked", hashlib.sha256(credential("early").encode()).hexdigest())
        valkey.ask("CONFIG", "SET", "maxmemory", "1")
        configure(gateway, valkey)
        gateway.start()
        assert is_refused(gateway, "early")
        assert not is_refused(gateway, "late")


def test_a_damaged_revocation_in_valkey_admits_no_key_until_it_is_removed(tmp_path, gateway):
    with Valkey(tmp_path / "valkey") as valkey:
        start(gateway, valkey)
        valkey.ask("SADD", "toolgate:revoked", "damaged")
        wait_for("keys to be refused", lambda: is_refused(gateway, "late"))
        wait_for("the way to repair it", lambda: "SREM" in gateway.log())
        valkey.ask("SREM", "toolgate:revoked", "damaged")
        wait_for("keys to be admitted", lambda: not is_refused(gateway, "late"))
