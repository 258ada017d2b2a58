"""An exported conversation, in a browser."""

import pytest

from conversation_store import TYPED, rich_session

WIDTH = "document.documentElement.scrollWidth + innerWidth - document.documentElement.clientWidth"  # with a scroll bar


@pytest.fixture
def export(home, run, tmp_path):
    rich_session(home)
    assert run("export_session", "s1", "--out", tmp_path / "talk").code == 0
    return (tmp_path / "talk.html").as_uri()


def test_what_was_said_is_in_view_and_the_work_is_folded(page, export):
    page.goto(export)
    assert page.locator(".human .words").first.inner_text() == TYPED
    assert page.locator(".prose li pre .hl-keyword").inner_text() == "assert"
    assert page.locator("img").evaluate("image => image.naturalWidth") == 64
    assert not page.locator(".diff").is_visible()
    page.get_by_role("button", name="Unfold all").click()
    assert page.locator(".diff .added").inner_text().strip() == "+RATE = 0.2"


def test_a_link_to_a_folded_event_shows_it(page, export):
    page.goto(export)
    reply = page.locator(".subagent article")
    assert not reply.is_visible()
    page.evaluate("id => location.hash = id", reply.get_attribute("id"))
    reply.wait_for()
    assert "There are two callers." in reply.inner_text()


def test_print_shows_every_step_and_no_button(browser, new_page, export):
    if browser.browser_type.name == "firefox":
        pytest.skip("Firefox cannot be made to show a page as printed through BiDi")
    page = new_page(phone=True)
    page.goto(export)
    page.emulate_media(media="print")
    assert (page.locator("button:visible").count(), page.locator(".turn > .step:visible").count()) == (0, 5)


def test_it_fits_a_phone(new_page, export):
    page = new_page(phone=True)
    page.goto(export)
    page.get_by_role("button", name="Unfold all").click()
    assert page.evaluate("[...document.querySelectorAll('.turn')].every(turn => turn.scrollWidth <= turn.clientWidth)")
    assert page.evaluate(WIDTH) == page.viewport_size["width"]
