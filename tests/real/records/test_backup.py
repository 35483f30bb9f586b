"""Backing up and restoring, by the commands and steps in docs/operations.md."""

import re
import shutil
from pathlib import Path

import pytest

from records.shop import spec_with
from rig.process import output_of, wait_for

MANUAL = Path(__file__).parents[3] / "docs/operations.md"


@pytest.fixture
def backups(tmp_path):
    directory = tmp_path / "backups"
    directory.mkdir()
    return directory


def run_from_manual(program, replica, backups):
    """Runs the manual's one code block for this program, with the test's directories in place of the manual's."""
    [block] = re.findall(rf"```sh\n({program} .*?)```", MANUAL.read_text(), re.DOTALL)
    script = block.replace("/backups", str(backups)).replace("/var/lib/toolgate", str(replica.state))
    output_of(["env", f"DATABASE_URL={replica.database or ''}", "sh", "-ec", script])


def contents_of(replica):
    return {
        "records": replica.records(),
        "totals": replica.get("audit/totals", by="tool")["totals"],
        "revisions": replica.revisions(),
        "feedback": replica.get("feedback")["feedback"],
    }


def use_before_backup(replica):
    """Returns a next link, and what the store then holds."""
    replica.start()
    replica.edit_spec(spec_with("list_offers"))
    link = replica.next_link()
    replica.call("put_item", name="before", body={"price": 1})
    replica.call("submit_docs_feedback", feedback="Before.")
    replica.revoke("spare-0")
    replica.wait_for_records(4)
    return link, contents_of(replica)


def use_after_backup(replica):
    replica.call("submit_docs_feedback", feedback="After.")
    replica.revoke("spare-1")
    replica.wait_for_records(6)


def assert_restored(replica, link, contents, revoked):
    assert contents_of(replica) == contents
    assert replica.opens(link)
    replica.wait_for_records(len(contents["records"]) + 1)
    assert [key for key in ("spare-0", "spare-1", "spare-2") if not replica.admits(key)] == revoked
    assert replica.listed_as_revoked() == revoked


@pytest.mark.parametrize("is_directory_lost", [False, True])
def test_sqlite(new_replica, backups, is_directory_lost):
    replica = new_replica()
    link, contents = use_before_backup(replica)
    run_from_manual("sqlite3", replica, backups)
    shutil.copy(replica.state / "sealing-key", backups)
    use_after_backup(replica)

    replica.stop()
    for name in ("state.db", "state.db-wal", "state.db-shm"):
        (replica.state / name).unlink(missing_ok=True)
    if is_directory_lost:
        shutil.rmtree(replica.state)
        replica.state.mkdir()
        shutil.copy(backups / "sealing-key", replica.state)
    shutil.copy(backups / "state.db", replica.state)
    replica.start()

    assert_restored(replica, link, contents, ["spare-0"] if is_directory_lost else ["spare-0", "spare-1"])


def test_a_copy_of_a_stopped_gateways_directory(new_replica, backups):
    replica = new_replica()
    link, contents = use_before_backup(replica)
    replica.stop()
    shutil.copytree(replica.state, backups / "state")
    shutil.rmtree(replica.state)
    shutil.copytree(backups / "state", replica.state)
    replica.start()
    assert_restored(replica, link, contents, ["spare-0"])


@pytest.mark.parametrize("survivor", ["state directory", "valkey", "nothing"])
def test_postgres(valkey, new_replica, new_database, backups, survivor):
    settings = f'store.redis = "{valkey.url}"' if survivor == "valkey" else ""
    replica = new_replica(new_database())
    replica.configure(settings)
    link, contents = use_before_backup(replica)
    run_from_manual("pg_dump", replica, backups)
    use_after_backup(replica)

    replica.stop()
    if survivor != "state directory":
        shutil.rmtree(replica.state)
    replica.database = new_database()
    replica.configure(settings)
    run_from_manual("pg_restore", replica, backups)
    replica.start()

    revoked = ["spare-0"] if survivor == "nothing" else ["spare-0", "spare-1"]
    assert_restored(replica, link, contents, revoked)
    newcomer = new_replica(replica.database)
    wait_for("PostgreSQL to have the revocations", lambda: newcomer.listed_as_revoked() == revoked)
