"""What the machine can do to a gateway: fill its disk, corrupt its state, and deny it descriptors."""

import os
import resource
import signal
import socket
import sqlite3
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from json import loads
from pathlib import Path

import pytest

from rig.client import Client, body_of, failure_of
from rig.process import PATIENCE, output_of, wait_for
from rig.upstream import Reply

QUOTA = '[[quotas]]\nper = "api"\nlimit = 3\nwindow = "1h"\n'


def spec(*tools):
    return {"openapi": "3.1.0", "paths": {f"/{tool}": {"get": {"operationId": tool}} for tool in tools}}


@pytest.fixture
def notes(gateway, upstream):
    """A client of the API `notes`, whose gateway is yet to be started."""
    upstream.routes["/look"] = Reply(b'"seen"')
    config = f'spec = "spec.json"\nbase_url = "{upstream.url}"\nexpose = "read"\n'
    gateway.write({"spec.json": spec("look"), "notes.toml": config, "gateway.toml": QUOTA})
    return Client(gateway.url("/mcp/notes"))


def wait_for_line(gateway, *parts):
    def is_logged():
        return any(all(part in line for part in parts) for line in gateway.log().splitlines())

    gateway.process.wait_until(is_logged)


def calls_left(client):
    """Spends the quota."""
    left = 0
    while not (result := client.call("look")).get("isError"):
        left += 1
        assert left <= 3
    assert failure_of(result)["code"] == "RATE_LIMITED"
    return left


@pytest.fixture
def disk(gateway):
    """The state directory, on a file system of one megabyte."""
    directory = Path(gateway.env["TOOLGATE_STATE_DIR"])
    output_of(["mount", "--mkdir", "-t", "tmpfs", "-o", "size=1m", "state", directory])
    yield directory
    output_of(["umount", "--lazy", directory])


@contextmanager
def full(disk):
    with pytest.raises(OSError, match="No space left"):
        (disk / "ballast").write_bytes(bytes(2 << 20))
    yield
    (disk / "ballast").unlink()


def test_a_full_disk_is_reported_and_what_was_counted_meanwhile_is_saved_later(gateway, notes, disk):
    gateway.start()
    with full(disk):
        assert body_of(notes.call("look")) == "seen"
        wait_for_line(gateway, "disk is full", "serving goes on")
        assert body_of(notes.call("look")) == "seen"
    wait_for_line(gateway, "the state file works again")
    assert gateway.log().count("disk is full") == 1
    gateway.stop()
    gateway.start()
    assert calls_left(notes) == 1


def test_a_gateway_that_starts_on_a_full_disk_says_so_and_keeps_its_quotas_in_memory(gateway, notes, disk):
    with full(disk):
        gateway.start()
        wait_for_line(gateway, "disk is full")
        assert calls_left(notes) == 3
        assert any("state.db" in line and "disk is full" in line for line in gateway.log().splitlines())


def test_a_restart_on_a_full_disk_does_not_harm_the_state(gateway, notes, disk):
    gateway.start()
    assert calls_left(notes) == 3
    gateway.stop()
    with full(disk):
        gateway.start()
        assert "look" in notes.tools()
        gateway.stop()
    gateway.start()
    assert calls_left(notes) == 0


