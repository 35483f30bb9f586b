"""Revisions, feedback and revocations, on each store."""

import json
import shutil

from records.replica import outcome_of
from records.shop import CONFIG, SPEC, spec_with


def all_feedback(replica):
    page = replica.get("feedback")
    reports = page["feedback"]
    while page["next_cursor"]:
        page = replica.get("feedback", cursor=page["next_cursor"])
        reports += page["feedback"]
    return reports


def test_revisions_are_listed_shown_and_compared(replica):
    [first] = replica.revisions()
    spec = spec_with("list_offers") + "# Prices are in €.\n"
    second = replica.edit_spec(spec)
    replica.restart()

    listed = replica.get("apis/shop/revisions")["revisions"]
    summary = [(each["revision"], each["tool_count"], each["current"]) for each in listed]
    assert summary == [(second, 5, True), (first, 4, False)]
    assert replica.get(f"apis/shop/revisions/{first}/content")["text"] == CONFIG
    assert replica.get(f"apis/shop/revisions/{first}/content", file="shop.yaml")["text"] == SPEC
    difference = replica.get(f"apis/shop/revisions/{second}/diff")
    assert difference["from"] == first
    assert [tool["tool"] for tool in difference["tools"]["added"]] == ["list_offers"]

    by_command = json.loads(replica.run("revisions", "list", "--json"))["revisions"]
    assert by_command == [each | {"api": "shop"} for each in listed]
    assert replica.run("revisions", "show", "shop", second, "--file", "shop.yaml") == spec
    assert "list_offers" in replica.run("revisions", "diff", "shop")


def test_only_the_latest_revisions_are_kept_and_one_that_returns_is_the_latest(new_replica, database):
    replica = new_replica(database)
    replica.configure("management.keep_revisions = 2")
    replica.start()
    [first] = replica.revisions()
    second = replica.edit_spec(spec_with("second"))
    third = replica.edit_spec(spec_with("third"))
    assert replica.revisions() == [third, second]
    assert replica.request(f"apis/shop/revisions/{first}/content").status == 404
    # The revision that was deleted had this file too.
    assert replica.get(f"apis/shop/revisions/{second}/content")["text"] == CONFIG

    assert replica.edit_spec(spec_with("second")) == second
    assert replica.revisions() == [second, third]


def test_a_broken_pair_is_served_from_its_last_good_revision_after_a_restart(replica):
    good = replica.edit_spec(spec_with("list_offers"))
    replica.stop()
    replica.write({"shop.yaml": "paths: ["})
    if replica.database:
        shutil.rmtree(replica.state)
    replica.start()

    api = replica.get("apis/shop")
    assert (api["state"], api["revision"]) == ("stale", good)
    assert outcome_of(replica.call("get_item", name="a")) == "ok"


def test_feedback_outlasts_a_restart_and_is_shown_only_to_its_organisation(replica):
    text = 'The "total" isn\'t in €.\n🛒'
    assert outcome_of(replica.call("submit_docs_feedback", feedback=text, page="guides/intro")) == "ok"
    assert outcome_of(replica.call("submit_docs_feedback", feedback="a\0b")) == "ok"
    assert outcome_of(replica.call("submit_docs_feedback", "eve", feedback="From elsewhere.")) == "ok"
    assert outcome_of(replica.call("submit_docs_feedback", feedback="x" * 2001)) == "INVALID_ARGUMENTS"
    replica.restart()

    reports = [(each["caller"], each["api"], each["page"], each["text"]) for each in all_feedback(replica)]
    # PostgreSQL has no NUL in a text.
    with_nul = "a\ufffdb" if replica.database else "a\0b"
    assert reports == [("key:ann", "shop", None, with_nul), ("key:ann", "shop", "guides/intro", text)]


def test_feedback_is_bounded_for_each_caller_and_in_all(replica, shop):
    replica.call("submit_docs_feedback", "bob", feedback="bob's")
    for number in range(52):
        replica.call("submit_docs_feedback", feedback=str(number))
    assert [each["text"] for each in all_feedback(replica)] == [*map(str, range(51, 1, -1)), "bob's"]

    for person in range(19):
        client = replica.client(shop.issue_token(sub=str(person), org="acme"))
        for _ in range(50):
            client.call("submit_docs_feedback", {"feedback": "more"})
    reports = all_feedback(replica)
    assert (len(reports), reports[-1]["text"]) == (1000, "2")


def test_a_revocation_outlasts_a_kill_and_the_loss_of_its_file(replica):
    assert replica.revoke("spare-0").json()["reach"] == "everywhere"
    replica.kill()
    (replica.state / "revoked-keys").unlink()
    listed = replica.listed_as_revoked()
    replica.start()
    assert [replica.admits("spare-0"), replica.admits("spare-1")] == [False, True]
    assert listed == ["spare-0"]
