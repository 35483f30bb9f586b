"""What a record holds, on each store."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event

import pytest

from records.replica import credential_of
from records.shop import FILES
from rig.client import HANDSHAKE, Client
from rig.process import wait_for
from rig.upstream import Reply
from rig.web import fetch

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
AWKWARD_TEXTS = ["a\0b", "🛒 café", "'); DROP TABLE audit; --", '"\\N\t\r\n\\.', "?1 $1 %_", "\x1b[2J\u202e"]


def fields_of(records, *names):
    """The oldest first."""
    return [tuple(record[name] for name in names) for record in reversed(records)]


def call_with_id(replica, request_id, tool="get_item", **arguments):
    client = replica.client()
    return fetch(client.url, *client.request("tools/call", {"name": tool, "arguments": arguments}, request_id))


def test_a_call_has_every_field_and_only_the_arguments_that_are_named(replica, shop):
    token = shop.issue_token(sub="alice", org="acme", name="Alice", email="alice@example.com", client_id="app")
    headers = {"Authorization": f"Bearer {replica.secret(token)}", "traceparent": f"00-{TRACE_ID}-00f067aa0ba902b7-01"}
    client = Client(replica.url("/mcp/shop"), HANDSHAKE, headers)
    arguments = {"name": "red hat", "body": {"price": 7, "note": "private"}}
    started = datetime.now(UTC)
    fetch(client.url, *client.request("tools/call", {"name": "put_item", "arguments": arguments}, "request-1"))

    [record] = replica.wait_for_records(1)
    replica.wait_for_log('"tool call"')
    [line] = [json.loads(line) for line in replica.log().splitlines() if '"tool call"' in line]
    assert record.pop("id") > 0
    assert started <= datetime.fromisoformat(record.pop("timestamp")) <= datetime.now(UTC)
    assert record.pop("duration_ms") > 0
    assert record == {
        "kind": "call",
        "caller": f"{shop.url}#alice",
        "owner": None,
        "org": "acme",
        "name": "Alice",
        "email": "alice@example.com",
        "client": "rig",
        "client_id": "app",
        "api": "shop",
        "tool": "put_item",
        "revision": replica.revisions()[0],
        "route": "PUT /items/red%20hat",
        "outcome": "ok",
        "cause": None,
        "rule": None,
        "approval": None,
        "approval_id": None,
        "approved_by": None,
        "request_id": "request-1",
        "trace_id": TRACE_ID,
        "session": line["session"],
        "upstream_status": 200,
        "arguments": {"body.price": 7},
    }


def test_a_record_names_the_owner_of_a_key_and_no_unverified_email(replica, shop):
    replica.call("get_item", "ann", name="a")
    token = shop.issue_token(sub="carol", preferred_username="caro", email="carol@example.com", email_verified=False)
    replica.call("get_item", token, name="a")
    assert fields_of(replica.wait_for_records(2), "caller", "owner", "name", "email") == [
        ("key:ann", f"{shop.url}#alice", None, None),
        (f"{shop.url}#carol", None, "caro", None),
    ]


def test_a_record_says_why_a_call_failed_and_who_confirmed_it(new_replica, database):
    replica = new_replica(database)
    replica.configure('[[quotas]]\nper = "caller"\nlimit = 1\nwindow = "1h"\ntools = ["get_item"]')
    replica.start()
    replica.call("get_item")
    replica.call("get_item", "bob", name="missing")
    replica.call("get_item", "bob", name="a")
    replica.call("delete_item", name="a")
    replica.call("delete_item", name="b", confirm=True)
    assert replica.accept("c", replica.ask_a_person("c")) == "ok"

    records = replica.wait_for_records(7)
    assert fields_of(records, "outcome", "route", "upstream_status", "approval", "rule") == [
        ("invalid_arguments", None, None, None, None),
        ("upstream_error", "GET /items/missing", 404, None, None),
        ("rate_limited", "GET /items/a", None, None, "quota of 1 in 3600s"),
        ("confirmation_required", "DELETE /items/a", None, None, None),
        ("ok", "DELETE /items/b", 200, "agent", None),
        ("approval_requested", "DELETE /items/c", None, None, None),
        ("ok", "DELETE /items/c", 200, "person", None),
    ]
    assert "name" in records[-1]["cause"]
    assert "404" in records[-2]["cause"]


def test_changes_and_refused_credentials_are_recorded(replica):
    replica.revoke("spare-0")
    replica.revoke("spare-0")
    replica.request("apis", "bob", {"name": "more", "base_url": replica.shop.url, "spec": FILES["shop.yaml"]})
    assert not replica.admits("spare-0")
    assert not replica.admits("ak_" + "z" * 43)

    records = replica.wait_for_records(5)
    assert fields_of(records, "kind", "caller", "tool", "outcome") == [
        ("change", "key:admin", "api_keys_revoke", "ok"),
        ("change", "key:admin", "api_keys_revoke", "unchanged"),
        ("change", "key:bob", "apis_create", "forbidden"),
        ("refusal", "key:spare-0", None, "invalid_token"),
        ("refusal", "address:127.0.0.1", None, "invalid_token"),
    ]
    assert records[-1]["route"] == "POST /api/keys/spare-0/revoke"
    assert credential_of("spare-0") not in json.dumps(records)
    assert "z" * 43 not in json.dumps(records)


def test_awkward_text_is_stored_as_text_and_costs_no_other_record(replica, shop):
    for text in AWKWARD_TEXTS:
        call_with_id(replica, text, name=text)
        replica.call("get_item", shop.issue_token(sub=text, name=text, org=text), name="a")
    call_with_id(replica, "last", name="a")

    records = replica.wait_for_records(2 * len(AWKWARD_TEXTS) + 1)
    assert records[0]["request_id"] == "last"
    for text in AWKWARD_TEXTS:
        [by_token] = replica.records(caller=f"{shop.url}#{text}")
        if "\0" not in text:
            assert (by_token["name"], by_token["org"]) == (text, text)
            assert text in [record["request_id"] for record in records]
    by_caller = replica.get("audit/totals", "auditor", by="caller")["totals"]
    assert sum(group["calls"] for group in by_caller) == len(records)


def test_long_names_are_cut_and_stay_apart(replica, shop):
    subjects = ["é" * 5000 + ending for ending in "ab"]
    for subject in subjects:
        replica.call("get_item", shop.issue_token(sub=subject, org=subject, name=subject), name="🛒" * 2000)
    call_with_id(replica, "r" * 1000, tool="t" * 5000)

    records = replica.wait_for_records(3)
    assert len({record["caller"] for record in records}) == 3
    assert all(len(json.dumps(record, ensure_ascii=False)) < 4000 for record in records)
    assert len(replica.records(tool="t" * 5000)) == 1
    for subject in subjects:
        assert len(replica.records(shop.issue_token(sub=subject, org=subject))) == 1


@pytest.fixture
def slow_write(replica, shop):
    """A write that has been stored as unfinished. The shop answers it when this event is set."""
    may_answer = Event()

    def answer(_):
        may_answer.wait()
        return Reply(b"{}")

    shop.routes["/items/slow"] = answer
    with ThreadPoolExecutor(1) as pool:
        pool.submit(replica.call, "put_item", name="slow", body={"price": 1})
        try:
            wait_for("the unfinished record", lambda: replica.records(outcome="unfinished"))
            yield may_answer
        finally:
            may_answer.set()


def test_the_record_of_a_slow_write_is_replaced_once_when_it_ends(replica, slow_write):
    assert replica.get("audit/totals", by="api")["totals"] == []
    slow_write.set()
    assert fields_of(replica.wait_for_records(1), "outcome", "route") == [("ok", "PUT /items/slow")]
    [total] = replica.get("audit/totals", by="api")["totals"]
    assert (total["calls"], total["errors"]) == (1, 0)


def test_the_record_of_a_slow_write_stays_after_a_kill(replica, slow_write):
    replica.kill()
    replica.start()
    assert fields_of(replica.records(), "outcome", "caller", "route", "arguments") == [
        ("unfinished", "key:ann", "PUT /items/slow", {"body.price": 1})
    ]


def test_a_write_that_outlasts_the_drain_is_recorded_as_cancelled(replica, slow_write):
    replica.configure('limits.drain_timeout = "100ms"')
    replica.wait_for_log("gateway.toml reloaded")
    replica.restart()
    [record] = replica.records()
    assert (record["outcome"], record["route"]) == ("cancelled", "PUT /items/slow")
    assert "may have been made" in record["cause"]
