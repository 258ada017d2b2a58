"""The traps of Copilot CLI's format, and the generations that the fixtures lack."""

import contextlib
import sqlite3
from collections import Counter

import pytest

from _core.adapters import adapter_of
from _core.containers.reader import Reader
from _core.model.events import FileOp
from support import ending, prompts, read, write_jsonl

ID, PARENT, GRANDPARENT = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "abc")


def user(text, **more):
    return "user.message", {"content": text, **more}


def reply(text="ok", **more):
    return "assistant.message", {"content": text, **more}


def call(tool, arguments=None):
    return reply("", toolRequests=[{"toolCallId": "c", "name": tool, "arguments": arguments}])


def done(content="", **result):
    return "tool.execution_complete", {"toolCallId": "c", "success": True, "result": {"content": content, **result}}


def failed(message):
    return "tool.execution_complete", {"toolCallId": "c", "success": False, "error": {"message": message}}


def shutdown(input, output):
    return "session.shutdown", {"modelMetrics": {"m": {"usage": {"inputTokens": input, "outputTokens": output}}}}


def forked(source, copy):
    return "session.info", {"infoType": "fork", "message": f'Forked from "x" ({source}) as "x (fork)" ({copy}).'}


def events_of(home, records, file=f"{ID}/events.jsonl"):
    rows = [
        {"type": kind, "data": data, "id": f"e{n}", "timestamp": f"2026-03-01T10:00:{n:02}Z"}
        for n, (kind, data) in enumerate(records)
    ]
    write_jsonl(home / ".copilot/session-state" / file, rows)
    return read(f"copilot:{ID}")[0]


def test_a_recorded_session_with_backups(full_home):
    events, reading = read("copilot:b723e8b3")
    assert Counter(event.kind for event in events) == {
        "prompt": 3, "assistant": 3, "tool_call": 6, "tool_result": 6, "usage": 9, "snapshot": 3, "file": 7,
        "title": 1,
    }  # fmt: skip
    assert reading.problems == []
    tiers = "".join(f"tier-{number}-threshold\n" for number in range(501, 505))
    (copy,) = (event for event in events if "tier-503" in event.text)
    assert (copy.kind, copy.text, copy.files) == (
        "snapshot", tiers, (FileOp("backup", "/home/dev/shop/tiers.txt", tiers.encode()),),
    )  # fmt: skip
    ops = [op.op for event in events for op in event.files if op.path.endswith("loyalty.py")]
    assert ops == ["absent", "write", "write", "backup", "backup", "read", "edit", "edit", "backup", "backup", "absent"]


def test_a_lock_left_by_a_kill_is_not_a_running_session(full_home):
    _, reading = read("copilot:a7c99bbd")
    assert adapter_of(reading.session.store.harness).live(reading.session, Reader()) is None


def test_who_spoke(home):
    events = events_of(home, [
        user("<b>hi</b>", transformedContent="<current_datetime>1</current_datetime>\n\n<b>hi</b>\n\n<r>r</r>"),
        user("body", source="skill-pdf"), user("carry on", isAutopilotContinuation=True),
        user("also", delivery="queued"),
        call("ask_user"), done("User responded: the red one"), call("ask_user"), done("User selected: Blue"),
        call("bash"), failed("The user rejected this tool call. User feedback: not that\nfile"),
        call("bash"), done("The user rejected this tool call. User feedback: quoted by cat"),
    ], file=f"{ID}.jsonl")  # fmt: skip
    assert prompts(events) == [
        ("prompt", "<b>hi</b>"), ("queued", "also"), ("answer", "the red one"), ("choice", "Blue"),
        ("feedback", "not that\nfile"),
    ]  # fmt: skip
    assert [event.text for event in events if event.kind == "injected"] == [
        "<r>r</r>",
        "body",
        "carry on",
    ]


def test_feedback_in_two_records_is_one_prompt(home):
    refusal = {"toolCallId": "c", "result": {"kind": "denied-interactively-by-user", "feedback": "no"}}
    records = [call("bash"), ("permission.completed", refusal), failed("The user rejected this. User feedback: no")]
    assert prompts(events_of(home, records)) == [("feedback", "no")]


