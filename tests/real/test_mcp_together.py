"""The official clients use three real MCP servers and Gitea's REST API, all on the one endpoint /mcp."""

import json
import secrets
from base64 import b64decode
from contextlib import contextmanager

import pytest

from parts.hosts import REVISIONS, connected_host
from parts.mcp_servers import everything_command, filesystem_command, time_command
from rig.client import STATELESS, body_of, failure_of, text_of
from rig.gateway import Gateway
from rig.process import wait_for

EVERYTHING = "toolgate://everything/demo://resource"
NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def owner(gitea):
    return gitea.create_user()


def server_config(command):
    return f'expose = "write"\nmcp.command = {json.dumps(command)}\n'


@contextmanager
def serving_all(root, mode, gitea, owner, folder):
    with Gateway(root) as gateway:
        gitea_config = f"""
            spec = "{gitea.url}/swagger.v1.json"
            base_url = "{gitea.url}/api/v1"
            expose = "write"
            auth = {{ type = "bearer", token = {gateway.secret_reference(owner.token)} }}
        """
        configs = {
            "gitea.toml": gitea_config,
            "everything.toml": server_config(everything_command()),
            "files.toml": server_config(filesystem_command(folder)) + "tools.write_file.enabled = true\n",
            "time.toml": server_config(time_command()),
        }
        gateway.write({name: f'mode = "{mode}"\n{config}' for name, config in configs.items()})
        gateway.start()
        for name in configs:
            gateway.wait_for_api(name.removesuffix(".toml"))
        yield gateway.url("/mcp")


@pytest.fixture(scope="module")
def direct_endpoint(tmp_path_factory, gitea, owner, folder):
    with serving_all(tmp_path_factory.mktemp("direct"), "direct", gitea, owner, folder) as url:
        yield url


@pytest.fixture(scope="module")
def compact_endpoint(tmp_path_factory, gitea, owner, folder):
    """There are so many tools that the default mode lists only those that search and execute."""
    with serving_all(tmp_path_factory.mktemp("compact"), "auto", gitea, owner, folder) as url:
        yield url


@pytest.fixture(scope="module", params=REVISIONS)
def sdk(request):
    return request.param


@pytest.fixture(scope="module")
def direct_host(sdk, direct_endpoint):
    with connected_host(sdk, direct_endpoint) as host:
        assert host.do("revision")["revision"] == REVISIONS[sdk]
        yield host


@pytest.fixture
def host(direct_host):
    """What it heard in earlier tests is forgotten."""
    direct_host.do("heard")
    return direct_host


@pytest.fixture(scope="module")
def compact_host(sdk, compact_endpoint):
    with connected_host(sdk, compact_endpoint) as host:
        yield host


def call(host, tool, **arguments):
    return host.do("tools/call", name=tool, arguments=arguments)


def execute(host, operation, **arguments):
    return call(host, "execute", operation=operation, arguments=arguments)


def heard(host, kind):
    return [each["params"] for each in host.do("heard")["heard"] if each["kind"] == kind]


def tools_of(host):
    return {tool["name"]: tool for tool in host.do("tools/list")["tools"]}


def read(host, uri):
    [contents] = host.do("resources/read", uri=uri)["contents"]
    assert contents["uri"] == uri
    return contents


def test_one_search_covers_the_servers_and_the_rest_api(compact_host):
    assert set(tools_of(compact_host)) == {"search_docs", "read_docs", "execute"}
    wanted = {
        "sum of two numbers": "everything_get_sum",
        "directory tree": "files_directory_tree",
        "convert time between timezones": "time_convert_time",
        "create an issue": "gitea_issue_create_issue",
    }
    for query, tool in wanted.items():
        assert tool in text_of(call(compact_host, "search_docs", query=query))

    found = text_of(call(compact_host, "search_docs", query="get current"))
    assert "time_get_current_time" in found
    assert "gitea_user_get_current" in found
    assert "target_timezone" in text_of(call(compact_host, "read_docs", page="time_convert_time"))


