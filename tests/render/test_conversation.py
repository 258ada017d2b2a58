"""The conversation export: what it holds, in what order, and how its files are written."""

import base64
import errno
import json
import re
import sys
from html.parser import HTMLParser

import markdown
import pytest

import opencode_store
from _core.base.errors import Refusal
from _core.frontends.cli import exporting
from _core.model.scope import Scope
from _core.questions.conversation import Conversations, conversations
from _core.questions.read_session import View, read_session
from _core.render import conversation, highlighting
from claude_store import ClaudeSession
from conversation_store import PNG, TYPED, image, rich_session
from support import write_jsonl

SECRET = "sk-" + "a1B2" * 10


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def ask(scope=None, **request):
    return conversations(scope or Scope(), Conversations(**request))


def entries(**request):
    return ask(**request).results[0]["entries"]


def forms(answer):
    """The page, and the Markdown as a renderer that lets HTML through shows it."""
    return conversation.html(answer), markdown.markdown(conversation.markdown(answer), extensions=["fenced_code"])


def walk(entries):
    for entry in entries:
        yield entry
        yield from walk(entry.get("results") or entry.get("entries") or ())


def test_results_go_under_their_calls_and_a_subagent_after_its_call(home):
    rich_session(home)
    found = entries()
    assert [entry.get("tool") or entry["kind"] for entry in found][:7] == [
        "prompt", "thinking", "Edit", "Bash", "Agent", "subagent", "assistant",
    ]  # fmt: skip
    assert (found[3]["status"], [result["text"] for result in found[3]["results"]]) == ("error", ["1 failed"])
    assert [entry["text"] for entry in found[5]["entries"]] == ["Find the callers", "There are two callers."]


def test_numbers_and_citations_are_those_of_read_session(home):
    rich_session(home)
    read = {row["n"]: row["cite"] for row in read_session(Scope(), View("s1")).results if row["kind"] != "turn_end"}
    assert {entry["n"]: entry["cite"] for entry in walk(entries()) if "n" in entry} == read


def test_both_forms_hold_the_words_as_typed_the_marks_and_every_citation(home):
    rich_session(home)
    answer = ask()
    hashes = [entry["cite"]["sha256"] for entry in walk(answer.results[0]["entries"]) if "cite" in entry]
    wanted = [TYPED, "-RATE = 0.1\n+RATE = 0.2", "rewound", "The context was compacted", *hashes]
    for html in forms(answer):
        assert [text for text in wanted if text not in Page(html).text] == []


def test_only_picks_kinds_and_a_subagent_keeps_its_place(home):
    rich_session(home)
    kinds = [entry["kind"] for entry in entries(only=["prompt", "replies"])]
    assert (kinds[:3], set(kinds)) == (["prompt", "subagent", "assistant"], {"prompt", "subagent", "assistant"})
    assert [entry["text"] for entry in entries(only=["tool_result"])] == ["ok", "1 failed", "two callers"]


def test_an_edit_that_failed_is_not_shown_as_done(home):
    edit = {"file_path": "/home/dev/shop/a.py", "old_string": "a", "new_string": "b"}
    ClaudeSession(home).prompt("go").call("Edit", edit).result("no match", error=True).save()
    assert "a.py (as asked for; not recorded as done)" in conversation.html(ask())


def test_images_are_told_by_their_bytes_and_one_sent_alone_is_kept(home):
    gif, svg = b"GIF89a" + bytes(40), b"<svg xmlns='http://www.w3.org/2000/svg'/>"
    session = ClaudeSession(home).prompt([{"type": "text", "text": "look"}, image(PNG, "image/jpeg"), image(svg)])
    session.reply("seen").prompt([image(gif)]).reply("that too").save()
    assert [entry["kind"] for entry in entries()] == ["prompt", "assistant", "image", "assistant"]
    expected = [
        f"data:image/{kind};base64,{base64.b64encode(data).decode()}" for kind, data in (("png", PNG), ("gif", gif))
    ]
    for html in forms(ask()):
        assert [attributes["src"] for tag, attributes in Page(html).tags if tag == "img"] == expected
    assert "data:image" not in conversation.html(ask(images=False))


def test_an_image_in_a_mirror_of_the_prompt_shows_once(home):
    address = "data:image/png;base64," + base64.b64encode(PNG).decode()
    content = [{"type": "input_text", "text": "look"}, {"type": "input_image", "image_url": address}]
    records = [
        ("session_meta", {"id": "0199", "cwd": "/p"}),
        ("response_item", {"type": "message", "role": "user", "content": content}),
        ("event_msg", {"type": "user_message", "message": "look", "images": [address]}),
    ]
    path = home / ".codex/sessions/2026/03/01/rollout-2026-03-01T09-00-00-0199.jsonl"
    write_jsonl(path, [{"timestamp": "2026-03-01T09:00:00Z", "type": kind, "payload": body} for kind, body in records])
    assert [(entry["kind"], len(entry["images"])) for entry in entries()] == [("prompt", 1)]


def test_an_image_in_a_database_row_shows_at_its_event(home):
    address = "data:image/png;base64," + base64.b64encode(PNG).decode()
    store = opencode_store.Store(home / ".local/share/opencode/opencode.db")
    store.session("ses_1")
    store.user(opencode_store.text("look"), {"type": "file", "mime": "image/png", "filename": "a.png", "url": address})
    assert [(entry["kind"], len(entry["images"])) for entry in entries()] == [("prompt", 0), ("attachment", 1)]


