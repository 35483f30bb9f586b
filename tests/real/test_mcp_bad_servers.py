"""An MCP server that hangs, floods, sends garbage or is down costs only itself."""

import json

import pytest

from parts.scripted import KINDS, ScriptedServer, wait_for_tool
from rig.callers import access_settings, headers_of
from rig.client import STATELESS, Client, body_of, failure_of
from rig.listening import HttpClient
from rig.process import wait_for

REPLY_BYTES = 1_000_000
HANG = [["wait", "gate"]]
REVIEWED = {
    "features": {"prompts": True, "resources": True, "subscriptions": True, "logging": True},
    "tools": [
        {
            "name": "work",
            "description": "Takes the steps.",
            "inputSchema": {"type": "object", "properties": {"steps": {"type": "array"}, "tag": {"type": "string"}}},
            "annotations": {"readOnlyHint": False},
        }
    ],
}

every_server = pytest.mark.parametrize("kind", KINDS)
each_transport = pytest.mark.parametrize("kind", ["legacy_stdio", "modern_http", "legacy_sse"])


def message(**members):
    """`"$ID"` stands for the id of the request that the server is working on."""
    return json.dumps({"jsonrpc": "2.0", **members}).replace('"$ID"', "$ID")


FLOODS = {
    "garbage": "not a message",
    "pings": message(id="p", method="ping"),
    "progress": message(method="notifications/progress", params={"progressToken": "$ID", "progress": 1}),
    "logs": message(method="notifications/message", params={"level": "error", "data": "again"}),
    "changes": message(method="notifications/tools/list_changed"),
    "responses": message(id=999_999, result={}),
}
GARBAGE = [
    "Listening on stdio...",
    "",
    "\udcff\udcfe\0",
    '{"jsonrpc":"2.0","id":$ID,"result":',
    "[" * 5000,
    "null",
    "[]",
    "{}",
    message(id=999_999, result={"content": []}),
    message(id="other", error={"code": 1, "message": "not yours"}),
    message(id=-1, result={"content": []}),
    message(method="notifications/unheard_of"),
    message(method="notifications/progress", params={"progressToken": "$ID", "progress": "half"}),
    message(id="q", method="unheard/of"),
]


@pytest.fixture
def server(tmp_path, kind):
    with ScriptedServer(tmp_path / "bad", kind) as server:
        yield server


@pytest.fixture(autouse=True)
def bystander(tmp_path, gateway):
    """Another API, which must still answer when the test is over."""
    good = ScriptedServer(tmp_path / "good", "modern_stdio")
    settings = f"limits.reply_bytes = {REPLY_BYTES}\n{access_settings(gateway, ['good', 'bad'])}"
    gateway.write({"gateway.toml": settings, "good.toml": good.config()})
    yield
    check_bystander(gateway)


def check_bystander(gateway):
    wait_for_tool(gateway, "good_work")
    assert body_of(Client(gateway.url("/mcp/good"), headers=headers_of("ann")).call("work"))


def start(gateway, server, settings=""):
    gateway.write({"bad.toml": server.config(settings)})
    gateway.start()


def serve(gateway, server, settings=""):
    start(gateway, server, settings)
    wait_for_tool(gateway, "bad_work")


def begin(gateway, *steps, caller="ann", **meta):
    client = HttpClient(gateway.url("/mcp/bad"), STATELESS, headers_of(caller))
    client.set_log_level("info")
    return client.begin("tools/call", {"name": "work", "arguments": {"steps": steps}, "_meta": meta})


def call(gateway, *steps):
    return begin(gateway, *steps, progressToken=1).result()


def tools_of_bad(gateway):
    return [name for name in Client(gateway.url("/mcp"), headers=headers_of("ann")).tools() if name.startswith("bad_")]


@pytest.mark.parametrize("kind", ["legacy_stdio"])
def test_a_server_that_hangs_at_the_start_is_served_once_it_answers(gateway, server):
    server.change(before={"server/discover": HANG, "initialize": HANG})
    start(gateway, server)
    server.wait_for("waiting")
    check_bystander(gateway)
    assert tools_of_bad(gateway) == []

    server.open_gate("gate")
    wait_for_tool(gateway, "bad_work")
    assert body_of(call(gateway))


@pytest.mark.parametrize("kind", ["legacy_stdio"])
def test_a_call_whose_child_never_greets_says_that_nothing_was_sent(gateway, server):
    serve(gateway, server, 'timeout = "2s"')
    server.change(before={"start": HANG})
    assert "Nothing was sent" in json.dumps(failure_of(call(gateway)))
    assert not server.events("tools/call")


@pytest.mark.parametrize("kind", ["legacy_stdio", "modern_http", "legacy_http"])
def test_a_call_that_hangs_times_out_and_is_cancelled(gateway, server):
    serve(gateway, server, 'timeout = "1s"')
    assert failure_of(call(gateway, *HANG))["code"] == "UPSTREAM_TIMEOUT"
    server.wait_for("cancelled")
    assert len(server.events("tools/call")) == 1
    assert body_of(call(gateway))


