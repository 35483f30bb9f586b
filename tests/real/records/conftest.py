import secrets
from contextlib import ExitStack
from itertools import count

import pytest

from parts.postgres import Postgres
from parts.valkey import Valkey
from records.replica import Replica
from records.shop import Shop


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """The server of the tests that leave it running."""
    with Postgres(tmp_path_factory.mktemp("postgres")) as postgres:
        yield postgres


@pytest.fixture(scope="session")
def new_database(postgres):
    return lambda: postgres.create_database(f"records_{secrets.token_hex(4)}")


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def store(request):
    return request.param


@pytest.fixture
def database(store, new_database):
    """The URL of an empty database, or None for SQLite."""
    return new_database() if store == "postgres" else None


@pytest.fixture
def own_postgres(tmp_path):
    """A server that the test may stop. Request it before `new_replica`, so that it outlasts the replicas."""
    with Postgres(tmp_path / "postgres") as postgres:
        yield postgres


@pytest.fixture
def valkey(tmp_path):
    with Valkey(tmp_path / "valkey") as valkey:
        yield valkey


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def new_replica(tmp_path, shop):
    """Makes a replica that has not been started."""
    numbers = count()
    with ExitStack() as stack:

        def make(database=None):
            replica = stack.enter_context(Replica(tmp_path / f"replica-{next(numbers)}", shop, database))
            stack.callback(lambda: print(replica.log()[-4000:]))  # pytest shows this only beside a failure.
            return replica

        yield make


@pytest.fixture
def replica(new_replica, database):
    """A running gateway, on each store in turn."""
    replica = new_replica(database)
    replica.start()
    return replica