def test_a_fork_of_a_fork_names_the_nearer_parent(home):
    events = events_of(home, [user("a"), forked(GRANDPARENT, PARENT), user("b"), forked(PARENT, ID), user("c")])
    assert [event.marks.inherited for event in events if event.kind == "prompt"] == [True, True, False]
    assert read(f"copilot:{ID}")[1].facts.forked_from == PARENT


def test_a_rewind_that_left_its_turns_in_the_file(home):
    events = events_of(home, [user("a"), reply(), user("b"), ("session.snapshot_rewind", {"upToEventId": "e2"})])
    assert ([e.marks.abandoned for e in events if e.kind == "prompt"], ending(events)) == ([False, True], "done")


@pytest.mark.parametrize(
    ("records", "want"),
    [
        ([reply(outputTokens=2), shutdown(10, 2), reply(outputTokens=3), shutdown(25, 5)], [(10, 2), (15, 3)]),
        ([shutdown(10, 2), shutdown(4, 1)], [(10, 2), (4, 1)]),
        ([shutdown(10, 2), reply(outputTokens=3)], [(10, 2), (None, 3)]),
        ([shutdown(10, 2), ("session.usage_record", {"usage": {"inputTokens": 9, "cacheReadTokens": 4}}),
          reply(outputTokens=3), shutdown(19, 5)], [(10, 2), (5, None)]),
    ],
)  # fmt: skip
def test_running_totals_count_once(home, records, want):
    assert [event.usage[:2] for event in events_of(home, records) if event.usage] == want


@pytest.mark.parametrize(
    ("last", "want"),
    [
        ([("assistant.turn_end", {}), shutdown(0, 0)], "unanswered"),
        ([call("bash"), ("abort", {"reason": "user_abort"}), failed("stopped")], "interrupted"),
        ([("abort", {"reason": "autopilot_credit_limit"})], "quota"),
        ([("session.error", {"errorType": "context_limit", "message": "limit reached"})], "net_error"),
        ([reply(), ("session.error", {"errorType": "notification", "message": "no bell"})], "done"),
        ([call("bash"), ("session.resume", {}), shutdown(0, 0)], "stuck_on_tool"),
        ([call("task"), reply(parentToolCallId="c")], "stuck_on_tool"),
        ([call("ask_user")], "awaiting_user"),
    ],
)
def test_endings(home, last, want):
    assert ending(events_of(home, [user("go"), *last])) == want


@pytest.mark.parametrize(("content", "whole"), [("a\nb\n", True), ("1. a\n2. b\n3.", True), ("a\n[cut]", False)])
def test_a_view_is_checked_against_its_diff(home, content, whole):
    diff = "\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n b\n \n"
    result = events_of(home, [call("view", {"path": "/f"}), done(content, detailedContent=diff)])[1]
    assert (result.text, result.files) == (content, (FileOp("read", "/f", "a\nb\n", whole=whole),))


def test_apply_patch_takes_a_bare_string(home):
    patch = "*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n*** Delete File: b\n*** End Patch"
    assert events_of(home, [call("apply_patch", patch)])[0].files == (
        FileOp("patch", "a", "@@\n-x\n+y\n"), FileOp("delete", "b"),
    )  # fmt: skip


@pytest.mark.parametrize(
    ("stored", "title"),
    [("'it''s: so'", "it's: so"), ('"a\\tb \\U0001F375"', "a\tb 🍵"), ("|-\n  one\n\n  cwd: two", "one\n\ncwd: two"),
     (">-\n  one\n  two", "one two"), ("null", None)],
)  # fmt: skip
def test_the_title_in_workspace_yaml(home, stored, title):
    events_of(home, [user("go")])
    (home / ".copilot/session-state" / ID / "workspace.yaml").write_text(f"name: {stored}\ncwd: /p\n", "utf-8")
    facts = read(f"copilot:{ID}")[1].facts
    assert (facts.title, facts.cwd) == (title, "/p")


