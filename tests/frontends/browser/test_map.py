"""The execution map in a real browser."""

import pytest

from _core.frontends.cli import exporting
from _core.model.scope import Scope
from _core.questions.execution_map import Drawing, execution_map
from _core.render.maps import page as map_page
from map_store import Timed, crowded, eventful, hostile, long
from support import FIXTURE_HOME

FRAME = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture
def show(tmp_path):
    def open_map(page, *refs, **scope):
        path = tmp_path / "map.html"
        answer = execution_map(Scope(redact=True, **scope), Drawing(refs or ["s1"]))
        exporting.write(answer, [str(path)], [map_page.html], True)
        page.goto(path.as_uri())
        page.evaluate(FRAME)
        return page

    return open_map


def step(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def edges(locator):
    box = locator.bounding_box()
    return box["x"], box["x"] + box["width"], box["y"], box["y"] + box["height"]


def test_bars_are_to_scale_and_a_click_shows_the_detail(home, page, show):
    eventful(home)
    show(page)
    read, failed = edges(step(page, "Read")), edges(step(page, "Bash (error)"))
    assert failed[1] - failed[0] == pytest.approx(2 * (read[1] - read[0]), abs=1)
    assert (read[0] < failed[0] < read[1], failed[2] >= read[3]) == (True, True)
    assert page.locator(".gap b").inner_text().split() == ["8", "h"]
    step(page, "Bash (error)").click()
    detail = page.locator("#detail").inner_text() + page.locator("#output").inner_text()
    for words in ("command: pytest", "2026-03-01 09:00:08.000", "12.0 s", "2 failed", "s1.jsonl:5", "sha256"):
        assert words in detail
    step(page, "Main agent").click()
    assert "testing" in page.locator("#detail").inner_text()


def test_ticks_agree_with_the_bars_at_any_zoom(home, page, show):
    eventful(home)
    show(page)
    retry = step(page, "Retry 2")  # from 09:00:28 to 09:00:34
    retry.click()
    for _ in range(3):
        left, right, *_ = edges(retry)
        assert edges(page.locator(".tick", has_text="09:00:30"))[0] == pytest.approx(left + (right - left) / 3, abs=1)
        page.keyboard.press("+")
        page.evaluate(FRAME)
    assert page.locator("#zoom").inner_text() == "8×"
    page.keyboard.press("0")
    assert page.evaluate("scroller.scrollWidth - scroller.clientWidth") == 0


def test_links_run_from_the_call_to_the_lane_and_back(home, page, show):
    eventful(home)
    show(page)
    call, task = edges(step(page, "Agent")), edges(step(page, "Do outer"))
    spawn, join = (edges(page.locator(f".link.{kind}").first) for kind in ("spawn", "join"))
    assert (spawn[0], spawn[2], join[1], join[2]) == pytest.approx((call[0], call[3], call[1], call[3]), abs=1.5)
    assert task[2] < spawn[3] < task[3]
    assert page.locator(".link").count() == 6


def test_the_keyboard_reaches_every_lane_and_problem(home, page, show):
    eventful(home)
    show(page)
    title = page.locator("#detail h2")
    step(page, "Main agent").focus()
    page.keyboard.press("ArrowRight")
    assert "Fix the checkout totals" in page.locator("#detail").inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert title.inner_text() == "Find the cause"
    page.keyboard.press("ArrowDown")
    assert title.inner_text() == "Read the history"
    seen = []
    for _ in range(4):
        page.locator("#next-problem").press("Enter")
        seen.append(title.inner_text())
    assert seen == ["Bash (error)", "Request failed", "Retry 1 failed", "Bash (no result)"]


@pytest.mark.parametrize("phone", [False, True])
def test_the_next_problem_shows_its_whole_traceback_as_code(home, new_page, show, phone):
    frames = [
        f'  File "/home/dev/shop/checkout/step_{n}.py", line {n}0, in run\n    return step_{n + 1}(cart)'
        for n in (1, 2, 3)
    ]
    traceback = "\n".join(["Traceback (most recent call last):", *frames, "ZeroDivisionError: division by zero"])
    Timed(home).prompt("Run it").call("Bash", {"command": "python run.py"}).result(traceback, error=True).save()
    page = show(new_page(phone=phone))
    page.click("#next-problem")
    code = page.locator("#output pre")
    left, right, top, _ = edges(code)
    assert code.inner_text() == traceback
    assert right - left > 0.6 * page.viewport_size["width"] and top < page.viewport_size["height"]
    step(page, "Main agent").dispatch_event("click")
    assert not code.is_visible()


def test_every_state_but_work_has_a_glyph(home, page, show):
    eventful(home)
    show(page)
    states = ("failure", "retry", "waiting", "open")
    assert [page.locator(f".track .{state} i").first.text_content() for state in states] == ["✕", "↻", "…", "?"]


def test_many_agents_fold_away(home, page, show):
    crowded(home, 9)
    show(page)
    assert (page.locator(".sub:visible").count(), page.locator(".overview .bar:visible").count()) == (0, 9)
    page.get_by_role("button", name="9 sub-agents").click()
    assert (page.locator(".sub:visible").count(), page.locator(".link.spawn:visible").count()) == (9, 9)
    assert page.locator(".toggle").get_attribute("aria-expanded") == "true"


def test_sessions_share_one_scale(home, page, show):
    for id, seconds in (("a", 9), ("b", 39)):
        Timed(home, id).prompt(id).call(f"Tool {id}", {}).pause(seconds).result().save()
    show(page, "a", "b")
    short, longer = edges(step(page, "Tool a")), edges(step(page, "Tool b"))
    assert (longer[0], longer[1] - longer[0]) == pytest.approx((short[0], 4 * (short[1] - short[0])), abs=1)


def test_a_session_with_no_times_has_no_axis(page, show):
    show(page, "kimi-cli:c1a10001-0000-4000-8000-000000000003", homes=(str(FIXTURE_HOME),))
    assert (page.locator(".axis").count(), page.locator("#zoom-in").is_disabled()) == (0, True)
    step(page, "Bash").click()
    assert page.locator("#detail dd", has_text="unknown").count() == 2


def test_a_merged_session_says_so_and_leads_to_its_failure(home, page, show):
    long(home, turns=100, calls=12)
    show(page)
    assert "steps are merged" in page.locator(".caveat").inner_text()
    page.click("#next-problem")
    page.click("#zoom-to")
    left, right, *_ = edges(page.locator(".chosen"))
    assert (right - left > 200, left > 0, right < 1280) == (True, True, True)
    assert "check 50 0" in page.locator("#detail").inner_text()


def test_markup_in_every_field_stays_text(home, page, show):
    hostile(home)
    show(page)
    shown = 0
    for item in page.locator(".item").all():
        item.dispatch_event("click")
        shown += "<img src=x" in page.locator("#detail").inner_text()
    assert shown >= 8
    assert "<img src=x" in page.locator(".session h2").inner_text()
    assert "/home/dev/<b>shop" in page.locator(".meta").inner_text()
    assert (page.locator("img, br").count(), page.locator("script").count()) == (0, 2)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_themes_at_phone_width(home, new_page, show, scheme):
    eventful(home)
    page = show(new_page(phone=True, color_scheme=scheme))
    brightness = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert (page.evaluate(brightness) > 128) == (scheme == "light")
    page.click("[data-theme-switch]")
    assert (page.evaluate(brightness) > 128) == (scheme == "dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    step(page, "Review the docs").click()
    assert edges(step(page, "Review the docs"))[3] <= edges(page.locator("#detail"))[2]
    page.click("#close")
    assert not page.locator("#detail").is_visible()
