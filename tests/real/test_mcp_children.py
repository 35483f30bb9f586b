"""MCP servers as child processes: what they are given, how many there are, and that none is left behind."""

import json
import os
import signal
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from parts.scripted import ScriptedServer, wait_for_tool
from rig.callers import access_settings, headers_of
from rig.client import HANDSHAKE, STATELESS, Client, body_of, failure_of
from rig.listening import HttpClient, StdioClient
from rig.process import PATIENCE, wait_for

SECRET = "hunter2-of-the-child"


@pytest.fixture
def server(tmp_path):
    return ScriptedServer(tmp_path / "server", "legacy_stdio")


def serve(gateway, server, settings="", mcp="", limits=""):
    access = access_settings(gateway, ["child", "other"])
    gateway.write({"gateway.toml": f"{limits}\n{access}", "child.toml": server.config(settings, mcp)})
    gateway.start()
    wait_for_tool(gateway, "child_work")


def tools(gateway):
    return Client(gateway.url("/mcp"), headers=headers_of("ann")).tools()


def client_of(gateway, caller="ann", api="child"):
    return HttpClient(gateway.url(f"/mcp/{api}"), STATELESS, headers_of(caller))


def begin(client, *steps, tool="work", tag=""):
    return client.begin("tools/call", {"name": tool, "arguments": {"steps": steps, "tag": tag}})


