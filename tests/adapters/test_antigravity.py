import contextlib
import json
import sqlite3
from collections import Counter

import pytest

from _core.base import paths
from _core.model.events import Edit, FileOp
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.search import Query, search
from _core.questions.triage import triage
from support import read, write_jsonl
from wire import encode

START = 1772438400
WHOLE = "The above content shows the entire, complete file contents of the requested file."


def step(index, kind, content=None, **more):
    return {
        "step_index": index,
        "type": kind,
        "status": "DONE",
        "created_at": START + index,
        "content": content,
        **more,
    }


def user(index, text, **more):
    wrapped = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\nnow\n</ADDITIONAL_METADATA>"
    return step(index, "USER_INPUT", wrapped, source="USER_EXPLICIT", **more)


def calls(index, *pairs):
    return step(index, "PLANNER_RESPONSE", tool_calls=[{"name": tool, "args": args} for tool, args in pairs])


@pytest.fixture
def root(home):
    (home / ".gemini" / "antigravity-cli" / "conversations").mkdir(parents=True)
    return home / ".gemini" / "antigravity-cli"


def transcript(root, *steps, id="one", file="transcript_full.jsonl"):
    write_jsonl(root / "brain" / id / ".system_generated" / "logs" / file, steps)


def database(root, *steps):
    with contextlib.closing(sqlite3.connect(root / "conversations" / "one.db")) as connection, connection:
        connection.execute("CREATE TABLE steps(idx integer, step_type integer, status integer, step_payload blob)")
        for index, kind, body in steps:
            payload = encode((5, encode((1, encode((1, START + index))))), body)
            connection.execute("INSERT INTO steps VALUES(?, ?, 3, ?)", (index, kind, payload))


def texts(kind, ref="one"):
    return [event.text for event in read(ref)[0] if event.kind == kind]


def test_the_fixture_gives_each_event_once(full_home):
    events, reading = read("antigravity-cli:a9c10001")
    assert Counter(event.kind for event in events) == {
        "prompt": 2, "injected": 3, "thinking": 1, "tool_call": 4, "tool_result": 4, "summary": 1, "assistant": 3,
        "usage": 4, "attachment": 1, "task": 1, "title": 1,
    }  # fmt: skip
    assert reading.problems == []
    assert sum("weight of a medlar" in event.text for event in events) == 1
    event = next(event for event in events if event.tool == "replace_file_content")
    assert (event.kind, event.call_id, event.time, event.cite.line, event.files) == (
        "tool_call", "step-7.0", 1772438707, 8,
        (FileOp("edit", "/home/dev/orchard/medlar.py", edits=(Edit("= 18", "= 20"),)),),
    )  # fmt: skip


def test_an_encrypted_conversation_is_a_named_gap_unless_its_transcript_survives(root):
    for id in ("locked", "one"):
        (root / "conversations" / f"{id}.pb").write_bytes(bytes(range(256)))
    transcript(root, user(0, "hello"))
    answer = list_sessions(Scope())
    assert [row["id"] for row in answer.results] == ["one", "locked"]
    (problem,) = answer.coverage.problems
    assert (problem.path, problem.gap) == (str(root / "conversations" / "locked.pb"), True)
    assert "encrypted" in problem.problem


def test_prompts_are_in_step_order_and_may_repeat_or_quote_their_tags(root):
    quoting = "\nwhat is\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\nfor?\n"
    transcript(root, user(5, "ok"), user(1, quoting), user(3, "ok"), step(4, "USER_INPUT", "wake", source="SYSTEM"))
    assert texts("prompt") == [quoting, "ok", "ok"]


def test_a_new_prompt_at_a_used_index_is_a_rewind(root):
    transcript(root, user(0, "one"), user(1, "two"), step(2, "PLANNER_RESPONSE", "2"), user(1, "three"))
    said = [(event.text, event.marks.abandoned) for event in read("one")[0] if event.kind in ("prompt", "assistant")]
    assert said == [("one", False), ("two", True), ("2", True), ("three", False)]


