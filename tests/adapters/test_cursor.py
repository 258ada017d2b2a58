import json
import os

import pytest

from _core.adapters import adapter_of
from _core.adapters.cursor.messages import stamp_time, unwrap
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.search import Query, search
from _core.questions.triage import triage
from _core.sessions.catalog import Catalog
from _core.sessions.reading import Reading
from cursor_store import EDITOR, cli, composer, database, editor, line, query, tool_bubble, transcript, transcripts, use
from support import decisions, read, write_jsonl
from wire import encode

SCOPE = Scope(harnesses=("cursor",))
ASKED, ANSWERED = {"type": 1, "text": "go"}, {"type": 2, "text": "Done."}


def texts(*kinds):
    return [event.text for event in read("cursor:c")[0] if event.kind in kinds]


def combined():
    session = Catalog(SCOPE).resolve("cursor:c")
    [whole] = adapter_of(session.store.harness).combine([session, *session.copies])
    return list(Reading(whole))


def test_the_cli_fixture(full_home):
    found, reading = read("cursor:c0750000-0000-4000-8000-000000000003")
    assert [event.kind for event in found] == ["title", "injected", "prompt", "tool_call", "tool_result", "tool_call"]
    assert reading.problems == []
    prompt = found[2]
    assert (prompt.text, prompt.time, prompt.cite.table) == ("Write the returns note", 1772438700, "blobs")


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        (query("\na </user_query> b\n"), "\na </user_query> b\n"),
        (query("mine", f"<attached_files>{query('quoted')}</attached_files>\n"), "mine"),
        (f"<system_reminder>Answer the {query('x')}</system_reminder>", None),
        (f"[Previous conversation summary]: {query('old')}", None),
    ],
)
def test_only_the_outer_query_is_human(text, typed):
    assert unwrap(text)[0] == typed


@pytest.mark.parametrize(
    "stamp",
    ["Monday, Mar 2, 2026, 1:35 PM (UTC+5:30)", "Monday, March 2, 2026, 12:05 AM (UTC-8)", "2026-03-02T08:05:00Z"],
)
def test_timestamps(stamp):
    assert stamp_time(f"<timestamp>{stamp}</timestamp>") == 1772438700


@pytest.mark.parametrize(
    ("last", "want"),
    [
        (line("assistant", "Done.\n\n[REDACTED]"), "done"),
        (line("assistant", "[REDACTED]"), "unanswered"),
        (line("assistant", use("Write", path="a", contents="x")), "unknown"),
        ({"type": "turn_ended", "status": "error", "error": "connection lost"}, "net_error"),
        ({"type": "turn_ended", "status": "aborted"}, "interrupted"),
    ],
)
def test_transcript_endings(home, last, want):
    transcript(home, "c", [line("user", query("go")), last])
    assert triage(SCOPE).results[0]["ending"] == want


def test_the_text_form(home):
    transcripts(home).mkdir(parents=True)
    path = transcripts(home) / "c.txt"
    reply = "[Thinking] hm\n[Tool call] Read\n  path: /home/dev/shop/a.py\n[Tool result] Read\n  x = 1\n\nRead it.\n"
    path.write_text("user:\n" + query("quote\nassistant:\nthis") + "\n\nassistant:\n" + reply)
    os.utime(path, (1772438700, 1772438700))
    found, reading = read("cursor:c")
    assert [(event.kind, event.text) for event in found] == [
        ("prompt", "quote\nassistant:\nthis"), ("thinking", "hm"), ("tool_call", "path: /home/dev/shop/a.py"),
        ("tool_result", "x = 1"), ("assistant", "Read it."),
    ]  # fmt: skip
    assert (reading.facts.cwd, reading.facts.updated, found[1].cite.line) == ("/home/dev/shop", 1772438700, 8)


def test_a_transcript_takes_its_title_and_project_from_the_editor_and_never_from_its_slug(home):
    transcript(home, "c", [line("user", query("go"))])
    assert list_sessions(SCOPE).results[0]["cwd"] is None
    write_jsonl(home / EDITOR / "workspaceStorage/h/workspace.json", [{"folder": "file:///home/dev%20shop"}])
    index = home / EDITOR / "globalStorage/conversation-search.db"
    database(index, conversations=["id, title, branches, is_archived", ("c", "Cart", ["main"], 1)])
    row = list_sessions(SCOPE).results[0]
    assert (row["cwd"], row["title"], row["branch"], row["archived"]) == ("/home/dev shop", "Cart", "main", True)