DAMAGE = {
    "overwritten": lambda state: b"not a database" * 500,
    "cut short": lambda state: state[:5000],
    "pages scrambled": lambda state: state[:4096] + state[:4095:-1],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_corrupt_state_file_is_set_aside_and_a_new_one_works(gateway, notes, damage):
    gateway.start()
    assert calls_left(notes) == 3
    gateway.stop()
    state = Path(gateway.env["TOOLGATE_STATE_DIR"], "state.db")
    # The log of recent writes would stand in for the damaged pages.
    with closing(sqlite3.connect(state)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    state.write_bytes(damaged := DAMAGE[damage](state.read_bytes()))

    gateway.start()
    kept = min(state.parent.glob("state.db.corrupt-*"))
    wait_for_line(gateway, "the state file is corrupt", kept.name)
    assert kept.read_bytes() == damaged
    assert calls_left(notes) == 3
    gateway.stop()
    gateway.start()
    assert calls_left(notes) == 0


@contextmanager
def without_descriptors(gateway):
    """The gateway can open nothing more, and a connection is waiting to be accepted."""
    usual, most = resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, (0, most))
    try:
        with socket.create_connection(("127.0.0.1", gateway.port)):
            wait_for_line(gateway, "cannot accept a connection", "Too many open files")
            yield
    finally:
        resource.prlimit(gateway.process.pid, resource.RLIMIT_NOFILE, (usual, most))


def call_on(connection, client, method, params):
    headers, body = client.request(method, params)
    connection.request("POST", "/mcp/notes", body, headers)
    return loads(connection.getresponse().read())["result"]


def test_without_descriptors_open_connections_are_answered_and_calls_work_again_afterwards(gateway, notes):
    gateway.start()
    with closing(HTTPConnection("127.0.0.1", gateway.port, timeout=PATIENCE)) as early:
        listing = call_on(early, notes, "tools/list", {})
        with without_descriptors(gateway):
            assert call_on(early, notes, "tools/list", {}) == listing
            failure = failure_of(call_on(early, notes, "tools/call", {"name": "look"}))
            assert "Too many open files" in failure["message"]
            assert "Nothing was sent" in failure["message"]
    assert body_of(notes.call("look")) == "seen"


def test_edits_made_without_descriptors_drop_nothing_and_are_served_afterwards(gateway, notes):
    gateway.start()
    with closing(HTTPConnection("127.0.0.1", gateway.port, timeout=PATIENCE)) as early:
        listing = call_on(early, notes, "tools/list", {})
        with without_descriptors(gateway):
            other = (gateway.directory / "notes.toml").read_text()
            gateway.write({"spec.json": spec("look", "peek"), "other.toml": other, "gateway.toml": QUOTA + "# edited"})
            wait_for_line(gateway, "cannot read the directory", "Too many open files")
            assert call_on(early, notes, "tools/list", {}) == listing
    wait_for("the edit", lambda: "peek" in notes.tools())
    gateway.wait_for_api("other")
    wait_for_line(gateway, "gateway.toml reloaded")


def flicker_the_limit(pid, seconds):
    usual, most = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        for limit, pause in ((0, 0.0001), (usual, 0.0005)):
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, most))
            time.sleep(pause)


def test_reloads_that_run_out_of_descriptors_at_any_step_leave_every_api_whole(gateway, notes):
    """The limit dips for moments, so that it strikes between a load's first file and its last."""
    gateway.env["TOOLGATE_LOG"] = "info"
    config = (gateway.directory / "notes.toml").read_text()
    (gateway.directory / "guides").mkdir()
    gateway.write({"guides/start.md": "# Start here", "token": gateway.secret("a-token-in-a-file")})
    config += 'guides = ["guides"]\nauth = { type = "bearer", token = { file = "token" } }\n'
    gateway.write({"notes.toml": config})
    process = gateway.start()
    # The gateway goes by the times of files that are older than this, and no longer reads them to see if they changed.
    time.sleep(2.1)
    for edition in range(500):
        tool, referring = f"edition{edition}", spec("look")
        referring["paths"][f"/{tool}"] = {"$ref": f"{tool}.json"}
        gateway.write({f"{tool}.json": {"get": {"operationId": tool}}, "spec.json": referring})
        flicker_the_limit(process.pid, seconds=0.1)
        # Spares the wait for the gateway's next look.
        os.kill(process.pid, signal.SIGHUP)
        wait_for(tool, lambda tool=tool: {tool, "read_docs"} <= notes.tools().keys())
        if gateway.log().count("its last good revision is still served") >= 5:
            break
    assert "its last good revision is still served" in gateway.log()
    assert '"removed"' not in gateway.log()
    assert body_of(notes.call("look")) == "seen"
