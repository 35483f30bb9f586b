"""The official conformance suite, with the gateway in the middle. test_mcp_servers.py runs it without one."""

import json
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from parts.conformance import SUITE, scenarios, server_failures
from parts.mcp_servers import NODE, fixture_command, running_fixture
from rig.client import HANDSHAKE, STATELESS
from rig.process import output_of

HERE = Path(__file__).parent
DRIVER = HERE / "clients/conformance.ts"
MODERN_TO_LEGACY = HERE / "conformance/modern-to-legacy.yaml"


@pytest.mark.parametrize(
    ("client", "server", "transport"),
    [
        (STATELESS, STATELESS, "http"),
        (STATELESS, HANDSHAKE, "http"),
        (HANDSHAKE, STATELESS, "http"),
        (HANDSHAKE, HANDSHAKE, "http"),
        (STATELESS, STATELESS, "stdio"),
        (HANDSHAKE, HANDSHAKE, "stdio"),
        (HANDSHAKE, HANDSHAKE, "sse"),
    ],
)
def test_the_server_scenarios_pass_through_the_gateway(gateway, tmp_path, client, server, transport):
    with ExitStack() as stack:
        if transport == "stdio":
            source = f"command = {json.dumps(fixture_command(server))}"
        else:
            source = f'url = "{stack.enter_context(running_fixture(tmp_path, server, transport))}"'
        # A change to the listing of one caller's own child is not served, so that scenario needs a shared one.
        if (server, transport) == (STATELESS, "stdio"):
            source += ', sessions = "shared"'
        config = f"""
            mcp = {{ {source} }}
            expose = "write"
            mode = "direct"
        """
        gateway.write({"fixture.toml": config})
        gateway.start()
        failures = server_failures(gateway.wait_for_api("fixture"), client, tmp_path / "results")
        # The gateway ends its sessions while the server is still there.
        gateway.stop()

    # The gateway needs no session with its clients, so it has none that it could refuse as ended.
    expected = ["server-session-lifecycle:server-session-terminated-returns-404"] if client == HANDSHAKE else []
    if (client, server) == (STATELESS, HANDSHAKE):
        expected = yaml.safe_load(MODERN_TO_LEGACY.read_text())["server"]
    assert sorted(failures) == sorted(expected), json.dumps(failures, indent=2)


@pytest.mark.parametrize(
    ("revision", "scenario"),
    [(revision, scenario) for revision in (STATELESS, HANDSHAKE) for scenario in scenarios(revision, "client")],
)
def test_a_client_scenario_passes_with_the_gateway_as_the_client(gateway, tmp_path, revision, scenario):
    # The suite adds its server's URL to this command, and gives it to a shell.
    driver = [NODE, str(DRIVER), str(gateway.directory / "suite.toml"), *gateway.stdio_command("suite")]
    command = [SUITE, "client", "--command", shlex.join(driver), "--spec-version", revision, "--scenario", scenario]

    # The suite fails on a failed check, on a warning, and when the driver fails.
    output_of([*command, "--output-dir", tmp_path / "results"])

    # It also exits with 0 when it skips a scenario.
    [report] = (tmp_path / "results").glob("*/checks.json")
    assert "SUCCESS" in {check["status"] for check in json.loads(report.read_text())}
