"""A Prefect server, whose lists are read by POST and paged in the body."""

import json

import pytest

from parts.prefect import running_prefect
from parts.sdks import SdkClient
from rig.client import body_of

BY_OFFSET = "read_flow_runs"
BY_PAGE = "paginate_flow_runs"


@pytest.fixture(scope="module")
def prefect(tmp_path_factory):
    with running_prefect(tmp_path_factory.mktemp("prefect")) as prefect:
        yield prefect


@pytest.fixture(scope="module")
def run_ids(prefect):
    flow = prefect.create("flows", {"name": "nightly"})
    return [prefect.create("flow_runs", {"flow_id": flow, "name": f"run-{number}"}) for number in range(450)]


@pytest.mark.parametrize("tool", [BY_OFFSET, BY_PAGE])
def test_following_the_notes_lists_450_flow_runs_once_each(gateway, prefect, run_ids, tool):
    pair = f"""
        spec = "{prefect.url}/openapi.json"
        base_url = "{prefect.url}"
        tools.{tool} = {{ enabled = true, risk = "read" }}
    """
    gateway.write({"prefect.toml": pair})
    gateway.start()
    listed, notes, arguments = [], "", {"body": {}}

    with SdkClient("typescript-2", gateway.wait_for_api("prefect")) as client:
        while arguments and len(listed) <= len(run_ids):
            result = client.call(tool, arguments)
            runs = body_of(result) if tool == BY_OFFSET else body_of(result)["results"]
            listed += [run["id"] for run in runs]
            note = "".join(block["text"] for block in result["content"][1:])
            notes += note
            arguments = json.loads(note.partition("with these arguments: ")[2] or "null")

    assert sorted(listed) == sorted(run_ids)
    assert "Cut to fit" in notes
    assert "For the next page" in notes
    assert not note
