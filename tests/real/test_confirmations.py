"""A person's confirmation: each official client is asked, and replicas on a Valkey that fails use it once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from parts.hosts import REVISIONS, connected_host
from parts.sdks import DRIVERS, SDKS, SdkClient
from parts.valkey import Valkey
from rig.client import HANDSHAKE, Client, failure_of
from rig.gateway import Gateway
from rig.process import wait_for
from rig.upstream import Reply

CONNECTED = "the shared store is connected"
CALL = {"name": "drop", "arguments": {}, "_meta": {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}}
SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "Tables", "version": "1"},
    "paths": {"/table": {"delete": {"operationId": "drop", "responses": {"200": {"description": "Done"}}}}},
}


@pytest.fixture
def valkey(tmp_path):
    with Valkey(tmp_path / "valkey") as valkey:
        yield valkey


@pytest.fixture
def api(upstream):
    upstream.routes["/table"] = Reply(b"{}")
    return f'spec = "spec.json"\nbase_url = "{upstream.url}"\n[tools.drop]\nenabled = true\nconfirm = "person"\n'


@pytest.fixture
def replicas(tmp_path, gateway, api, valkey):
    with Gateway(tmp_path / "replica") as other:
        for replica in (gateway, other):
            replica.write({"spec.json": SPEC, "tables.toml": api, "gateway.toml": f'store.redis = "{valkey.url}"\n'})
            replica.start()
        wait_for_connections([gateway, other], 1)
        yield gateway, other


def wait_for_connections(replicas, times):
    wait_for("the shared store", lambda: all(replica.log().count(CONNECTED) >= times for replica in replicas))


def call(replica, params):
    return Client(replica.url("/mcp/tables")).result("tools/call", CALL | params)


def ask(replica):
    return call(replica, {})["requestState"]


def accept(replica, state):
    """Gives `ok`, or the failure's code."""
    result = call(replica, {"requestState": state, "inputResponses": {"approval": {"action": "accept"}}})
    return failure_of(result)["code"] if result.get("isError") else "ok"


@pytest.mark.parametrize("sdk", REVISIONS)
def test_each_official_client_asks_its_user_on_its_own_revision(sdk, gateway, api, upstream):
    gateway.write({"spec.json": SPEC, "tables.toml": api})
    gateway.start()
    with connected_host(sdk, gateway.url("/mcp/tables")) as host:
        assert host.do("revision")["revision"] == REVISIONS[sdk]
        for name, arguments in (("drop", {}), ("execute", {"operation": "drop"})):
            assert not host.do("tools/call", name=name, arguments=arguments).get("isError")
            [question] = [each["params"] for each in host.do("heard")["heard"] if each["kind"] == "elicitation"]
            assert "DELETE /table" in question["message"]
    assert len(upstream.requests) == 2


def test_an_official_client_asks_on_stdio_after_a_handshake(gateway, api, upstream, monkeypatch):
    monkeypatch.setitem(SDKS, "asking", [SDKS["python-2"][0], DRIVERS / "python_2_asking.py"])
    monkeypatch.setenv("HANDSHAKE", "1")
    monkeypatch.setenv("ACCEPT_IF", "DELETE /table")
    gateway.write({"spec.json": SPEC, "tables.toml": api})
    with SdkClient("asking", *gateway.stdio_command("tables")) as client:
        assert client.revision() == HANDSHAKE
        assert not client.call("drop").get("isError")
    assert len(upstream.requests) == 1


def test_a_confirmation_works_once_on_any_replica_and_its_record_expires(replicas, upstream, valkey):
    first, second = replicas
    state = ask(first)
    assert [accept(second, state), accept(first, state)] == ["ok", "CONFIRMATION_REQUIRED"]

    state = ask(second)
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(accept, replicas * 8, [state] * 16))
    assert outcomes.count("ok") == 1
    assert len(upstream.requests) == 2

    keys = valkey.ask("KEYS", "toolgate:approvals:*").split()
    assert [0 < int(valkey.ask("TTL", key)) <= 300 for key in keys] == [True, True]


def test_a_confirmation_outlasts_the_replica_that_asked_and_a_used_one_stays_used(replicas):
    first, _ = replicas
    used = ask(first)
    unused = ask(first)
    assert accept(first, used) == "ok"
    first.stop()
    first.start()
    assert [accept(first, used), accept(first, unused)] == ["CONFIRMATION_REQUIRED", "ok"]


@pytest.mark.parametrize("has_snapshot", [False, True])
def test_no_confirmation_is_accepted_while_the_store_is_down_or_after_it(replicas, upstream, valkey, has_snapshot):
    first, second = replicas
    used = ask(first)
    unused = ask(first)
    if has_snapshot:
        valkey.ask("SAVE")
    assert accept(first, used) == "ok"

    valkey.kill()
    assert [accept(first, unused), accept(second, unused)] == ["UNAVAILABLE", "UNAVAILABLE"]
    assert "Redis" in failure_of(call(first, {}))["message"]

    valkey.start()
    wait_for_connections(replicas, 2)
    fresh = ask(first)
    assert [accept(second, used), accept(second, fresh)] == ["CONFIRMATION_REQUIRED", "ok"]
    assert len(upstream.requests) == 2
