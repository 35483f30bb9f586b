"""The MCP servers of parts/, without a gateway. What fails here is not the gateway's fault."""

import asyncio
import json
from contextlib import ExitStack, asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.types import ElicitResult

from parts.conformance import server_failures
from parts.mcp_servers import everything_command, filesystem_command, fixture_command, running_fixture, time_command
from parts.sdks import SdkClient
from rig.client import HANDSHAKE, STATELESS, text_of
from rig.process import PATIENCE

WATCHED = "test://watched-resource"
ANNOUNCEMENTS = {
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
}


@pytest.mark.parametrize("revision", [STATELESS, HANDSHAKE])
def test_the_fixture_passes_the_conformance_suite(tmp_path, revision):
    with running_fixture(tmp_path, revision) as url:
        assert server_failures(url, revision, tmp_path / "results") == {}


@pytest.mark.filterwarnings("ignore:resources/subscribe is removed")
@pytest.mark.parametrize(
    ("revision", "transport"),
    [(STATELESS, "http"), (STATELESS, "stdio"), (HANDSHAKE, "http"), (HANDSHAKE, "sse"), (HANDSHAKE, "stdio")],
)
def test_the_fixture_does_what_the_suite_leaves_out_on_each_transport(tmp_path, revision, transport):
    heard = asyncio.Queue()

    async def answer(_context, _question):
        return ElicitResult(action="accept", content={"name": "Ada"})

    async def use(server):
        client = Client(server, elicitation_callback=answer, message_handler=heard.put)
        async with asyncio.timeout(PATIENCE), client:
            assert client.protocol_version == revision
            await check_question(client)
            await check_app(client)
            await check_missing_resource(client)
            await check_changes(client, heard)
            await check_cancellation(client)

    with ExitStack() as stack:
        if transport == "stdio":
            command, *args = fixture_command(revision)
            server = StdioServerParameters(command=command, args=args)
        else:
            url = stack.enter_context(running_fixture(tmp_path, revision, transport))
            server = sse_client(url) if transport == "sse" else url
        asyncio.run(use(server))


async def check_question(client):
    result = await client.call_tool("test_input_required_result_elicitation")
    assert json.loads(result.content[0].text)["user_name"]["content"] == {"name": "Ada"}


async def check_app(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    page = await client.read_resource(tools["test_app"].meta["ui"]["resourceUri"])
    assert page.contents[0].mime_type == "text/html;profile=mcp-app"


async def check_missing_resource(client):
    with pytest.raises(MCPError) as failure:
        await client.read_resource("test://missing")
    assert failure.value.code == {STATELESS: -32602, HANDSHAKE: -32002}[client.protocol_version]


async def check_changes(client, heard):
    assert "added_tool" not in [tool.name for tool in (await client.list_tools()).tools]

    async with subscribed(client):
        await client.call_tool("test_trigger_list_changes")
        await client.call_tool("test_trigger_resource_update")
        awaited = set(ANNOUNCEMENTS)
        while awaited:
            awaited.discard((await heard.get()).method)

    assert "added_tool" in [tool.name for tool in (await client.list_tools()).tools]
    assert "added_prompt" in [prompt.name for prompt in (await client.list_prompts()).prompts]
    assert "added" in [resource.name for resource in (await client.list_resources()).resources]
    assert (await client.read_resource(WATCHED)).contents[0].text == "Version 1."


@asynccontextmanager
async def subscribed(client):
    if client.protocol_version == HANDSHAKE:
        await client.subscribe_resource(WATCHED)
        yield
        return
    async with client.listen(
        tools_list_changed=True,
        prompts_list_changed=True,
        resources_list_changed=True,
        resource_subscriptions=[WATCHED],
    ):
        yield


async def check_cancellation(client):
    async def outcome():
        result = await client.call_tool("test_slow_outcomes")
        return json.loads(result.content[0].text).get("mine")

    call = asyncio.create_task(client.call_tool("test_slow", {"label": "mine"}))
    while await outcome() is None:
        await asyncio.sleep(0.02)
    call.cancel()
    while await outcome() == "running":
        await asyncio.sleep(0.02)
    assert await outcome() == "cancelled"


def test_server_everything_answers_on_stdio():
    with SdkClient("typescript-1", *everything_command()) as client:
        assert "is 5" in text_of(client.call("get-sum", {"a": 2, "b": 3}))


def test_server_filesystem_answers_on_stdio(tmp_path):
    note = tmp_path / "note.txt"
    note.write_text("Some text.")

    with SdkClient("typescript-1", *filesystem_command(tmp_path)) as client:
        assert text_of(client.call("read_text_file", {"path": str(note)})) == "Some text."


def test_server_time_answers_on_stdio():
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}

    with SdkClient("typescript-1", *time_command()) as client:
        assert "T21:00:00+09:00" in text_of(client.call("convert_time", noon))
