import contextlib
import json
import shutil
import sqlite3

import pytest

from _core.model.events import Usage
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.usage import usage
from reported_stores import CWD, START, texts, write_json
from reported_stores import BuddyRecords as B
from support import FIXTURE_HOME, ending, prompts, read, write_jsonl

REMINDER = '<system-reminder data-role="user-context">answer the <user_query>x</user_query></system-reminder>'


def played(home, *records):
    write_jsonl(home / ".workbuddy/projects/home-dev-shop/s.jsonl", B.chain("s", records))
    return read("workbuddy-cn:s")


def execute(path, *statements):
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for statement in statements:
            database.execute(statement)


def listed():
    return {row["ref"]: row for row in list_sessions(Scope()).results}


def test_the_fixture(full_home):
    events, reading = read("workbuddy:b0dd0002-0000-4000-8000-000000000001")
    assert (len(events), reading.problems) == (21, [])
    first = events[0]
    assert (first.kind, first.text, first.form, first.why, first.time, first.cite.line) == (
        "prompt", "Keep five spare labels in stock", "prompt", "it is inside <user_query>", START, 1,
    )  # fmt: skip
    assert tuple(reading.facts.agents["5e1f"]) == ("5e1f", "Check imports", "c2", "Explore")
    assert [event.call_id for event in events if event.kind == "spill"] == ["c3"]


@pytest.mark.parametrize(
    ("record", "typed"),
    [
        (B.user(f"{REMINDER}\n<user_query>\ngo\n</user_query>\n{REMINDER}"), [("prompt", "go")]),
        (B.user(f"{REMINDER}\ngo\n{REMINDER}"), [("prompt", "go")]),
        (B.user("<user_query>a</user_query>", "context", "<user_query>b</user_query>"), [("prompt", "a\nb")]),
        (B.user("<user_query>why </user_query> here?</user_query>"), [("prompt", "why </user_query> here?")]),
        (B.user("what is <user_query>x</user_query>?"), [("prompt", "what is <user_query>x</user_query>?")]),
        (B.user("<user_query><cb_summary> means?</user_query>"), [("prompt", "<cb_summary> means?")]),
        (B.user("<cb_summary>\n<user_query>old</user_query></cb_summary>"), []),
        (B.user("<user_query>go on</user_query>", isMeta=True), []),
        (B.user("<task-notification>done</task-notification>"), []),
        (B.user("<local-command-stdout>3</local-command-stdout>", skipRun=True), []),
        (B.user("/model fast", skipRun=True), [("command", "/model fast")]),
        (B.user("find it", isSubAgent=True), []),
    ],
)
def test_authorship(home, record, typed):
    assert prompts(played(home, record)[0]) == typed


@pytest.mark.parametrize(
    ("last", "want"),
    [
        ([B.reply("429 Too Many Requests", "incomplete", skipRun=True)], "quota"),
        ([B.reply("", skipRun=True, error={"message": "socket closed"})], "net_error"),
        ([B.reply("half a", "incomplete")], "unknown"),
        ([B.reply("Interrupted by user, you say? No.")], "done"),
        ([B.call("c", "Bash", {})], "stuck_on_tool"),
        ([B.call("c", "AskUserQuestion", {})], "awaiting_user"),
        ([B.call("c", "Bash", {}), B.result("c", "User rejected", "incomplete", skipRun=True)], "interrupted"),
        ([B.call("c", "Bash", {}), B.result("c", "exit 1", "incomplete")], "unanswered"),
    ],
)
def test_endings(home, last, want):
    assert ending(played(home, B.user("go"), *last)[0]) == want


def test_the_records_of_one_compaction_count_once(home):
    records = B.user("Summarise.", agent="compact"), B.reply("So far.", agent="compact"), B.user("x", isCompacted=True)
    events, reading = played(home, B.user("go"), *records)
    assert (reading.summary.compactions, ending(events)) == (1, "unanswered")


def test_input_excludes_the_cache_under_any_of_its_names(home):
    raw = {"prompt_tokens": 90, "completion_tokens": 5, "cache_read_input_tokens": 0, "prompt_cache_hit_tokens": 60}
    plain = {"inputTokens": 9, "outputTokens": 1, "inputTokensDetails": [{"cached_tokens": 4}]}
    events, _ = played(
        home, B.reply("a", rawUsage={**raw, "cache_creation_input_tokens": 20}), B.reply("b", usage=plain)
    )
    assert [event.usage for event in events if event.usage] == [Usage(10, 5, 60, 20), Usage(5, 1, 4)]


def test_a_fork_is_found_by_its_times_and_its_tokens_count_once(home):
    shared = [B.user("go"), B.reply("gone", **B.billed("r1", 10, 1, 0))]
    played(home, *shared)
    write_jsonl(home / ".workbuddy/projects/home-dev-shop/t.jsonl", B.chain("t", [*shared, B.user("go")]))
    fork = listed()["workbuddy-cn:t"]
    assert (fork["forked_from"], fork["prompts"], fork["inherited_prompts"]) == ("workbuddy-cn:s", 2, 1)
    assert sum(row["input"] or 0 for row in usage(Scope()).results) == 10


