"""Filters, pages, totals and who sees what, in one trail on each store."""

from collections import defaultdict
from datetime import datetime, timedelta, timezone

import pytest

from records.replica import Replica
from records.shop import Shop

NOT_ERRORS = ["ok", "confirmation_required"]
KEYS_THAT_CALL = ["ann", "bob", "eve", "loner"]
GROUPINGS = {
    "minute": lambda record: {"start": record["timestamp"][:16] + ":00.000Z"},
    "hour": lambda record: {"start": record["timestamp"][:13] + ":00:00.000Z"},
    "day": lambda record: {"start": record["timestamp"][:10] + "T00:00:00.000Z"},
    "api": lambda record: {"api": record["api"]},
    "tool": lambda record: {"api": record["api"], "tool": record["tool"]},
    "caller": lambda record: {"caller": record["caller"]},
}


@pytest.fixture(scope="module")
def replica(tmp_path_factory, store, new_database):
    """Its trail has the same five calls of each caller, a change and two refusals. The tests add no more."""
    database = new_database() if store == "postgres" else None
    with Shop() as shop, Replica(tmp_path_factory.mktemp("search"), shop, database) as replica:
        replica.write({"depot.toml": 'spec = "shop.yaml"\nbase_url = { env = "SHOP_URL" }\nexpose = "read"'})
        replica.start()
        for caller in [*KEYS_THAT_CALL, token_of_alice(replica)]:
            replica.call("get_item", caller, name="a")
            replica.call("get_item", caller, name="missing")
            replica.call("put_item", caller, name="a", body={"price": 1})
            replica.call("delete_item", caller, name="a")
            replica.client(caller, "depot").call("get_item", {"name": "a"})
        replica.revoke("spare-0")
        assert not replica.admits("spare-0")
        assert not replica.admits("ak_" + "z" * 43)
        replica.wait_for_records(28)
        yield replica


def token_of_alice(replica):
    return replica.shop.issue_token(sub="alice", org="acme", email="alice@example.com")


def short_name_of(record):
    return record["caller"].rpartition("#")[2].removeprefix("key:")


def matching(records, filters):
    return [record for record in records if filters.items() <= record.items()]


def assert_totals_agree(totals, records, grouping):
    groups = defaultdict(list)
    for record in matching(records, {"kind": "call"}):
        groups[tuple(GROUPINGS[grouping](record).items())].append(record)
    assert len(totals) == len(groups) > 0
    for key, calls in groups.items():
        [total] = matching(totals, dict(key))
        assert total["calls"] == len(calls)
        assert total["errors"] == sum(call["outcome"] not in NOT_ERRORS for call in calls)
        assert total["duration_ms"] == pytest.approx(sum(call["duration_ms"] for call in calls))


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"caller": "key:bob"}, 5),
        ({"api": "depot"}, 5),
        ({"tool": "get_item"}, 15),
        ({"outcome": "upstream_error"}, 5),
        ({"outcome": "ok"}, 16),
        ({"kind": "call"}, 25),
        ({"kind": "change"}, 1),
        ({"kind": "refusal"}, 2),
        ({"kind": "gap"}, 0),
        ({"caller": "key:eve", "api": "shop", "tool": "get_item", "outcome": "ok", "kind": "call"}, 1),
        ({"tool": "get_%"}, 0),
        ({"tool": "GET_ITEM"}, 0),
        ({"api": "' OR ''='"}, 0),
        ({"api": "a\0b"}, 0),
    ],
    ids=str,
)
def test_a_filter_gives_the_records_with_exactly_that_value(replica, filters, count):
    found = replica.records(**filters)
    assert found == matching(replica.records(), filters)
    assert len(found) == count


def test_a_caller_is_found_by_email(replica):
    found = replica.records(caller="alice@example.com")
    assert [short_name_of(record) for record in found] == ["alice"] * 5


def test_since_is_included_and_until_is_left_out(replica):
    records = replica.records()
    moment = records[10]["timestamp"]
    in_india = datetime.fromisoformat(moment).astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat()
    for spelling in (moment, moment.removesuffix("Z"), in_india):
        assert replica.records(since=spelling) == records[:11]
        assert replica.records(until=spelling) == records[11:]
    for earlier in ("1d", "2001-01-01"):
        assert replica.records(since=earlier) == records
        assert replica.records(until=earlier) == []


