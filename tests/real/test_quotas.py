"""One suite of quota tests for both stores, and replicas on a Valkey that fails."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import cycle

import pytest

from parts.valkey import Valkey
from rig.client import Client, failure_of
from rig.gateway import Gateway
from rig.process import wait_for
from rig.upstream import Reply

ORGS = {"ann": "acme", "bob": "acme", "eve": "globex"}
DOWN, UP = "counts quotas alone", "the shared store is connected"


def key_of(caller):
    return f"ak_{caller:x<43}"


def quota(limit, per="caller", window="1h", extra=""):
    return f'[[quotas]]\nper = "{per}"\nlimit = {limit}\nwindow = "{window}"\n{extra}\n'


def configure(gateway, upstream, quotas, valkey=None, store=""):
    """Serves the APIs `notes` and `other`, each with the tools `look` and `peek`."""
    paths = {}
    for tool in ("look", "peek"):
        upstream.routes[f"/{tool}"] = Reply(b"{}")
        paths[f"/{tool}"] = {"get": {"operationId": tool, "responses": {"200": {"description": "Done"}}}}
    spec = {"openapi": "3.0.3", "info": {"title": "Notes", "version": "1"}, "paths": paths}
    api = f'spec = "spec.json"\nbase_url = "{upstream.url}"\nexpose = "read"\n'
    settings = f'[store]\nredis = {{ env = "REDIS_URL" }}\n{store}\n' if valkey else ""
    if valkey:
        gateway.env.setdefault("REDIS_URL", valkey.url)
    for caller, org in ORGS.items():
        digest = hashlib.sha256(gateway.secret(key_of(caller)).encode()).hexdigest()
        settings += f'[[access.keys]]\nid = "{caller}"\norg = "{org}"\nsha256 = "{digest}"\n'
        settings += 'scopes = ["notes:read", "other:read"]\n'
    gateway.write({"spec.json": spec, "notes.toml": api, "other.toml": api, "gateway.toml": settings + quotas})


def client_of(gateway, caller="ann", api="notes"):
    return Client(gateway.url(f"/mcp/{api}"), headers={"Authorization": f"Bearer {key_of(caller)}"})


def is_admitted(client, tool="look"):
    result = client.call(tool)
    assert not result.get("isError") or failure_of(result)["code"] == "RATE_LIMITED"
    return not result.get("isError")


def admitted(gateways, calls, caller="ann", api="notes", tool="look"):
    """How many of so many concurrent calls, dealt out among the gateways, go through."""
    clients = cycle([client_of(gateway, caller, api) for gateway in gateways])
    with ThreadPoolExecutor(12) as pool:
        return sum(pool.map(is_admitted, [next(clients) for _ in range(calls)], cycle([tool])))


def wait_for_log(gateways, text, times=1):
    wait_for(f"the log line `{text}`", lambda: all(gateway.log().count(text) >= times for gateway in gateways))


@pytest.fixture
def valkey(tmp_path):
    with Valkey(tmp_path / "valkey") as valkey:
        yield valkey


@pytest.fixture
def pair(tmp_path, valkey, gateway):
    with Gateway(tmp_path / "replica") as replica:
        yield [gateway, replica]


class Deployment(list):
    """Gateways that must count as one."""

    def __init__(self, gateways, upstream, valkey=None):
        super().__init__(gateways)
        self.upstream, self.valkey = upstream, valkey

    def configure(self, quotas):
        for gateway in self:
            configure(gateway, self.upstream, quotas, self.valkey)

    def start(self, quotas):
        self.configure(quotas)
        for gateway in self:
            gateway.start()
        if self.valkey:
            wait_for_log(self, UP)


@pytest.fixture
def replicas(pair, upstream, valkey):
    return Deployment(pair, upstream, valkey)


@pytest.fixture(params=["sqlite", "valkey"])
def deployment(request, gateway, upstream):
    return request.getfixturevalue("replicas") if request.param == "valkey" else Deployment([gateway], upstream)


def test_concurrent_callers_get_exactly_their_limit(deployment, upstream):
    deployment.start(quota(25))
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda caller: admitted(deployment, 70, caller), ORGS)) == [25, 25, 25]
    assert len(upstream.requests) == 75


def test_an_organisation_shares_its_quota(deployment):
    deployment.start(quota(4) + quota(6, "org"))
    assert [admitted(deployment, 10, caller) for caller in ORGS] == [4, 2, 4]
    assert "organisation" in failure_of(client_of(deployment[0], "bob").call("look"))["message"]


def test_everyone_shares_an_apis_quota(deployment):
    deployment.start(quota(5, "api"))
    assert [admitted(deployment, 3, caller) for caller in ORGS] == [3, 2, 0]
    assert admitted(deployment, 9, api="other") == 5


def test_a_call_that_one_rule_refuses_spends_nothing_of_another(deployment):
    deployment.start(quota(10) + quota(3, extra='tools = ["peek"]') + quota(0, extra='apis = ["other"]'))
    assert admitted(deployment, 20, tool="peek") == 3
    assert admitted(deployment, 20, api="other") == 0
    assert admitted(deployment, 20) == 7


def test_a_short_window_opens_at_retry_at_and_a_long_one_stays_shut(deployment):
    deployment.start(quota(1, window="2s") + quota(30, window="1d"))
    clients = cycle([client_of(gateway) for gateway in deployment])

    def retry_at():
        refusal = wait_for("a refusal", lambda: (result := next(clients).call("look")).get("isError") and result, 0)
        return datetime.fromisoformat(failure_of(refusal)["retry_at"]).timestamp()

    wait = retry_at() - time.time()
    assert wait < 2.1
    time.sleep(max(wait, 0))
    assert is_admitted(next(clients))

    deployment.configure(quota(1, window="2s") + quota(2, window="1d"))
    wait_for("the day's quota to refuse", lambda: retry_at() > time.time() + 23 * 3600)


def test_a_reload_resets_no_counter_even_if_it_changes_the_limit(deployment):
    deployment.start(quota(3))
    assert admitted(deployment, 9) == 3
    deployment.configure(quota(0, extra='tools = ["peek"]') + quota(5))
    for gateway in deployment:
        client = client_of(gateway, "eve")
        wait_for("the reload", lambda client=client: "of 0 calls" in str(client.call("peek")), 1)
    assert admitted(deployment, 9) == 2


def test_a_restart_resets_no_counter_and_counts_nothing_twice(deployment):
    deployment.start(quota(10))
    assert admitted(deployment, 4) == 4
    for gateway in deployment:
        gateway.stop()
        gateway.start()
    assert admitted(deployment, 20) == 6


def test_replicas_stay_exact_across_a_valkey_that_is_killed_and_restarted_empty(replicas, valkey):
    replicas.start(quota(60))
    assert admitted(replicas, 20) == 20

    valkey.kill()
    assert admitted(replicas, 14) == 14
    wait_for_log(replicas, DOWN)
    assert [admitted([replica], 70, "eve") for replica in replicas] == [60, 60], "each replica counts alone"

    valkey.start()
    wait_for_log(replicas, UP, times=2)
    assert admitted(replicas, 100) == 60 - 20 - 14
    assert admitted(replicas, 10, "eve") == 0
    assert admitted(replicas, 100, "bob") == 60


def test_calls_admitted_while_valkey_comes_and_goes_are_all_counted(replicas, valkey):
    limit, spent = 100_000, 0
    replicas.start(quota(limit))
    with ThreadPoolExecutor(1) as pool:

        def bounce():
            valkey.kill()
            wait_for_log(replicas, DOWN)
            valkey.start()
            wait_for_log(replicas, UP, times=2)

        bouncing = pool.submit(bounce)
        while not bouncing.done():
            spent += admitted(replicas, 24)
        bouncing.result()
    (counter,) = valkey.ask("KEYS", "toolgate:quota:*").split()
    assert sum(int(bucket.split(":")[1]) for bucket in valkey.ask("HVALS", counter).split()) == spent


def test_a_frozen_valkey_holds_no_call_up(replicas, valkey):
    replicas.start(quota(30))
    with valkey.frozen():
        assert admitted(replicas, 20) == 20
        wait_for_log(replicas, DOWN)
    wait_for_log(replicas, UP, times=2)
    assert admitted(replicas, 40) == 10


def test_a_replica_starts_without_valkey_and_joins_later(gateway, upstream, valkey):
    configure(gateway, upstream, quota(3), valkey)
    with valkey.frozen():
        gateway.spawn()
        wait_for_log([gateway], DOWN)
    wait_for_log([gateway], UP)
    assert admitted([gateway], 9) == 3
    assert valkey.ask("KEYS", "toolgate:quota:*")


def test_a_call_is_one_round_trip_and_an_idle_counter_expires(replicas, valkey):
    replicas.start(quota(50, window="2s") + quota(50, "org", "2s") + quota(50, "api", "2s"))
    valkey.ask("CONFIG", "RESETSTAT")
    assert admitted(replicas, 10) == 10
    assert "cmdstat_evalsha:calls=10," in valkey.ask("INFO", "commandstats")
    wait_for("the counters to expire", lambda: not valkey.ask("KEYS", "toolgate:quota:*"))


@pytest.fixture
def guarded(tmp_path):
    with Valkey(tmp_path / "guarded", password="the-right-password") as valkey:
        yield valkey


def test_replicas_share_through_tls_with_a_password(guarded, pair, upstream):
    for gateway in pair:
        gateway.secret("the-right-password")
        configure(gateway, upstream, quota(5), guarded, f'ca = "{guarded.ca}"')
        gateway.start()
    wait_for_log(pair, UP)
    assert admitted(pair, 20) == 5


@pytest.mark.parametrize(
    ("password", "has_ca", "cause"), [("wrong", True, "password"), ("right", False, "certificate")]
)
def test_a_wrong_password_or_authority_is_named_and_no_key_works(guarded, gateway, upstream, password, has_ca, cause):
    gateway.env["REDIS_URL"] = guarded.url.replace("the-right-password", gateway.secret(f"the-{password}-password"))
    configure(gateway, upstream, quota(5), guarded, f'ca = "{guarded.ca}"' if has_ca else "")
    gateway.spawn()
    wait_for_log([gateway], '"serving"')
    assert cause in next(line for line in gateway.log().lower().splitlines() if DOWN in line)
    assert client_of(gateway).send("tools/list", {}).status == 401


def test_a_call_that_was_counted_while_the_clock_was_a_day_ahead_counts_for_one_window(gateway, upstream, valkey):
    configure(gateway, upstream, quota(1), valkey)
    gateway.start()
    wait_for_log([gateway], UP)
    assert is_admitted(client_of(gateway))
    (key,) = valkey.ask("KEYS", "toolgate:quota:*").split()
    valkey.ask("DEL", key)
    valkey.ask("HSET", key, "elsewhere:1", f"{int(time.time() + 90_000) * 1000}:1")
    valkey.ask("EXPIRE", key, "90000")

    with Gateway(gateway.directory.parent.with_name("replica")) as replica:
        configure(replica, upstream, quota(1), valkey)
        replica.start()
        wait_for_log([replica], UP)
        retry_at = datetime.fromisoformat(failure_of(client_of(replica).call("look"))["retry_at"])
    assert retry_at.timestamp() < time.time() + 3601
    assert int(valkey.ask("HGET", key, "elsewhere:1").split(":")[0]) / 1000 < time.time() + 3601
    assert int(valkey.ask("TTL", key)) <= 3600
