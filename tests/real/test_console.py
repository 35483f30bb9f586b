"""The console, as an operator uses it in Chromium."""

import hashlib
import json
import re

import pytest
from playwright.sync_api import expect

from parts.chromium import running_chromium, watched_tab
from rig.client import Client
from rig.process import free_port
from rig.upstream import Reply
from rig.web import fetch

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
ORDER = {"type": "object", "properties": {"quantity": {"type": "integer"}, "tags": {"type": "array", "items": {}}}}
PATHS = {
    "/orders": {
        "get": {"operationId": "listOrders", "summary": "List the orders"},
        "post": {"operationId": "createOrder", "requestBody": {"content": {"application/json": {"schema": ORDER}}}},
    },
    "/orders/{id}": {
        "get": {"operationId": "getOrder", "parameters": [ID]},
        "delete": {"operationId": "deleteOrder", "parameters": [ID]},
    },
}
WRITABLE = 'expose = "write"\ndocs.feedback = true\ntools.delete_order.enabled = true\n'
PAGES = ["", "account", "feedback", "apis/orders/tools/create_order"] + [
    f"apis/orders/{tab}" for tab in ["tools", "activity", "diagnostics", "revisions", "connect"]
]


def spec(paths, title="Orders"):
    return {"openapi": "3.1.0", "info": {"title": title, "version": "1"}, "paths": paths}


def config(upstream, settings=WRITABLE, document="orders.json"):
    return f'spec = "{document}"\nbase_url = "{upstream.url}"\n{settings}'


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(page, name):
    return region(page, name).locator("tbody tr")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, key):
    page.get_by_label("API key or access token").fill(key)
    page.keyboard.press("Enter")


@pytest.fixture(scope="module")
def chromium():
    with running_chromium() as browser:
        yield browser


@pytest.fixture
def origin():
    return f"http://127.0.0.1:{free_port()}"


@pytest.fixture
def page(chromium, origin):
    with watched_tab(chromium, origin) as page:
        yield page


@pytest.fixture
def serve(gateway, upstream, origin):
    def serve(files=None, settings=""):
        upstream.routes["/orders"] = Reply(b'[{"id":9007199254740993}]')
        gateway.write({"gateway.toml": f'admin_listen = "{origin.removeprefix("http://")}"\n{settings}'})
        gateway.write({"orders.json": spec(PATHS), "orders.toml": config(upstream)} | (files or {}))
        gateway.start()

    return serve