def test_a_chat_in_all_three_stores_is_one_session_with_each_prompt_once(home):
    editor(home, composer("c", [ASKED, ANSWERED, ASKED, tool_bubble("read_file", {"target_file": "a"}), ANSWERED]))
    cli(home, "c", [{"role": "user", "content": query("go")}])
    turn = [line("user", query("go")), line("assistant", use("Read", path="a"))]
    transcript(home, "c", [*turn, *turn, line("user", query("more")), {"type": "turn_ended", "status": "error"}])
    assert list_sessions(SCOPE).total == 1
    assert texts("prompt") == ["go", "go", "more"]
    assert [event.kind for event in combined()] == [
        "prompt", "assistant", "prompt", "tool_call", "tool_result", "assistant", "prompt", "error",
    ]  # fmt: skip


def test_a_prompt_that_two_stores_spell_differently_is_not_doubled(home):
    editor(home, composer("c", [{"type": 1, "text": "fix @a.py"}, ANSWERED]))
    transcript(home, "c", [line("user", query("fix @src/a.py")), line("assistant", "Done.")])
    assert [event.text for event in combined()] == ["fix @a.py", "Done."]


def test_credentials_are_never_read(home):
    params = json.dumps({"query": "tax", "repositoryInfo": {"repoOwner": "hidden-account"}})
    rows = composer("c", [ASKED, tool_bubble("search", {}, params=params)], blobEncryptionKey="hidden-key")
    editor(home, {**rows, "other:row": {"text": "hidden-row"}}, {"cursorAuth/accessToken": "hidden-token"})
    assert (search(SCOPE, Query(["hidden"])).total, search(SCOPE, Query(["tax"])).total) == (0, 1)


def test_missing_and_unlisted_bubbles(home):
    rows = composer("c", [ASKED, ANSWERED, ANSWERED])
    rows |= {"bubbleId:c:b1": None, "bubbleId:c:old": {"type": 1, "text": "undone"}, **composer("draft", [])}
    editor(home, rows)
    found, reading = read("cursor:c")
    assert [(event.text, event.marks.abandoned) for event in found] == [
        ("undone", True),
        ("go", False),
        ("Done.", False),
    ]
    assert [(p.problem, p.gap) for p in reading.problems] == [("chat c lists 1 message that the database lacks", True)]
    assert list(Catalog(SCOPE).found.sessions) == ["cursor:c"]


def test_the_oldest_composers_hold_their_bubbles(home):
    calls = json.dumps({"b": tool_bubble("run_terminal_cmd", {"command": "ls"}, {"output": "a.py"})["toolFormerData"]})
    capabilities = [{"type": 15, "data": {"bubbleDataMap": calls}}]
    head = {"conversation": [ASKED, {"type": 2, "bubbleId": "b"}], "capabilities": capabilities}
    editor(home, {"composerData:c": json.dumps(head).encode()})
    assert texts("prompt", "tool_call", "tool_result") == ["go", "command: ls", "output: a.py"]


def test_an_editor_chat_has_its_workspace_archive_flag_and_sub_agents(home):
    rows = composer("c", [ASKED]) | composer("sub", [ASKED, ANSWERED], subagentInfo={"parentComposerId": "c"})
    editor(home, rows, composerHeaders=["composerId, isArchived, value", ("c", 1, "{}")])
    workspace = home / EDITOR / "workspaceStorage" / "h"
    write_jsonl(workspace / "workspace.json", [{"folder": "file:///c%3A/dev/shop"}])
    chats = ("composer.composerData", {"allComposers": [{"composerId": "c"}]})
    database(workspace / "state.vscdb", ItemTable=["key, value", chats])
    [row] = list_sessions(SCOPE).results
    assert (row["cwd"], row["archived"], row["subagents"], row["prompts"]) == ("c:\\dev\\shop", True, 1, 1)


@pytest.mark.parametrize(
    ("last", "status", "want"),
    [
        (tool_bubble("write", {}, status="loading"), "none", "stuck_on_tool"),
        (tool_bubble("write", {}, status="cancelled"), "aborted", "interrupted"),
        (tool_bubble("write", {}, userDecision="rejected"), "completed", "interrupted"),
        ({"type": 2, "errorDetails": {"message": "You have hit your usage limit"}}, "aborted", "quota"),
        (ANSWERED, "aborted", "unknown"),
    ],
)
def test_editor_endings(home, last, status, want):
    editor(home, composer("c", [ASKED, last], status=status))
    assert triage(SCOPE).results[0]["ending"] == want


