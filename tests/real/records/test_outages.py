"""What a replica does while PostgreSQL is down, and afterwards."""

import json
import sqlite3
from contextlib import closing

import pytest

from records.replica import outcome_of
from records.shop import FILES, spec_with
from rig.process import wait_for


@pytest.fixture
def replica(own_postgres, new_replica):
    replica = new_replica(own_postgres.url)
    replica.start()
    return replica


def test_calls_and_edits_go_on_and_what_needs_the_database_fails_clearly(own_postgres, replica, shop):
    assert replica.revoke("spare-0").status == 200
    [first_revision] = replica.revisions()
    used = replica.ask_a_person("used")
    assert replica.accept("used", used) == "ok"
    unused = replica.ask_a_person("unused")
    own_postgres.stop()
    replica.wait_for_store(is_up=False)

    assert replica.is_ready()
    assert not replica.admits("spare-0")
    assert outcome_of(replica.call("get_item", "bob", name="a")) == "ok"
    assert outcome_of(replica.call("put_item", "bob", name="a", body={})) == "ok"
    assert outcome_of(replica.ask_a_person("new")) == "UNAVAILABLE"
    assert replica.accept("unused", unused) == "UNAVAILABLE"
    assert outcome_of(replica.call("submit_docs_feedback", feedback="Hello.")) == "UNAVAILABLE"
    for path in ("audit", "audit/totals", "feedback", "apis/shop/revisions", f"apis/shop/revisions/{first_revision}"):
        assert replica.request(path).status == 503, path
    done = replica.attempt("audit")
    assert (done.returncode != 0, done.stdout, "PostgreSQL" in done.stderr) == (True, "", True)
    second_revision = replica.edit_spec(spec_with("second"))
    third_revision = replica.edit_spec(spec_with("third"))
    assert "third" in replica.client().tools()

    own_postgres.start()
    replica.wait_for_store(is_up=True)
    replica.wait_for_records(2, caller="key:bob")
    wait_for("the revisions", lambda: replica.revisions() == [third_revision, second_revision, first_revision])
    assert replica.get("feedback")["feedback"] == []
    assert [replica.accept("used", used), replica.accept("unused", unused)] == ["CONFIRMATION_REQUIRED"] * 2
    assert replica.accept("new", replica.ask_a_person("new")) == "ok"
    assert shop.targets_of("DELETE") == ["/items/used", "/items/new"]


def test_a_revocation_holds_here_at_once_and_on_the_others_afterwards(own_postgres, replica, new_replica):
    other = new_replica(own_postgres.url)
    other.start()
    own_postgres.kill()
    assert replica.revoke("spare-0").status == 503
    assert [replica.admits("spare-0"), other.admits("spare-0")] == [False, True]

    replica.kill()
    own_postgres.start()
    replica.start()
    wait_for("the other replica to refuse the key", lambda: not other.admits("spare-0"))


def test_valkey_tells_the_others_of_a_revocation_meanwhile(own_postgres, valkey, new_replica):
    first = new_replica(own_postgres.url)
    second = new_replica(own_postgres.url)
    for replica in (first, second):
        replica.configure(f'store.redis = "{valkey.url}"')
        replica.start()
    own_postgres.stop()
    assert first.revoke("spare-0").json()["reach"] == "everywhere"
    wait_for("the other replica to refuse the key", lambda: not second.admits("spare-0"))
    own_postgres.start()
    wait_for("the row", lambda: own_postgres.ask("SELECT count(*) FROM revocations") == "1")


def test_a_replica_that_starts_admits_no_key_until_it_has_read_the_revocations(own_postgres, replica, new_replica):
    assert replica.revoke("spare-0").status == 200
    newcomer = new_replica(own_postgres.url)
    with own_postgres.frozen():
        newcomer.start_unready()
        assert not newcomer.is_ready()
        assert [newcomer.admits("spare-0"), newcomer.admits("spare-1")] == [False, False]
        assert newcomer.admits(newcomer.shop.issue_token(sub="alice"))
    newcomer.wait_until_ready()
    assert [newcomer.admits("spare-0"), newcomer.admits("spare-1")] == [False, True]


