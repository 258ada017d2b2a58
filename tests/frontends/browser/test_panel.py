"""The panel, in a real browser."""

import contextlib
import shlex
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from _core.frontends.panel import timelines
from _core.frontends.panel.visit import link
from claude_store import ClaudeSession
from map_store import Timed, crowded
from panel_support import long_session, serving

MARKUP = (
    '"\'></pre></textarea></script><img src="https://example.com/x.png" onerror="alert(1)"><b id="planted">{{7*7}} '
    "![x](https://example.com/y.png) [y](javascript:alert(1)) \x1b[31m \ud800"
)
ACROSS = (
    "",
    "triage",
    "files",
    "doctor",
    "activity",
    *(f"usage?by={by}" for by in ("day", "project", "model", "session")),
)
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


def follow(page, name, within="body"):
    following(page, page.locator(within).get_by_role("link", name=name, exact=True).first.click)


def submit(page, **boxes):
    for name, text in boxes.items():
        page.locator(f"form [name={name}]").fill(text)
    following(page, page.locator("form button.primary").click)


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def write(session, path, text):
    return session.call("Write", {"file_path": f"{session.cwd}/{path}", "content": text}).result("File created")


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
    assert page.locator(".prose strong").all_inner_texts() == ["twice"]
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
    assert page.locator(".words").first.inner_text() == "question 51"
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
    addresses += [link("file", path="/home/dev/<i id=planted>.py", view=view) for view in ("text", "blame")]
    addresses += [link("search", q="planted"), *(link(name, ref=session.ref, n=3) for name in OF_A_SESSION)]
    for address in addresses:
        go(page, address)
        assert page.locator("#planted, img, [onerror], [href^=javascript], main script").count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], address
        assert '<img src="https://example.com' in page.locator("main").text_content(), address


def test_a_browser_without_the_cookie_or_under_another_name_is_refused(new_page, shop, visit, browser_faults):
    page, stranger = new_page(), new_page()
    server = visit(page)
    foreign = stranger.request.get(server.gate.address(), headers={"Host": "panel.example"})
    assert (foreign.status, stranger.goto(page.url).status) == (403, 403)
    assert "checkout" not in stranger.content()
    stranger.context.close()
    assert all("403" in fault or "favicon.ico" in fault for fault in browser_faults)
    browser_faults.clear()


@pytest.mark.parametrize(
    ("address", "box", "value"),
    [
        ("", "harness", "claude-code"),
        ("search?q=the", "where", "prompt"),
        ("session?ref=claude-code:shop", "show", "human"),
    ],
)
def test_back_leaves_the_boxes_as_the_list_was_made(page, shop, visit, address, box, value):
    visit(page, address)
    before = page.evaluate("[...new FormData(document.forms[0])]"), texts(page, ".title, .event")
    page.locator(f"[name={box}]").select_option(value)
    for date in page.locator("[name=since]").all():
        date.fill("2026-03-20")
    following(page, page.locator("form button:not([type])").click)
    page.reload()
    page.evaluate("history.back()")
    page.wait_for_function(f"() => !location.search.includes('{box}') && document.readyState === 'complete'")
    assert (page.evaluate("[...new FormData(document.forms[0])]"), texts(page, ".title, .event")) == before


def test_a_persons_words_are_shown_as_typed(page, home, visit):
    typed = "__init__.py is 2*3*4; rm build/*.o dist/*.whl on \\\\nas\\gpx\n#123\n\n    if x:\n        y"
    session = ClaudeSession(home).prompt(typed).reply("1. Run:\n\n   ```sh\n   make __all__\n   ```\n2. Done").save()
    visit(page, link("session", ref=session.ref))
    assert (texts(page, ".human .words"), texts(page, "li pre")[0].strip()) == ([typed], "make __all__")
    for tab, selector in (("Prompts", ".words"), ("Overview", "p.plain"), ("Handoff", "p.plain")):
        follow(page, tab)
        assert texts(page, selector)[0] == typed


def test_project_takes_a_name_or_a_path(page, shop, visit):
    visit(page)
    for typed in ("shop", "Shop ", "/home/dev/shop "):
        submit(page, project=typed)
        assert texts(page, ".title") == ["Fix the **checkout** total"], typed
    submit(page, project="shpo")
    assert "the nearest are: shop" in page.locator("#coverage").inner_text()


def test_a_sub_agent_sits_at_its_call_and_is_chosen_alone(page, home, visit):
    visit(page, link("session", ref=crowded(home, 12).ref, settle=1))
    kinds = page.locator(".event").evaluate_all(
        "events => events.map((event) => event.className.match(/is-(\\w+)/)[1])"
    )
    assert kinds == ["prompt", *["tool_call", "task", "assistant", "tool_result"] * 12, "assistant"]
    following(page, page.locator(".started").nth(1).click)
    assert (query(page)["agent"], texts(page, ".event .badge[title]")) == ("a1", ["Sub-agent a1"] * 2)