@pytest.mark.parametrize("kind", ["legacy_stdio", "modern_http"])
def test_listings_do_not_wait_for_a_server_whose_list_hangs(gateway, server):
    serve(gateway, server, 'refresh = "1s"')
    server.change(before={"tools/list": HANG})
    server.wait_for("waiting")
    assert tools_of_bad(gateway) == ["bad_look", "bad_work"]
    assert body_of(call(gateway))

    gateway.write({"good.toml": (gateway.directory / "good.toml").read_text() + '[tools.look]\nname = "renamed"\n'})
    wait_for_tool(gateway, "good_renamed")
    assert not server.events("cancelled")


@pytest.mark.parametrize("kind", ["legacy_stdio", "modern_http"])
@pytest.mark.parametrize("flood", FLOODS)
def test_a_call_gets_its_result_through_a_flood(gateway, server, flood):
    serve(gateway, server)
    stream = begin(gateway, ["flood", FLOODS[flood], 1500], *HANG, progressToken=1)
    server.wait_for("flooding")
    check_bystander(gateway)
    server.open_gate("gate")
    assert body_of(stream.result())


@pytest.mark.parametrize("kind", ["legacy_stdio"])
def test_a_flood_on_stderr_is_mostly_dropped(gateway, server):
    serve(gateway, server)
    assert body_of(call(gateway, ["stderr", "noise\n", 1000]))
    wait_for("the warning", lambda: "writes too much to stderr" in gateway.log())
    assert 100 <= gateway.log().count("noise") < 1000
    assert body_of(call(gateway))


@every_server
def test_what_is_no_message_or_has_a_wrong_id_is_dropped(gateway, server):
    serve(gateway, server)
    for line in GARBAGE:
        assert body_of(call(gateway, ["line", line]))["said"] == [], line


@each_transport
def test_a_response_that_makes_no_sense_fails_its_call(gateway, server):
    serve(gateway, server)
    blocks = [{"type": "text", "text": "x"}] * 25_000
    for members in [{"result": 7}, {"result": {"content": "text"}}, {"error": "no"}, {"result": {"content": blocks}}]:
        response = begin(gateway, ["line", message(id="$ID", **members)]).response()
        assert "error" in response or response["result"].get("isError"), str(members)[:100]
    assert body_of(call(gateway))


@every_server
def test_a_message_that_is_too_large_fails_its_call_and_not_the_next(gateway, server):
    serve(gateway, server)
    other_caller = begin(gateway, *HANG, caller="bob")
    server.wait_for("waiting")
    assert failure_of(call(gateway, ["line", "x", 2 * REPLY_BYTES], *HANG))["code"] == "REPLY_TOO_LARGE"
    server.open_gate("gate")
    assert body_of(other_caller.result())
    assert body_of(call(gateway))


@each_transport
def test_a_line_without_an_end_fails_its_call_and_not_the_next(gateway, server):
    serve(gateway, server, 'timeout = "10s"')
    assert failure_of(call(gateway, ["endless_line"]))["code"] == "REPLY_TOO_LARGE"
    wait_for("a call that succeeds", lambda: not call(gateway).get("isError"))


@pytest.mark.parametrize("kind", ["legacy_stdio"])
@pytest.mark.parametrize(
    ("listing", "limit"),
    [
        ({"pages": 10**9, "tools": []}, "pages"),
        ({"pages": 10**9, "tools": [f"tool{number}" for number in range(1000)]}, "entries"),
        ({"pages": 10**9, "description": "x" * 400_000}, "16 MiB"),
    ],
    ids=["pages", "entries", "bytes"],
)
def test_a_list_without_an_end_is_refused_and_the_last_good_one_is_served(gateway, server, listing, limit):
    serve(gateway, server)
    server.change(**listing)
    server.announce("tools/list_changed")
    wait_for("the refusal", lambda: limit in gateway.log())
    assert tools_of_bad(gateway) == ["bad_look", "bad_work"]
    assert body_of(call(gateway))

    server.change(pages=1, tools=["mended"], description="Short.")
    server.announce("tools/list_changed")
    wait_for_tool(gateway, "bad_mended")


def go_down(server):
    server.stop()
    server.change(before={"start": [["exit", 1]]})


def come_back(server):
    server.change(before={})
    server.start()


@each_transport
@pytest.mark.parametrize("known_from", ["nothing", "spec", "revision"])
def test_a_server_that_is_down_at_the_start_is_served_as_far_as_it_is_known(gateway, server, known_from):
    settings = ""
    if known_from == "spec":
        gateway.write({"bad.mcp.json": REVIEWED})
        settings = 'spec = "bad.mcp.json"'
    if known_from == "revision":
        serve(gateway, server)
        gateway.stop()
    go_down(server)
    start(gateway, server, settings)
    check_bystander(gateway)

    if known_from != "nothing":
        wait_for_tool(gateway, "bad_work")
        assert "Nothing was sent" in json.dumps(failure_of(call(gateway)))
    come_back(server)
    wait_for_tool(gateway, "bad_work")
    wait_for("a call that succeeds", lambda: not call(gateway).get("isError"), interval=0.25)
