"""The Dockerfile, built from the binary with buildah. Its stage that compiles needs a registry, and is not run."""

import json
import os
import shutil
from pathlib import Path

import pytest

from parts.deployed import ACCESS, REPOSITORY, orders_client, orders_config, orders_spec, serves_orders
from rig.process import Process, free_port, output_of
from rig.web import fetch


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """The command, with a store that holds the image and a container of it, both named toolgate."""
    root = tmp_path_factory.mktemp("image")
    context = root / "context"
    output_of([REPOSITORY / "packaging/image-root", os.environ["TOOLGATE"], context / "target/image-root"])
    for name in ("Dockerfile", ".dockerignore"):
        shutil.copy(REPOSITORY / name, context)
    buildah = ["buildah", "--storage-driver=vfs", f"--root={root}/store", f"--runroot={root}/run"]
    output_of(
        [*buildah, "build", "--isolation=chroot", "--pull-never", "--build-arg=ORIGIN=binary", "-t=toolgate", context]
    )
    output_of([*buildah, "from", "--pull-never", "--name=toolgate", "toolgate"])
    yield buildah
    shutil.rmtree(root)


def test_the_image_has_one_program_and_ca_roots(buildah):
    root = Path(output_of([*buildah, "mount", "toolgate"]).strip())
    assert [str(program.relative_to(root)) for program in root.glob("**/*bin/*")] == ["usr/bin/toolgate"]
    assert (root / "etc/ssl/certs/ca-certificates.crt").read_text().count("BEGIN CERTIFICATE") > 50


def test_the_image_serves_a_call_as_a_user_other_than_root(buildah, upstream, tmp_path):
    config = tmp_path / "config"
    config.mkdir()
    (config / "gateway.toml").write_text(ACCESS)
    (config / "orders.json").write_text(orders_spec())
    # By name, which needs the C library's resolver.
    (config / "orders.toml").write_text(orders_config(upstream).replace("127.0.0.1", "localhost"))
    image = json.loads(output_of([*buildah, "inspect", "--type=image", "toolgate"]))["OCIv1"]["config"]
    port = free_port()
    # The container has the host's network, so it is kept to loopback.
    command = [*image["Entrypoint"], *(word.replace("0.0.0.0", "127.0.0.1") for word in image["Cmd"]), f"--port={port}"]
    run = [*buildah, "run", "--isolation=chroot", f"--volume={config}:/etc/toolgate:ro", "toolgate", "--"]
    # buildah passes no signal on, so the container gets a PID namespace that ends with it.
    with Process(
        ["unshare", "--pid", "--kill-child", "--mount-proc", *run, *command], tmp_path / "image.log"
    ) as container:
        try:
            container.wait_until(lambda: fetch(f"http://127.0.0.1:{port}/ready").status == 200)
            assert serves_orders(orders_client(port))
        finally:
            container.kill()
    state = Path(output_of([*buildah, "mount", "toolgate"]).strip(), "var/lib/toolgate")
    assert {file.stat().st_uid for file in state.iterdir()} == {65532}