def test_sub_agents_move_to_their_calls_once_a_long_session_is_read(page, home, visit, monkeypatch):
    release, briefed = threading.Event(), timelines.briefed

    def held(reading, briefing):
        for position, event in enumerate(briefed(reading, briefing)):
            assert position < 200 or release.wait(120)
            yield event

    session = Timed(home).prompt("Start")
    session.spawn("early").reply("Found it").save()
    session.result()
    for turn in range(150):
        session.prompt(f"question {turn}").reply("answer")
    monkeypatch.setattr(timelines, "briefed", held)
    visit(page, link("session", ref=session.save().ref))
    assert page.locator(".inner").count() == 0
    release.set()
    page.locator("#coverage").wait_for()
    assert (page.locator("#e2 + .inner + .inner + #e3").count(), page.locator("#e2 .started").count()) == (1, 1)


@pytest.mark.parametrize(("locale", "words"), [("en-US", "From is later than To"), ("zh-CN", "“起始”晚于“截止”")])
def test_a_refusal_keeps_the_form_and_names_its_boxes(new_page, shop, visit, browser_faults, locale, words):
    page = new_page(locale=locale)
    visit(page)
    submit(page, q="newsletter", since="2026-05-01", until="2026-04-02")
    assert words in page.get_by_role("alert").inner_text()
    submit(page, since="2026-03-01")
    assert texts(page, ".title") == ["Draft the newsletter"]
    browser_faults[:] = [fault for fault in browser_faults if "400" not in fault]


def test_a_hit_in_the_middle_of_a_huge_result_is_shown(page, home, visit):
    filler = "ordinary output\n" * 140_000
    ClaudeSession(home).prompt("go").call("Bash", {}).result(f"{filler}an egret\n{filler}").save()
    visit(page, "search?q=egret")
    following(page, page.locator(".hit").click)
    assert 0 < page.locator(".target mark").bounding_box()["y"] < page.viewport_size["height"]


def test_notes_and_counts_speak_of_the_page(new_page, home, visit):
    session = Timed(home).prompt("<command-name>/model</command-name>").prompt("Look into it")
    session.spawn("heron", "Look").save()
    session.result().save()
    for locale, note, caution in (
        ("en-US", "tick “Include prompts", "not on this machine"),
        ("zh-CN", "勾选", "本机没有"),
    ):
        page = new_page(locale=locale)
        visit(page, "search?q=heron")
        assert note in page.locator("#coverage").inner_text() and "--" not in page.locator("#coverage").inner_text()
        go(page, "")
        listed = texts(page, ".sessions .meta span")[2]
        go(page, link("prompts", ref=session.ref))
        assert (page.locator(".card").count(), page.locator("#counted").inner_text().split(" · ")[0]) == (2, listed)
        assert caution in page.locator(".caution").inner_text()


def test_the_sessions_link_keeps_the_filters(page, shop, visit):
    visit(page, "?q=checkout&project=shop")
    following(page, page.locator(".title").click)
    follow(page, "Overview")
    follow(page, "Sessions")
    assert query(page) == {"q": "checkout", "project": "shop"}


def test_files_are_found_by_part_of_a_path_and_open_by_their_own(page, home, visit):
    session = ClaudeSession(home).prompt("Set it up")
    for path in ("pricing/rules.py", "app/[id]/page.tsx", "app/i/page.tsx", "app/[id]/page.tsx"):
        write(session, path, f"# {path} {len(session.records)}\n")
    session.save()
    visit(page, "files")
    for typed in ("rules", "RULES.py", "pricing", "*.PY", "rules.py"):
        submit(page, path=typed)
        assert texts(page, ".title") == ["rules.py"], typed
    following(page, page.locator(".title").click)
    assert texts(page, ".diff td") == ["1", "# pricing/rules.py 1"]
    go(page, "files?path=[ID]")
    following(page, page.locator(".title").click)
    assert texts(page, ".diff :is(.removed, .added) td:last-child") == [
        "-# app/[id]/page.tsx 3",
        "+# app/[id]/page.tsx 7",
    ]


def recover(page, run):
    """Runs the page's command, approves its plan, and gives the files that it wrote."""
    _, _, _, *arguments = shlex.split(page.locator("#command").inner_text())
    plan = run("recover_content", "report", *arguments, "--json").json["plan"]
    written = run("recover_content", "write", *arguments, "--approve", plan, "--json").json
    return [(Path(written["out"]) / row["destination"]).read_text() for row in written["results"]]


def test_one_recovery_command_works_after_another(page, home, visit, run):
    write(write(ClaudeSession(home).prompt("go"), "a.py", "one\n"), "a.py", "two\n").save()
    visit(page)
    for version, text in ((1, "one\n"), (2, "two\n")):
        go(page, link("file", path="/home/dev/shop/a.py", to=version))
        assert recover(page, run) == [text]