def wait_for_backlog(replica, text):
    def is_in_backlog():
        with closing(sqlite3.connect(replica.state / "state.db")) as connection:
            return connection.execute("SELECT * FROM audit_backlog WHERE instr(records, ?)", [text]).fetchall()

    wait_for("the record to be in the state directory", is_in_backlog)


def kill_with_a_backlog(replica, postgres):
    postgres.stop()
    replica.call("put_item", name="waiting", body={})
    wait_for_backlog(replica, "PUT /items/waiting")
    replica.kill()
    postgres.start()


def test_records_that_wait_outlast_a_kill(own_postgres, replica):
    kill_with_a_backlog(replica, own_postgres)
    replica.start()
    assert replica.wait_for_records(1)[0]["route"] == "PUT /items/waiting"
    replica.restart()
    assert len(replica.records()) == 1


def test_records_reach_the_backlog_while_their_writer_still_waits(own_postgres, replica):
    with own_postgres.locked("audit"):
        for name in ("first", "second"):
            replica.call("put_item", name=name, body={})
            wait_for_backlog(replica, f"PUT /items/{name}")
        assert "cannot store audit records" not in replica.log()
        replica.kill()
    replica.start()
    assert [record["route"] for record in replica.wait_for_records(2)] == ["PUT /items/second", "PUT /items/first"]


def test_the_backlog_of_a_replica_that_is_gone_is_copied_once(own_postgres, replica):
    kill_with_a_backlog(replica, own_postgres)
    assert [json.loads(replica.run("store", "copy", "--json"))["audit_records"] for _ in range(2)] == [1, 0]
    replica.start()
    replica.restart()
    assert [record["route"] for record in replica.records()] == ["PUT /items/waiting"]


def test_edits_are_served_while_their_revisions_wait(own_postgres, replica):
    revisions = replica.revisions()
    with own_postgres.locked("revisions"):
        for tool in ("second", "third"):
            revisions.insert(0, replica.edit_spec(spec_with(tool)))
        assert "cannot store revisions" not in replica.log()
    wait_for("the revisions", lambda: replica.revisions() == revisions)


def test_a_full_queue_refuses_writes_before_they_are_sent_and_leaves_a_gap(own_postgres, new_replica, shop):
    replica = new_replica(own_postgres.url)
    replica.configure(f'audit.queue_bytes = 10_000\nmanagement = {{ edit_apis = true, api_origins = ["{shop.url}"] }}')
    replica.start()
    own_postgres.stop()

    outcomes = [outcome_of(replica.call("put_item", name=str(number), body={})) for number in range(60)]
    sent_count = len(shop.targets_of("PUT"))
    assert 0 < sent_count < 60
    assert outcomes == ["ok"] * sent_count + ["UNAVAILABLE"] * (60 - sent_count)
    wait_for_backlog(replica, "left out")
    assert outcome_of(replica.call("get_item", name="unrecorded")) == "ok"
    dropped_count = 60 - sent_count + 1
    assert replica.metric("toolgate_audit_records_dropped_total") == dropped_count
    wait_for("the gauge", lambda: (replica.metric("toolgate_audit_queue_ratio") or 0) >= 1)

    new_api = {"name": "more", "base_url": shop.url, "spec": FILES["shop.yaml"]}
    assert replica.request("apis", body=new_api).status == 503
    assert not (replica.directory / "more.toml").exists()
    dropped_count += 1
    replica.revoke("spare-0")

    own_postgres.start()
    replica.wait_for_store(is_up=True)
    # The first gap is made while the queue is still full, and the second when it has room again.
    gaps = replica.wait_for_records(2, kind="gap")
    assert sum(int(gap["cause"].split()[0]) for gap in gaps) == dropped_count
    routes = [record["route"] for record in reversed(replica.records(kind="call"))]
    assert routes == [f"PUT {target}" for target in shop.targets_of("PUT")]
    assert [record["route"] for record in replica.records(kind="change")] == ["POST /api/keys/spare-0/revoke"]
    assert outcome_of(replica.call("put_item", name="afterwards", body={})) == "ok"
