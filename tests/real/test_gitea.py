"""A Gitea, served from its own Swagger 2.0 file."""

from base64 import b64encode

import pytest

from parts.sdks import SdkClient
from rig.client import body_of, text_of


@pytest.fixture
def client(gateway, gitea, user):
    pair = f"""
        spec = "{gitea.url}/swagger.v1.json"
        base_url = "{gitea.url}/api/v1"
        expose = "write"
        auth = {{ type = "bearer", token = {gateway.secret_reference(user.token)} }}
        tools.repo_create_file.allow_slashes = ["filepath"]
        tools.repo_get_raw_file.allow_slashes = ["filepath"]
    """
    gateway.write({"gitea.toml": pair})
    gateway.start()
    with SdkClient("typescript-2", gateway.wait_for_api("gitea")) as client:
        yield client


@pytest.fixture
def repository(client, user):
    created = body_of(client.call("create_current_user_repo", {"body": {"name": "handbook", "auto_init": True}}))
    assert created["full_name"] == f"{user.name}/handbook"
    return {"owner": user.name, "repo": "handbook"}


def open_issue(client, repository, title):
    return body_of(client.call("issue_create_issue", repository | {"body": {"title": title}}))["number"]


def test_a_client_commits_a_file_in_a_folder_and_reads_it_back(client, repository, gitea, user):
    file, text = repository | {"filepath": "docs/first steps.md"}, "# Première étape\n"
    commit = {"content": b64encode(text.encode()).decode(), "message": "Add first steps"}

    committed = body_of(client.call("repo_create_file", file | {"body": commit}))

    assert committed["content"]["path"] == "docs/first steps.md"
    assert gitea.get(f"/api/v1/repos/{user.name}/handbook/raw/docs/first%20steps.md", user).body.decode() == text
    assert text_of(client.call("repo_get_raw_file", file)) == text


def test_a_client_opens_issues_and_finds_one_by_searching(client, repository, user):
    wanted = open_issue(client, repository, "Q&A page is missing")
    open_issue(client, repository, "Quick start is too long")

    found = body_of(client.call("issue_search_issues", {"q": "Q&A", "owner": user.name, "type": "issues"}))

    assert [(issue["number"], issue["title"]) for issue in found] == [(wanted, "Q&A page is missing")]


def test_a_client_uploads_an_attachment_byte_for_byte(client, repository, gitea, user):
    issue, content = open_issue(client, repository, "It crashes"), bytes(range(256)) * 40
    upload = {"index": issue, "name": "dump.zip", "body": {"attachment": b64encode(content).decode()}}

    attachment = body_of(client.call("issue_create_issue_attachment", repository | upload))

    assert attachment["name"] == "dump.zip"
    assert gitea.get(f"/attachments/{attachment['uuid']}", user).body == content
