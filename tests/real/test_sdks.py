"""Each official client, on each transport."""

import json

import pytest

from parts.sdks import SDKS, SdkClient
from rig.client import HANDSHAKE, STATELESS, body_of, failure_of
from rig.process import wait_for
from rig.upstream import Reply

TOKEN = "notes-token-7f3a9c51"
SPEC = """
openapi: 3.1.0
info: {title: Notes, version: "1"}
paths:
  /notes/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      operationId: getNote
      responses: {200: {description: The note.}}
    put:
      operationId: saveNote
      requestBody:
        content: {application/json: {schema: {type: object, properties: {text: {type: string}}}}}
      responses: {200: {description: The note.}}
"""


@pytest.fixture
def configure(gateway, upstream):
    auth = f'auth = {{ type = "bearer", token = {gateway.secret_reference(TOKEN)} }}'
    pair = f'spec = "notes.yaml"\nbase_url = "{upstream.url}"\n{auth}\n'
    return lambda settings: gateway.write({"notes.yaml": SPEC, "notes.toml": pair + settings})


@pytest.fixture(params=SDKS)
def sdk(request):
    return request.param


@pytest.fixture(params=["http", "stdio"])
def client(request, sdk, gateway, configure):
    configure('expose = "write"')
    if request.param == "http":
        gateway.start()
    server = [gateway.url("/mcp/notes")] if request.param == "http" else gateway.stdio_command("notes")
    with SdkClient(sdk, *server) as client:
        yield client


def test_a_client_lists_and_calls_on_its_newest_revision(sdk, client, upstream):
    assert client.revision() == (STATELESS if sdk.endswith("2") else HANDSHAKE)

    tools = client.tools()
    assert {name: tool["annotations"]["readOnlyHint"] for name, tool in tools.items()} == {
        "get_note": True,
        "save_note": False,
    }
    assert tools["get_note"]["inputSchema"]["required"] == ["id"]

    note = {"text": "Grüße 🌍\n"}
    upstream.routes["/notes/7"] = lambda request: Reply(request.body)
    assert body_of(client.call("save_note", {"id": 7, "body": note})) == note
    [sent] = upstream.requests
    assert (sent.method, sent.headers["Authorization"], json.loads(sent.body)) == ("PUT", f"Bearer {TOKEN}", note)

    assert failure_of(client.call("get_note", {"id": 8}))["status"] == 404
    assert failure_of(client.call("get_note", {"id": "seven"}))["code"] == "INVALID_ARGUMENTS"


def test_a_client_hears_of_a_change_and_lists_the_new_tools(client, configure):
    assert "save_note" in client.tools()
    assert client.changes_heard() == 0
    edits = []

    # A 1.x client opens its stream in the background, and does not say when. So one edit could come too early.
    def heard_or_edit_again():
        if heard := client.changes_heard():
            return heard
        edits.append(f"Edit {len(edits)}.")
        configure(f'expose = "read"\ntools.get_note.description = "{edits[-1]}"')
        return False

    wait_for("the client to hear of a change", heard_or_edit_again, interval=1)
    assert list(client.tools()) == ["get_note"]
