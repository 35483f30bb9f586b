"""The `chromium` on PATH, headless, and a tab that objects to whatever a page should never do."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, expect, sync_playwright

from rig.process import PATIENCE

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def running_chromium() -> Iterator[Browser]:
    executable = shutil.which("chromium")
    if not executable:
        raise FileNotFoundError("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable, args=FLAGS) as browser:
        yield browser


@contextmanager
def watched_tab(browser: Browser, origin: str) -> Iterator[Page]:
    """Fails on an uncaught error, a breach of the page's policy, or a request to another origin."""
    faults: list[str] = []
    with browser.new_context(base_url=origin, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.expose_function("reportBreach", lambda directive: faults.append(directive))
        context.add_init_script("addEventListener('securitypolicyviolation', e => reportBreach(e.violatedDirective))")
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: None if sent.url.startswith(f"{origin}/") else faults.append(sent.url))
        yield page
    if faults:
        raise AssertionError(f"the page misbehaved: {faults}")