def test_a_subagent_without_a_call_id_goes_to_the_call_that_quotes_its_task_or_last(home):
    session = rich_session(home)
    folder = session.path.with_suffix("") / "subagents"
    (folder / "agent-a1.meta.json").unlink()
    write_jsonl(folder / "agent-a2.jsonl", ClaudeSession(home).prompt("Other", isSidechain=True, agentId="a2").records)
    found = entries()
    assert [(entry["agent"], entry["link"]) for entry in (found[5], found[-1])] == [
        ("a1", "inferred"),
        ("a2", "unknown"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=https://example.com/x>",
        "![x](https://example.com/x) \\![x](https://example.com/x) [a](javascript:alert(1))",
        "![x][r]\n\n[r]: https://example.com/x",
        "</details></pre>\n```\nleft open <iframe>",
        "` <img src=x> ``\n\n\\`<img src=x>`",
    ],
)
def test_stored_markup_stays_text(home, text):
    session = ClaudeSession(home).raw(type="custom-title", customTitle=text).prompt(text, promptSource="typed")
    session.call(text, {"command": text}).result(text).reply(text).prompt("the end").save()
    for html, scripts in zip(forms(ask()), (1, 0), strict=True):
        tags = Page(html).tags
        assert sum(tag in ("script", "img", "iframe") for tag, _ in tags) == scripts
        assert all(attributes.get("href", "#").startswith(("#", "https://")) for _, attributes in tags)
        assert "the end" in Page(html).text


def test_secrets_and_the_home_are_hidden_everywhere_unless_asked(home, run, tmp_path):
    edit = {"file_path": f"{home}/shop/.env", "old_string": "KEY=", "new_string": f"KEY={SECRET}"}
    session = ClaudeSession(home, cwd=f"{home}/shop").prompt(f"use {SECRET}").call("Edit", edit).result(SECRET)
    session.call("Bash", {"command": f"echo {SECRET} > {home}/key"}).result().reply(f"`{SECRET}`").save()
    for html in forms(ask()):
        text = Page(html).text
        assert ("a1B2" in text, str(home) in text, "~/key" in text) == (False, False, True)
    assert "holds likely secrets" in run("export_session", "s1", "--out", tmp_path / "plain", "--no-redact").out
    assert SECRET in (tmp_path / "plain.md").read_text("utf-8")


def test_code_is_plain_without_pygments(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygments", None)
    highlighting._lexer.cache_clear()
    assert highlighting.highlighted("if a < 1", "python") == "if a &lt; 1"
    highlighting._lexer.cache_clear()


def test_a_scope_writes_a_folder_whose_index_leads_to_every_session(full_home, run, tmp_path):
    result = run("export_session", "--harness", "claude-code,codex,opencode", "--out", tmp_path / "all", "--json")
    listed = run("list_history", "--harness", "claude-code,codex,opencode", "--limit", "0", "--json").json["results"]
    assert [row["ref"] for row in result.json["results"]] == [row["ref"] for row in listed]
    for ending, pattern in (("html", r'href="([^"#]+)"'), ("md", r"[^\\]\]\(([^)]+)\)")):
        links = re.findall(pattern, (tmp_path / f"all/index.{ending}").read_text("utf-8"))
        assert sorted([*links, f"index.{ending}"]) == sorted(p.name for p in (tmp_path / "all").glob(f"*.{ending}"))
        assert len(links) == len(listed)
    assert run("export_session", "--out", tmp_path / "all", "--force").code == 2


def test_several_refs_share_one_pair_of_files(home, run, tmp_path):
    for id in "ab":
        ClaudeSession(home, id).prompt(f"question {id}").save()
    result = run("export_session", "b", "a", "--out", tmp_path / "two.html", "--json")
    assert result.json["written"] == [str(tmp_path / "two.md"), str(tmp_path / "two.html")]
    assert re.findall(r"(?m)^# (.*)", (tmp_path / "two.md").read_text("utf-8")) == [
        "Conversations",
        "question b",
        "question a",
    ]
    assert "entries" not in json.dumps(result.json)


def test_nothing_is_written_for_an_empty_scope_or_inside_a_store(home, run, tmp_path):
    session = ClaudeSession(home).prompt("hello").save()
    assert run("export_session", "--project", "absent", "--out", tmp_path / "none").code == 3
    assert [run("export_session", *refs, "--out", session.root / "out").code for refs in ([], ["s1"])] == [2, 2]
    assert [*tmp_path.iterdir(), *session.root.glob("out*")] == []


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_fault_halfway_leaves_no_file(home, tmp_path, monkeypatch, fault):
    ClaudeSession(home).prompt("hello").save()
    answer, synced = ask(), []

    def sync(descriptor):
        synced.append(descriptor)
        if len(synced) % 2 == 0:
            raise fault

    monkeypatch.setattr("os.fsync", sync)
    paths = exporting.targets(str(tmp_path / "new/out"), Scope(), False)
    with pytest.raises((KeyboardInterrupt, Refusal)):
        exporting.write(answer, paths, (conversation.markdown, conversation.html), False)
    with pytest.raises((KeyboardInterrupt, Refusal)):
        exporting.write_folder(str(tmp_path / "new/all"), Scope(), Conversations())
    assert (len(synced), list(tmp_path.iterdir())) == (4, [])