def test_execute_carries_work_from_one_server_to_the_next(compact_host, folder, gitea, owner):
    name = secrets.token_hex(4)
    note = folder / name
    tokyo = body_of(execute(compact_host, "time_convert_time", **NOON))["target"]["datetime"]
    assert tokyo.endswith("T21:00:00+09:00")
    note.write_text(tokyo)

    written = text_of(execute(compact_host, "files_read_text_file", path=str(note)))
    echo = text_of(execute(compact_host, "everything_echo", message=written))
    text_of(execute(compact_host, "gitea_create_current_user_repo", body={"name": name, "description": echo}))

    assert gitea.get(f"/api/v1/repos/{owner.name}/{name}", owner).json()["description"] == f"Echo: {tokyo}"


def test_execute_passes_on_images_and_questions(compact_host):
    blocks = execute(compact_host, "everything_get_tiny_image")["content"]
    assert [block["type"] for block in blocks] == ["text", "image", "text"]
    assert "Zoë" in str(execute(compact_host, "everything_trigger_elicitation_request")["content"])


def test_one_listing_has_the_tools_of_all_four(host, owner):
    tools = tools_of(host)
    assert {name.partition("_")[0] for name in tools} >= {"everything", "files", "time", "gitea"}
    assert tools["everything_get_sum"]["title"] == "Get Sum Tool"

    assert "is 5" in text_of(call(host, "everything_get_sum", a=2, b=3))
    assert body_of(call(host, "time_convert_time", **NOON))["time_difference"] == "+9.0h"
    assert body_of(call(host, "gitea_user_get_current"))["login"] == owner.name
    assert failure_of(call(host, "everything_get_sum", a="two", b=3))["code"] == "INVALID_ARGUMENTS"


def test_an_image_arrives_between_its_texts(host):
    before, image, after = call(host, "everything_get_tiny_image")["content"]
    assert (before["type"], image["mimeType"], after["type"]) == ("text", "image/png", "text")
    assert b64decode(image["data"], validate=True).startswith(PNG_SIGNATURE)


def test_links_and_embedded_resources_can_be_read_at_this_endpoint(host):
    _, blob_link, text_link = call(host, "everything_get_resource_links", count=2)["content"]
    assert b64decode(read(host, blob_link["uri"])["blob"]).startswith(b"Resource 1:")
    assert read(host, text_link["uri"])["text"].startswith("Resource 2:")

    _, embedded, _ = call(host, "everything_get_resource_reference", resourceType="Text", resourceId=7)["content"]
    assert read(host, embedded["resource"]["uri"])["text"].startswith("Resource 7:")


def test_structured_content_passes_the_check_of_the_sdk(host):
    # An SDK checks a result against the schema that it has seen in a listing.
    schema = tools_of(host)["everything_get_structured_content"]["outputSchema"]
    result = call(host, "everything_get_structured_content", location="Chicago")
    assert set(result["structuredContent"]) == set(schema["required"]) == {"temperature", "conditions", "humidity"}
    assert result["structuredContent"] == body_of(result)


def write_file(host, path, content):
    """The tool is destructive. A modern client asks its user, and with a legacy one the agent must confirm."""
    result = call(host, "files_write_file", path=str(path), content=content)
    if host.do("revision")["revision"] == STATELESS:
        [question] = heard(host, "elicitation")
        assert path.name in question["message"]
        return result
    assert failure_of(result)["code"] == "CONFIRMATION_REQUIRED"
    assert not path.exists()
    return call(host, "files_write_file", path=str(path), content=content, confirm=True)


def test_a_file_is_written_and_read_and_the_server_keeps_to_its_folder(host, folder, tmp_path):
    assert "outputSchema" in tools_of(host)["files_read_text_file"]
    note = folder / f"{secrets.token_hex(4)} notes.txt"
    text = 'Grüße 🌍\n\t"quoted" \\ \n'

    text_of(write_file(host, note, text))
    assert note.read_text() == text
    result = call(host, "files_read_text_file", path=str(note))
    assert text_of(result) == text
    assert result["structuredContent"] == {"content": text}

    refused = write_file(host, tmp_path / "outside.txt", text)
    assert refused["isError"]
    assert "outside allowed directories" in refused["content"][0]["text"]
    assert not (tmp_path / "outside.txt").exists()


