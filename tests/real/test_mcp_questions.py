"""A server's questions reach the caller's client, and only that, in each pair of eras and on each transport."""

import json
import os
import signal
from contextlib import ExitStack

import pytest

from parts.scripted import KINDS, ScriptedServer, serving_every_kind, wait_for_tool
from rig.callers import access_settings, headers_of
from rig.client import HANDSHAKE, STATELESS, body_of, failure_of
from rig.gateway import Gateway
from rig.listening import EVERY_ABILITY, HttpClient, StdioClient
from rig.process import PATIENCE

NAME_SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}
LINK = {
    "method": "elicitation/create",
    "params": {"mode": "url", "message": "Sign in", "url": "https://example.com/sign-in", "elicitationId": "e1"},
}
SAMPLING = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": {"type": "text", "text": "Hello"}}], "maxTokens": 9},
}
SAMPLE = {"role": "assistant", "model": "small", "content": {"type": "text", "text": "Grüezi"}}

every_server = pytest.mark.parametrize("kind", KINDS)
both_server_eras = pytest.mark.parametrize("kind", ["modern_http", "legacy_http"])
both_clients = pytest.mark.parametrize("revision", [STATELESS, HANDSHAKE])


def form(message="Who?"):
    return {"method": "elicitation/create", "params": {"message": message, "requestedSchema": NAME_SCHEMA}}


def filled(name):
    return {"action": "accept", "content": {"name": name}}


def answer(question):
    """Fills a form in with its own message, so that an answer to the wrong question shows."""
    params = question["params"]
    if question["method"] == SAMPLING["method"]:
        assert params == SAMPLING["params"]
        return SAMPLE
    if params.get("mode") == "url":
        assert params["url"] == LINK["params"]["url"]
        return {"action": "accept"}
    assert params["requestedSchema"] == NAME_SCHEMA
    return filled(params["message"])


def never_asked(question):
    raise AssertionError(f"the client was asked {question}")


def work(*steps, tag=""):
    return {"name": "work", "arguments": {"steps": steps, "tag": tag}}


ASK = ["ask", {"who": form()}]
ANSWERED = [{"who": filled("Who?")}]


class OpenQuestion:
    """A call that has got as far as its first question."""

    def __init__(self, client, params):
        self.params = params
        self.stream = client.begin("tools/call", params)
        self.message = self.stream.question_or_response()
        self.result = self.message.get("result")
        [self.question] = self.result["inputRequests"].values() if client.is_modern else [self.message]

    def retry(self, **changes):
        [key] = self.result["inputRequests"]
        answers = {key: answer(self.question)}
        return self.params | {"inputResponses": answers, "requestState": self.result["requestState"]} | changes

    def answer_as(self, client):
        """Returns the stream on which the call goes on."""
        if client.is_modern:
            return client.begin("tools/call", self.retry())
        assert client.post({"id": self.message["id"], "result": answer(self.question)}) == 202
        return self.stream

    def assert_refused_for(self, client):
        if client.is_modern:
            assert_state_is_refused(client, self.retry())
        else:
            assert client.post({"id": self.message["id"], "result": filled("a stranger")}) == 400


def assert_state_is_refused(client, params):
    error = client.begin("tools/call", params).response()["error"]
    assert error["code"] == -32602
    assert "requestState" in error["message"]


