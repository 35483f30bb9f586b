"""A PostGraphile beside a REST API, called as each caller; and GitHub's schema."""

import json
import time
from urllib.parse import parse_qs

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from parts.postgraphile import running_postgraphile
from rig.client import Client, body_of, failure_of
from rig.process import installed, output_of
from rig.upstream import Reply

STATUS = {"openapi": "3.1.0", "paths": {"/status": {"get": {"operationId": "get"}}}}


@pytest.fixture(scope="module")
def postgraphile(tmp_path_factory):
    with running_postgraphile(tmp_path_factory.mktemp("postgraphile")) as postgraphile:
        yield postgraphile


@pytest.fixture
def sign_in(gateway, upstream, postgraphile):
    """`upstream` is both the issuer and the REST API."""
    key = rsa.generate_private_key(65537, 2048)

    def exchange(request):
        [given] = parse_qs(request.body.decode())["subject_token"]
        user = jwt.decode(given, key.public_key(), ["RS256"], audience="toolgate")["sub"]
        token = gateway.secret(postgraphile.token_for(user))
        return Reply(json.dumps({"access_token": token, "token_type": "Bearer", "expires_in": 3600}).encode())

    def sign_in(user):
        claims = {"iss": upstream.url, "aud": "toolgate", "sub": user, "exp": int(time.time()) + 3600}
        token = gateway.secret(jwt.encode(claims | {"scope": "notes:read notes:write status:read"}, key, "RS256"))
        return Client(gateway.url("/mcp"), headers={"Authorization": f"Bearer {token}"})

    keys = json.dumps({"keys": [RSAAlgorithm.to_jwk(key.public_key(), True)]})
    upstream.routes |= {"/keys": Reply(keys.encode()), "/token": exchange, "/status": Reply(b'{"up":true}')}
    issuer = f'issuer = "{upstream.url}"\njwks_url = "{upstream.url}/keys"\naudiences = ["toolgate"]'
    notes = f"""
        spec = "{postgraphile.url}"
        base_url = "{postgraphile.url}"
        expose = "write"
        [auth]
        type = "token_exchange"
        token_url = "{upstream.url}/token"
        client_id = "toolgate"
        client_secret = {gateway.secret_reference("the-gateways-own-secret")}
    """
    status = f'spec = "status.json"\nbase_url = "{upstream.url}"\nexpose = "read"'
    trust = f"[[access.issuers]]\n{issuer}"
    gateway.write({"gateway.toml": trust, "notes.toml": notes, "status.json": STATUS, "status.toml": status})
    gateway.start().wait_until(lambda: "notes_query_all_notes" in sign_in("probe").tools())
    return sign_in


def write_note(client, **note):
    return client.call("notes_mutation_create_note", {"input": {"note": note}})


def titles_by_page(client, arguments):
    """Follows the arguments that each result gives for the next call."""
    while True:
        result = client.call("notes_query_all_notes", arguments)
        yield [note["title"] for note in body_of(result)["nodes"]]
        if len(result["content"]) == 1:
            return
        arguments = json.loads(result["content"][1]["text"].split("these arguments: ")[1])


def test_two_callers_write_and_page_through_their_own_rows_beside_a_rest_api(sign_in):
    ada, bob = sign_in("ada"), sign_in("bob")
    for n in range(5):
        assert body_of(write_note(ada, title=f"a{n}"))["note"]["author"] == "ada"
        assert body_of(write_note(bob, title=f"b{n}"))["note"]["author"] == "bob"

    assert list(titles_by_page(ada, {"first": 2})) == [["a0", "a1"], ["a2", "a3"], ["a4"]]
    assert list(titles_by_page(bob, {"first": 3, "fields": ["nodes.title"]})) == [["b0", "b1", "b2"], ["b3", "b4"]]
    assert list(titles_by_page(bob, {"last": 3})) == [["b2", "b3", "b4"], ["b0", "b1"]]
    assert list(titles_by_page(ada, {"first": 2, "offset": 1})) == [["a1", "a2"], ["a3", "a4"]]
    assert body_of(bob.call("status_get")) == {"up": True}


def test_a_caller_can_neither_read_nor_change_nor_forge_the_row_of_another(sign_in):
    cy, di = sign_in("cy"), sign_in("di")
    note = body_of(write_note(cy, title="mine", shareToken="hidden"))["note"]
    change = {"input": {"id": note["id"], "notePatch": {"title": "changed"}}}

    assert "shareToken" not in note
    assert body_of(di.call("notes_query_note_by_id", {"id": note["id"]})) is None
    assert "No values were updated" in failure_of(di.call("notes_mutation_update_note_by_id", change))["message"]
    forged = failure_of(write_note(di, title="forged", author="cy"))["message"]
    assert "row-level security" in forged
    assert "42501" in forged
    assert body_of(cy.call("notes_mutation_update_note_by_id", change))["note"]["title"] == "changed"
    assert body_of(cy.call("notes_query_node", {"nodeId": note["nodeId"]}))["title"] == "changed"


def test_githubs_schema_gives_the_same_tools_as_sdl_and_as_introspection_json(gateway):
    def names(file):
        spec = installed(f"npm/node_modules/@octokit/graphql-schema/{file}")
        printed = json.loads(output_of([gateway.binary, "print-tools", "--all", "--spec", spec]))
        return {tool["name"] for tool in printed["tools"]}

    assert {"query_repository", "query_search", "mutation_create_issue"} <= names("schema.json")
    assert names("schema.json") <= names("schema.graphql")