def test_a_clipped_reply_is_a_gap_only_where_it_could_hold_the_answer(root):
    reply = step(1, "PLANNER_RESPONSE", "a\n<truncated 9 bytes>\nz", truncated_fields=["content"])
    transcript(root, user(0, "hello"), reply, file="transcript.jsonl")
    assert search(Scope(), Query(["wombat"])).exit_code == 3
    assert search(Scope(accepted_gaps=("clipped",)), Query(["wombat"])).exit_code == 1
    assert search(Scope(), Query(["wombat"], where=["prompt"])).exit_code == 1
    assert triage(Scope()).coverage.complete


def test_a_clipped_prompt_is_a_gap_until_the_database_gives_it_whole(root):
    transcript(root, user(0, "a\n<truncated 9 bytes>\nz", truncated_fields=["content"]), file="transcript.jsonl")
    events, reading = read("one")
    assert "not verbatim" in events[0].why
    assert [problem.gap for problem in reading.problems] == [True]
    database(root, (0, 14, (19, encode((2, "a to z")))), (1, 15, (20, encode((1, "Late reply.")))))
    events, reading = read("one")
    assert ([event.text for event in events], reading.problems) == (["a to z", "Late reply."], [])


def test_tool_steps_in_a_database_alone_are_searchable(root):
    call = encode((1, "id"), (2, "run_command"), (3, '{"CommandLine": "ls"}'))
    database(root, (0, 15, (20, encode((7, call)))), (1, 21, (28, encode((21, encode((1, "a.py is here")))))))
    assert [(event.kind, event.tool, event.text) for event in read("one")[0]] == [
        ("tool_call", "run_command", "CommandLine: ls"), ("tool_result", "run_command", "a.py is here"),
    ]  # fmt: skip


def test_a_result_goes_to_the_call_that_it_fits_when_a_line_is_missing(root):
    writes = [("write_to_file", {"TargetFile": f"/p/{name}", "CodeContent": "x"}) for name in ("a.py", "b.py")]
    asked = calls(0, ("run_command", {"CommandLine": "ls"}), *writes)
    transcript(root, asked, step(3, "CODE_ACTION", "Created file file:///p/b.py with requested content."))
    assert [(e.call_id, e.status) for e in read("one")[0] if e.kind == "tool_result"] == [("step-0.2", "ok")]


@pytest.mark.parametrize(("size", "footer", "whole"), [(4, WHOLE, True), (90, WHOLE, False), (4, "More.", False)])
def test_a_view_is_whole_only_if_all_of_it_is_there(root, size, footer, whole):
    shown = f"Total Bytes: {size}\nShowing lines 1 to 3\n1: a\n2: b\n3: \n{footer}\n"
    transcript(root, calls(0, ("view_file", {"AbsolutePath": "/p/a"})), step(1, "VIEW_FILE", shown))
    assert read("one")[0][-1].files == (FileOp("read", "/p/a", "a\nb\n", whole=whole),)


def test_a_clipped_write_gives_no_content(root):
    arguments = {"TargetFile": '"/p/a"', "CodeContent": '"start\n<truncated 900 bytes>'}
    transcript(root, calls(0, ("write_to_file", arguments)), file="transcript.jsonl")
    assert read("one")[0][0].files == (FileOp("write", "/p/a", None),)


@pytest.mark.parametrize(
    ("steps", "ending"),
    [
        ([step(1, "ERROR_MESSAGE", "RESOURCE_EXHAUSTED")], "quota"),
        ([step(1, "ERROR_MESSAGE", "try again"), step(2, "PLANNER_RESPONSE", "Done.")], "done"),
        ([step(1, "PLANNER_RESPONSE", "Done."), step(2, "CHECKPOINT", "{{ CHECKPOINT 0 }}")], "done"),
        ([calls(1, ("ask_question", {}))], "awaiting_user"),
        ([calls(1, ("run_command", {})), step(2, "RUN_COMMAND", "", status="CANCELED")], "interrupted"),
    ],
)
def test_endings(root, steps, ending):
    transcript(root, user(0, "go"), *steps)
    assert triage(Scope()).results[0]["ending"] == ending


