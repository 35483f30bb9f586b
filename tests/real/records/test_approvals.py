"""A second person's approval on two replicas: it is given on one, and runs once on any."""

import base64
import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from records.replica import outcome_of
from records.shop import CONFIG
from rig.client import failure_of
from rig.process import output_of
from rig.upstream import Reply

RULE = '[[rules]]\nname = "prices"\ntools = ["put_item"]\notherwise = "approve"\napprovers = ["auditor"]\n'
APPROVER = "acme-auditor"
WEBHOOK = 'approvals.webhook = { url = { env = "HOOK_URL" }, secret = { env = "HOOK_SECRET" } }'


@pytest.fixture
def start(new_replica, shop):
    """Starts a replica on which each `put_item` needs approval."""
    shop.routes["/hook"] = Reply(b"{}")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()

    def start(database):
        replica = new_replica(database)
        replica.env |= {"HOOK_URL": f"{shop.url}/hook", "HOOK_SECRET": replica.secret(secret)}
        replica.write({"shop.toml": CONFIG + RULE})
        replica.configure(WEBHOOK)
        replica.start()
        return replica

    return start


def put(replica, price=1):
    return replica.call("put_item", name="lamp", body={"price": price})


def ask(replica, price=1):
    return failure_of(put(replica, price))["approval"]


def approve(replica, approval):
    return replica.request(f"approvals/{approval}/approve", APPROVER, body={}).status


def race(replicas):
    """Returns how many of the racing calls ran, and the one approval that all the others wait for."""
    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(put, replicas * 8))
    failures = [failure_of(result) for result in results if outcome_of(result) != "ok"]
    [(code, approval)] = {(failure["code"], failure.get("approval")) for failure in failures}
    assert code == "APPROVAL_REQUIRED"
    return len(results) - len(failures), approval


def test_an_approval_given_on_one_replica_runs_once_under_racing_retries(start, new_database, shop):
    database = new_database()
    replicas = [start(database), start(database)]
    ran, approval = race(replicas)
    assert ran == 0
    approved = []
    for approving, other in (replicas, replicas[::-1], replicas):
        [waiting] = other.get("approvals", APPROVER)["approvals"]
        assert (waiting["id"], "PUT /items/lamp" in waiting["request"]) == (approval, True)
        assert approve(approving, approval) == 200
        approved.append(approval)
        ran, approval = race([other, other] if len(approved) == 1 else replicas)
        assert (ran, len(shop.targets_of("PUT"))) == (1, len(approved))

    records = replicas[0].wait_for_records(3, tool="put_item", outcome="ok")
    assert {(each["caller"], each["approved_by"], each["approval_id"]) for each in records} == {
        ("key:ann", f"key:{APPROVER}", each) for each in approved
    }
    announced = [json.loads(each.body)["data"]["id"] for each in shop.requests if each.target == "/hook"]
    assert announced == [*approved, approval]


def test_nothing_runs_while_postgres_is_down_and_an_old_copy_revives_no_approval(own_postgres, start, shop, tmp_path):
    replica = start(own_postgres.url)
    used = ask(replica)
    approve(replica, used)
    dump = str(tmp_path / "dump")
    output_of(["pg_dump", "--format=custom", "--table=approvals", f"--file={dump}", own_postgres.url])
    assert outcome_of(put(replica)) == "ok"

    output_of(["pg_restore", "--clean", "--single-transaction", f"--dbname={own_postgres.url}", dump])
    assert own_postgres.ask("SELECT state FROM approvals") == "approved"
    unused = ask(replica)
    assert (unused != used, approve(replica, used), approve(replica, unused)) == (True, 409, 200)

    rejected = ask(replica, price=2)
    assert replica.request(f"approvals/{rejected}/reject", APPROVER, body={}).status == 200
    own_postgres.stop()
    replica.wait_for_store(is_up=False)
    assert (outcome_of(put(replica)), approve(replica, unused)) == ("UNAVAILABLE", 503)
    own_postgres.start()
    replica.wait_for_store(is_up=True)
    assert ask(replica) not in (used, unused)
    assert outcome_of(put(replica, price=2)) == "DENIED"
    assert len(shop.targets_of("PUT")) == 1


def test_a_copy_takes_open_requests_along_and_each_waits_afresh(start, new_database):
    source = start(None)
    target = start(new_database())
    approved = ask(source)
    used = ask(source, price=2)
    assert [approve(source, approved), approve(source, used), outcome_of(put(source, price=2))] == [200, 200, "ok"]

    for count in (1, 0):
        assert json.loads(target.run("store", "copy", "--state-dir", str(source.state), "--json"))["approvals"] == count
    assert ask(target) == approved
    assert [approve(target, approved), outcome_of(put(target))] == [200, "ok"]
