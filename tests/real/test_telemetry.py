"""The gateway's metrics, the alert rules and the dashboard, as Prometheus's own tool reads them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from parts.scripted import ScriptedServer
from rig.client import Client, failure_of
from rig.process import free_port, output_of, wait_for
from rig.upstream import Reply
from rig.web import fetch

REPOSITORY = Path(__file__).parents[2]
ALERTS, DASHBOARD = REPOSITORY / "monitoring/alerts.yaml", REPOSITORY / "monitoring/dashboard.json"
MANUAL = REPOSITORY / "docs/telemetry.md"
SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "Notes", "version": "1"},
    "paths": {"/look": {"get": {"operationId": "look", "responses": {"200": {"description": "Done"}}}}},
}


def names_in(text):
    return set(re.findall(r"\btoolgate_\w+", text))


@pytest.fixture
def metrics(gateway, upstream, tmp_path):
    """Of a gateway that has done everything that has a metric."""
    upstream.routes["/look"] = Reply(b"{}")
    upstream.routes["/token"] = Reply(b'{"access_token": "issued-token", "token_type": "Bearer", "expires_in": 600}')
    admin = f"127.0.0.1:{free_port()}"
    api = f"""
        spec = "spec.json"
        base_url = "{upstream.url}"
        expose = "read"
        [auth]
        type = "client_credentials"
        token_url = "{upstream.url}/token"
        client_id = "gateway"
        client_secret = {gateway.secret_reference("the-client-secret")}
    """
    # The upstream is no Redis, so the shared store is down.
    settings = f"""
        admin_listen = "{admin}"
        store.redis = "redis://127.0.0.1:{upstream.server_port}"
        quotas = [{{ per = "caller", limit = 1, window = "1h" }}]
    """
    gateway.write({"spec.json": SPEC, "notes.toml": api, "gateway.toml": settings})
    gateway.write({"child.toml": ScriptedServer(tmp_path / "server", "legacy_stdio").config()})
    gateway.start()
    gateway.wait_for_api("child")
    client = Client(gateway.url("/mcp/notes"))
    assert not client.call("look").get("isError")
    assert failure_of(client.call("look"))["code"] == "RATE_LIMITED"
    url = f"http://{admin}/metrics"
    wait_for("the audit trail's writer to report", lambda: b"toolgate_audit_queue_ratio" in fetch(url).body)
    return fetch(url).body.decode()


def test_promtool_accepts_the_metrics(metrics):
    done = subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_metric_that_is_named_exists_and_every_one_is_in_the_manual(metrics):
    for file in (ALERTS, DASHBOARD, MANUAL):
        assert names_in(file.read_text()) - names_in(metrics) == set(), file
    assert set(re.findall(r"# TYPE (\w+)", metrics)) == names_in(MANUAL.read_text())


def test_promtool_accepts_the_rules_and_they_fire_when_they_should():
    output_of(["promtool", "check", "rules", "--lint-fatal", ALERTS])
    output_of(["promtool", "test", "rules", Path(__file__).with_name("alerts_test.yaml")])


def test_every_alert_is_explained():
    alerts = {rule["alert"] for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]}
    assert alerts == set(re.findall(r"`(Toolgate\w+)`", MANUAL.read_text()))


def test_promtool_accepts_the_dashboards_queries(tmp_path):
    queries = [target["expr"] for panel in json.loads(DASHBOARD.read_text())["panels"] for target in panel["targets"]]
    rules = [{"record": f"q{n}", "expr": query.replace("$__rate_interval", "5m")} for n, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(queries)} rules found" in output_of(["promtool", "check", "rules", tmp_path / "rules.yaml"])


def test_a_terminal_gets_readable_text_that_a_caller_cannot_steer(gateway, upstream):
    gateway.write(
        {"spec.json": SPEC, "notes.toml": f'spec = "spec.json"\nbase_url = "{upstream.url}"\nexpose = "read"'}
    )
    _, message = Client("").request("tools/call", {"name": "look\n\x1b[2J"}, "first-request")
    screen, terminal = os.openpty()
    serve = [gateway.binary, "serve", "--config", gateway.directory / "notes.toml"]
    subprocess.run(serve, input=f"{message}\n", text=True, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, errors="replace") as lines:
        line = next(line for line in lines if "tool call" in line)
    assert "\x1b[2J" not in line
    assert all(part in line for part in ('"unknown_tool"', '"first-request"'))
    assert '"message":' not in line
