import pytest

from parts.gitea import running_gitea
from parts.kubernetes import running_kubernetes
from rig.gateway import Gateway
from rig.upstream import Upstream


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path / "gateway") as gateway:
        yield gateway
        print(gateway.log()[-8000:])  # pytest shows this only beside a failure.


@pytest.fixture
def upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    with running_kubernetes(tmp_path_factory.mktemp("kubernetes")) as kubernetes:
        yield kubernetes


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as gitea:
        yield gitea


@pytest.fixture
def user(gitea):
    return gitea.create_user()