def test_without_an_index_a_child_is_found_in_its_parent_s_result(root):
    spawned = step(2, "INVOKE_SUBAGENT", 'Created the following subagents:\n{"conversationId":  "child"}')
    quoted = step(3, "RUN_COMMAND", '{"conversationId": "other"}')
    transcript(root, user(0, "delegate"), calls(1, ("invoke_subagent", {})), spawned, quoted)
    transcript(root, user(0, "a task"), id="child")
    transcript(root, user(0, "unrelated"), id="other")
    assert {row["id"]: row["subagents"] for row in list_sessions(Scope()).results} == {"one": 1, "other": 0}
    assert (texts("prompt"), texts("task")) == (["delegate"], ["a task"])


def test_the_archive_state_is_read_from_the_full_text_table(root):
    transcript(root, user(0, "hello"))
    with contextlib.closing(sqlite3.connect(root / "conversation_summaries.db")) as connection:
        connection.executescript(
            "CREATE TABLE conversation_summaries(conversation_id, title);"
            "INSERT INTO conversation_summaries VALUES('one', 'Greeting'), ('stale', 'Deleted');"
            "CREATE VIRTUAL TABLE conversations_fts USING fts5(conversation_id, archived);"
            "INSERT INTO conversations_fts VALUES('one', '1');"
        )
    answer = list_sessions(Scope())
    assert [(row["title"], row["archived"], row["transcript_gone"]) for row in answer.results] == [
        ("Greeting", True, False), ("Deleted", False, True),
    ]  # fmt: skip
    assert answer.coverage.problems == []


def test_the_prompt_log_gives_projects_commands_and_remains(root):
    transcript(root, user(0, "hello"))
    entries = [
        {"display": "hello", "timestamp": START * 1000, "workspace": "/home/dev/shop"},
        {"display": "hello", "timestamp": (START + 900) * 1000, "workspace": "/home/dev/elsewhere"},
        {"display": "/usage", "timestamp": (START + 9) * 1000, "conversationId": "one"},
        {"display": "lost", "timestamp": START * 1000, "workspace": "/home/dev/old", "conversationId": "swept"},
    ]
    (root / "history.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    rows = {row["id"]: (row["cwd"], row["transcript_gone"]) for row in list_sessions(Scope()).results}
    assert rows == {"one": ("/home/dev/shop", False), "swept": ("/home/dev/old", True)}
    assert (texts("prompt"), texts("prompt", "swept")) == (["hello", "/usage"], ["lost"])


def test_a_migrated_session_is_one_session(home):
    desktop = home / ".gemini" / "antigravity"
    (desktop / "conversations").mkdir(parents=True)
    database(desktop, (0, 14, (19, encode((2, "hello")))))
    transcript(home / ".gemini" / "antigravity-ide", user(0, "hello"), step(1, "PLANNER_RESPONSE", "Hi."))
    assert (texts("prompt", "antigravity:one"), texts("assistant", "antigravity:one")) == (["hello"], ["Hi."])


@pytest.mark.parametrize(
    ("uri", "path"),
    [("file:///c%3A/my%20app", "c:/my app"), ("file://server/share", "//server/share"), ("https://a/b", None)],
)
def test_workspace_uris(uri, path):
    assert paths.from_uri(uri) == path


@pytest.mark.parametrize(
    ("words", "outcome"), [("failed with exit code: 2", ("error", 2)), ("completed successfully.", ("ok", 0))]
)
def test_exit_codes(root, words, outcome):
    transcript(root, calls(0, ("run_command", {"CommandLine": "make"})), step(1, "RUN_COMMAND", f"The command {words}"))
    result = read("one")[0][-1]
    assert (result.status, result.exit_code) == outcome


def test_a_first_prompt_whose_conversation_is_gone_survives_in_the_log(root):
    transcript(root, user(0, "kept"))
    write_jsonl(root / "history.jsonl", [{"display": "kept"}, {"display": "lost"}])
    assert texts("prompt", "input-history") == ["lost"]