@pytest.mark.parametrize("asker", ["auditor", "admin", "alice"])
def test_pages_have_no_gaps_or_repeats(replica, asker):
    if asker == "alice":
        asker = token_of_alice(replica)
    whole = replica.get("audit", asker)
    assert whole["next"] is None
    timestamps = [record["timestamp"] for record in whole["calls"]]
    assert timestamps == sorted(timestamps, reverse=True)
    for limit in (1, 3, len(timestamps)):
        assert len(replica.get("audit", asker, limit=limit)["calls"]) == limit
        assert replica.records(asker, limit) == whole["calls"]
    assert replica.records(asker, 2, tool="get_item") == matching(whole["calls"], {"tool": "get_item"})


@pytest.mark.parametrize(
    ("path", "name", "value"),
    [
        ("audit", "since", "yesterday"),
        ("audit", "until", "2030-13-01"),
        ("audit", "limit", "0"),
        ("audit", "limit", "1001"),
        ("audit", "limit", "many"),
        ("audit", "kind", "calls"),
        ("audit", "cursor", "1' OR 1"),
        ("audit", "user", "ann"),
        ("audit/totals", "by", "week"),
        ("audit/totals", "since", "-1d"),
        ("audit/totals", "outcome", "ok"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(replica, path, name, value):
    response = replica.request(path, **{name: value})
    assert response.status == 400
    assert f"`{name}`" in response.json()["message"]


@pytest.mark.parametrize("path", ["audit", "audit/totals"])
def test_the_farthest_times_are_no_fault(replica, path):
    assert replica.request(path, since="100000y", until="9999-12-31T23:59:59Z").status == 200


@pytest.mark.parametrize(
    ("asker", "callers"),
    [
        ("ann", {"ann"}),
        ("loner", {"loner"}),
        ("alice", {"alice", "ann"}),
        ("admin", {"admin", "alice", "ann", "bob", "spare-0"}),
        ("acme-auditor", {"admin", "alice", "ann", "bob", "spare-0"}),
        ("lone-admin", {"loner", "address:127.0.0.1"}),
    ],
)
def test_a_caller_sees_their_part_and_is_told_that_more_is_hidden(replica, asker, callers):
    if asker == "alice":
        asker = token_of_alice(replica)
    page = replica.get("audit", asker)
    assert page["calls"] == [record for record in replica.records() if short_name_of(record) in callers]
    assert "hidden" in page["hidden"]
    assert replica.records(asker, caller="key:eve") == []
    assert replica.get("audit/totals", asker, caller="key:eve")["totals"] == []
    for grouping in GROUPINGS:
        answer = replica.get("audit/totals", asker, by=grouping)
        assert_totals_agree(answer["totals"], page["calls"], grouping)
        assert "hidden" in answer["hidden"]


def test_an_auditor_without_an_organisation_sees_all_and_has_no_other_right(replica):
    page = replica.get("audit", "auditor")
    assert (len(page["calls"]), page["hidden"], page["recording"]) == (28, None, True)
    assert replica.request("feedback", "auditor").status == 403
    assert replica.request("apis/shop/revisions", "auditor").status == 403


@pytest.mark.parametrize("role", ["auditor", "admin"])
@pytest.mark.parametrize("org", [["acme", "globex"], [], {"id": "acme"}], ids=str)
def test_a_token_that_names_no_one_organisation_is_not_above_them_all(replica, role, org):
    page = replica.get("audit", replica.shop.issue_token(sub="carol", roles=[role], org=org))
    assert page["calls"] == []
    assert "Only your own" in page["hidden"]


def test_the_trail_needs_its_scope(replica):
    token = replica.shop.issue_token(sub="carol", roles=["auditor"], scope="shop:read")
    assert [replica.request(path, token).status for path in ("audit", "audit/totals")] == [403, 403]


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_totals_agree_with_the_records(replica, grouping):
    for filters in (
        {},
        {"api": "shop"},
        {"tool": "get_item"},
        {"caller": "key:bob"},
        {"caller": "alice@example.com"},
        {"caller": "key:bob", "tool": "get_item"},
    ):
        answer = replica.get("audit/totals", "auditor", by=grouping, **filters)
        assert_totals_agree(answer["totals"], replica.records(**filters), grouping)
        assert (answer["cut"], answer["hidden"]) == (False, None)
