"""A PostgreSQL that cannot be used gets a clear message, which never shows the password."""

import pytest
import trustme

from parts.postgres import Postgres

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def guarded_postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("guarded"), PASSWORD, tls=True) as postgres:
        yield postgres


def assert_refused(replica, cause):
    """Both the gateway and a command say the cause, and the gateway admits no key."""
    replica.secret(PASSWORD)
    replica.start_unready()
    replica.wait_for_log("the store of records is down")
    assert any(cause in line for line in replica.log().splitlines() if '"ERROR"' in line), replica.log()
    assert [replica.is_ready(), replica.admits("ann")] == [False, False]
    # A clean stop would wait for a chance to store the record of that refusal.
    replica.kill()

    done = replica.attempt("audit")
    assert done.returncode != 0
    assert cause in done.stderr
    assert PASSWORD not in done.stdout + done.stderr


def test_a_certificate_from_another_authority(guarded_postgres, new_replica):
    replica = new_replica(f"{guarded_postgres.url}?sslmode=require")
    trustme.CA().cert_pem.write_to_path(replica.directory / "other.pem")
    replica.configure('store.ca = "other.pem"')
    assert_refused(replica, "certificate")


def test_a_certificate_that_the_system_does_not_trust(guarded_postgres, new_replica):
    assert_refused(new_replica(f"{guarded_postgres.url}?sslmode=require"), "certificate")


def test_a_server_without_tls(new_database, new_replica):
    url = new_database().replace("postgres@", f"postgres:{PASSWORD}@")
    assert_refused(new_replica(f"{url}?sslmode=require"), "does not support TLS")


def test_a_wrong_password(guarded_postgres, new_replica):
    replica = new_replica(guarded_postgres.url.replace(PASSWORD, f"{PASSWORD}-staple") + "?sslmode=require")
    replica.configure(f'store.ca = "{guarded_postgres.ca}"')
    assert_refused(replica, "password authentication failed")


def test_a_database_that_does_not_exist(guarded_postgres, new_replica):
    replica = new_replica(guarded_postgres.url_of("absent") + "?sslmode=require")
    replica.configure(f'store.ca = "{guarded_postgres.ca}"')
    assert_refused(replica, "does not exist")


def test_a_newer_schema_stops_the_gateway_and_is_left_alone(guarded_postgres, new_replica):
    replica = new_replica(guarded_postgres.create_database("later") + "?sslmode=require")
    replica.configure(f'store.ca = "{guarded_postgres.ca}"')
    replica.start()
    replica.stop()
    guarded_postgres.ask("UPDATE toolgate_schema SET version = 99", "later")

    for command in (["serve", "--port", str(replica.port)], ["audit"], ["store", "copy"]):
        done = replica.attempt(*command)
        assert done.returncode != 0
        assert "newer" in done.stderr
        assert "99" in done.stderr
        assert PASSWORD not in done.stdout + done.stderr
    assert guarded_postgres.ask("SELECT version FROM toolgate_schema", "later") == "99"
