"""docs/teams.md, followed as it stands, and then each of Gitea's operations tried by each of its three callers."""

import json
import os
import re
import signal
import subprocess
from base64 import b64encode
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import pytest

from rig.client import Client, body_of, failure_of
from rig.gateway import Gateway
from rig.process import PATIENCE, Process, output_of, wait_for
from rig.web import fetch
from teams_oracle import operations_of, should_reach_gitea

PAGE = Path(__file__).parents[2] / "docs/teams.md"
UPGRADE_HEADING = "## When the spec gains a write"
ORGANISATIONS = ["payments", "web", "legal"]
AIMS = {"rita": ["payments", "legal"], "dana": ["web", "legal"], "bot": ["payments", "web"]}
"""Where each caller aims an operation: at an organisation of their own if they have one, and at a foreign one."""


class RecordingProxy(ThreadingHTTPServer):
    """Passes requests on to Gitea and records them. It serves the spec itself, so that a test can change that."""

    def __init__(self, gitea):
        super().__init__(("127.0.0.1", 0), ProxyExchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.gitea = gitea
        self.spec = fetch(f"{gitea.url}/swagger.v1.json").json()
        self.requests = []


class ProxyExchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.path == "/swagger.v1.json":
            self.reply(200, {"Content-Type": "application/json"}, json.dumps(self.server.spec).encode())
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, urlsplit(self.path).path))
        with closing(HTTPConnection(urlsplit(self.server.gitea.url).netloc, timeout=PATIENCE)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            self.reply(response.status, response.headers, response.read())

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def reply(self, status, headers, body):
        self.send_response(status)
        for name in ("Content-Type", "Content-Encoding", "Location"):
            if name in headers:
                self.send_header(name, headers[name])
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """`RecordingProxy.requests` is the record."""


class Shell:
    """Follows the page in an empty directory, with the test's address, port and token in place of the page's."""

    def __init__(self, directory, gateway, proxy, token):
        self.directory = directory
        self.gateway = gateway
        self.proxy = proxy
        self.token = token
        self.env = gateway.env | {"PATH": f"{Path(gateway.binary).parent}:{os.environ['PATH']}"}

    def client(self, caller):
        key = self.gateway.secret((self.directory / f"{caller}.key").read_text().strip())
        return Client(self.gateway.url("/mcp/gitea"), headers={"Authorization": f"Bearer {key}"})

    def follow(self, text):
        text = text.replace("https://git.example.com", self.proxy.url).replace("8080", str(self.gateway.port))
        for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
            if language == "toml":
                name = block.splitlines()[0].removeprefix("# ")
                (self.directory / name).write_text(block)
                continue
            assert language == "console"
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                self.enter(command, shown.strip())

    def enter(self, command, shown):
        if command == "export GITEA_TOKEN=…":
            self.env["GITEA_TOKEN"] = self.token
        elif command.startswith("toolgate serve"):
            serve = ["sh", "-c", f'cd "$0" && exec {command}', self.directory]
            self.gateway.process = Process(serve, self.gateway.log_file, self.env)
            self.gateway.process.wait_until(lambda: fetch(self.gateway.url("/ready")).status == 200)
        else:
            self.run(command, shown)

    def run(self, command, shown):
        """What the page shows must be all of stdout or of stderr, where `…` stands for any text."""
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.directory,
            env=os.environ | self.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        report = f"$ {command}\n{done.stdout}{done.stderr}"
        is_refusal = "DENIED" in shown or "error:" in shown
        assert done.returncode == (1 if is_refusal else 0), report
        if shown:
            pattern = re.compile(".*".join(re.escape(part) for part in shown.split("…")), re.DOTALL)
            assert pattern.fullmatch(done.stdout.strip()) or pattern.fullmatch(done.stderr.strip()), report


@dataclass(frozen=True)
class Site:
    """The page's set-up, running."""

    shell: Shell
    proxy: RecordingProxy
    clients: dict[str, Client]

    def ask_gitea(self, path, body=None):
        """Reads or posts as the service account, without the gateway."""
        headers = {"Authorization": f"Bearer {self.shell.token}", "Content-Type": "application/json"}
        response = fetch(f"{self.proxy.gitea.url}/api/v1{path}", headers, body and json.dumps(body))
        assert response.status < 300, response.body
        return response.json()

    def issue_titles(self, repository):
        return [issue["title"] for issue in self.ask_gitea(f"/repos/{repository}/issues?state=all")]

    def attempt(self, caller, tool, arguments):
        """Returns the gateway's answer, and the requests that reached Gitea."""
        self.proxy.requests.clear()
        answer = self.clients[caller].send("tools/call", {"name": tool, "arguments": arguments}).json()
        return answer, list(self.proxy.requests)

    def refusal(self, caller, tool, arguments):
        answer, requests = self.attempt(caller, tool, arguments)
        assert requests == []
        return failure_of(answer["result"])


@pytest.fixture(scope="module")
def proxy(gitea):
    with RecordingProxy(gitea) as proxy:
        Thread(target=proxy.serve_forever, kwargs={"poll_interval": 0.02}).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture(scope="module")
def site(gitea, proxy, tmp_path_factory):
    """The service account owns every organisation, so only the gateway keeps a caller out of one."""
    with Gateway(tmp_path_factory.mktemp("gateway")) as gateway:
        token = gateway.secret(gitea.create_user().token)
        shell = Shell(tmp_path_factory.mktemp("empty"), gateway, proxy, token)
        site = Site(shell, proxy, {})
        for organisation in ORGANISATIONS:
            site.ask_gitea("/orgs", {"username": organisation})
            site.ask_gitea(f"/orgs/{organisation}/repos", {"name": "shop", "private": True, "auto_init": True})
            site.ask_gitea(f"/repos/{organisation}/shop/issues", {"title": "First"})

        shell.follow(PAGE.read_text().partition(UPGRADE_HEADING)[0])

        for caller in ("rita", "dana", "bot"):
            site.clients[caller] = shell.client(caller)
        reader = site.clients["rita"]
        wait_for("the spec to load", lambda: reader.send("tools/list", {}).status == 200 and reader.tools())
        yield site


def new_issue(owner, title, repo="shop"):
    return {"owner": owner, "repo": repo, "body": {"title": title}}


def is_refused_by_policy(answer):
    """A call that fails in another way, such as for its arguments, shows nothing about the config."""
    if "error" in answer:
        return answer["error"]["code"] == -32602
    return failure_of(answer["result"])["code"] == "DENIED"


def try_every_operation(site):
    """Returns how many operations each caller got through to Gitea, as reads and writes."""
    faults = []
    reached = {caller: {} for caller in site.clients}
    for operation in operations_of(site.proxy.spec):
        for caller, owners in AIMS.items():
            for owner in owners if operation.has_owner else owners[:1]:
                arguments = operation.arguments(owner)
                answer, requests = site.attempt(caller, operation.tool, arguments)
                if should_reach_gitea(caller, operation, owner):
                    is_right = requests[:1] == [(operation.method, operation.path(arguments))]
                    reached[caller][operation.tool] = "reads" if operation.method == "GET" else "writes"
                else:
                    is_right = requests == [] and is_refused_by_policy(answer)
                if not is_right:
                    faults.append(f"{caller}, {operation.tool} in {owner}: sent {requests}, got {str(answer)[:400]}")
    assert not faults, "\n".join(faults)
    return {caller: Counter(tools.values()) for caller, tools in reached.items()}


def check_effects(site, title):
    for owner in ("payments", "web"):
        body_of(site.clients["dana"].call("issue_create_issue", new_issue(owner, f"Dana {title}")))
        assert f"Dana {title}" in site.issue_titles(f"{owner}/shop")
    body_of(site.clients["bot"].call("issue_create_issue", new_issue("payments", f"Bot {title}")))
    assert f"Bot {title}" in site.issue_titles("payments/shop")

    assert site.refusal("dana", "issue_create_issue", new_issue("legal", title))["rule"] == "own teams"
    assert site.refusal("bot", "issue_create_issue", new_issue("web", title))["rule"] == "own teams"
    assert site.refusal("bot", "issue_create_issue", new_issue("payments", title, "wiki"))["rule"] == "bot's repository"
    seen = body_of(site.clients["rita"].call("issue_list_issues", {"owner": "legal", "repo": "shop"}))
    assert [(issue["title"], issue["comments"]) for issue in seen] == [("First", 0)]


def add_two_writes(spec):
    repository = [{"name": name, "in": "path", "required": True, "type": "string"} for name in ("owner", "repo")]
    created = {"responses": {"201": {"description": "Created"}}}
    note = created | {"operationId": "repoCreateNote", "summary": "Create a note", "parameters": repository}
    banner = created | {"operationId": "createBanner", "summary": "Create a banner"}
    spec["paths"] |= {"/repos/{owner}/{repo}/notes": {"post": note}, "/banners": {"post": banner}}


def test_each_caller_can_do_what_the_page_says_and_still_can_when_the_spec_gains_writes(site):
    gateway = site.shell.gateway
    # A misspelt tool would pass for a refused one.
    listing = output_of([gateway.binary, "print-tools", "--all", "--spec", f"{site.proxy.url}/swagger.v1.json"])
    tools = sorted(operation.tool for operation in operations_of(site.proxy.spec))
    assert tools == sorted(tool["name"] for tool in json.loads(listing)["tools"])
    assert len(tools) == 467

    before = try_every_operation(site)
    assert before == {"rita": {"reads": 159}, "dana": {"reads": 159, "writes": 51}, "bot": {"writes": 2}}
    check_effects(site, "before")

    add_two_writes(site.proxy.spec)
    os.kill(gateway.process.pid, signal.SIGHUP)
    wait_for("the new write", lambda: site.attempt("dana", "repo_create_note", {"owner": "web", "repo": "shop"})[1])
    site.shell.follow(PAGE.read_text().split(UPGRADE_HEADING)[1])

    after = try_every_operation(site)
    assert after == before | {"dana": {"reads": 159, "writes": 52}}
    check_effects(site, "after")


def test_nobody_gets_in_without_a_key(site):
    assert Client(site.clients["rita"].url).send("tools/list", {}).status == 401


def test_a_call_through_execute_is_judged_alike(site):
    """Dana has so many tools that her agent is given the compact listing."""
    assert "execute" in site.clients["dana"].tools()
    call = {"operation": "issue_create_issue", "arguments": new_issue("legal", "Hi")}
    assert site.refusal("dana", "execute", call)["rule"] == "own teams"


@pytest.mark.parametrize("tool", ["issue_create_issue_dependencies", "issue_create_issue_blocking"])
@pytest.mark.parametrize(
    ("other", "code"),
    [
        ({"owner": "legal"}, "DENIED"),
        ({"Owner": "legal"}, "DENIED"),
        ({"owner": "web", "OWNER": "legal"}, "INVALID_ARGUMENTS"),
    ],
)
def test_the_second_owner_of_a_dependency_is_checked(site, tool, other, code):
    arguments = {"owner": "web", "repo": "shop", "index": 1, "body": {"repo": "shop", "index": 1} | other}
    assert site.refusal("dana", tool, arguments)["code"] == code


def test_a_pull_request_comes_only_from_the_same_repository(site):
    site.ask_gitea("/repos/web/shop/forks", {"organization": "legal", "name": "fork"})
    change = {"content": b64encode(b"A change").decode(), "new_branch": "change"}
    site.ask_gitea("/repos/legal/fork/contents/theirs", change)
    site.ask_gitea("/repos/web/shop/contents/ours", change)

    def pull_request(head):
        return {"owner": "web", "repo": "shop", "body": {"title": "A change", "base": "main", "head": head}}

    assert site.refusal("dana", "repo_create_pull_request", pull_request("legal:change"))["rule"] == "own branches"
    opened = body_of(site.clients["dana"].call("repo_create_pull_request", pull_request("change")))
    assert opened["head"]["repo"]["full_name"] == "web/shop"


@pytest.mark.parametrize("owner", ["LEGAL", "Web"])
def test_only_the_spelling_of_the_claim_passes(site, owner):
    assert site.refusal("dana", "issue_create_issue", new_issue(owner, "Hi"))["rule"] == "own teams"


def test_a_write_does_not_follow_a_repository_to_another_team(site):
    site.ask_gitea("/orgs/web/repos", {"name": "moved"})
    site.ask_gitea("/repos/web/moved/transfer", {"new_owner": "legal"})

    answer, requests = site.attempt("dana", "issue_create_issue", new_issue("web", "Hi", "moved"))

    assert requests == [("POST", "/api/v1/repos/web/moved/issues")]
    assert failure_of(answer["result"])["status"] in (301, 307)
    assert site.issue_titles("legal/moved") == []
    found = body_of(site.clients["dana"].call("repo_get", {"owner": "web", "repo": "moved"}))
    assert found["full_name"] == "legal/moved"


def test_the_id_of_another_teams_comment_leads_nowhere(site):
    site.ask_gitea("/orgs/legal/repos", {"name": "terms"})
    site.ask_gitea("/repos/legal/terms/issues", {"title": "First"})
    comment = site.ask_gitea("/repos/legal/terms/issues/1/comments", {"body": "Theirs"})

    edit = {"owner": "web", "repo": "shop", "id": comment["id"], "body": {"body": "Ours"}}
    assert failure_of(site.clients["dana"].call("issue_edit_comment", edit))["status"] == 404
    assert site.ask_gitea(f"/repos/legal/terms/issues/comments/{comment['id']}")["body"] == "Theirs"


def test_each_bot_has_thirty_calls(site):
    [command] = re.findall(r"toolgate keys create bot .*", PAGE.read_text())
    site.shell.run(command.replace("create bot", "create second").replace("bot.key", "second.key"), "")
    bot = site.shell.client("second")
    wait_for("the new key", lambda: bot.send("tools/list", {}).status == 200)

    comment = {"owner": "payments", "repo": "shop", "index": 1, "body": {"body": "Again"}}
    for _ in range(30):
        body_of(bot.call("issue_create_comment", comment))

    assert failure_of(bot.call("issue_create_comment", comment))["code"] == "RATE_LIMITED"
    body_of(site.clients["bot"].call("issue_create_comment", comment))