def test_the_index_archives_and_minus_one_is_not_deleted(home):
    for path in ("x/a", "x/b", "x/c", "cloud/user-1/d", "x/journal"):
        write_jsonl(home / f".workbuddy/projects/{path}.jsonl", B.chain(path, [B.user(path)]))
    rows = "INSERT INTO sessions VALUES ('a', 'archived', -1), ('b', 'done', 7), ('c', 'done', -1)"
    execute(home / ".workbuddy/workbuddy.db", "CREATE TABLE sessions(id, status, deleted_at)", rows)
    assert {row["id"]: row["archived"] for row in listed().values()} == {"a": True, "b": True, "c": False, "d": False}


@pytest.mark.parametrize(
    ("folder", "harness"), [(".codebuddy", "codebuddy"), (".workbuddy-ai", "workbuddy"), (".workbuddy", "workbuddy-cn")]
)
def test_a_variable_that_three_products_honour_gives_a_root_to_one(tmp_path, monkeypatch, folder, harness):
    monkeypatch.setenv("CODEBUDDY_CONFIG_DIR", str(shutil.copytree(FIXTURE_HOME / folder, tmp_path / "root")))
    assert {row["harness"] for row in listed().values()} == {harness}


def test_old_windows_roots(tmp_path, monkeypatch):
    write_jsonl(tmp_path / "WorkBuddy/users/ab/.workbuddy/projects/x/s.jsonl", B.chain("s", [B.user("go")]))
    monkeypatch.setenv("PROGRAMDATA", str(tmp_path))
    assert list(listed()) == ["workbuddy-cn:s"]


def test_in_the_editor_a_prompt_can_follow_a_summary(home):
    folder = home / ".config/CodeBuddyExtension/Data/u/VSCode/history/w/s"
    write_json(folder / "index.json", {"messages": [{"id": "deleted"}, {"id": "m"}]})
    text = "<cb_summary><user_query>old</user_query></cb_summary>\n<user_query>new</user_query>"
    write_json(folder / "messages/m.json", B.editor_message("user", text, isSummary=True))
    write_json(folder / "messages/stray.json", B.editor_message("assistant", "unlisted"))
    events, reading = read("codebuddy:s")
    assert (prompts(events), texts(events, "assistant")) == ([("prompt", "new")], ["unlisted"])
    assert [problem.code for problem in reading.problems] == ["note", "index"]


def test_the_desktop_application_keeps_only_remains(home):
    root, entry = home / "Library/Application Support/CodeBuddy CN", json.dumps({"title": "Cart", "cwd": CWD})
    rows = f"INSERT INTO ItemTable VALUES ('session:s', '{entry}'), ('other', 'no session')"
    execute(root / "codebuddy-sessions.vscdb", "CREATE TABLE ItemTable(key, value)", rows)
    items = [{"contentBlocks": [{"text": s}], "status": s, "createdAt": str(START * 1000)} for s in ("sent", "pending")]
    queue = root / "User/globalStorage/tencent-cloud.coding-copilot/message-queue/q.json"
    write_json(queue, {"conversations": {"s": {"items": items}}})
    assert [(row["title"], row["cwd"], row["transcript_gone"]) for row in listed().values()] == [("Cart", CWD, True)]
    assert [(e.status, e.time) for e in read("codebuddy:s")[0][1:]] == [("logged", START), ("undelivered", START)]


def test_a_command_that_failed_is_stored_as_completed(home):
    call = {"type": "function_call", "name": "Bash", "callId": "c", "arguments": '{"command": "make"}'}
    provider = {"toolResult": {"rawResponse": {"exitCode": 7}}}
    result = {"type": "function_call_result", "callId": "c", "status": "completed", "providerData": provider}
    events, _ = played(home, call, result)
    assert (events[0].call.action, events[1].status, events[1].exit_code) == ("shell", "error", 7)


def test_a_session_that_only_the_index_names_is_gone(home):
    execute(
        home / ".workbuddy/workbuddy.db", "CREATE TABLE sessions(id, title)", "INSERT INTO sessions VALUES ('x', 'T')"
    )
    assert [(row["title"], row["transcript_gone"]) for row in listed().values()] == [("T", True)]


def test_a_recorded_fork_names_its_source_and_gives_each_copy_once(full_home):
    events, reading = read("codebuddy:84e1d649-506c-42a9-8b40-a1a728bf93a1")
    assert reading.facts.forked_from == "05f78629-f8ba-4cd2-b9bc-0cd7e5f497c8"
    assert [(event.text, event.marks.inherited) for event in events if event.kind == "prompt"] == [
        ("Should receipts be PDF or plain text?", True),
        ("try the PDF route in this copy", False),
    ]


def test_a_slash_command_is_given_as_it_was_typed(home):
    block = {"type": "input_text", "text": "Sum up the conversation.", "providerData": {"content": "/compact"}}
    events, _ = played(home, B.user("") | {"content": [block]})
    assert [(event.kind, event.text) for event in events] == [("prompt", "/compact"), ("injected", block["text"])]