def test_a_long_file_is_cut_and_still_passes_the_check_of_the_sdk(host, folder):
    tools_of(host)
    text = "".join(f"Line {number}.\n" for number in range(20_000))
    (folder / "long.txt").write_text(text)

    result = call(host, "files_read_text_file", path=str(folder / "long.txt"))

    assert "Line 0." in text_of(result)
    assert len(text_of(result)) < len(text)
    assert result["structuredContent"] == {"content": text}


def test_progress_arrives_in_order(host):
    result = call(host, "everything_trigger_long_running_operation", duration=0.1, steps=4)
    assert "completed" in text_of(result)
    steps = [(step["progress"], step["total"]) for step in heard(host, "progress")]
    assert steps == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_the_legacy_server_asks_the_user(host):
    result = call(host, "everything_trigger_elicitation_request")
    [question] = heard(host, "elicitation")
    assert question["message"] == "Please provide inputs for the following fields:"
    assert question["requestedSchema"]["required"] == ["name"]
    assert "Name: Zoë" in result["content"][1]["text"]


def test_the_legacy_server_asks_the_model(host):
    result = call(host, "everything_trigger_sampling_request", prompt="What is the answer?", maxTokens=12)
    [question] = heard(host, "sampling")
    assert question["messages"][0]["content"]["text"].endswith("What is the answer?")
    assert question["maxTokens"] == 12
    assert "Forty-two." in text_of(result)


def test_prompts_are_listed_and_filled_in(host):
    prompts = {prompt["name"]: prompt for prompt in host.do("prompts/list")["prompts"]}
    assert [argument["name"] for argument in prompts["everything:args-prompt"]["arguments"]] == ["city", "state"]

    [message] = host.do("prompts/get", name="everything:args-prompt", arguments={"city": "Zürich"})["messages"]
    assert "Zürich" in message["content"]["text"]

    arguments = {"resourceType": "Text", "resourceId": "3"}
    _, embedded = host.do("prompts/get", name="everything:resource-prompt", arguments=arguments)["messages"]
    assert read(host, embedded["content"]["resource"]["uri"])["text"].startswith("Resource 3:")


def test_the_arguments_of_prompts_and_templates_are_completed(host):
    def complete(reference, name, value, **others):
        argument = {"name": name, "value": value}
        result = host.do("completion/complete", ref=reference, argument=argument, context={"arguments": others})
        return result["completion"]["values"]

    prompt = {"type": "ref/prompt", "name": "everything:completable-prompt"}
    assert complete(prompt, "department", "S") == ["Sales", "Support"]
    assert complete(prompt, "name", "E", department="Sales") == ["Eve"]
    template = {"type": "ref/resource", "uri": f"{EVERYTHING}/dynamic/text/{{resourceId}}"}
    assert complete(template, "resourceId", "12") == ["12"]


def test_resources_and_templates_are_listed_and_read(host):
    uris = {resource["name"]: resource["uri"] for resource in host.do("resources/list")["resources"]}
    assert uris["features.md"] == f"{EVERYTHING}/static/document/features.md"
    assert read(host, uris["features.md"])["text"].startswith("# Everything Server")

    templates = {each["name"]: each["uriTemplate"] for each in host.do("resources/templates/list")["resourceTemplates"]}
    assert read(host, templates["Dynamic Text Resource"].format(resourceId=5))["text"].startswith("Resource 5:")


@pytest.mark.filterwarnings("ignore:resources/subscribe is removed")
def test_a_subscriber_hears_of_an_update(host):
    uri = f"{EVERYTHING}/static/document/features.md"
    host.do("resources/subscribe", uri=uri)

    assert "Started" in text_of(call(host, "everything_toggle_subscriber_updates"))
    updates = wait_for("an update", lambda: heard(host, "updates"))
    # All hosts come from one address, so they are one caller and share the server's process.
    assert "Stopped" in text_of(call(host, "everything_toggle_subscriber_updates"))

    assert {update["uri"] for update in updates} == {uri}
