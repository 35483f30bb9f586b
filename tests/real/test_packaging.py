"""`cargo install`, from the crate and from git. The Debian package is tested in test_systemd.py."""

import os
import shutil

import pytest

from parts.deployed import REPOSITORY, orders_client, orders_config, orders_spec, serves_orders
from rig.process import output_of

# The checkout's own, and a debug build, so that the dependencies need not be built again.
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")


@pytest.fixture
def source(tmp_path):
    """A repository with the working tree as its one commit."""
    source = tmp_path / "source"
    listing = output_of(["git", "-C", REPOSITORY, "ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    for name in listing.split("\0"):
        if (REPOSITORY / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, source / name)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=Snapshot"]):
        output_of([*git, *step])
    return source


def from_the_crate(source):
    output_of(["env", f"--chdir={source}", "cargo", "package", "--locked", "--no-verify", "--target-dir=target"])
    [crate] = source.glob("target/package/*.crate")
    assert crate.stat().st_size < 10 << 20, "a registry would refuse it"
    # With the archive's old dates, cargo would take an earlier build for this one.
    output_of(["tar", "--extract", "--touch", f"--file={crate}", f"--directory={crate.parent}"])
    return [f"--path={crate.with_suffix('')}"]


def from_git(source):
    return [f"--git={source.as_uri()}", "toolgate"]


@pytest.mark.parametrize("origin", [from_the_crate, from_git])
def test_the_installed_binary_serves_a_directory_once_its_source_is_gone(origin, source, gateway, upstream, tmp_path):
    places = [f"--root={tmp_path}/installed", f"--target-dir={TARGET}"]
    output_of(["cargo", "install", "--locked", "--debug", *places, *origin(source)])
    shutil.rmtree(source)

    gateway.binary = str(tmp_path / "installed/bin/toolgate")
    gateway.write({"orders.json": orders_spec(), "orders.toml": orders_config(upstream)})
    gateway.start(["env", f"--chdir={tmp_path}"])
    assert serves_orders(orders_client(gateway.port))
