"""Moving to PostgreSQL: from state directories with `toolgate store copy`, and from Valkey alone."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from records.replica import outcome_of
from records.shop import FILES, spec_with
from rig.process import PATIENCE, wait_for
from rig.upstream import Reply

RELEASED = Path(__file__).parents[2] / "it/records/released"
NOTHING = dict.fromkeys(
    ["revocations", "revisions", "approvals", "feedback", "audit_records", "secrets", "secrets_left"], 0
)


@pytest.fixture
def target(new_replica, new_database):
    """A replica on an empty database, which has not been started."""
    return new_replica(new_database())


def copy(target, state):
    return json.loads(target.run("store", "copy", "--state-dir", str(state), "--json"))


def without_ids(records):
    return [record | {"id": None} for record in records]


def use_gateway(source, name, key):
    """Leaves a revision, a revocation, a report and three audit records."""
    source.edit_spec(spec_with(name))
    source.call("put_item", name=name, body={"price": 1})
    source.call("submit_docs_feedback", feedback=name)
    source.revoke(key)


def test_what_the_released_version_stored_is_copied_whole(target, shop, tmp_path):
    state = shutil.copytree(RELEASED / "state", tmp_path / "released")
    for name in FILES:
        (target.directory / name).unlink()
    shutil.copytree(RELEASED / "config", target.directory, dirs_exist_ok=True)
    settings = f'admin_listen = "{target.admin_address}"\nstore.postgres = {{ env = "DATABASE_URL" }}\n'
    target.write({"gateway.toml": settings + (RELEASED / "config/gateway.toml").read_text()})
    target.env["UPSTREAM_URL"] = shop.url
    shop.routes["/orders"] = Reply(b"[]")
    admin, agent, revoked = ("ak_" + (name * 8)[:40] for name in ("admin", "agent", "revoked"))

    assert copy(target, state) == NOTHING | {"revocations": 1, "revisions": 3, "feedback": 2}
    assert copy(target, state) == NOTHING
    target.start()

    assert target.client(revoked, "orders").send("tools/list", {}).status == 401
    assert outcome_of(target.client(agent, "orders").call("list_orders")) == "ok"
    revisions = json.loads(target.run("revisions", "list", "--json"))["revisions"]
    assert [(each["api"], each["revision"], each["tool_count"], each["current"]) for each in revisions] == [
        ("billing", "cc6e5f6573f4", 1, False),
        ("orders", "3c3dfdaa911c", 2, True),
        ("orders", "ae8a134cbc9a", 1, False),
    ]
    spec = (RELEASED / "config/orders.openapi.yaml").read_text()
    earlier = target.get("apis/orders/revisions/ae8a134cbc9a/content", admin, file="orders.openapi.yaml")
    assert earlier["text"].splitlines() == spec.splitlines()[:-4]
    assert [(each["caller"], each["page"], each["text"]) for each in target.get("feedback", admin)["feedback"]] == [
        ("key:admin", None, 'Prices are in €, and "total" isn\'t explained.\nPlease add it.'),
        ("key:agent", "guides/intro", "The guide does not say how to list refunds."),
    ]


def test_a_copy_beside_a_running_gateway_and_one_afterwards_give_all_records_once(new_replica, target):
    source = new_replica()
    source.start()
    link = source.next_link()
    use_gateway(source, "early", "spare-0")
    source.wait_for_records(4)
    copied = copy(target, source.state)
    assert copied == NOTHING | {"revocations": 1, "revisions": 2, "feedback": 1, "audit_records": 4, "secrets": 1}

    use_gateway(source, "late", "spare-1")
    records = source.wait_for_records(7)
    feedback = source.get("feedback")
    revisions = source.revisions()
    totals = source.get("audit/totals", by="tool")["totals"]
    source.stop()
    assert copy(target, source.state) == NOTHING | {"revocations": 1, "revisions": 1, "feedback": 1, "audit_records": 3}
    assert copy(target, source.state) == NOTHING

    target.write({"shop.yaml": spec_with("late")})
    target.start()
    assert without_ids(target.records()) == without_ids(records)
    assert target.get("audit/totals", by="tool")["totals"] == totals
    assert target.get("feedback") == feedback
    assert target.revisions() == revisions
    assert [target.admits(key) for key in ("spare-0", "spare-1", "spare-2")] == [False, False, True]

    # A link is good only with the files that it was made from.
    target.edit_spec(FILES["shop.yaml"])
    assert target.opens(link)

    source.start()
    assert source.records() == records


def test_after_a_second_copy_a_broken_pair_falls_back_to_the_revision_that_was_served_last(new_replica, target):
    source = new_replica()
    source.start()
    copy(target, source.state)
    latest = source.edit_spec(spec_with("latest"))
    source.stop()
    copy(target, source.state)

    target.write({"shop.yaml": "paths: ["})
    target.start()
    assert target.get("apis/shop")["revision"] == latest


def test_a_write_that_ends_between_two_copies_is_there_once(new_replica, target, shop):
    may_answer = Event()
    shop.routes["/items/slow"] = lambda _: may_answer.wait(PATIENCE) and Reply(b"{}")
    source = new_replica()
    source.start()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(source.call, "put_item", name="slow", body={})
        wait_for("the unfinished record", lambda: source.records(outcome="unfinished"))
        copy(target, source.state)
        may_answer.set()
    source.stop()
    copy(target, source.state)
    target.start()
    assert [record["outcome"] for record in target.records()] == ["ok"]


def test_a_copy_after_a_restore_adds_what_came_since(new_replica, target, tmp_path):
    source = new_replica()

    def serve(*names):
        source.start()
        for name in names:
            source.call("get_item", name=name)
            source.call("submit_docs_feedback", feedback=name)
        source.stop()

    serve("a")
    backup = shutil.copytree(source.state, tmp_path / "backup")
    serve("b", "c", "d")
    copy(target, source.state)
    shutil.rmtree(source.state)
    shutil.copytree(backup, source.state)
    # The time of feedback is in whole seconds.
    time.sleep(1)
    serve("e", "f")
    assert copy(target, source.state) == NOTHING | {"feedback": 2, "audit_records": 4}
    assert copy(target, source.state) == NOTHING

    target.start()
    assert [record["route"][-1] for record in target.records(tool="get_item")] == list("fedcba")
    assert [each["text"] for each in target.get("feedback")["feedback"]] == list("fedcba")


def test_a_clone_that_served_beside_its_original_is_refused(new_replica, target):
    original = new_replica()
    original.start()
    original.call("get_item", name="common")
    original.stop()
    clone = new_replica()
    shutil.copytree(original.state, clone.state)
    for replica in (clone, original):
        replica.start()
        replica.call("get_item", name="own")
        replica.stop()

    assert copy(target, original.state)["audit_records"] == 2
    done = target.attempt("store", "copy", "--state-dir", str(clone.state))
    assert (done.returncode, "clone" in done.stderr) == (1, True)
    assert copy(target, original.state) == NOTHING


def test_a_state_file_does_not_pass_for_the_records_after_a_move(new_replica, new_database):
    replica = new_replica()
    replica.start()
    replica.stop()
    replica.database = new_database()
    replica.configure()
    replica.start()
    replica.wait_for_log("toolgate store copy")
    replica.stop()

    replica.database = None
    replica.configure()
    done = replica.attempt("audit")
    assert (done.returncode, "PostgreSQL" in done.stderr) == (1, True)
    replica.start()
    assert replica.run("audit") == ""


def test_a_copy_warns_of_a_trail_that_would_be_pruned(new_replica, target):
    source = new_replica()
    source.start()
    for _ in range(100):
        source.call("get_item", name="x" * 900)
    source.stop()
    assert "max_bytes" not in target.attempt("store", "copy", "--state-dir", str(source.state)).stderr
    target.configure("audit.max_bytes = 100_000")
    assert "max_bytes" in target.attempt("store", "copy", "--state-dir", str(source.state)).stderr


def test_two_directories_go_into_one_database(new_replica, target):
    records = []
    for name, key in (("left", "spare-0"), ("right", "spare-1")):
        source = new_replica()
        source.start()
        use_gateway(source, name, key)
        records = source.wait_for_records(3) + records
        source.stop()
        copy(target, source.state)

    target.start()
    assert without_ids(target.records()) == without_ids(records)
    assert [total["calls"] for total in target.get("audit/totals", by="api")["totals"]] == [4]
    assert [each["text"] for each in target.get("feedback")["feedback"]] == ["right", "left"]
    assert len(target.revisions()) == 3
    assert target.listed_as_revoked() == ["spare-0", "spare-1"]


def test_a_damaged_file_of_revocations_stops_the_copy_until_it_is_mended(target, tmp_path):
    state = shutil.copytree(RELEASED / "state", tmp_path / "released")
    intact = (state / "revoked-keys").read_text()
    for damaged in (intact + "not a hash\n", intact[:30]):
        (state / "revoked-keys").write_text(damaged)
        done = target.attempt("store", "copy", "--state-dir", str(state))
        assert done.returncode != 0
        assert "revoked-keys" in done.stderr
        assert (state / "revoked-keys").read_text() == damaged

    (state / "revoked-keys").write_text(intact)
    assert copy(target, state) == NOTHING | {"revocations": 1, "revisions": 3, "feedback": 2}


def test_a_directory_without_state_is_refused_by_name(target, tmp_path):
    done = target.attempt("store", "copy", "--state-dir", str(tmp_path / "mistyped"))
    assert done.returncode != 0
    assert "mistyped" in done.stderr
    assert not (tmp_path / "mistyped").exists()


@pytest.mark.parametrize("is_down_at_first", [False, True])
def test_the_revocations_in_valkey_reach_postgres(valkey, new_replica, target, is_down_at_first):
    settings = f'store.redis = "{valkey.url}"'
    earlier = new_replica()
    earlier.configure(settings)
    earlier.start()
    assert earlier.revoke("spare-0").json()["reach"] == "everywhere"
    earlier.stop()

    target.configure(settings)
    if is_down_at_first:
        valkey.ask("SAVE")
        valkey.kill()
        target.start_unready()
        target.wait_for_store(is_up=True)
        assert [target.is_ready(), target.admits("spare-0"), target.admits("spare-1")] == [False, False, False]
        valkey.start()
        target.wait_until_ready()
    else:
        target.start()
    assert [target.admits("spare-0"), target.admits("spare-1")] == [False, True]

    # From now on, a new replica has no need of Valkey.
    later = new_replica(target.database)
    wait_for("PostgreSQL to have the revocation", lambda: later.listed_as_revoked() == ["spare-0"])
    valkey.kill()
    later.configure(settings)
    later.start()
    assert [later.admits("spare-0"), later.admits("spare-1")] == [False, True]
