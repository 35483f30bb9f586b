"""Replicas on one PostgreSQL agree, and hold each record once, whatever happens to them or to it."""

import secrets
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from threading import Event, Thread

import pytest

from parts.postgres import Postgres
from records.replica import SPARE_KEYS, outcome_of
from records.shop import spec_with
from rig.process import wait_for

PASSWORD = "correct/horse@battery"


class Traffic:
    """Reads and writes on each replica, until the `with` block ends. Each call names an item of its own."""

    def __init__(self, replicas):
        self.answered = {replica: [] for replica in replicas}
        self.failures = []
        self._is_over = Event()
        self._threads = []
        for replica in replicas:
            self._threads.append(Thread(target=self._call, args=(replica, "get_item", {})))
            self._threads.append(Thread(target=self._call, args=(replica, "put_item", {"body": {"price": 1}})))

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self):
        before = {replica: len(items) for replica, items in self.answered.items()}
        wait_for("more calls", lambda: all(len(self.answered[each]) > before[each] + 30 for each in before))

    def _call(self, replica, tool, arguments):
        client = replica.client()
        while not self._is_over.wait(0.005):
            item = secrets.token_hex(8)
            try:
                response = client.send("tools/call", {"name": tool, "arguments": {"name": item} | arguments})
            except (OSError, HTTPException):
                continue  # The replica is being restarted.
            if response.status == 401:
                continue  # It has not yet read the revocations.
            if response.status == 200 and outcome_of(response.json()["result"]) == "ok":
                self.answered[replica].append(item)
            else:
                self.failures.append(response.body)


@pytest.fixture
def guarded_postgres(tmp_path):
    with Postgres(tmp_path / "postgres", PASSWORD, tls=True) as postgres:
        yield postgres


def test_two_replicas_through_restarts_of_each_and_of_the_database(guarded_postgres, new_replica, shop):
    postgres = guarded_postgres
    replicas = [new_replica(f"{postgres.url}?sslmode=verify-full") for _ in range(2)]
    for replica in replicas:
        replica.secret("horse")
        replica.configure(f'store.ca = "{postgres.ca}"')
        replica.start()
    first, second = replicas
    revisions = first.revisions()
    revoked = []

    def revoke_and_edit(revoker, status):
        key = SPARE_KEYS[len(revoked)]
        assert revoker.revoke(key).status == status
        revoked.append(key)
        [revision] = {replica.edit_spec(spec_with(f"tool_{len(revoked)}")) for replica in replicas}
        revisions.insert(0, revision)
        traffic.wait_for_more()

    def wait_for_agreement():
        for replica in replicas:
            replica.wait_until_ready()
            replica.wait_for_store(is_up=True)
        for replica in replicas:
            wait_for("the revocations", lambda replica=replica: not replica.admits(revoked[-1]))
            wait_for("the revisions", lambda replica=replica: replica.revisions() == revisions)
        traffic.wait_for_more()

    with Traffic(replicas) as traffic:
        for replica in replicas:
            revoke_and_edit(replica, 200)
            replica.restart()
            wait_for_agreement()

        postgres.stop()
        revoke_and_edit(first, 503)
        postgres.start()
        wait_for_agreement()

        with postgres.frozen():
            revoke_and_edit(second, 503)
        wait_for_agreement()

        postgres.kill()
        revoke_and_edit(second, 503)
        second.stop()
        second.start_unready()
        postgres.start()
        wait_for_agreement()

    assert traffic.failures == []
    for replica in replicas:
        assert [key for key in SPARE_KEYS if not replica.admits(key)] == revoked
        replica.stop()
    first.start()

    sent = Counter(f"{each.method} {each.target}" for each in shop.requests if each.target.startswith("/items/"))
    records = first.records(kind="call")
    assert Counter(record["route"] for record in records) == sent
    assert set(sent.values()) == {1}
    assert {record["outcome"] for record in records} == {"ok"}
    changes = [record["route"] for record in first.records(kind="change")]
    assert changes == [f"POST /api/keys/{key}/revoke" for key in reversed(revoked)]
    for grouping in ("minute", "hour", "tool", "caller"):
        totals = first.get("audit/totals", by=grouping)["totals"]
        assert sum(total["calls"] for total in totals) == len(records)
        assert sum(total["duration_ms"] for total in totals) == pytest.approx(sum(r["duration_ms"] for r in records))


def test_replicas_that_start_together_on_an_empty_database_share_one_revision_and_one_secret(new_replica, new_database):
    database = new_database()
    replicas = [new_replica(database) for _ in range(5)]
    for replica in replicas:
        replica.spawn()
    for replica in replicas:
        replica.wait_until_ready()

    link = replicas[0].next_link()
    for replica in replicas:
        assert len(replica.revisions()) == 1
        assert replica.opens(link)
        assert '"ERROR"' not in replica.log()
    replicas[0].wait_for_records(6)


def test_a_confirmation_that_one_replica_asks_for_is_used_once_on_any(new_replica, new_database, shop):
    database = new_database()
    replicas = [new_replica(database), new_replica(database)]
    for replica in replicas:
        replica.start()
    first, second = replicas

    question = first.ask_a_person("a")
    first.restart()
    assert [second.accept("a", question), first.accept("a", question)] == ["ok", "CONFIRMATION_REQUIRED"]

    question = second.ask_a_person("b")
    with ThreadPoolExecutor(8) as pool:
        outcomes = Counter(pool.map(lambda replica: replica.accept("b", question), replicas * 8))
    assert outcomes == {"ok": 1, "CONFIRMATION_REQUIRED": 15}
    assert shop.targets_of("DELETE") == ["/items/a", "/items/b"]
