"""The prompt export's two files."""

import re
import stat
from html.parser import HTMLParser

import markdown
import pytest

from _core.render.pages import markdown_html
from claude_store import ClaudeSession

MARKUP = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "[a](javascript:alert(1)) [b](JaVaScRiPt:alert(1)) <javascript:alert(1)> [c](data:text/html,x)",
    "![tracker](https://example.com/pixel.png)",
    '```{#filter .x onclick="alert(1)"}\ncode\n```',
    "````\n</pre><script>alert(1)</script>\n````\n# heading",
    '[x](https://example.com/" onmouseover="alert(1))',
    "[ref]\n\n[ref]: javascript:alert(1)",
    "{{ 7 * 7 }} &lt; \ud800",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("text", MARKUP)
def test_markup_stays_text(text):
    for tag, attributes in Page(markdown_html(text)).tags:
        assert tag in ("p", "a", "span", "br", "pre", "code", "h1")
        assert set(attributes) <= {"href", "rel", "title"}
        assert attributes.get("href", "https://").startswith("https://")


def test_structure_is_rendered_and_no_line_is_lost():
    page = Page(markdown_html("**bold**\n\n- item\n\n[todo]: later &amp;"))
    assert [tag for tag, _ in page.tags] == ["p", "strong", "ul", "li", "p"]
    assert "[todo]: later &amp;" in page.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "1. Run:\n   ```\n   a\n\n   \tb\n   ```\n2. Done",
            "<ol><li><p>Run:</p><pre><code>a\tb</code></pre></li><li><p>Done</p></li></ol>",
        ),
        (
            "- a\n  - b\n    ~~~\n    - c\n    ~~~",
            "<ul><li>a<ul><li><p>b</p><pre><code>- c</code></pre></li></ul></li></ul>",
        ),
        ("Do:\n- a\n- b\n```\n- open", "<p>Do:</p><ul><li>a</li><li>b</li></ul><pre><code>- open</code></pre>"),
        ("````\n```\n````\n```x``` y", "<pre><code>```</code></pre><p><code>x</code> y</p>"),
    ],
)
def test_fences_and_lists_as_models_write_them(text, expected):
    assert str(markdown_html(text)).replace("\n", "") == expected


def test_code_is_coloured_and_unchanged():
    html = markdown_html("```py\nif a < 1:\n\tpass\n```")
    assert '<span class="hl-keyword">if</span>' in html
    assert Page(html).text == "if a < 1:\n\tpass\n"


@pytest.mark.parametrize("by", ["session", "project", "day"])
def test_each_session_has_a_heading_that_the_contents_lead_to(home, run, tmp_path, by):
    done = (
        ClaudeSession(home, "a")
        .prompt("add a rule")
        .call("Write", {"file_path": "/home/dev/shop/r.py", "content": "x"})
    )
    done.result().reply("added").prompt("thanks").reply("welcome").save()
    ClaudeSession(home, "b").prompt("never answered").save()
    run("extract_prompts", "--out", tmp_path / "week", "--by", by)
    for html in (
        (tmp_path / "week.html").read_text("utf-8"),
        markdown.markdown((tmp_path / "week.md").read_text("utf-8")),
    ):
        page = Page(html)
        links = [attributes["href"][1:] for _, attributes in page.tags if "href" in attributes]
        assert (
            links
            == [id for _, attributes in page.tags if (id := attributes.get("id", "")).startswith("s1")]
            == ["s1-1", "s1-2"]
        )
        assert re.search(
            r"add a rule\s+Time.*?Ending:?\s*done.*?Changed:?\s*r.py.*thanks.*never answered\s+Time",
            page.text,
            re.DOTALL,
        )


def test_both_files_hold_every_prompt_verbatim(home, run, tmp_path):
    session = ClaudeSession(home).raw(type="custom-title", customTitle=MARKUP[0])
    texts = [*MARKUP[:-1], *(f"prompt {number}" for number in range(60))]
    for text in texts:
        session.prompt(text, promptSource="typed")
    session.save()
    result = run("extract_prompts", "--out", tmp_path / "out", "--json")
    assert result.json["written"] == [str(tmp_path / "out.md"), str(tmp_path / "out.html")]
    html = Page((tmp_path / "out.html").read_text("utf-8"))
    rendered = Page(markdown.markdown((tmp_path / "out.md").read_text("utf-8"), extensions=["fenced_code"]))
    assert [text for text in texts if text not in html.text or text not in rendered.text] == []
    assert [sum(tag in ("script", "img") for tag, _ in page.tags) for page in (html, rendered)] == [1, 0]
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_it_overwrites_nothing_and_stays_out_of_stores(home, run, tmp_path):
    session = ClaudeSession(home).prompt("hello").save()
    (tmp_path / "out.html").write_text("mine")
    assert [run("extract_prompts", "--out", base).code for base in (tmp_path / "out", session.root / "out")] == [2, 2]
    assert ([path.read_text() for path in tmp_path.iterdir()], list(session.root.glob("out*"))) == (["mine"], [])
    assert run("extract_prompts", "--out", tmp_path / "out", "--force").code == 0


def test_an_export_with_a_secret_warns_or_masks(home, run, tmp_path):
    secret = "sk-" + "a1B2" * 10
    ClaudeSession(home).prompt(f"use {secret}").save()
    assert "likely secrets (1 api_key)" in run("extract_prompts", "--out", tmp_path / "plain", "--no-redact").out
    assert "masked" in run("extract_prompts", "--out", tmp_path / "masked").out
    holds = {path.name: "a1B2" in path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert holds == {"plain.md": True, "plain.html": True, "masked.md": False, "masked.html": False}


def test_a_secret_that_is_only_in_a_title_warns_too(home, run, tmp_path):
    ClaudeSession(home).prompt(f"use sk-{'a1B2' * 10} please").reply("ok").prompt("now deploy").save()
    out = run("extract_prompts", "--order", "newest", "--count", "1", "--out", tmp_path / "last", "--no-redact").out
    assert "a1B2" in (tmp_path / "last.md").read_text("utf-8")
    assert "likely secrets (1 api_key)" in out