def test_a_database_of_another_shape_is_a_gap(home):
    database(home / EDITOR / "globalStorage/state.vscdb", other=["key"])
    assert [problem.gap for problem in list_sessions(SCOPE).coverage.problems] == [True]


def test_cli_blobs_that_the_root_no_longer_lists(home):
    def asked(text):
        return {"role": "user", "content": query(text)}

    cli(
        home,
        "c",
        [{"role": "system", "content": "built in"}, asked("now"), {"role": "assistant", "content": "Now done."}],
        turns=[("compacted", 1772438700000, "Then done."), ("now", 1772438800000, "Now done.")],
        unreached=[asked("compacted"), encode((4, json.dumps(asked("undone")))), encode((2, "built in\nstray words"))],
    )
    found = read("cursor:c")[0]
    assert [(e.text, e.time, e.marks.abandoned) for e in found if e.kind == "prompt"] == [
        ("compacted", 1772438700, False), ("undone", None, True), ("now", 1772438800, False),
    ]  # fmt: skip
    assert texts("assistant", "unknown") == ["Then done.", "Now done.", "stray words"]


def test_keys_stay_hidden_in_a_damaged_row_and_in_the_cli(home):
    editor(home, {**composer("c", [ASKED]), "composerData:c": '{"blobEncryptionKey": "c0ffee77", "name'})
    cli(home, "d", [{"role": "user", "content": query("go")}], blobEncryptionKey="c0ffee77", name="Titled")
    for term in ("c0ffee77", b"c0ffee77".hex()):
        assert search(SCOPE, Query([term], where=["unknown", "damaged", "metadata", "builtin", "title"])).total == 0


def test_exit_codes_and_decisions(home):
    def run(result, **fields):
        return tool_bubble("run_terminal_cmd", {"command": "make"}, result, **fields)

    bubbles = [run({"exitCodeV2": 2}, userDecision="accepted"), run({"rejected": True})]
    editor(home, composer("c", bubbles))
    assert decisions(read("cursor:c")[0]) == [("error", 2, (True, None)), ("rejected", None, (False, "person"))]
    call = {"type": "tool-call", "toolCallId": "t", "toolName": "Shell", "args": {"command": "make"}}
    result = {"type": "tool-result", "toolCallId": "t", "result": "Exit code: 1\n\nCommand output:"}
    cli(home, "d", [{"role": "assistant", "content": [call]}, {"role": "tool", "content": [result]}])
    assert decisions(read("cursor:d")[0]) == [("error", 1, None)]


def test_a_title_in_the_index_and_a_stored_diff_are_searched(home):
    editor(home, {**composer("c", [ASKED]), "codeBlockDiff:c:1": {"newModelDiffWrtV0": [{"modified": ["quince"]}]}})
    database(home / EDITOR / "globalStorage/conversation-search.db", conversations=["id, title", ("c", "Medlar")])
    assert [search(SCOPE, Query([word])).results[0]["where"] for word in ("medlar", "quince")] == ["title", "unknown"]


@pytest.mark.parametrize("where", [(), ("prompt",)])
def test_text_that_no_chat_shows_is_not_called_absent(home, where):
    blob = json.dumps({"role": "user", "content": "梨 quince"}).encode()
    blobs = {"agentKv:blob:1": blob, "agentKv:blob:2": b"\n\x05mango".hex(), "agentKv:blob:3": b"Done."}
    editor(home, composer("c", [ASKED, ANSWERED]) | blobs, {"cursorAuth/accessToken": "papaya"})
    log = ["key, value", ("aiService.prompts", [{"text": "a medlar"}])]
    database(home / EDITOR / "workspaceStorage/w/state.vscdb", ItemTable=log)
    transcript(home, "t", [line("user", query("go"))])
    (home / ".cursor/prompt_history.json").write_text('["a damson"]')

    def is_complete(term):
        return search(SCOPE, Query([term], where=where)).coverage.complete

    assert [term for term in ("梨 quince", "mango", "medlar", "damson") if is_complete(term)] == []
    assert not search(SCOPE._replace(since=0), Query(["mango"], where=where)).coverage.complete
    assert is_complete("papaya")
    assert is_complete("Done.")


def test_a_key_that_no_chat_shows_gets_no_all_clear(home, run):
    editor(home, composer("c", [ASKED]) | {"agentKv:blob:1": {"role": "tool", "content": "sk-" + "a1B2" * 10}})
    assert run("analyze", "secrets").code == 3