def said(stream):
    return body_of(stream.result())["said"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("questions")
    with serving_every_kind(root, prompts={"asking": [ASK]}, resources={"test://asking": [ASK]}) as served:
        yield served


@pytest.fixture
def connect(served, kind):
    def connect(revision, caller="ann", abilities=EVERY_ABILITY):
        return HttpClient(served[0].url(f"/mcp/{kind}"), revision, headers_of(caller), abilities)

    return connect


@pytest.fixture
def server(tmp_path, kind):
    """A server for a test that needs a gateway of its own."""
    with ScriptedServer(tmp_path / "server", kind) as server:
        yield server


def serve(gateway, server, settings="", mcp="", top="", **access):
    gateway.write({"gateway.toml": f"{top}\n{access_settings(gateway, ['asker'], **access)}"})
    gateway.write({"asker.toml": server.config(settings, mcp)})
    gateway.start()
    wait_for_tool(gateway, "asker_work")


def client_of(gateway, revision, caller="ann"):
    return HttpClient(gateway.url("/mcp/asker"), revision, headers_of(caller))


def check_rounds_of_questions(client):
    first = {"one": form("One?"), "two": form("Two?"), "link": LINK, "sample": SAMPLING}
    result = client.complete("tools/call", work(["ask", first], ["ask", {"one": form("Again?")}], ASK), answer)
    assert body_of(result)["said"] == [
        {"one": filled("One?"), "two": filled("Two?"), "link": {"action": "accept"}, "sample": SAMPLE},
        {"one": filled("Again?")},
        *ANSWERED,
    ]


@every_server
@both_clients
def test_questions_of_every_sort_are_answered_at_once_and_in_rounds(connect, revision):
    check_rounds_of_questions(connect(revision))


@every_server
@both_clients
def test_questions_reach_the_client_of_a_gateway_on_stdio(gateway, server, revision):
    gateway.write({"asker.toml": server.config()})
    with StdioClient(gateway.stdio_command("asker"), revision) as client:
        check_rounds_of_questions(client)


@every_server
@both_clients
def test_thirty_one_questions_at_once_are_all_asked(connect, revision):
    questions = {str(number): form(str(number)) for number in range(31)}
    result = connect(revision).complete("tools/call", work(["ask", questions]), answer)
    assert body_of(result)["said"] == [{key: filled(key) for key in questions}]


@every_server
@both_clients
@pytest.mark.parametrize("action", ["decline", "cancel"])
def test_a_refusal_reaches_the_server(connect, revision, action):
    result = connect(revision).complete("tools/call", work(ASK), lambda _: {"action": action})
    assert body_of(result)["said"] == [{"who": {"action": action}}]


@every_server
@both_clients
def test_a_prompt_and_a_resource_may_ask(connect, revision):
    client = connect(revision)
    prompt = client.complete("prompts/get", {"name": "asking"}, answer)
    assert json.loads(prompt["messages"][0]["content"]["text"])["said"] == ANSWERED
    resource = client.complete("resources/read", {"uri": "test://asking"}, answer)
    assert json.loads(resource["contents"][0]["text"])["said"] == ANSWERED


@every_server
@both_clients
def test_only_the_caller_who_was_asked_can_answer(connect, revision):
    ann = connect(revision)
    asked = OpenQuestion(ann, work(ASK))
    asked.assert_refused_for(connect(revision, "bob"))
    assert said(asked.answer_as(ann)) == ANSWERED


@every_server
@both_clients
def test_open_questions_of_several_calls_are_answered_in_any_order(connect, revision):
    clients = [connect(revision, caller) for caller in ("ann", "bob", "ann", "ann")]
    calls = [OpenQuestion(client, work(["ask", {"n": form(str(n))}])) for n, client in enumerate(clients)]
    for n in (2, 0, 1, 3):
        assert calls[n].question["params"]["message"] == str(n)
        assert said(calls[n].answer_as(clients[n])) == [{"n": filled(str(n))}]


@every_server
def test_a_state_is_good_only_for_its_own_call(served, connect, kind):
    client = connect(STATELESS)
    asked = OpenQuestion(client, work(ASK))
    state = asked.result["requestState"]
    assert_state_is_refused(client, asked.retry(name="look"))
    assert_state_is_refused(client, asked.retry(arguments=work(ASK, tag="another")["arguments"]))
    assert_state_is_refused(client, asked.retry(requestState=state[:-8]))
    assert_state_is_refused(client, asked.retry(requestState="[0, []]"))
    other_api = KINDS[KINDS.index(kind) - 1]
    assert_state_is_refused(HttpClient(served[0].url(f"/mcp/{other_api}"), STATELESS, headers_of("ann")), asked.retry())
    assert said(asked.answer_as(client)) == ANSWERED


@pytest.mark.parametrize(
    ("kind", "revision"),
    [(kind, HANDSHAKE) for kind in KINDS] + [(kind, STATELESS) for kind in KINDS if kind.startswith("legacy")],
)
def test_a_request_that_is_kept_open_takes_its_answer_once(connect, revision):
    client = connect(revision)
    asked = OpenQuestion(client, work(ASK))
    assert said(asked.answer_as(client)) == ANSWERED
    asked.assert_refused_for(client)


@every_server
def test_a_retry_without_the_answer_is_asked_again(connect):
    client = connect(STATELESS)
    asked = OpenQuestion(client, work(ASK))
    assert body_of(client.complete("tools/call", asked.retry(inputResponses={}), answer))["said"] == ANSWERED


@every_server
@both_clients
def test_a_client_is_not_asked_what_it_cannot_show(connect, kind, revision):
    for abilities, question in [({}, form()), ({"elicitation": {}}, LINK), ({"elicitation": {}}, SAMPLING)]:
        client = connect(revision, abilities=abilities)
        result = client.complete("tools/call", work(["ask", {"it": question}]), never_asked)
        if kind.startswith("modern"):
            assert "cannot answer" in failure_of(result)["message"]
        elif question is SAMPLING:
            assert body_of(result)["said"][0]["it"]["code"] == -32601
        else:
            assert body_of(result)["said"] == [{"it": {"action": "decline"}}]


@every_server
def test_a_clients_error_ends_the_question(connect, kind):
    client = connect(HANDSHAKE)
    asked = OpenQuestion(client, work(["ask", {"it": SAMPLING}]))
    error = {"code": -1, "message": "The user said no."}
    client.post({"id": asked.message["id"], "error": error})
    if kind.startswith("modern"):
        assert "error" in failure_of(asked.stream.result())["message"]
    else:
        assert said(asked.stream) == [{"it": error}]


@every_server
def test_a_call_is_cancelled_while_its_question_is_open(served, connect, kind):
    client = connect(HANDSHAKE, "eve")
    asked = OpenQuestion(client, work(ASK, ["wait", "forever"], tag="given up"))
    client.cancel(asked.stream)
    while message := asked.stream.inbox.get(timeout=PATIENCE):
        assert "id" not in message
    asked.assert_refused_for(client)
    if kind.startswith("legacy"):
        served[1][kind].wait_for("cancelled", tag="given up")
    assert body_of(client.complete("tools/call", work(ASK), answer))["said"] == ANSWERED


@pytest.mark.parametrize("kind", ["legacy_stdio", "legacy_http"])
def test_a_callers_oldest_open_request_gives_way_to_the_thirty_third(gateway, server):
    serve(gateway, server)
    client = client_of(gateway, STATELESS)
    calls = [OpenQuestion(client, work(ASK, ["wait", "gate"], tag=str(number))) for number in range(33)]
    server.wait_for("cancelled", tag="0")
    calls[0].assert_refused_for(client)
    server.open_gate("gate")
    assert said(calls[1].answer_as(client)) == ANSWERED
    assert said(calls[32].answer_as(client)) == ANSWERED


@both_server_eras
def test_another_replica_takes_only_what_needs_no_open_request(tmp_path, server):
    with ExitStack() as stack:
        first, second = (stack.enter_context(Gateway(tmp_path / name)) for name in ("first", "second"))
        for replica in (first, second):
            serve(replica, server, top=f"signing_key = {replica.secret_reference('k' * 40)}")
        for revision in (STATELESS, HANDSHAKE):
            client = client_of(first, revision)
            asked = OpenQuestion(client, work(ASK))
            client.url = second.url("/mcp/asker")
            if not (server.is_modern and client.is_modern):
                asked.assert_refused_for(client)
                client.url = first.url("/mcp/asker")
            assert said(asked.answer_as(client)) == ANSWERED


@pytest.mark.parametrize("kind", ["legacy_stdio", "legacy_sse", "legacy_http", "modern_stdio"])
@both_clients
def test_a_shared_session_never_asks_the_wrong_caller(gateway, server, kind, revision):
    serve(gateway, server, mcp='sessions = "shared"')
    ann = client_of(gateway, revision)
    bystander = client_of(gateway, revision, "bob").begin("tools/call", work(["wait", "gate"]))
    server.wait_for("waiting")

    # On these transports a question names no call.
    is_ambiguous = kind in ("legacy_stdio", "legacy_sse")
    expected = [{"who": {"action": "decline"}}] if is_ambiguous else ANSWERED
    assert body_of(ann.complete("tools/call", work(ASK), answer))["said"] == expected
    server.open_gate("gate")
    assert said(bystander) == []
    assert body_of(ann.complete("tools/call", work(ASK), answer))["said"] == ANSWERED


@pytest.mark.parametrize("kind", ["legacy_stdio", "modern_stdio"])
@both_clients
def test_a_child_for_one_call_may_ask(gateway, server, revision):
    serve(gateway, server, mcp='sessions = "call"')
    check_rounds_of_questions(client_of(gateway, revision))


@both_server_eras
def test_a_confirmed_call_may_ask_and_is_confirmed_and_run_once(gateway, server):
    serve(gateway, server, settings='[tools.work]\nenabled = true\nrisk = "destructive"\nconfirm = "person"')
    client = client_of(gateway, STATELESS)
    params = work(ASK, ASK, ["note"])
    approval = client.begin("tools/call", params).result()
    assert not server.events("tools/call")

    approved = {"inputResponses": {"approval": {"action": "accept"}}, "requestState": approval["requestState"]}
    first = OpenQuestion(client, params | approved)
    second = OpenQuestion(client, first.retry())
    assert said(second.answer_as(client)) == ANSWERED * 2

    sent = server.events("tools/call")
    assert "inputResponses" not in sent[0]["params"]
    for replay in (params | approved, first.retry(), second.retry()):
        response = client.begin("tools/call", replay).response()
        assert "error" in response or response["result"]["isError"]
    assert server.events("tools/call") == sent
    assert len(server.events("noted")) == 1


@both_server_eras
@both_clients
def test_answers_count_against_a_quota_only_where_they_could_be_replayed(gateway, server, revision):
    is_each_round_a_call = server.is_modern and revision == STATELESS
    serve(gateway, server, calls_an_hour=3 if is_each_round_a_call else 1)
    client = client_of(gateway, revision)
    assert body_of(client.complete("tools/call", work(ASK, ASK), answer))["said"] == ANSWERED * 2
    assert failure_of(client.complete("tools/call", work(), never_asked))["code"] == "RATE_LIMITED"


@pytest.mark.parametrize(("kind", "revision"), [("legacy_http", STATELESS), ("modern_http", HANDSHAKE)])
def test_a_question_outlasts_the_timeout_and_a_reload(gateway, server, revision):
    serve(gateway, server, settings='timeout = "2s"\nexclude = ["look"]')
    client = client_of(gateway, revision)
    asked = OpenQuestion(client, work(ASK))
    slower = client_of(gateway, revision, "bob").begin("tools/call", work(["wait", "forever"]))
    gateway.write({"asker.toml": server.config('timeout = "2s"')})
    wait_for_tool(gateway, "asker_look")
    assert failure_of(slower.result())["code"] == "UPSTREAM_TIMEOUT"
    assert said(asked.answer_as(client)) == ANSWERED


@pytest.mark.parametrize("kind", ["legacy_http", "legacy_sse"])
@both_clients
def test_a_write_whose_server_is_restarted_during_its_question_is_not_repeated(gateway, server, revision):
    serve(gateway, server)
    client = client_of(gateway, revision)
    asked = OpenQuestion(client, work(["note"], ASK))
    server.stop()
    server.start()
    # An earlier client's request is still open, so it hears of the loss without answering.
    stream = asked.answer_as(client) if client.is_modern else asked.stream
    assert "unknown" in json.dumps(failure_of(stream.result()))
    assert len(server.events("noted")) == 1


@pytest.mark.parametrize("kind", ["legacy_stdio"])
def test_a_question_is_not_lost_with_another_call_of_its_caller(gateway, server):
    serve(gateway, server, settings='timeout = "10s"')
    client = client_of(gateway, HANDSHAKE)
    asking = client.begin("tools/call", work(["wait", "gate"], ASK))
    server.wait_for("waiting")
    later = client.begin("tools/call", work(["wait", "forever"]))
    server.wait_for("waiting", count=2)

    # A child's question names no call, so it goes to the caller's latest.
    server.open_gate("gate")
    assert later.question_or_response()["method"] == "elicitation/create"
    client.cancel(later)
    message = asking.question_or_response()
    if "method" in message:
        client.post({"id": message["id"], "result": answer(message)})
        message = asking.response()
    assert body_of(message["result"])["said"]


@pytest.mark.parametrize("kind", ["legacy_stdio"])
def test_a_call_that_ends_while_its_question_is_open_gets_its_response(gateway, server):
    serve(gateway, server)
    client = client_of(gateway, HANDSHAKE)
    question = json.dumps({"jsonrpc": "2.0", "id": "unwanted", **form()})
    asked = OpenQuestion(client, work(["line", question], ["wait", "gate"]))
    server.open_gate("gate")
    assert said(asked.stream) == []

    asked = OpenQuestion(client, work(ASK))
    os.kill(server.events("tools/call")[-1]["pid"], signal.SIGKILL)
    assert "unknown" in json.dumps(failure_of(asked.stream.result()))


@pytest.mark.parametrize("kind", ["legacy_stdio"])
@both_clients
def test_an_open_question_does_not_keep_the_gateway_from_stopping(gateway, server, revision):
    serve(gateway, server, settings='timeout = "1h"')
    client = client_of(gateway, revision)
    asked = OpenQuestion(client, work(ASK))
    gateway.stop()
    if not client.is_modern:
        assert failure_of(asked.stream.result())


@pytest.mark.parametrize("kind", ["legacy_stdio"])
def test_a_question_about_one_callers_subscription_does_not_reach_another(gateway, server):
    server.change(before={"resources/subscribe": [ASK]})
    serve(gateway, server, mcp='sessions = "shared"')
    bystander = client_of(gateway, HANDSHAKE, "bob").begin("tools/call", work(["wait", "gate"]))
    server.wait_for("waiting")

    assert client_of(gateway, HANDSHAKE).begin("resources/subscribe", {"uri": "test://ann"}).result() == {}
    assert server.events("answer")[0]["message"]["result"] == {"action": "decline"}
    server.open_gate("gate")
    assert "result" in bystander.question_or_response()
