import hashlib
import json
from collections import Counter

import pytest

from _core.model.events import Edit, FileOp, Usage
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.triage import triage
from support import prompts, read, write_jsonl

ID = "bbbbbbbb-1111-4111-8111-111111111111"
COUNTS = {"promptTokenCount": 100, "candidatesTokenCount": 10, "thoughtsTokenCount": 4, "totalTokenCount": 110}


def user(text, **more):
    return {"type": "user", "provenance": "real_user", "message": {"parts": [{"text": text}]}, **more}


def reply(*parts, counts=COUNTS):
    parts = [{"text": part} if isinstance(part, str) else {"functionCall": part} for part in parts]
    return {"type": "assistant", "provenance": "assistant_output", "message": {"parts": parts}, "usageMetadata": counts}


def result(output, display=None):
    parts = [{"functionResponse": {"id": "c1", "response": {"output": output}}}]
    outcome = {"callId": "c1", "status": "success", "resultDisplay": display}
    return {"type": "tool_result", "message": {"parts": parts}, "toolCallResult": outcome}


def system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def telemetry(what, **fields):
    return system("ui_telemetry", uiEvent={"event.name": f"qwen-code.{what}", **fields})


def chat(home, *records, folder="chats"):
    envelope = {"sessionId": ID, "cwd": "/home/dev/shop", "timestamp": "2026-03-02T08:00:00Z"}
    lines = [{"uuid": f"u{n}", "parentUuid": f"u{n - 1}", **envelope, **record} for n, record in enumerate(records)]
    write_jsonl(home / ".qwen" / "projects" / "-home-dev-shop" / folder / f"{ID}.jsonl", lines)
    return read(f"qwen:{ID}")[0]


def test_a_recorded_session_gives_each_event_once(full_home):
    events, reading = read("qwen:e520763b")
    assert Counter(event.kind for event in events) == {
        "prompt": 5, "usage": 4, "thinking": 1, "assistant": 4, "tool_call": 1, "tool_result": 1, "attachment": 1,
        "title": 1, "notice": 1,
    }  # fmt: skip
    assert reading.problems == []
    assert [form for form, _ in prompts(events)] == ["prompt", "prompt", "command", "prompt", "command"]
    event = next(event for event in events if event.kind == "usage")
    assert (event.usage, event.cite.line, event.agent) == (Usage(1944, 172, 7168, model="qwen3-coder-plus"), 4, None)


def test_a_fork_s_copies_are_inherited(full_home):
    events, reading = read("qwen:9bbb017d")
    assert [event.marks.inherited for event in events if event.kind in ("prompt", "usage")] == [True] * 4 + [False] * 2
    assert reading.facts.forked_from == "358e0772-fc45-466b-beee-ed53042a903d"


FAILED = telemetry("api_error", error_message="busy", status_code=503)


@pytest.mark.parametrize(
    ("records", "ending"),
    [
        ([FAILED, reply("Done.")], "done"),
        ([reply("Done."), FAILED], "done"),
        ([telemetry("api_response"), reply("A provider with no counts.", counts=None)], "done"),
        ([reply("Half", counts=None)], "interrupted"),
        ([FAILED, reply("Half", counts=None)], "net_error"),
        ([reply("Half", counts=None), FAILED], "net_error"),
        ([telemetry("api_error", error_message="slow down", status_code=429)], "quota"),
        ([telemetry("api_error", error_message="aborted", error_type="APIUserAbortError")], "interrupted"),
        ([reply({"id": "c1", "name": "agent"}), telemetry("api_error", subagent_id="a")], "stuck_on_tool"),
        ([reply({"id": "c1", "name": "ls"}), user("again"), reply("Done.")], "done"),
        ([system("turn_result", state="cancelled")], "interrupted"),
    ],
)
def test_endings(home, records, ending):
    chat(home, user("go"), *records)
    assert triage(Scope()).results[0]["ending"] == ending


def test_a_rewind_abandons_the_turns_after_its_parent(home):
    rewind = {**system("rewind"), "parentUuid": "u1"}
    events = chat(home, user("one"), reply("1"), user("two"), reply("2"), rewind, user("three"))
    assert [event.text for event in events if event.marks.abandoned and event.text] == ["two", "2"]


def test_only_typed_text_is_a_prompt(home):
    tagged = "<system-reminder>is this yours?</system-reminder>"
    hooked = user("fix it")
    hooked["message"]["parts"].append({"text": "<qwen:user-prompt-submit-context>x</qwen:user-prompt-submit-context>"})
    events = chat(
        home,
        system("slash_command", phase="invocation", rawCommand="/review a.py", sentToModel=True),
        user("Review this file with care: a.py"),
        user("Task finished.", provenance="system", subtype="notification"),
        user(tagged),
        hooked,
        system("at_command", userText="read @./a.py"),
        user("read @a.py"),
    )
    assert prompts(events) == [
        ("command", "/review a.py"), ("prompt", tagged), ("prompt", "fix it"), ("prompt", "read @./a.py"),
    ]  # fmt: skip
    assert events[-1].cite.line == 6


