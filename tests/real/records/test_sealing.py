"""The sealed secret of next links, on each store and in Valkey."""

import sqlite3
from contextlib import closing

import pytest

from rig.process import wait_for

RESEALED = "now sealed with the first of `sealing_keys`"
UNOPENABLE = "no sealing key opens"


def use_keys(replica, *names, settings=""):
    replica.sealing_keys = list(names)
    replica.configure(settings)


class SecretRow:
    """The one row of the table `secrets`, as someone with access to the database sees it."""

    def __init__(self, replica, postgres):
        self.replica = replica
        self.postgres = postgres

    def read(self):
        return bytes.fromhex(self._ask("SELECT hex(sealed) FROM secrets", "SELECT encode(sealed, 'hex') FROM secrets"))

    def write(self, sealed):
        self._ask(f"UPDATE secrets SET sealed = x'{sealed.hex()}'", f"UPDATE secrets SET sealed = '\\x{sealed.hex()}'")

    def _ask(self, of_sqlite, of_postgres):
        if self.replica.database:
            return self.postgres.ask(of_postgres, self.replica.database.rpartition("/")[2])
        with closing(sqlite3.connect(self.replica.state / "state.db")) as connection, connection:
            return "".join(value for (value,) in connection.execute(of_sqlite))


@pytest.fixture
def sealing_replica(new_replica, database):
    replica = new_replica(database)
    use_keys(replica, "old")
    replica.start()
    return replica


def test_a_link_opens_after_a_kill(replica):
    link = replica.next_link()
    replica.kill()
    replica.start()
    assert replica.opens(link)


def test_a_link_outlasts_the_rotation_of_the_keys(sealing_replica, postgres):
    replica = sealing_replica
    row = SecretRow(replica, postgres)
    link = replica.next_link()
    under_old_key = row.read()

    use_keys(replica, "old", "new")
    replica.restart()
    assert row.read() == under_old_key

    use_keys(replica, "new", "old")
    replica.wait_for_log(RESEALED)
    assert row.read() != under_old_key

    use_keys(replica, "new")
    replica.restart()
    assert replica.opens(link)
    assert UNOPENABLE not in replica.log()


def test_a_gateways_own_key_gives_way_to_a_configured_one(new_replica):
    replica = new_replica()
    replica.start()
    link = replica.next_link()
    assert (replica.state / "sealing-key").stat().st_mode & 0o077 == 0

    use_keys(replica, "new")
    replica.wait_for_log(RESEALED)
    replica.stop()
    (replica.state / "sealing-key").unlink()
    replica.start()
    assert replica.opens(link)


def test_a_secret_whose_key_is_gone_is_left_alone_until_the_key_is_back(sealing_replica, postgres):
    replica = sealing_replica
    row = SecretRow(replica, postgres)
    link = replica.next_link()
    sealed = row.read()
    replica.stop()

    use_keys(replica, "new")
    replica.start()
    replica.wait_for_log(UNOPENABLE)
    assert not replica.opens(link)
    assert replica.opens(replica.next_link())
    assert row.read() == sealed

    use_keys(replica, "new", "old")
    wait_for("the link to open", lambda: replica.opens(link))


def test_a_secret_that_was_changed_is_not_used(sealing_replica, postgres):
    replica = sealing_replica
    row = SecretRow(replica, postgres)
    link = replica.next_link()
    replica.stop()
    sealed = row.read()

    for number, changed in enumerate([sealed[:-1] + bytes([sealed[-1] ^ 1]), sealed[:5]], start=1):
        row.write(changed)
        replica.start()
        replica.wait_for_log(UNOPENABLE, number)
        assert not replica.opens(link)
        replica.stop()
        assert row.read() == changed


def test_replicas_without_keys_store_no_secret_in_postgres(new_replica, new_database, postgres):
    replica = new_replica(new_database())
    use_keys(replica)
    replica.start()
    assert replica.opens(replica.next_link())
    replica.stop()
    assert SecretRow(replica, postgres).read() == b""


def test_replicas_with_only_valkey_keep_the_secret_sealed_there_and_rotate_it(new_replica, valkey):
    def stored_digest():
        script = "return redis.sha1hex(redis.call('GET', KEYS[1]))"
        return valkey.ask("EVAL", script, "1", "toolgate:sealed-link-secret")

    settings = f'store.redis = "{valkey.url}"'
    first = new_replica()
    second = new_replica()
    for replica in (first, second):
        use_keys(replica, "old", settings=settings)
        replica.start()
    link = first.next_link()
    assert second.opens(link)
    assert valkey.ask("KEYS", "*link-secret") == "toolgate:sealed-link-secret"

    second.stop()
    under_old_key = stored_digest()
    use_keys(first, "new", "old", settings=settings)
    wait_for("the secret to be sealed again", lambda: stored_digest() != under_old_key)
    use_keys(second, "new", settings=settings)
    second.start()
    assert second.opens(link)
