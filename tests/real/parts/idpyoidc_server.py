"""The introspection and token endpoints of `idpyoidc`, which has its own implementation of RFC 8693."""

import json
import secrets
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from idpyoidc.message.oauth2 import AuthorizationRequest  # type: ignore[import-untyped]
from idpyoidc.server import Server  # type: ignore[import-untyped]
from idpyoidc.server.authn_event import create_authn_event  # type: ignore[import-untyped]
from idpyoidc.server.configure import OPConfiguration  # type: ignore[import-untyped]

from rig.client import Json
from rig.upstream import Reply, Request, Upstream
from rig.web import fetch

SCOPES = ["notes:read", "notes:write"]
RULES = {"access_token": {"supports_minting": ["access_token"], "expires_in": 600}}


class Idpyoidc:
    """`toolgate` is a client of it, and `agent` is the client that users' tokens are issued to."""

    def __init__(self, web: Upstream) -> None:
        self.url, self.secret = web.url, secrets.token_hex()
        methods = {"client_authn_method": ["client_secret_basic", "client_secret_post"]}
        classes = {"token": "token.Token", "introspection": "introspection.Introspection"}
        settings = {
            "issuer": self.url,
            "keys": {"key_defs": [{"type": "EC", "crv": "P-256", "use": ["sig"]}]},
            "scopes_to_claims": {scope: [] for scope in SCOPES},
            "endpoint": {
                path: {"path": path, "class": f"idpyoidc.server.oauth2.{name}", "kwargs": methods}
                for path, name in classes.items()
            },
            "authz": {
                "class": "idpyoidc.server.authz.AuthzHandling",
                "kwargs": {"grant_config": {"usage_rules": RULES}},
            },
            "token_handler_args": {"token": {"lifetime": 600}},
            "userinfo": {"class": "idpyoidc.server.user_info.UserInfo", "kwargs": {"db": {}}},
        }
        self._server = Server(OPConfiguration(conf=settings))
        for client in ["agent", "toolgate"]:
            self._server.context.cdb[client] = {
                "client_secret": self.secret,
                "allowed_scopes": SCOPES,
                "enforce_audience_restriction": False,
            }
        metadata = {"issuer": self.url, "introspection_endpoint": f"{self.url}/introspection"}
        web.routes["/.well-known/oauth-authorization-server"] = Reply(json.dumps(metadata).encode())
        web.routes |= {f"/{path}": partial(self._answer, path) for path in classes}

    def token_of(self, user: str) -> str:
        context = self._server.context
        request = AuthorizationRequest(client_id="agent", scope=SCOPES, response_type="code")
        session = context.session_manager.create_session(create_authn_event(user), request, user, client_id="agent")
        token = context.session_manager[session].mint_token(
            session, context, "access_token", usage_rules=RULES["access_token"], scope=SCOPES, resources=["toolgate"]
        )
        token.expires_at = token.issued_at + 600
        return str(token.value)

    def introspect(self, token: str) -> Json:
        form = urlencode({"token": token, "client_id": "toolgate", "client_secret": self.secret})
        return dict(fetch(f"{self.url}/introspection", body=form).json())

    def _answer(self, name: str, request: Request) -> Reply:
        endpoint = self._server.get_endpoint(name)
        headers = {name.lower(): value for name, value in request.headers.items()}
        parsed = endpoint.parse_request(dict(parse_qsl(request.body.decode())), http_info={"headers": headers})
        answer = parsed if "error" in parsed else endpoint.process_request(parsed)
        return Reply(answer.get("response_args", answer).to_json().encode(), status=400 if "error" in answer else 200)


@contextmanager
def running_idpyoidc(root: Path) -> Iterator[Idpyoidc]:
    # It keeps its keys in the working directory.
    with Upstream() as web, chdir(root):
        yield Idpyoidc(web)