def test_answers_to_questions(home):
    questions = [{"header": "Unit", "options": [{"label": "kg"}]}, {"header": "Name", "options": []}]
    asked = reply({"id": "c1", "name": "ask_user_question", "args": {"questions": questions}})
    events = chat(home, asked, result("User has provided the following answers:\n\n**Unit**: kg\n**Name**: two\nlines"))
    assert prompts(events) == [("choice", "kg"), ("answer", "two\nlines")]


def test_a_display_that_was_shortened_for_storage_is_not_file_content(home):
    asked = reply({"id": "c1", "name": "edit", "args": {"file_path": "/p/a", "old_string": "a", "new_string": "b"}})
    events = chat(home, asked, result("Updated.", {"newContent": "b…", "truncatedForSession": True}))
    assert [op for event in events for op in event.files] == [FileOp("edit", "/p/a", edits=(Edit("a", "b"),))]


def test_a_request_counts_once_whichever_record_has_it(home):
    logged = telemetry("api_response", input_token_count=100, output_token_count=10, total_token_count=110)
    apart = reply("3", counts={**COUNTS, "totalTokenCount": 114})
    events = chat(home, logged, reply("1"), reply("2"), apart)
    assert [event.usage.output for event in events if event.usage] == [10, 10, 14]


def test_archived_deleted_and_first_release_sessions(home):
    chat(home, user("kept"), folder="chats/archive")
    tmp = home / ".qwen" / "tmp" / hashlib.sha256(b"/home/dev/shop").hexdigest()
    (tmp / "chats").mkdir(parents=True)
    entries = [{"sessionId": "swept", "message": "lost"}, {"sessionId": "launch", "message": "/quit"}]
    (tmp / "logs.json").write_text(json.dumps(entries))
    messages = [{"id": "1", "type": "user", "content": "early"}, {"id": "2", "type": "qwen", "content": "Yes."}]
    (tmp / "chats" / "session-1.json").write_text(json.dumps({"sessionId": "first", "messages": messages}))
    answer = list_sessions(Scope())
    assert {(row["ref"], row["title"], row["archived"], row["transcript_gone"]) for row in answer.results} == {
        (f"qwen:{ID}", "kept", True, False), ("qwen:swept", "lost", False, True), ("qwen:first", "early", False, False),
    }  # fmt: skip
    assert ({row["cwd"] for row in answer.results}, answer.coverage.problems) == ({"/home/dev/shop"}, [])


@pytest.mark.parametrize(
    "origin", [system("parent_session", parentSessionId="p"), system("session_source", sourceType="scheduled_task")]
)
def test_the_first_prompt_of_a_spawned_or_scheduled_session_is_a_task(home, origin):
    assert prompts(chat(home, origin, user("Audit the logs."), reply("Done."), user("thanks"))) == [
        ("prompt", "thanks")
    ]


def test_an_acceptance_is_not_credited_to_the_person_where_a_hook_may_have_given_it(home):
    records = reply({"id": "c1", "name": "edit"}), telemetry("tool_call", call_id="c1", decision="accept")
    assert chat(home, *records)[-1].call.approval[:2] == (True, "person")
    (home / ".qwen" / "settings.json").write_text('{"hooks": {"PermissionRequest": [{}]}}')
    assert chat(home, *records)[-1].call.approval[:2] == (True, None)


def test_a_notebook_edit_stops_the_replay(home):
    events = chat(home, reply({"id": "c1", "name": "notebook_edit", "args": {"notebook_path": "/p/a.ipynb"}}))
    assert events[-1].files == (FileOp("edit", "/p/a.ipynb"),)


def test_transcripts_that_a_setting_moved_keep_the_backups_and_plan_left_behind(home):
    snapshot = {"trackedFileBackups": {"a": {"backupFileName": "x@v1"}}}
    chat(home, user("go"), system("file_history_snapshot", snapshots=[snapshot]))
    root = home / ".qwen"
    (home / "out").mkdir()
    (root / "projects").rename(home / "out" / "projects")
    files = {"settings.json": '{"advanced": {"runtimeOutputDir": "~/out"}}', f"file-history/{ID}/x@v1": "old"}
    for name, text in {**files, f"plans/{ID}.md": "plan"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    copies = {op.content: op.path for event in read(f"qwen:{ID}", homes=(str(home),))[0] for op in event.files}
    assert copies == {b"old": "/home/dev/shop/a", b"plan": str(root / "plans" / f"{ID}.md")}


def test_a_runtime_folder_inside_each_project_is_a_gap(home):
    chat(home, user("go"))
    (home / ".qwen" / "settings.json").write_text('{"advanced": {"runtimeOutputDir": ".qwen-out"}}')
    assert [problem.gap for problem in list_sessions(Scope()).coverage.problems] == [True]
