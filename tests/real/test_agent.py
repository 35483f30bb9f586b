"""An agent's way through a real Gitea: search, read, execute, and ask before deleting."""

import json
from base64 import b64encode

import pytest

from parts.sdks import DRIVERS, SDKS, SdkClient
from rig.client import body_of, failure_of, text_of


@pytest.fixture
def url(gateway, gitea, user):
    pair = f"""
        spec = "{gitea.url}/swagger.v1.json"
        base_url = "{gitea.url}/api/v1"
        expose = "write"
        auth = {{ type = "bearer", token = {gateway.secret_reference(user.token)} }}
        results.max_chars = 4000
        tools.repo_delete = {{ enabled = true, confirm = "person" }}
    """
    gateway.write({"gitea.toml": pair})
    gateway.start()
    return gateway.wait_for_api("gitea")


def execute(client, operation, arguments):
    return client.call("execute", {"operation": operation, "arguments": arguments})


def find_and_run(client, wish, route, arguments):
    """Reads the first five results, as a model would, until one has the route. It gives only documented arguments."""
    names = [found["name"] for found in body_of(client.call("search_docs", {"query": wish}))["operations"][:5]]
    for name in names:
        page = text_of(client.call("read_docs", {"page": name}))
        if route in page.splitlines():
            assert [key for key in arguments | arguments.get("body", {}) if f"- {key}" not in page] == []
            return body_of(execute(client, name, arguments))
    raise AssertionError(f"{wish!r} found only {names}")


def test_an_agent_finishes_a_task_of_five_steps_with_three_tools(url, gitea, user):
    repository, path = {"owner": user.name, "repo": "launch"}, "/repos/{owner}/{repo}"
    with SdkClient("typescript-2", url) as client:
        assert sorted(client.tools()) == ["execute", "read_docs", "search_docs"]

        find_and_run(client, "create a repository", "POST /user/repos", {"body": {"name": "launch", "auto_init": True}})
        bug = {"body": {"title": "No plan"}, "fields": ["number"]}
        issue = repository | {"index": 1}
        assert find_and_run(client, "open a bug report", f"POST {path}/issues", repository | bug) == {"number": 1}
        file = {"filepath": "PLAN.md", "body": {"content": b64encode(b"Launch.").decode()}}
        find_and_run(client, "create a file", f"POST {path}/contents/{{filepath}}", repository | file)
        comment = {"body": {"body": "See PLAN.md"}}
        find_and_run(client, "add a comment to an issue", f"POST {path}/issues/{{index}}/comments", issue | comment)
        find_and_run(client, "close the issue", f"PATCH {path}/issues/{{index}}", issue | {"body": {"state": "closed"}})

    direct = f"/api/v1/repos/{user.name}/launch"
    closed = gitea.get(f"{direct}/issues/1", user).json()
    assert (closed["title"], closed["state"], closed["comments"]) == ("No plan", "closed", 1)
    assert gitea.get(f"{direct}/raw/PLAN.md", user).body == b"Launch."


def test_following_the_notes_through_cut_pages_yields_every_issue_once(url, user):
    repository, numbers, notes = {"owner": user.name, "repo": "busy"}, [], ""
    with SdkClient("typescript-2", url) as client:
        body_of(execute(client, "create_current_user_repo", {"body": {"name": "busy"}}))
        for number in range(12):
            body_of(execute(client, "issue_create_issue", repository | {"body": {"title": f"Issue {number}"}}))

        arguments = repository | {"limit": 5}
        while arguments and len(numbers) <= 12:
            result = execute(client, "issue_list_issues", arguments)
            assert body_of(result)
            numbers += [issue["number"] for issue in body_of(result)]
            notes += (note := result["content"][1]["text"])
            arguments = json.loads(note.partition("with these arguments: ")[2] or "null")

    assert sorted(numbers) == list(range(1, 13))
    assert "Cut to fit" in notes
    assert "For the next page" in notes


def test_an_official_client_asks_its_user_before_a_repository_is_deleted(url, gitea, user, monkeypatch):
    monkeypatch.setitem(SDKS, "asking", [SDKS["python-2"][0], DRIVERS / "python_2_asking.py"])
    monkeypatch.setenv("ACCEPT_IF", f"/repos/{user.name}/scratch")
    with SdkClient("asking", url) as client:
        for name in ("scratch", "precious"):
            body_of(execute(client, "create_current_user_repo", {"body": {"name": name}}))

        assert "204" in text_of(execute(client, "repo_delete", {"owner": user.name, "repo": "scratch"}))
        refusal = failure_of(execute(client, "repo_delete", {"owner": user.name, "repo": "precious", "confirm": True}))

    assert "declined" in refusal["message"]
    left = gitea.get(f"/api/v1/users/{user.name}/repos", user).json()
    assert [repository["name"] for repository in left] == ["precious"]
