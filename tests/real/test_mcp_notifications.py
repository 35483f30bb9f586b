"""Progress, logs, cancellation and changes pass through the gateway, in each pair of eras and on each transport."""

import os
import signal

import pytest

from parts.scripted import KINDS, ScriptedServer, serving_every_kind, wait_for_tool
from rig.callers import access_settings, headers_of
from rig.client import HANDSHAKE, STATELESS, body_of
from rig.listening import HttpClient, StdioClient
from rig.process import wait_for

WATCHED = "test://watched"
OTHER = "test://other"
RESOURCES = {WATCHED: [], OTHER: []}

pytestmark = pytest.mark.parametrize("kind", KINDS)
both_clients = pytest.mark.parametrize("revision", [STATELESS, HANDSHAKE])


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving_every_kind(tmp_path_factory.mktemp("notifications"), resources=RESOURCES) as served:
        yield served


@pytest.fixture
def client(served, kind, revision):
    return HttpClient(served[0].url(f"/mcp/{kind}"), revision, headers_of("ann"))


@pytest.fixture
def server(tmp_path, kind):
    """A server for a test that needs a gateway of its own."""
    with ScriptedServer(tmp_path / "server", kind, resources=RESOURCES) as server:
        yield server


def serve(gateway, server):
    gateway.write({"gateway.toml": access_settings(gateway, ["news"]), "news.toml": server.config()})
    gateway.start()
    wait_for_tool(gateway, "news_work")


def begin(client, *steps, tag="", **meta):
    return client.begin("tools/call", {"name": "work", "arguments": {"steps": steps, "tag": tag}, "_meta": meta})


def check_cancellation(client, server):
    tag = client.revision
    stream = begin(client, ["wait", "forever"], tag=tag)
    server.wait_for("waiting", tag=tag)
    client.cancel(stream)
    server.wait_for("cancelled", tag=tag)
    assert body_of(begin(client).result())


@both_clients
def test_progress_comes_in_order_under_the_clients_own_token(client):
    steps = [["progress", number] for number in range(100)]
    streams = {token: begin(client, *steps, progressToken=token) for token in ("mine", 7)}
    for token, stream in streams.items():
        assert body_of(stream.result())
        expected = [{"progressToken": token, "progress": number, "message": "working"} for number in range(100)]
        assert stream.heard("progress") == expected


@both_clients
def test_progress_comes_before_the_call_ends(served, kind, client, revision):
    stream = begin(client, ["progress", 1], ["wait", revision], progressToken=1)
    assert stream.notification("progress")["progress"] == 1
    served[1][kind].open_gate(revision)
    assert body_of(stream.result())


@both_clients
def test_log_messages_come_from_the_level_that_was_asked_for(served, kind, client):
    def heard():
        stream = begin(client, ["log", "debug", "small"], ["log", "warning", "odd"], ["log", "error", "bad"])
        assert body_of(stream.result())
        return [message["data"] for message in stream.heard("message")]

    assert heard() == []
    client.set_log_level("warning")
    assert heard() == ["odd", "bad"]
    assert bool(served[1][kind].events("logging/setLevel")) == kind.startswith("legacy")


@both_clients
def test_cancellation_reaches_the_server(served, kind, client):
    check_cancellation(client, served[1][kind])


@both_clients
def test_a_gateway_on_stdio_passes_all_of_it_on(gateway, server, revision):
    gateway.write({"news.toml": server.config()})
    with StdioClient(gateway.stdio_command("news"), revision) as client:
        client.set_log_level("info")
        stream = begin(client, ["progress", 1], ["log", "info", "half"], progressToken="mine")
        assert body_of(stream.result())
        assert [len(stream.heard(name)) for name in ("progress", "message")] == [1, 1]
        check_cancellation(client, server)

        changes = client.listen([WATCHED])
        server.announce("resources/updated", uri=WATCHED)
        assert changes.notification("resources/updated")["uri"] == WATCHED
        server.change(tools=["work", "added"])
        server.announce("tools/list_changed")
        changes.notification("tools/list_changed")


def test_a_change_of_each_list_reaches_clients_of_both_eras(gateway, server):
    serve(gateway, server)
    clients = [HttpClient(gateway.url("/mcp/news"), revision, headers_of("ann")) for revision in (STATELESS, HANDSHAKE)]
    streams = [client.listen() for client in clients]
    if not server.is_child or server.is_modern:
        server.wait_for("listening")

    for name, entries in {"tools": ["added"], "prompts": {"added": []}, "resources": {"test://added": []}}.items():
        server.change(**{name: entries})
        server.announce(f"{name}/list_changed")
        for client, stream in zip(clients, streams, strict=True):
            stream.notification(f"{name}/list_changed")
            [entry] = client.begin(f"{name}/list", {}).result()[name]
            assert entry["name"].endswith("added")


@both_clients
def test_an_update_reaches_only_the_subscribers_of_its_resource(served, kind, revision):
    gateway, servers = served
    server = servers[kind]
    ann = HttpClient(gateway.url(f"/mcp/{kind}"), revision, headers_of("ann"))
    bob = HttpClient(gateway.url("/mcp"), revision, headers_of("bob"))
    shared_uri = f"toolgate://{kind}/{OTHER}"
    of_ann = ann.listen([WATCHED])
    of_bob = bob.listen([shared_uri])

    server.announce("resources/updated", uri=WATCHED)
    assert of_ann.notification("resources/updated")["uri"] == WATCHED
    server.announce("resources/updated", uri=OTHER)
    assert of_bob.notification("resources/updated")["uri"] == shared_uri

    ended = len(server.events("unsubscribed"))
    for client, stream, uri in [(ann, of_ann, WATCHED), (bob, of_bob, shared_uri)]:
        if not client.is_modern:
            client.begin("resources/unsubscribe", {"uri": uri}).result()
        stream.hang_up()
    server.wait_for("unsubscribed", count=ended + 2)


def test_subscriptions_outlast_a_reload_and_are_made_again_in_a_new_session(gateway, server):
    serve(gateway, server)
    clients = [HttpClient(gateway.url("/mcp/news"), revision, headers_of("ann")) for revision in (STATELESS, HANDSHAKE)]
    streams = [client.listen([WATCHED]) for client in clients]

    def expect_update():
        for stream in streams:
            assert stream.notification("resources/updated")["uri"] == WATCHED

    def announce_update():
        server.announce("resources/updated", uri=WATCHED)
        expect_update()

    gateway.write({"news.toml": server.config('exclude = ["look"]')})
    wait_for("the reload", lambda: len(clients[0].begin("tools/list", {}).result()["tools"]) == 1)
    announce_update()

    if server.is_child:
        os.kill(body_of(begin(clients[0]).result())["pid"], signal.SIGKILL)
    else:
        server.stop()
        server.start()
    expect_update()
    announce_update()

    gateway.write({"news.toml": server.config('timeout = "40s"')})
    expect_update()
    announce_update()