def pid_of(gateway, caller="ann", api="child"):
    return body_of(begin(client_of(gateway, caller, api)).result())["pid"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until_ended(*pids):
    wait_for(f"the end of {pids}", lambda: not any(map(is_running, pids)))


def children_and_supervisors(server):
    return [pid for start in server.events("started") for pid in (start["pid"], start["parent"])]


def test_a_child_gets_its_own_variables_and_no_others(gateway, server):
    gateway.env["OF_THE_GATEWAY"] = "private"
    serve(gateway, server, mcp='env = { REGION = "eu $HOME; x" }')

    [seen] = body_of(begin(client_of(gateway), ["environment"]).result())["said"]
    assert seen["variables"] == {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "REGION": "eu $HOME; x"}
    assert seen["cwd"] == str(gateway.directory)


def test_a_secret_is_redacted_from_all_that_a_child_says(gateway, server):
    server.change(before={"start": [["stderr", "starting with {TOKEN}\n"]]})
    serve(gateway, server, mcp=f"env = {{ TOKEN = {gateway.secret_reference(SECRET)} }}")
    client = client_of(gateway)
    client.set_log_level("debug")

    steps = [["environment"], ["progress", 1, "at {TOKEN}"], ["log", "error", "with {TOKEN}"]]
    params = {"name": "work", "arguments": {"steps": steps}, "_meta": {"progressToken": 1}}
    stream = client.begin("tools/call", params)
    result = stream.result()
    assert "TOKEN" in body_of(result)["said"][0]["variables"]
    assert len(stream.notifications) == 2
    error = begin(client, ["fail", "refused {TOKEN}"]).response()
    assert "refused" in json.dumps(error)

    # The secret comes in two writes, then across the place at which a line is cut, and then without a line's end.
    pieces = [
        ["stderr", f"in halves {SECRET[:9]}"],
        ["stderr", f"{SECRET[9:]}\n"],
        ["stderr", "x" * 1985 + "{TOKEN}\n"],
    ]
    crash = begin(client, *pieces, ["stderr", "last words {TOKEN}"], ["exit", 1]).result()
    assert SECRET not in json.dumps([result, stream.notifications, error, crash])
    wait_for("the log", lambda: all(text in gateway.log() for text in ("starting with", "in halves", "xxx")))
    assert SECRET[:9] not in gateway.log()


def test_a_childs_last_words_are_logged_though_their_line_has_no_end(gateway, server):
    serve(gateway, server)
    assert failure_of(begin(client_of(gateway), ["stderr", "last words"], ["exit", 1]).result())
    wait_for("the last words", lambda: "last words" in gateway.log())


@pytest.mark.parametrize(
    "secret",
    ['pa"ss-4711', "pässe-4711", "the-first-line-4711\nthe-second-line-4711", "pa\\ss-4711"],
    ids=["quote", "umlaut", "lines", "backslash"],
)
def test_a_secret_is_redacted_from_json_inside_a_text(gateway, server, secret):
    serve(gateway, server, mcp=f"env = {{ TOKEN = {gateway.secret_reference(secret)} }}")
    [seen] = body_of(begin(client_of(gateway), ["stderr", "{TOKEN}\nwritten\n"], ["environment"]).result())["said"]
    assert "-4711" not in seen["variables"]["TOKEN"]
    wait_for("the log", lambda: '"written"' in gateway.log())
    assert "ss-4711" not in gateway.log()
    assert "line-4711" not in gateway.log()


def test_each_caller_has_a_child_of_their_own(gateway, server):
    serve(gateway, server)
    pids = [pid_of(gateway, caller) for caller in ("ann", "bob", "ann", "bob")]
    assert pids[:2] == pids[2:]
    assert len({*pids, server.events("tools/list")[0]["pid"]}) == 3


def test_a_callers_first_calls_at_once_start_one_child(gateway, server):
    serve(gateway, server)
    streams = [begin(client_of(gateway)) for _ in range(20)]
    assert len({body_of(stream.result())["pid"] for stream in streams}) == 1
    assert len(server.events("started")) == 2


def test_a_shared_child_serves_everyone(gateway, server):
    serve(gateway, server, mcp='sessions = "shared"')
    assert {pid_of(gateway, "ann"), pid_of(gateway, "bob")} == {start["pid"] for start in server.events("started")}
    assert len(server.events("started")) == 1


def test_a_child_for_one_call_ends_with_it(gateway, server):
    serve(gateway, server, mcp='sessions = "call"', limits="limits.children = 2")
    pids = [pid_of(gateway) for _ in range(3)]
    assert len(set(pids)) == 3
    wait_until_ended(*pids)


def test_at_the_cap_the_gateways_child_gives_way_first_and_then_the_longest_idle(gateway, server):
    serve(gateway, server, limits="limits.children = 2")
    own = server.events("started")[0]["pid"]
    ann = pid_of(gateway, "ann")
    bob = pid_of(gateway, "bob")
    assert not is_running(own)
    assert pid_of(gateway, "ann") == ann

    pid_of(gateway, "eve")
    assert not is_running(bob)
    assert pid_of(gateway, "ann") == ann


def test_a_call_is_refused_while_every_child_is_busy(gateway, server):
    serve(gateway, server, limits="limits.children = 2")
    busy = [begin(client_of(gateway, caller), ["wait", "gate"]) for caller in ("ann", "bob")]
    server.wait_for("waiting", count=2)

    failure = failure_of(begin(client_of(gateway, "eve")).result())
    assert failure["code"] == "OVERLOADED"
    assert "limits.children" in failure["message"]
    assert "child_work" in tools(gateway)

    server.open_gate("gate")
    assert all(body_of(stream.result()) for stream in busy)
    assert pid_of(gateway, "eve")


def test_two_commands_take_turns_at_a_cap_of_one(gateway, server, tmp_path):
    gateway.write({"other.toml": ScriptedServer(tmp_path / "other", "modern_stdio").config()})
    serve(gateway, server, limits="limits.children = 1")
    wait_for_tool(gateway, "other_work")
    pids = [pid_of(gateway, api=api) for api in ("child", "other", "child")]
    assert [is_running(pid) for pid in pids] == [False, False, True]


def test_an_idle_child_expires_and_a_busy_one_does_not(gateway, server):
    serve(gateway, server, mcp='idle_timeout = "1s"')
    busy = begin(client_of(gateway, "bob"), ["wait", "gate"])
    server.wait_for("waiting")
    idle = pid_of(gateway, "ann")

    wait_until_ended(idle)
    server.open_gate("gate")
    assert body_of(busy.result())
    assert pid_of(gateway, "ann") != idle


@pytest.mark.parametrize("kind", ["legacy_stdio", "modern_stdio"])
def test_a_write_is_not_repeated_after_a_crash(gateway, tmp_path, kind):
    server = ScriptedServer(tmp_path / "server", kind)
    serve(gateway, server)
    first = pid_of(gateway)

    failure = failure_of(begin(client_of(gateway), ["note"], ["exit", 3]).result())
    assert "unknown" in json.dumps(failure), failure
    assert "exit status: 3" in failure["message"]
    assert pid_of(gateway) != first
    assert len(server.events("noted")) == 1


def test_a_read_is_repeated_after_a_crash(gateway, server):
    serve(gateway, server, settings='tools.look.risk = "read"')
    stream = begin(client_of(gateway), ["wait", "gate"], tool="look")
    first = server.wait_for("waiting")["pid"]
    os.kill(first, signal.SIGKILL)
    wait_until_ended(first)
    server.open_gate("gate")
    assert body_of(stream.result())["pid"] != first


def test_a_child_that_keeps_dying_is_started_after_longer_and_longer_pauses(gateway, server):
    serve(gateway, server)
    for _ in range(4):
        assert failure_of(begin(client_of(gateway), ["exit", 1]).result())
    starts = [start["at"] for start in server.events("started")[1:]]
    # A busy machine can only make the pauses longer.
    pauses = [later - earlier for earlier, later in pairwise(starts)]
    assert pauses[1] >= 0.25
    assert pauses[2] >= 0.5
    assert pid_of(gateway, "bob")


def test_a_command_that_does_not_exist_is_named_and_is_served_once_it_does(gateway, server, tmp_path):
    python, *arguments = server.command
    program = tmp_path / "not-installed"
    server.command = [str(program), *arguments]
    gateway.write({"child.toml": server.config('refresh = "1s"')})
    gateway.spawn().wait_until(lambda: f"cannot start `{program}`" in gateway.log())

    program.symlink_to(Path(python).resolve())
    assert body_of(Client(gateway.wait_for_api("child")).call("work"))


def test_a_child_outlasts_a_reload_but_not_a_change_of_its_command_or_its_removal(gateway, server):
    serve(gateway, server)
    first = pid_of(gateway)
    gateway.write({"child.toml": server.config('exclude = ["look"]')})
    wait_for("the reload", lambda: "child_look" not in tools(gateway))
    assert pid_of(gateway) == first

    earlier = children_and_supervisors(server)
    gateway.write({"child.toml": server.config(mcp='env = { REGION = "us" }')})
    wait_for_tool(gateway, "child_look")
    wait_until_ended(*earlier)
    [seen] = body_of(begin(client_of(gateway), ["environment"]).result())["said"]
    assert seen["variables"]["REGION"] == "us"

    (gateway.directory / "child.toml").unlink()
    wait_until_ended(*children_and_supervisors(server))


def test_a_call_in_flight_is_finished_when_its_api_is_changed(gateway, server):
    serve(gateway, server)
    stream = begin(client_of(gateway), ["wait", "gate"])
    server.wait_for("waiting")
    gateway.write({"child.toml": server.config('exclude = ["look"]', 'env = { REGION = "us" }')})
    wait_for("the reload", lambda: "child_look" not in tools(gateway))

    server.open_gate("gate")
    wait_until_ended(body_of(stream.result())["pid"])


def test_a_rotated_secret_ends_the_child_that_has_the_old_one(gateway, server):
    gateway.write({"token": gateway.secret(SECRET)})
    serve(gateway, server, mcp='env = { TOKEN = { file = "token" } }')
    first = pid_of(gateway)
    gateway.write({"token": gateway.secret("the-second-secret")})
    wait_until_ended(first)
    assert "the-second-secret" not in json.dumps(body_of(begin(client_of(gateway), ["environment"]).result()))


@pytest.mark.parametrize("is_stubborn", [False, True])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_nothing_outlives_the_gateway(gateway, server, ending, is_stubborn):
    server.change(is_stubborn=is_stubborn)
    serve(gateway, server)
    descendants = body_of(begin(client_of(gateway), ["start_descendants"]).result())["said"]
    pids = descendants + children_and_supervisors(server)
    assert all(map(is_running, pids))

    if ending == signal.SIGKILL:
        gateway.process.kill()
        gateway.process = None
        wait_until_ended(*pids)
    else:
        gateway.stop()
        assert not any(map(is_running, pids))


def test_a_child_does_not_outlive_its_supervisor(gateway, server):
    server.change(is_stubborn=True)
    serve(gateway, server)
    start = server.events("started")[0]
    os.kill(start["parent"], signal.SIGKILL)
    try:
        wait_until_ended(start["pid"])
    except TimeoutError:
        os.kill(start["pid"], signal.SIGKILL)
        raise


def test_what_a_child_has_started_ends_when_it_crashes(gateway, server):
    serve(gateway, server)
    descendants = body_of(begin(client_of(gateway), ["start_descendants"]).result())["said"]
    assert "exit status: 3" in failure_of(begin(client_of(gateway), ["exit", 3]).result())["message"]
    wait_until_ended(*descendants)


@pytest.mark.parametrize("is_killed", [False, True])
def test_nothing_outlives_a_gateway_on_stdio(gateway, server, is_killed):
    server.change(is_stubborn=True)
    gateway.write({"child.toml": server.config()})
    with StdioClient(gateway.stdio_command("child"), HANDSHAKE) as client:
        descendants = body_of(begin(client, ["start_descendants"]).result())["said"]
        if is_killed:
            client.process.kill()
    assert len(server.events("started")) == 1
    wait_until_ended(*descendants, *children_and_supervisors(server))


def test_nothing_outlives_the_command_call(gateway, server):
    server.change(is_stubborn=True)
    gateway.write({"child.toml": server.config()})
    arguments = json.dumps({"steps": [["start_descendants"]]})
    command = [gateway.binary, "call", "--config", gateway.directory / "child.toml", "work", arguments]
    done = subprocess.run(command, env=os.environ | gateway.env, stdout=subprocess.PIPE, timeout=PATIENCE, check=True)
    wait_until_ended(*json.loads(done.stdout)["said"], *children_and_supervisors(server))


def test_a_child_that_answers_nothing_is_replaced(gateway, server):
    serve(gateway, server, 'timeout = "2s"')
    frozen = pid_of(gateway)
    os.kill(frozen, signal.SIGSTOP)
    assert failure_of(begin(client_of(gateway)).result())["code"] == "UPSTREAM_TIMEOUT"
    wait_until_ended(frozen)
    assert pid_of(gateway) != frozen


def test_a_child_that_is_only_slow_with_one_call_is_kept(gateway, server):
    serve(gateway, server, 'timeout = "2s"')
    first = pid_of(gateway)
    for _ in range(2):
        assert failure_of(begin(client_of(gateway), ["wait", "forever"]).result())["code"] == "UPSTREAM_TIMEOUT"
    assert server.events("ping")
    assert pid_of(gateway) == first


def test_one_command_leaves_places_to_the_others(gateway, server, tmp_path):
    gateway.write({"other.toml": ScriptedServer(tmp_path / "other", "legacy_stdio").config()})
    serve(gateway, server, mcp='sessions = "call"', limits="limits.children = 4")
    wait_for_tool(gateway, "other_work")
    hanging = [begin(client_of(gateway), ["wait", "gate"]) for _ in range(3)]
    server.wait_for("waiting", count=3)

    assert failure_of(begin(client_of(gateway)).result())["code"] == "OVERLOADED"
    assert pid_of(gateway, "bob", "other")
    server.open_gate("gate")
    assert all(body_of(call.result()) for call in hanging)


def test_subscriptions_do_not_keep_the_places_from_calls(gateway, server):
    serve(gateway, server, mcp='sessions = "call"', limits="limits.children = 2")
    subscriber = HttpClient(gateway.url("/mcp/child"), HANDSHAKE, headers_of("eve"))
    for number in range(2):
        assert subscriber.begin("resources/subscribe", {"uri": f"test://{number}"}).result() == {}
    wait_for("a call that succeeds", lambda: not begin(client_of(gateway)).result().get("isError"))


def test_a_config_with_a_mistake_starts_no_command(gateway, server):
    gateway.write({"child.toml": server.config(mcp='cdw = "elsewhere"')})
    doctor = subprocess.run(
        [gateway.binary, "doctor", "--dir", gateway.directory],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert "cdw" in doctor.stdout + doctor.stderr
    assert not server.events("started")
