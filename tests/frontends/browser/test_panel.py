"""The panel, in Chromium."""

import contextlib
import threading
from urllib.parse import parse_qsl, urlsplit

import pytest

from _core.frontends.panel import timelines
from _core.frontends.panel.visit import link
from claude_store import ClaudeSession
from panel_support import long_session, serving

MARKUP = (
    '"\'></pre></textarea></script><img src="https://example.com/x.png" onerror="alert(1)"><b id="planted">{{7*7}} '
    "![x](https://example.com/y.png) [y](javascript:alert(1)) \x1b[31m \ud800"
)
ACROSS = ("", "triage", "files", "doctor", *(f"usage?by={by}" for by in ("day", "project", "model", "session")))
OF_A_SESSION = ("session", "overview", "prompts", "handoff", "record")


@pytest.fixture
def shop(home):
    session = ClaudeSession(home, "shop").prompt("Fix the **checkout** total", promptSource="typed")
    session.prompt("<system-reminder>Be brief.</system-reminder>", isMeta=True)
    session.say({"type": "thinking", "thinking": "Perhaps rounding."})
    session.call("Bash", {"command": "pytest"}).result("1 failed: heron_rounding").reply("It rounds **twice**.").save()
    ClaudeSession(home, "blog", "/home/dev/blog", start="2026-04-01T09:00:00").prompt("Draft the newsletter").save()
    return session


@pytest.fixture
def visit():
    """Starts a panel, and opens one of its pages by the printed address: visit(page, "triage")."""
    with contextlib.ExitStack() as stack:

        def open_panel(page, address=""):
            server = stack.enter_context(serving())
            page.goto(server.gate.address())
            if address:
                go(page, address)
            return server

        yield open_panel


def go(page, address):
    assert page.goto(page.evaluate("address => new URL(address, location).href", address or "./")).status == 200


def following(page, action):
    with page.expect_navigation(wait_until="load"):
        action()
    page.wait_for_load_state()


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def style(page, selector, name):
    return page.locator(selector).first.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_filters_are_kept_in_the_address_and_the_token_is_not(page, shop, visit):
    visit(page)
    assert (query(page), page.evaluate("document.cookie")) == ({}, "")
    page.get_by_label("Ending").select_option("unfinished")
    page.get_by_label("From").fill("2026-03-01")
    page.get_by_label("Keyword").fill("newsletter")
    following(page, page.get_by_role("button", name="Apply").click)
    page.reload()
    assert page.url.endswith("/?q=newsletter&since=2026-03-01&ending=unfinished")
    assert page.locator(".title").all_inner_texts() == ["Draft the newsletter"]
    assert page.get_by_label("Ending").input_value() == "unfinished"


def test_a_hit_is_found_and_opened_by_keyboard(page, shop, visit):
    visit(page, "search")
    page.keyboard.press("/")
    page.keyboard.type("HERON")
    following(page, lambda: page.keyboard.press("Enter"))
    assert page.locator(".hit mark").all_inner_texts() == ["heron"]
    following(page, lambda: page.locator(".hit").press("Enter"))
    assert page.locator("#e5.target mark").is_visible()
    page.locator("#e5 summary").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    record = page.locator("#e5 .record").inner_text()
    assert f"{shop.path}:5" in record and '"content": "1 failed: heron_rounding"' in record


def test_the_timeline_folds_and_tells_authors_apart(page, shop, visit):
    visit(page, link("session", ref=shop.ref))
    assert page.locator(".prose strong").all_inner_texts() == ["checkout", "twice"]
    assert page.locator(".said details > :is(pre, .prose):visible").count() == 0
    assert (
        len({style(page, f".is-{kind} .said", "backgroundColor") for kind in ("prompt", "injected", "assistant")}) == 3
    )
    page.get_by_role("button", name="Unfold all").click()
    assert page.locator(".said details > :is(pre, .prose):visible").count() == 4


def test_the_buttons_copy(new_page, shop, visit):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    visit(page, link("session", ref=shop.ref))
    for name, text in (("Copy ref", shop.ref), ("Copy resume command", "cd /home/dev/shop && claude --resume shop")):
        page.get_by_role("button", name=name).click()
        assert page.evaluate("navigator.clipboard.readText()") == text


def test_a_long_session_opens_at_once_fills_in_and_pages(page, home, visit, monkeypatch):
    release, briefed = threading.Event(), timelines.briefed

    def held(reading, briefing):
        for position, event in enumerate(briefed(reading, briefing)):
            assert position < 200 or release.wait(120)
            yield event

    monkeypatch.setattr(timelines, "briefed", held)
    visit(page, link("session", ref=long_session(home, 160).ref))
    assert (page.locator(".event").count(), page.locator("[data-reading]").is_visible()) == (100, True)
    release.set()
    page.locator("#coverage").wait_for()
    assert (page.locator("[data-reading]").count(), page.locator("#above .muted").inner_text()) == (0, "1–100 of 320")
    following(page, lambda: page.keyboard.press("]"))
    assert page.locator(".prose").first.inner_text() == "question 51"
    following(page, page.locator("#below [rel=last]").click)
    assert page.locator(".prose").last.inner_text() == "answer 160"


def test_language_and_theme_follow_the_system_and_the_switches(new_page, shop, visit):
    page = new_page(locale="zh-CN", color_scheme="dark")
    visit(page, "triage")
    dark = style(page, "body", "backgroundColor")
    assert (page.locator("[aria-current]").inner_text(), dark) == ("分诊", "rgb(20, 22, 26)")
    page.locator("[data-theme-switch]").click()
    following(page, page.get_by_role("button", name="English").click)
    following(page, page.get_by_role("link", name="Usage").click)
    assert page.locator("html").get_attribute("lang") == "en"
    assert style(page, "body", "backgroundColor") == "rgb(247, 247, 245)"


def test_markup_in_every_field_stays_text_and_fits_a_phone(new_page, home, visit):
    session = ClaudeSession(home, "<i id=planted>")
    session.cwd = f"/home/dev/{MARKUP}"
    session.raw(type="custom-title", customTitle=MARKUP).raw(type=MARKUP).prompt(MARKUP, gitBranch=MARKUP)
    session.say({"type": "thinking", "thinking": MARKUP}).call(MARKUP, {MARKUP: MARKUP}).result(MARKUP, error=True)
    for text in ("", MARKUP + "x" * 300):
        session.call("Write", {"file_path": "/home/dev/<i id=planted>.py", "content": text}).result("File created")
    session.reply(MARKUP).records[-1]["message"]["model"] = MARKUP
    session.call(MARKUP, {}).save()
    page = new_page(phone=True)
    visit(page)
    typed = MARKUP.partition(" ![")[0]
    addresses = [*ACROSS, link("file", path="/home/dev/<i id=planted>.py"), link("", q=typed, project=typed)]
    addresses += [link("search", q="planted"), *(link(name, ref=session.ref, n=3) for name in OF_A_SESSION)]
    for address in addresses:
        go(page, address)
        assert page.locator("#planted, img, [onerror], [href^=javascript], main script").count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"], address
        assert '<img src="https://example.com' in page.locator("main").text_content(), address


def test_a_browser_without_the_cookie_or_under_another_name_is_refused(new_page, shop, visit, browser_faults):
    page, stranger = new_page(), new_page()
    server = visit(page)
    foreign = stranger.request.get(server.gate.address(), headers={"Host": "panel.example"})
    assert (foreign.status, stranger.goto(page.url).status) == (403, 403)
    assert "checkout" not in stranger.content()
    stranger.context.close()
    assert browser_faults and all("403" in fault for fault in browser_faults)
    browser_faults.clear()