def test_the_first_generation(home):
    edit = {"name": "str_replace_editor", "arguments": '{"command":"create","path":"/f","file_text":"x"}'}
    messages = [
        {"role": "user", "content": "make f"},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": edit}]},
        {"role": "tool", "tool_call_id": "c", "content": "Path already exists"},
        {"role": "assistant", "content": "It is there."},
    ]
    document = {"sessionId": ID, "startTime": "2025-09-30T10:00:00Z", "chatMessages": messages}
    write_jsonl(home / f".copilot/history-session-state/session_{ID}_1759226400000.json", [document])
    events, reading = read(f"copilot:{ID}")
    assert (prompts(events), events[2].status, ending(events)) == ([("prompt", "make f")], "error", "done")
    assert (reading.facts.started, reading.problems) == (1759226400, [])


@pytest.mark.parametrize("emptied", [False, True])
def test_the_index_speaks_only_for_sessions_that_are_gone(home, emptied):
    events_of(home, [user("kept")])
    if emptied:
        write_jsonl(home / f".copilot/session-state/{PARENT}/events.jsonl", [])
    with contextlib.closing(sqlite3.connect(home / ".copilot/session-store.db")) as database, database:
        database.execute("CREATE TABLE sessions AS SELECT ? AS id, '/p' AS cwd", (PARENT,))
        database.execute("CREATE TABLE turns (session_id, turn_index, user_message, assistant_response)")
        database.executemany("INSERT INTO turns VALUES (?, 0, ?, 'reply')", [(ID, "kept"), (PARENT, "lost")])
    assert prompts(read(f"copilot:{ID}")[0]) == [("prompt", "kept")]
    events, reading = read(f"copilot:{PARENT}")
    assert [(event.text, event.status) for event in events] == [("lost", "logged"), ("reply", "partial")]
    assert (reading.session.gone, reading.facts.cwd, ending(events)) == (True, "/p", "unknown")


def test_totals_that_start_again_though_they_grew(home):
    records = [reply(outputTokens=2), shutdown(10, 2), ("session.resume", {}), reply(outputTokens=9), shutdown(50, 9)]
    assert [event.usage[:2] for event in events_of(home, records) if event.usage] == [(10, 2), (50, 9)]


def test_a_reply_after_a_lost_result_ends_the_turn(home):
    assert ending(events_of(home, [user("go"), call("bash"), reply()])) == "done"


@pytest.mark.parametrize(("tool", "want"), [("bash", ("error", 7)), ("view", ("ok", None))])
def test_an_exit_code_that_only_the_text_gives(home, tool, want):
    result = events_of(home, [call(tool), done("x\n<exited with exit code 7>")])[1]
    assert (result.status, result.exit_code) == want


@pytest.mark.parametrize(
    ("decision", "want"),
    [
        ({"result": {"kind": "approved"}}, (True, None)),
        ({"result": {"kind": "approved"}, "decisionSource": "host_policy"}, (True, "rule")),
        ({"result": {"kind": "denied-by-permission-request-hook"}}, (False, "hook")),
        (
            {"result": {"kind": "denied-interactively-by-user"}, "decisionSource": "unattended_fallback"},
            (False, "mode"),
        ),
        ({"result": {"kind": "cancelled"}}, (None, None)),
    ],
)
def test_who_decided(home, decision, want):
    mode = ("session.permissions_changed", {"mode": "assisted"})
    request = ("permission.requested", {"permissionRequest": {"toolCallId": "c"}})
    (event,) = events_of(home, [mode, call("bash"), request, ("permission.completed", {"toolCallId": "c", **decision})])
    assert (event.call.permission_mode, event.call.approval[:2]) == ("assisted", want)


@pytest.mark.parametrize(("actor", "want"), [("human_response", [("answer", "red")]), ("host_automation", [])])
def test_an_answer_is_the_persons_only_if_they_gave_it(home, actor, want):
    response = {"toolCallId": "c", "actor": actor, "response": {"answer": "red", "wasFreeform": True}}
    records = [call("ask_user"), ("human_response.recorded", response), done("User responded: red")]
    assert prompts(events_of(home, records)) == want


@pytest.mark.parametrize(("file", "listed"), [("checkpoints/index.md", 0), ("plan.md", 1)])
def test_a_folder_without_events_is_listed_only_if_it_holds_something(home, run, file, listed):
    for name in ("workspace.yaml", file):
        path = home / ".copilot/session-state" / ID / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("cwd: /p\n")
    assert run("list_history", "--json").json["total"] == listed
