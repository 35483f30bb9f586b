"""The official MCP conformance suite. conformance/ holds the API that it calls, and a baseline for each era."""

from itertools import count
from pathlib import Path

import pytest

from rig.client import HANDSHAKE, STATELESS
from rig.process import installed, output_of
from rig.upstream import Reply

FIXTURES = Path(__file__).parent / "conformance"


@pytest.fixture
def suite(gateway, upstream):
    edits = count()

    def edit_pair(_=None):
        pair = f"""
            spec = "openapi.yaml"
            base_url = "{upstream.url}"
            expose = "write"
            schemas = "faithful"
            tools.test_trigger_tool_change.description = "Has edited this API's config {next(edits)} times."
        """
        gateway.write({"suite.toml": pair})
        return Reply(b"edited", "text/plain")

    text = Reply(b"Some text.", "text/plain")
    upstream.routes = {
        "/text": text,
        "/quiet": text,
        "/plain": text,
        "/image": Reply(b"\x89PNG\r\n\x1a\n", "image/png"),
        "/audio": Reply(b"RIFF\x04\0\0\0WAVE", "audio/wav"),
        "/file": Reply(b"%PDF-1.7\n", "application/pdf"),
        "/error": Reply(b'{"error":"always"}', status=500),
        "/change": edit_pair,
    }
    gateway.write({"openapi.yaml": (FIXTURES / "openapi.yaml").read_text()})
    edit_pair()
    gateway.start()
    return [installed("npm/node_modules/.bin/conformance"), "server", "--url", gateway.url("/mcp/suite")]


@pytest.mark.parametrize("revision", [STATELESS, HANDSHAKE])
def test_a_revisions_requirements_are_met_but_for_the_baseline(suite, upstream, revision):
    output_of([*suite, "--requirements", revision, "--expected-failures", FIXTURES / f"{revision}.yaml"])

    assert {"/text", "/image", "/audio", "/file", "/error"} <= {request.target for request in upstream.requests}


@pytest.mark.parametrize(
    ("revision", "scenario"),
    [
        (STATELESS, "http-header-validation"),
        (STATELESS, "json-schema-2020-12"),
        (HANDSHAKE, "json-schema-2020-12"),
    ],
)
def test_a_scenario_that_the_requirements_do_not_score_passes_too(suite, revision, scenario):
    baseline = FIXTURES / f"{revision}.yaml"
    report = output_of([*suite, "--spec-version", revision, "--scenario", scenario, "--expected-failures", baseline])

    assert "Baseline check passed" in report
