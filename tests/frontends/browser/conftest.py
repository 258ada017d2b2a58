"""Real Chromium and Firefox, driven by Playwright.

A console error or a request off loopback fails the test that caused it.
"""

import os
import shutil
from urllib.parse import urlsplit

import pytest

from support import OUTER_ENVIRONMENT

PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox", "firefox-esr")}
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LOOPBACK = ("127.0.0.1", "localhost", "::1")
PHONE = {"width": 375, "height": 740}


def missing(what):
    if "SESSION_FORENSICS_REQUIRE_EXTRAS" in OUTER_ENVIRONMENT:
        pytest.fail(f"{what} is missing, and SESSION_FORENSICS_REQUIRE_EXTRAS is set")
    pytest.skip(f"{what} is missing")


def is_remote(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob", "about") and parts.hostname not in LOOPBACK


# One a module: Playwright keeps an event loop running in this thread, which would break later asyncio tests.
@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request, tmp_path_factory):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("Playwright")
    executable = next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)
    if not executable:
        if request.param == "firefox":
            pytest.skip("Firefox is missing")
        missing("Chromium")
    scratch = str(tmp_path_factory.mktemp("browser"))
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"PATH", "SYSTEMROOT"}:
            patch.delenv(name)
        for name, value in {"HOME": scratch, "USERPROFILE": scratch, "LANG": "C.UTF-8"}.items():
            patch.setenv(name, value)
        playwright = sync_playwright().start()
    try:
        if request.param == "firefox":
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=executable)  # through WebDriver BiDi
        else:
            yield playwright.chromium.launch(executable_path=executable, args=FLAGS)
    finally:
        playwright.stop()


@pytest.fixture
def browser_faults():
    """What went wrong in the pages. A test that expects a fault asserts on this list and then clears it."""
    faults = []
    yield faults
    assert faults == []


@pytest.fixture
def new_page(browser, browser_faults):
    """Opens a page in a fresh profile: new_page(color_scheme="dark", locale="zh-CN", phone=True)."""
    contexts = []

    def block(route):
        browser_faults.append(f"request off loopback: {route.request.url}")
        route.abort()

    def console(message):
        if message.type == "error":
            browser_faults.append(f"console: {message.text}")

    def watch(page):
        page.on("pageerror", lambda error: browser_faults.append(f"exception: {error}"))
        page.on("dialog", lambda dialog: (browser_faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))

    def open_page(phone=False, **options):
        viewport = PHONE if phone else {"width": 1280, "height": 800}
        defaults = {"viewport": viewport, "locale": "en-US", "timezone_id": "UTC", "color_scheme": "light"}
        if browser.browser_type.name == "firefox":
            if options.get("color_scheme") == "dark" or "permissions" in options:
                pytest.skip("Firefox cannot be given a colour scheme or the clipboard through BiDi")
            options["color_scheme"] = None
        context = browser.new_context(**defaults | options)
        contexts.append(context)
        context.set_default_timeout(30_000)
        context.route(is_remote, block)
        context.on("console", console)
        context.on("page", watch)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    """A desktop page in English and the light theme."""
    return new_page()