def test_the_page_is_served_under_a_strict_policy_on_the_admin_listener_only(serve, gateway, origin):
    serve()
    policy = fetch(f"{origin}/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "require-trusted-types-for 'script'" in policy
    assert "unsafe" not in policy
    assert fetch(f"{origin}/console").headers["Location"] == "/"
    assert fetch(f"{origin}/console/absent.js").status == 404
    assert fetch(f"{origin}/", body="{}").status == 405
    assert fetch(gateway.url("/console/main.js")).status == 404


def test_the_overview_follows_calls_and_says_when_the_gateway_is_gone(serve, page, gateway):
    serve()
    page.goto("/console")
    expect(rows(page, "APIs")).to_contain_text([re.compile(r"orders Orders\s*ready.*4")])
    client = Client(gateway.url("/mcp/orders"))
    client.call("list_orders")
    client.call("get_order", {"id": 1})
    expect(rows(page, "Recent calls")).to_contain_text([re.compile("get_order.*404"), re.compile("list_orders.*200")])
    expect(page.get_by_role("figure", name="Calls")).to_contain_text("2 since start")
    expect(page.get_by_role("figure", name="Errors")).to_contain_text("1 since start (50%)")
    expect(page.get_by_role("figure", name="Mean latency").locator(".line")).to_have_attribute("d", re.compile(r"^M\d"))
    page.goto("/#/apis/orders/activity")
    expect(page.get_by_role("heading", name="orders")).to_be_visible()
    page.get_by_label("Outcome").select_option("failed")
    expect(rows(page, "Recent calls")).to_have_text([re.compile("get_order")])
    gateway.stop()
    expect(page.get_by_text("This page is out of date")).to_be_visible()
    gateway.start()
    expect(page.get_by_text("This page is out of date")).to_be_hidden()


def test_a_broken_edit_shows_as_stale_with_its_source_line(serve, page, gateway, upstream):
    serve()
    page.goto("/")
    expect(rows(page, "APIs")).to_contain_text("ready")
    gateway.write({"orders.toml": config(upstream, 'exposee = "read"\n')})
    expect(rows(page, "APIs")).to_contain_text("stale")
    page.get_by_role("link", name="1 error").click()
    expect(region(page, "Diagnostics")).to_contain_text("orders.toml:3")
    expect(page.locator(".source code")).to_have_text('exposee = "read"')


def test_a_revision_shows_what_changed_in_tools_and_files(serve, page, gateway, upstream):
    serve({"orders.toml": config(upstream, 'expose = "read"\n')})
    page.goto("/#/apis/orders/revisions")
    history = region(page, "History").get_by_role("link")
    expect(history).to_have_count(1)
    gateway.write({"orders.toml": config(upstream, 'expose = "write"\n')})
    expect(history).to_have_count(2)
    history.first.click()
    expect(page.locator("del")).to_have_text('-expose = "read"')
    expect(page.locator("ins")).to_have_text('+expose = "write"')
    expect(rows(page, "What changes for callers").first).to_contain_text(re.compile("newly reachable.*create_order"))


def test_a_tool_is_found_and_tried_by_keyboard_and_numbers_keep_their_digits(serve, page, upstream):
    serve()
    page.goto("/")
    for heading, words in [("APIs", "ord"), ("Tools", "create write")]:
        expect(region(page, heading)).to_be_visible()
        page.keyboard.type(f"/{words}\n")
    expect(page.get_by_label("quantity")).to_be_visible()
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.get_by_label("quantity").evaluate("field => field === document.activeElement"):
            break
    page.keyboard.type("9007199254740995")
    expect(region(page, "Request")).to_contain_text(re.compile("POST .*/orders.*9007199254740995", re.S))
    assert upstream.requests == []
    page.keyboard.press("Enter")
    expect(region(page, "Result")).to_contain_text('"id": 9007199254740993')
    assert [json.loads(request.body) for request in upstream.requests] == [{"quantity": 9007199254740995}]
    page.get_by_label("tags").fill("[1,")
    expect(region(page, "Request")).to_contain_text("tags is not JSON")
    press(page, "Edit as JSON")
    page.get_by_label("Arguments as JSON").fill('{"body": {"quantity": "many"}}')
    expect(region(page, "Request")).to_contain_text(re.compile("quantity.*integer"))


def test_a_destructive_call_is_sent_only_as_it_was_confirmed(serve, page, upstream):
    serve()
    upstream.routes["/orders/8"] = Reply(b'{"gone":true}')
    page.goto("/#/apis/orders/tools/delete_order")
    page.get_by_label("id", exact=True).fill("7")
    page.get_by_label("I confirm").check()
    page.get_by_label("id", exact=True).fill("8")
    press(page, "Send")
    expect(region(page, "Result")).to_contain_text("Nothing has been sent")
    page.get_by_label("I confirm").check()
    press(page, "Send")
    expect(region(page, "Result")).to_contain_text("gone")
    assert [(request.method, request.target) for request in upstream.requests] == [("DELETE", "/orders/8")]


def test_the_set_up_that_is_copied_reaches_the_api(serve, page):
    serve()
    page.goto("/#/apis/orders/connect")
    page.get_by_label("Endpoint").select_option("Reads only")
    page.get_by_label("Client").select_option("Claude Code")
    press(page, "Copy the set-up")
    expect(page.get_by_text("Copied")).to_be_visible()
    server = json.loads(page.evaluate("navigator.clipboard.readText()"))["mcpServers"]["orders"]
    assert set(Client(server["url"]).tools()) & {"list_orders", "create_order"} == {"list_orders"}


def test_markup_from_a_spec_an_upstream_or_an_agent_stays_text(serve, page, gateway, upstream):
    choice = {"name": "kind", "in": "query", "description": MARKUP, "schema": {"type": "string", "enum": [MARKUP]}}
    paths = {"/odd": {"get": {"operationId": "getOdd", "summary": MARKUP, "parameters": [choice]}}}
    files = {"orders.json": spec(PATHS | paths, MARKUP), "broken.toml": f'"{MARKUP}" = 1', "guide.md": "# Guide"}
    serve(files | {"orders.toml": config(upstream, f'{WRITABLE}guides = ["guide.md"]')})
    Client(gateway.url("/mcp/orders")).call("submit_docs_feedback", {"feedback": MARKUP})

    def expect_only_text(within):
        expect(within).to_contain_text(MARKUP)
        expect(page.locator("main img, main b")).to_have_count(0)

    for path, name in [
        ("", "APIs"),
        ("feedback", "Reports"),
        ("apis/broken/diagnostics", "Diagnostics"),
        ("apis/orders", "Tools"),
        ("apis/orders/revisions", "orders.json"),
        ("apis/orders/tools/get_odd", "Arguments"),
    ]:
        page.goto(f"/#/{path}")
        expect_only_text(region(page, name))
    for status, outcome in [(200, "ok"), (400, "HTTP 400")]:
        upstream.routes["/odd"] = Reply(MARKUP.encode(), "text/plain", status)
        press(page, "Send")
        expect(region(page, "Result").get_by_text(outcome, exact=True)).to_be_visible()
        expect_only_text(region(page, "Result"))


def test_a_secured_gateway_asks_for_a_key_and_shows_each_caller_their_share(serve, page, gateway):
    keys = {name: gateway.secret(f"ak_{name * 12}") for name in ["boss", "member"]}
    scopes = 'scopes = ["toolgate:read", "toolgate:write", "orders:read"]'
    entries = [
        f'[[access.keys]]\nid = "{name}"\nsha256 = "{hashlib.sha256(key.encode()).hexdigest()}"\n{scopes}\n'
        for name, key in keys.items()
    ]
    serve(settings='roles = ["admin"]\n'.join(entries))
    page.goto("/#/apis/orders")
    sign_in(page, "ak_wrong")
    expect(page.get_by_role("alert")).to_be_visible()
    sign_in(page, keys["member"])
    expect(rows(page, "Tools")).to_have_count(2)
    expect(page.get_by_role("link", name="Revisions")).to_have_count(0)
    page.reload()
    expect(rows(page, "Tools")).to_have_count(2)
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
    press(page, "Sign out")
    assert page.evaluate("sessionStorage.length") == 0

    sign_in(page, keys["boss"])
    expect(rows(page, "Tools")).to_have_count(4)
    page.get_by_role("link", name="Account").click()
    press(page, "Revoke boss")
    page.keyboard.press("Escape")
    press(page, "Revoke member")
    press(page, "Revoke for good")
    expect(rows(page, "API keys")).to_contain_text(["active", "revoked"])
    press(page, "Revoke boss")
    press(page, "Revoke for good")
    expect(page.get_by_role("alert")).to_contain_text("revoked")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_each_page_fits_the_window_in_the_readers_theme(serve, page, tmp_path, scheme, width):
    serve()
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for path in PAGES:
        page.goto(f"/#/{path}")
        expect(page).to_have_title(re.compile(f"^{path.split('/')[-1] or 'toolgate'}"))
        page.screenshot(path=tmp_path / f"{path.replace('/', '-') or 'overview'}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path

    def is_dark():
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    assert is_dark() == (scheme == "dark")
    page.get_by_label("Theme").select_option("Light" if scheme == "dark" else "Dark")
    assert is_dark() != (scheme == "dark")


def test_a_thousand_apis_and_twelve_hundred_tools_are_paged_and_searched_whole(serve, page, upstream):
    wide = spec({f"/things{n}": {"get": {"operationId": f"getThing{n}"}} for n in range(1200)})
    files = {f"api{n:03}.toml": config(upstream) for n in range(998)}
    serve(files | {"wide.json": wide, "wide.toml": config(upstream, 'expose = "read"', "wide.json")})
    page.goto("/")
    expect(region(page, "APIs")).to_contain_text("20 of 1,000")
    press(page, "Next")
    expect(rows(page, "APIs").first).to_contain_text("api020")
    page.get_by_label("Search APIs").fill("wide")
    page.get_by_role("link", name="wide", exact=True).click()
    expect(region(page, "Tools")).to_contain_text("50 of 1,200")
    page.get_by_label("Search Tools").fill("thing1199")
    expect(rows(page, "Tools")).to_have_text([re.compile("get_thing1199.*read.*wide:read")])