def test_blame_and_undo_lead_to_the_call_and_to_the_earlier_text(page, home, visit, run):
    write(ClaudeSession(home, "first").prompt("Add rates"), "rates.py", "vat = 20\nfee = 1\n").save()
    later = ClaudeSession(home, "later", start="2026-03-02T09:00:00").prompt("Raise the fee")
    later.call("Edit", {"file_path": "/home/dev/shop/rates.py", "old_string": "= 1", "new_string": "= 9"}).result()
    later.save()
    visit(page, link("file", path="/home/dev/shop/rates.py"))
    follow(page, "Blame")
    assert texts(page, ".blame :is(.asked, td:last-child)") == ["Add rates", "vat = 20", "Raise the fee", "fee = 9"]
    following(page, page.locator(".blame .cited").last.click)
    assert (query(page)["ref"], texts(page, ".target strong")) == (later.ref, ["Edit"])
    follow(page, "Undo from this call on")
    assert (texts(page, ".title"), recover(page, run)) == (["rates.py"], ["vat = 20\nfee = 1\n"])
    follow(page, "rates.py")
    assert texts(page, ".diff td:last-child") == ["vat = 20", "fee = 1"]


def test_activity_and_risky_calls_lead_to_their_events(page, home, visit):
    session = ClaudeSession(home).prompt("Tidy up")
    commands = {"a": "ls", "b": "git push --force origin main"}
    blocks = [{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": c}} for id, c in commands.items()]
    session.add("assistant", message={"id": "m", "role": "assistant", "content": blocks})
    session.result(id="a").result("denied", error=True, id="b").save()
    visit(page, "activity?order=oldest")
    assert texts(page, ".entry .plain")[:3] == ["Tidy up", *commands.values()]
    page.get_by_label("Outcome").select_option("error")
    submit(page)
    assert texts(page, ".entry .plain") == [commands["b"]]
    follow(page, "Risky calls")
    assert (texts(page, ".finding pre"), texts(page, ".asked .plain")) == ([commands["b"]], ["Tidy up"])
    following(page, page.locator(".finding .cited").first.click)
    assert commands["b"] in page.locator("#e3.target").inner_text()


def test_usage_is_totalled_sorted_and_to_one_scale(new_page, home, visit, monkeypatch):
    monkeypatch.setattr("_core.frontends.panel.usage._PAGE", 2)
    for day, output in ((1, 9_000_000_000), (2, 4_500_000_000), (20, 900_000_000)):
        session = ClaudeSession(home, f"s{day}", start=f"2026-03-{day:02}T09:00:00").prompt(f"Day {day}")
        session.say({"type": "text", "text": "ok"}, output=output).save()
    page = new_page(phone=True)
    visit(page, "usage?by=session")
    follow(page, "Total tokens")
    assert texts(page, "tbody th") == ["Day 1", "Day 2"]
    assert texts(page, "[data-label='Total tokens']") == ["9,000,000,015", "4,500,000,015"]
    follow(page, "Next")
    assert page.locator(".bar rect.output").get_attribute("width") == "10.0%"
    follow(page, "Day")
    labelled = page.locator(".chart g:has(text)").all()
    assert [column.locator("text").text_content() for column in labelled] == ["03-01", "03-20"]
    for column in labelled:
        bar, date = (column.locator(part).bounding_box() for part in ("rect.output", "text"))
        assert bar["x"] + bar["width"] / 2 == pytest.approx(date["x"] + date["width"] / 2, abs=2)
    cut = "(e) => e.scrollWidth > e.clientWidth || e.getBoundingClientRect().right > innerWidth"
    assert page.locator(".totals dd, td.number").evaluate_all(f"(all) => all.filter({cut}).length") == 0


def test_estimated_cost_is_charted_apart_from_recorded_cost(page, home, visit):
    pytest.importorskip("genai_prices")
    session = ClaudeSession(home).prompt("go").say({"type": "text", "text": "ok"}, output=1_000_000)
    session.records[-1]["message"]["model"] = "claude-sonnet-4-20250514"
    session.save()
    visit(page, "usage?by=month")
    follow(page, "Estimated cost", ".measures")
    assert page.locator(".chart title").all_text_contents() == ["2026-03 · Estimated cost $15.00"]
    assert texts(page, "[data-label$=cost]") == ["–", "$15.00"]


def test_all_of_one_ending_keep_their_reasons_and_records(page, home, visit):
    for number in range(6):
        ClaudeSession(home, f"s{number}").prompt("go").call("Bash", {"command": "sleep 9"}).save()
    visit(page, "triage")
    follow(page, "Show all 6")
    assert texts(page, ".reason") == ["the call to Bash has no result"] * 6
    following(page, page.locator(".cited").last.click)
    assert "sleep 9" in page.locator(".target").inner_text()


def test_a_session_is_downloaded_in_both_forms(page, shop, visit):
    visit(page, link("session", ref=shop.ref))
    for form, ending, words in (("HTML", "html", "<strong>twice</strong>"), ("Markdown", "md", "It rounds **twice**.")):
        button = page.get_by_role("link", name=f"Export {form}")
        with page.expect_download() as waited:
            button.click()
        assert waited.value.suggested_filename == f"claude-code-shop.{ending}"
        assert words in button.evaluate("async (link) => (await fetch(link.href)).text()")
