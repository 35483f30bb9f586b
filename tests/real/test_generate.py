"""A generated package, as its user gets it from npm."""

import json

from parts.sdks import SdkClient
from rig.client import body_of
from rig.process import output_of
from rig.upstream import Reply

TOKEN = "parcels-token-52c81e07"
SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "Parcels", "version": "1"},
    "paths": {"/parcels": {"get": {"operationId": "listParcels"}, "post": {"operationId": "sendParcel"}}},
}
CONFIG = """
spec = "parcels.json"
base_url = { env = "PARCELS_URL" }
expose = "read"
auth = { type = "bearer", token = { env = "PARCELS_TOKEN" } }
package = { name = "@acme/parcels-mcp", bin = "parcels" }
"""


def test_a_packed_and_installed_package_serves_a_call_to_the_official_client(gateway, upstream, tmp_path):
    built, project, variables = tmp_path / "built", tmp_path / "project", tmp_path / "variables"
    gateway.write({"parcels.json": SPEC, "parcels.toml": CONFIG})
    output_of([gateway.binary, "generate", "--config", gateway.directory / "parcels.toml", "--out", built])
    (built / ".env").write_text(f"PARCELS_TOKEN={TOKEN}")

    offline = ["--offline", "--cache", str(tmp_path / "npm-cache")]
    [packed] = json.loads(output_of(["npm", "pack", built, "--json", "--pack-destination", tmp_path, *offline]))
    files = {file["path"] for file in packed["files"]}
    assert {".env.example", "Dockerfile", "README.md", "server.json"} <= files
    assert ".env" not in files
    project.mkdir()
    output_of(["npm", "install", "--prefix", project, "--no-audit", tmp_path / packed["filename"], *offline])
    built.rename(tmp_path / "out-of-reach")

    variables.write_text(f"PARCELS_URL={upstream.url}\nPARCELS_TOKEN={TOKEN}\n")
    upstream.routes["/parcels"] = Reply(b'[{"id": 1}]')
    npx = ["npx", "--prefix", str(project), *offline, "parcels", "--dotenv", str(variables)]
    with SdkClient("typescript-2", *npx) as client:
        assert list(client.tools()) == ["list_parcels"]
        assert body_of(client.call("list_parcels")) == [{"id": 1}]
    [sent] = upstream.requests
    assert sent.headers["Authorization"] == f"Bearer {TOKEN}"
