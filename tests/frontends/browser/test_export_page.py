"""The prompt export's page, in Chromium."""

import pytest

from claude_store import ClaudeSession

MARKUP = '<img src="https://example.com/x.png" onerror="alert(1)"> ![x](https://example.com/y.png) </script>'

WIDTH = "document.documentElement.scrollWidth + innerWidth - document.documentElement.clientWidth"  # with a scroll bar


@pytest.fixture
def export(home, run, tmp_path):
    session = ClaudeSession(home).raw(type="custom-title", customTitle=MARKUP)
    for text in ("Fix the **checkout** total", "修复结账页面", MARKUP, "x" * 400):
        session.prompt(text, promptSource="typed").reply("ok")
    session.save()
    assert run("extract_prompts", "--out", tmp_path / "prompts").code == 0
    return (tmp_path / "prompts.html").as_uri()


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def test_the_filter_keeps_the_prompts_that_hold_every_word(page, export):
    page.goto(export)
    page.get_by_label("Filter prompts").fill("TOTAL fix")
    assert page.locator("article:visible .words").all_inner_texts() == ["Fix the **checkout** total"]
    assert page.locator("#shown").inner_text() == "1 of 4"
    page.get_by_label("Filter prompts").fill("absent")
    assert (page.locator("article:visible").count(), page.locator("#none").is_visible()) == (0, True)


def test_markup_stays_text(page, export):
    page.goto(export)
    assert (page.locator("img").count(), page.locator("h2").inner_text()) == (0, MARKUP)


def test_the_contents_lead_to_each_session(page, export):
    page.goto(export)
    page.locator(".contents a").click()
    assert page.locator(":target h2").inner_text() == MARKUP


def test_the_theme_follows_the_system_and_the_switch(new_page, export):
    light, dark = new_page(), new_page(color_scheme="dark")
    for page in (light, dark):
        page.goto(export)
    assert background(light) != background(dark)
    light.locator("[data-theme-switch]").click()
    assert background(light) == background(dark)


def test_it_fits_a_phone(new_page, export):
    page = new_page(phone=True)
    page.goto(export)
    assert page.evaluate(WIDTH) == page.viewport_size["width"]


def test_print_is_dark_on_light_and_has_no_controls(new_page, export):
    page = new_page(color_scheme="dark")
    page.goto(export)
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(29, 32, 38)"
    assert (page.locator("input:visible, button:visible").count(), page.locator("article:visible").count()) == (0, 4)
