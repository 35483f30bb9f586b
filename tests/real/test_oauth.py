"""Signing in at real identity providers, and reaching a real API as oneself."""

import shutil
from contextlib import ExitStack

import pytest

from parts.idpyoidc_server import running_idpyoidc
from parts.kubernetes import running_kubernetes
from parts.oidc_provider import SigningInClient, running_oidc_provider
from rig.client import Client, body_of, failure_of
from rig.process import wait_for
from rig.upstream import Reply
from rig.web import fetch

SPEC = """
openapi: 3.1.0
info: {title: Notes, version: "1"}
paths:
  /note:
    get: {operationId: getNote, responses: {200: {description: The note.}}}
    put: {operationId: saveNote, responses: {200: {description: The note.}}}
"""


@pytest.fixture
def trusted_provider(gateway, tmp_path):
    """Starts an oidc-provider that the gateway trusts, and whose tokens it must not log."""
    with ExitStack() as stack:

        def start(scopes, lifetime=600):
            provider = stack.enter_context(running_oidc_provider(tmp_path, scopes, lifetime))
            stack.callback(lambda: [gateway.secret(grant["access_token"]) for grant in provider.events("grant")])
            shutil.copy(provider.ca, gateway.directory / "issuer.crt")
            gateway.write({"gateway.toml": f'access.issuers = [{{ issuer = "{provider.url}", ca = "issuer.crt" }}]'})
            return provider

        yield start


def write_notes(gateway, upstream, settings=""):
    upstream.routes["/note"] = Reply(b'{"text": "hello"}')
    pair = f'spec = "notes.yaml"\nbase_url = "{upstream.url}"\nexpose = "write"\n{settings}'
    gateway.write({"notes.yaml": SPEC, "notes.toml": pair})


def test_the_official_client_registers_signs_in_steps_up_and_refreshes(gateway, upstream, trusted_provider):
    provider = trusted_provider(["notes:read", "notes:write"], lifetime=10)
    write_notes(gateway, upstream)
    gateway.start()
    endpoint = gateway.url("/mcp/notes")

    def refreshes():
        return sum(grant["grant_type"] == "refresh_token" for grant in provider.events("grant"))

    with SigningInClient(endpoint, provider.ca, "alice", declined="notes:write") as client:
        assert list(client.tools()) == ["get_note"]
        assert body_of(client.call("get_note")) == {"text": "hello"}
        [first] = provider.events("authorization")
        assert (first["code_challenge_method"], first["resource"]) == ("S256", endpoint)

        assert body_of(client.call("save_note")) == {"text": "hello"}
        assert set(client.tools()) == {"get_note", "save_note"}

        before = refreshes()
        wait_for("the token to expire", lambda: body_of(client.call("get_note")) and refreshes() > before, interval=1)
        assert body_of(client.call("save_note")) == {"text": "hello"}

    assert (len(provider.events("registration")), len(provider.events("authorization"))) == (1, 2)
    assert [request.method for request in upstream.requests].count("PUT") == 2
    assert not any("Authorization" in request.headers for request in upstream.requests)


def test_kubernetes_sees_two_callers_as_two_users(gateway, trusted_provider, tmp_path):
    provider = trusted_provider(["cluster:read"])
    flags = [
        f"--oidc-issuer-url={provider.url}",
        f"--oidc-ca-file={provider.ca}",
        "--oidc-client-id=kubernetes",
        "--oidc-username-prefix=sso:",
    ]
    binding = """{
        "metadata": {"name": "alice"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": "sso:alice"}]
    }"""
    spec = SPEC.replace("/note:", "/api/v1/namespaces/default:").replace("getNote", "getNamespace")
    with running_kubernetes(tmp_path, flags) as cluster:
        as_admin = {"Authorization": f"Bearer {cluster.token}", "Content-Type": "application/json"}
        bindings = f"{cluster.url}/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
        assert fetch(bindings, as_admin, binding, cluster.ca).status == 201
        pair = f"""
            spec = "cluster.yaml"
            base_url = "{cluster.url}"
            expose = "read"
            tls.ca = "both.crt"
            [auth]
            type = "token_exchange"
            token_url = "{provider.url}/token"
            client_id = "toolgate"
            client_secret = {gateway.secret_reference(provider.secret)}
            audience = "kubernetes"
        """
        authorities = cluster.ca.read_text() + provider.ca.read_text()
        gateway.write({"both.crt": authorities, "cluster.yaml": spec, "cluster.toml": pair})
        gateway.start()
        endpoint = gateway.url("/mcp/cluster")
        with (
            SigningInClient(endpoint, provider.ca, "alice") as alice,
            SigningInClient(endpoint, provider.ca, "bob") as bob,
        ):
            # The API server fetches the issuer's keys, and learns of the binding, some time after it is ready.
            wait_for("alice to be let in", lambda: not alice.call("get_namespace").get("isError"), interval=2)
            refusal = failure_of(bob.call("get_namespace"))
            assert body_of(alice.call("get_namespace"))["metadata"]["name"] == "default"

    assert refusal["status"] == 403
    assert 'User "sso:bob" cannot get' in refusal["body"]["message"]


@pytest.mark.parametrize("client_auth", ["basic", "post"])
def test_idpyoidc_introspects_a_token_and_exchanges_it(gateway, upstream, tmp_path, client_auth):
    with running_idpyoidc(tmp_path) as provider:
        client = f'client_id = "toolgate", client_secret = {gateway.secret_reference(provider.secret)}'
        exchange = f'token_url = "{provider.url}/token", {client}, client_auth = "{client_auth}"'
        wishes = 'audience = "notes-api", scopes = ["notes:read"]'
        write_notes(gateway, upstream, f'auth = {{ type = "token_exchange", {exchange}, {wishes} }}')
        issuer = f'issuer = "{provider.url}", audiences = ["toolgate"], introspection = {{ {client} }}'
        gateway.write({"gateway.toml": f"access.issuers = [{{ {issuer} }}]"})
        gateway.start()

        token = gateway.secret(provider.token_of("alice"))
        caller = Client(gateway.url("/mcp/notes"), headers={"Authorization": f"Bearer {token}"})
        assert body_of(caller.call("get_note")) == {"text": "hello"}
        [sent] = upstream.requests
        exchanged = gateway.secret(sent.headers["Authorization"].removeprefix("Bearer "))
        before, after = provider.introspect(token), provider.introspect(exchanged)

    assert exchanged != token
    assert (after["active"], after["sub"], after["scope"]) == (True, before["sub"], "notes:read")
