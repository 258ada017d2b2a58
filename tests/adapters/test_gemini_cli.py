import hashlib
import json
import os
from collections import Counter

import pytest

from _core.adapters import adapter_of
from _core.containers.reader import Reader
from _core.model.events import FileOp, Todo, Usage
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.triage import triage
from _core.sessions.catalog import Catalog
from _core.sessions.endings import EndingTracker
from opencode_store import git_object, git_tree
from recovery_support import states
from support import of, prompts, read, write_jsonl

ID = "aaaaaaaa-1111-4111-8111-111111111111"
REF = f"gemini-cli:{ID}"
HEADER = {"sessionId": ID, "projectHash": "0", "startTime": "2026-03-02T08:00:00Z", "kind": "main"}
CANNED = [{"text": "Got it. Thanks for the additional context!"}]


def at(second):
    return f"2026-03-02T08:{second // 60:02}:{second % 60:02}Z"


def user(number, *texts, **more):
    return {
        "id": f"m{number}",
        "timestamp": at(number),
        "type": "user",
        "content": [{"text": t} for t in texts],
        **more,
    }


def reply(number, text="", *calls):
    tokens = {"input": 100, "output": 10, "cached": 60, "thoughts": 5, "total": 115}
    message = {"id": f"m{number}", "timestamp": at(number), "type": "gemini", "content": text}
    return {**message, "tokens": tokens, "model": "gemini-2.5-pro", "toolCalls": list(calls)}


def made_up(number, parts):
    return {"id": f"m{number}", "timestamp": at(number), "type": "gemini", "content": parts}


def call(tool, args, response, status="success", **more):
    result = [{"functionResponse": {"id": f"{tool}-1", "name": tool, "response": response}}]
    return {"id": f"{tool}-1", "name": tool, "args": args, "status": status, "result": result, **more}


@pytest.fixture
def project(home):
    folder = home / ".gemini" / "tmp" / "shop"
    (folder / "chats").mkdir(parents=True)
    (folder / ".project_root").write_text("/home/dev/shop")
    return folder


def chat(project, *records):
    write_jsonl(project / "chats" / "session-2026-03-02T08-00-aaaaaaaa.jsonl", [HEADER, *records])
    return read(REF)[0]


def log(project, *entries):
    rows = [{"sessionId": id, "type": "user", "message": text, "timestamp": at(time)} for id, time, text in entries]
    (project / "logs.json").write_text(json.dumps(rows))


def ending():
    return triage(Scope()).results[0]["ending"]


def test_a_recorded_session_gives_each_event_once(full_home):
    events, reading = read("gemini-cli:f0d58cb2")
    assert Counter(event.kind for event in events) == {
        "prompt": 5, "injected": 2, "thinking": 1, "assistant": 4, "usage": 4, "tool_call": 1, "tool_result": 1,
        "attachment": 1, "title": 1,
    }  # fmt: skip
    assert reading.problems == []
    assert [text for form, text in prompts(events) if form == "command"] == ["wc -l tax.py", "/quit"]
    event = next(event for event in events if event.kind == "tool_call")
    assert (event.text, event.tool, event.call_id, event.time, event.files) == (
        "command: cat ci.log # red-build-triage",
        "run_shell_command",
        "run_shell_command__run_shell_command_1798190338386_0",
        1798190338.672,
        (FileOp("shell", "/home/dev/billing-api", "cat ci.log # red-build-triage"),),
    )


def test_what_a_cancelled_command_had_printed_is_kept(full_home):
    (result,) = [event for event in read("gemini-cli:64cc43b1")[0] if event.kind == "tool_result"]
    assert (result.status, result.text.splitlines()[-1]) == ("interrupted", "reindex-started")


@pytest.mark.parametrize("whole_list", [False, True])
def test_compaction_copies_are_dropped_and_a_repeated_prompt_stays(project, whole_list):
    copies = [user(3, "notes\n<state_snapshot>x</state_snapshot>"), made_up(4, CANNED), user(5, "go on")]
    copies.append(made_up(6, [{"text": "Going."}]))
    change = [{"$set": {"messages": copies}}] if whole_list else [*copies, {"$patch": {"removeIds": ["m1", "m2"]}}]
    events = chat(project, user(1, "go on"), reply(2, "Going."), *change, user(7, "go on"), reply(8, "Going."))
    kinds = [event.kind for event in events if event.kind != "usage"]
    assert kinds == ["prompt", "assistant", "compaction", "summary", "prompt", "assistant"]


def test_a_rewind_marks_what_it_drops(project):
    events = chat(project, user(1, "one"), reply(2, "1"), user(3, "two"), {"$rewindTo": "m3"})
    assert [(e.text, e.marks.abandoned) for e in events if e.kind == "prompt"] == [("one", False), ("two", True)]
    assert ending() == "done"


def test_the_cli_s_own_rollback_of_a_stopped_turn_is_no_rewind(project):
    stopped = {"id": "m4", "timestamp": at(4), "type": "info", "content": "Request cancelled."}
    rollback = ({"$rewindTo": "m3"}, {"$set": {"lastUpdated": at(4)}})
    events = chat(project, user(1, "one"), reply(2, "1"), user(3, "two"), stopped, *rollback)
    assert [event.kind for event in events if event.marks.abandoned or event.kind == "rewind"] == []
    assert ending() == "interrupted"


@pytest.mark.parametrize("nudge", ["System: Potential loop detected. Details: x", "Please continue."])
def test_a_nudge_does_not_repeat_the_prompt_that_it_displays(project, nudge):
    log(project, (ID, 1, "go"))
    events = chat(project, user(1, "go"), user(2, nudge, displayContent=[{"text": "go"}]), reply(3, "ok"))
    assert prompts(events) == [("prompt", "go")]


def test_a_tagged_block_that_was_answered_is_a_prompt_without_the_log(project):
    setup = "<session_context>\nThis is the Gemini CLI. We are setting up the context.\n</session_context>"
    pasted = "<session_context>is this mine?</session_context>"
    assert prompts(chat(project, user(1, setup), user(2, pasted), reply(3, "ok"))) == [("prompt", pasted)]


@pytest.mark.parametrize("switch", ["/clear", "/resume"])
def test_input_logged_under_the_launch_s_id_goes_to_the_session_that_got_it(project, switch):
    launch = "bbbbbbbb-1111-4111-8111-111111111111"
    first = [HEADER | {"sessionId": launch}, user(1, "go"), reply(2, "ok")]
    write_jsonl(project / "chats" / "session-2026-03-02T08-00-bbbbbbbb.jsonl", first)
    log(project, (launch, 1, "go"), (launch, 10, switch), (launch, 20, "go"), (launch, 30, "/quit"))
    assert prompts(chat(project, user(20, "go"), reply(21, "ok"))) == [("prompt", "go"), ("command", "/quit")]
    assert prompts(read(launch)[0]) == [("prompt", "go"), ("command", switch)]


def test_the_harness_s_own_words_are_human_only_when_typed(project):
    pasted = "<session_context>\nwhy is this here?\n</session_context>"
    log(project, (ID, 6, pasted))
    events = chat(
        project,
        user(1, "<hook_context>lint first</hook_context>\n\n<state_snapshot> is what?"),
        reply(2, "A tag."),
        user(3, "Please continue."),
        {"$set": {"sessionId": ID}},
        user(4, "Please continue."),
        user(5, "Review the diff carefully.", displayContent=[{"text": "/review"}]),
        user(6, pasted),
    )
    assert prompts(events) == [
        ("prompt", "<state_snapshot> is what?"), ("prompt", "Please continue."), ("command", "/review"),
        ("prompt", pasted),
    ]  # fmt: skip


def test_answers_feedback_and_refusals(project):
    questions = [{"question": "Unit?", "options": [{"label": "kg"}]}, {"question": "Name?", "type": "text"}]
    asked = call("ask_user", {"questions": questions}, {"output": '{"answers":{"0":"kg","1":"箱子"}}'})
    plan = call("exit_plan_mode", {}, {"output": "Plan rejected. User feedback: smaller\n\nThe plan is stored at: p"})
    denied = {"error": "[Operation Cancelled] Reason: User denied execution."}
    refused = call("write_file", {"file_path": "a", "content": "x"}, denied, "cancelled")
    events = chat(project, user(1, "go"), reply(2, "", asked), reply(3, "", plan), reply(4, "", refused))
    assert prompts(events)[1:] == [("choice", "kg"), ("answer", "箱子"), ("feedback", "smaller")]
    assert [event.status for event in events if event.kind == "tool_result"] == ["ok", "rejected", "rejected"]


def test_todos_and_skills(project):
    todos = call("write_todos", {"todos": [{"description": "ship", "status": "completed"}]}, {"output": "ok"})
    skill = call("activate_skill", {"name": "pdf"}, {"output": "ok"})
    calls = [event for event in chat(project, reply(1, "", todos, skill)) if event.kind == "tool_call"]
    assert [(event.todos, event.skill) for event in calls] == [((Todo("ship", True),), None), (None, "pdf")]


def changed(number, tool, before, after, snippet, **arguments):
    display = {"filePath": "/p/a", "originalContent": before, "newContent": after, "isNewFile": not before}
    output = {"output": f"Done. Here is the updated code:\n{snippet}"}
    return reply(number, "", call(tool, {"file_path": "a", **arguments}, output, resultDisplay=display))


def test_an_edit_hides_its_line_ends_so_it_is_never_exact(project, tmp_path):
    edit = changed(2, "replace", "a\n", "b\n", "b\n", old_string="a", new_string="b")
    chat(project, edit)
    assert states(tmp_path / "alone", REF) == [(b"a\n", "replayed"), (b"b\n", "replayed")]
    chat(project, changed(1, "write_file", "", "a\r\n", "a\r\n", content="a\r\n"), edit)
    assert states(tmp_path / "known", REF) == [(b"a\r\n", "exact"), (b"b\r\n", "replayed")]


def test_a_write_keeps_the_line_ends_of_the_file_that_it_replaces(project, tmp_path):
    chat(project, changed(1, "write_file", "a\r\n", "b\n", "b\n", content="b\n"))
    assert states(tmp_path / "out", REF) == [(b"a\r\n", "exact"), (b"b\r\n", "exact")]


def test_what_a_resume_adds_to_a_killed_call_is_neither_a_call_nor_a_reply(project):
    words = "Command execution was interrupted or cancelled before completion. It may have run."
    ended = call("run_shell_command", {"command": "make"}, {"output": words, "error": "Operation interrupted."})
    events = chat(
        project,
        user(1, "build"),
        reply(2, "", {**ended, "status": "scheduled", "result": None}),
        user(3, content=ended["result"]),
        {"$patch": {"updates": [{"id": "m2", "toolCalls": [{"id": ended["id"], "result": ended["result"]}]}]}},
        made_up(4, [{"text": "[The previous response was interrupted before it completed.]"}]) | {"tokens": None},
    )
    assert [(event.kind, event.status) for event in events[2:]] == [
        ("tool_call", None), ("tool_result", "interrupted"), ("notice", None),
    ]  # fmt: skip
    assert ending() == "interrupted"


def test_a_cut_read_is_not_whole(project):
    output = "\nIMPORTANT: The file content has been truncated.\nStatus: 1-1\n\n--- FILE CONTENT (truncated) ---\nfirst"
    events = chat(project, reply(1, "", call("read_file", {"file_path": "/p/a"}, {"output": output})))
    assert events[-1].files == (FileOp("read", "/p/a", "first", whole=False),)


def test_spilled_output_is_found_by_name_and_the_display_stands_in_for_it(project):
    output = r"Output too large. For full output see: C:\Users\dev\.gemini\tmp\shop\tool-outputs\big_1.txt"
    message = reply(1, "", call("run_shell_command", {"command": "seq"}, {"output": output}, resultDisplay="1 2 3"))
    assert chat(project, message)[-1].text == f"{output}\n1 2 3"
    (project / "tool-outputs").mkdir()
    (project / "tool-outputs" / "big_1.txt").write_text("1 2 3")
    assert [(e.kind, e.text) for e in chat(project, message)[-2:]] == [("tool_result", output), ("spill", "1 2 3")]
    session = Catalog(Scope()).resolve(REF)
    assert adapter_of(session.store.harness).side_files(session, Reader()) == [
        str(project / "tool-outputs" / "big_1.txt")
    ]


def test_a_json_session_in_a_hashed_folder_that_was_resumed_as_jsonl(home):
    folder = home / ".gemini" / "tmp" / hashlib.sha256(b"/home/dev/old").hexdigest()
    old = [{**user(1), "content": "see @a\n--- Content from referenced files ---\nsecret"}, reply(2, "Seen.")]
    (folder / "chats").mkdir(parents=True)
    (folder / "chats" / "session-2026-03-02T08-00-aaaaaaaa.json").write_text(json.dumps({**HEADER, "messages": old}))
    (home / ".gemini" / "projects.json").write_text(json.dumps({"projects": {"/home/dev/old": "old"}}))
    events = chat(folder, *old, user(3, "more"))
    assert prompts(events) == [("prompt", "see @a"), ("prompt", "more")]
    assert [event.usage for event in events if event.usage] == [Usage(40, 15, 60, model="gemini-2.5-pro")]
    assert [(row["cwd"], row["copies"]) for row in list_sessions(Scope()).results] == [("/home/dev/old", [])]


def test_a_deleted_session_survives_in_the_log_and_a_mere_launch_does_not(project):
    log(project, (ID, 1, "Explain dunning."), (ID, 2, "/quit"), ("launch", 3, "/quit"))
    (row,) = list_sessions(Scope()).results
    assert (row["ref"], row["cwd"], row["transcript_gone"]) == (REF, "/home/dev/shop", True)
    assert prompts(read(REF)[0]) == [("prompt", "Explain dunning."), ("command", "/quit")]


def test_a_saved_chat_is_a_session(project):
    history = [
        {"role": "user", "parts": [{"text": "This is the Gemini CLI. We are setting up the context for our chat."}]},
        {"role": "model", "parts": [{"text": "Got it. Thanks for the context!"}]},
        {"role": "user", "parts": [{"text": "list"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "ls", "response": {"output": "a.py"}}}]},
        {"role": "model", "parts": [{"text": "One file."}]},
    ]
    (project / "checkpoint-draft.json").write_text(json.dumps(history))
    events, reading = read("gemini-cli:saved-shop-draft")
    assert [event.kind for event in events] == ["injected", "prompt", "tool_call", "tool_result", "assistant"]
    assert (reading.facts.title, events[2].call_id) == ("draft", events[3].call_id)


def test_a_damaged_header_loses_neither_the_id_nor_the_prompts(project):
    log(project, (ID, 1, "hello"))
    chat(project, user(1, "hello"), reply(2, "Hi."))
    (path,) = (project / "chats").iterdir()
    path.write_bytes(b"\0" * 60 + path.read_bytes()[60:])
    events, reading = read(REF)
    assert prompts(events) == [("prompt", "hello")]
    assert {problem.code for problem in reading.problems} == {"damaged"}


@pytest.mark.parametrize(("policy", "days"), [({}, 30), ({"maxAge": "2w"}, 14), ({"enabled": False}, None)])
def test_retention(project, home, policy, days):
    (home / ".gemini" / "settings.json").write_text(json.dumps({"general": {"sessionRetention": policy}}))
    chat(project, user(1, "hello"))
    session = Catalog(Scope()).resolve(REF)
    retention = adapter_of(session.store.harness).retention(session.store, Reader())
    assert (retention and retention.days) == days


def test_retention_by_count_in_settings_with_comments_under_a_system_policy(project, home, tmp_path, monkeypatch):
    (home / ".gemini" / "settings.json").write_text('{"general": {"sessionRetention": {"maxCount": 2}}} // "mine"')
    (tmp_path / "system.json").write_text('{"general": {"sessionRetention": {"maxAge": "7d"}}}')
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(tmp_path / "system.json"))
    for age, (folder, id) in enumerate([("shop", "new"), ("shop", "mid"), ("shop", "old"), ("other", "alone")]):
        path = write_jsonl(project.parent / folder / "chats" / f"session-{id}.jsonl", [HEADER | {"sessionId": id}])
        os.utime(path, (1e9 - age,) * 2)
    store = Catalog(Scope()).resolve("gemini-cli:new").store
    retention = adapter_of(store.harness).retention(store, Reader())
    assert (retention.days, retention.surplus) == (7, {"old"})


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("Output: Exit Code: 9\nok\nProcess Group PGID: 5", 0),
        ("Output: x\nSignal: 9\nProcess Group PGID: 5", None),
        ("Stdout: x\nExit Code: 2\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 5", 2),
        ("Command moved to background (PID: 5).", None),
    ],
)
def test_only_the_lines_after_the_output_give_the_exit_code(project, output, code):
    ran = call("run_shell_command", {"command": "x"}, {"output": output})
    assert chat(project, reply(1, "", ran))[-1].exit_code == code


@pytest.mark.parametrize(("error", "by"), [("denied by policy.", "rule"), ("blocked: no", "hook")])
def test_a_denial_names_its_source(project, error, by):
    denied = call("run_shell_command", {"command": "x"}, {"error": f"Tool execution {error}"}, "error")
    assert chat(project, reply(1, "", denied))[-2].call.approval[:2] == (False, by)


def test_what_a_hook_or_a_background_command_sends_is_not_typed(project):
    shown = {"displayContent": [{"text": "fix it"}]}
    finished = "Background execution update:\n<background_output>\nbuilt\n</background_output>"
    events = chat(project, user(1, "fix it"), reply(2, "ok"), user(3, "Run the linter.", **shown), user(4, finished))
    assert prompts(events) == [("prompt", "fix it")]


def test_a_prompt_that_the_transcript_lost_from_its_end_is_no_command(project):
    log(project, (ID, 1, "one"), (ID, 60, "two"))
    assert prompts(chat(project, user(1, "one"), reply(2, "1"))) == [("prompt", "one"), ("prompt", "two")]


def test_a_sub_agent_that_completes_its_task_is_done(full_home):
    events, reading = read("gemini-cli:69189fa5")
    tracker = EndingTracker(*reading.facts.agents)
    for event in events:
        tracker.see(event)
    assert tracker.final.ending == "done"


@pytest.mark.parametrize("described", [True, False])
def test_a_checkpoint_gives_the_bytes_before_an_edit(project, home, tmp_path, described):
    git = home / ".gemini" / "history" / "shop" / ".git"
    tree = git_tree(git / "objects", {"a": b"quince\r\n", "other": b"not this session's"})
    commit = git_object(git / "objects", "commit", f"tree {tree}\n".encode())
    arguments = {"file_path": "a", "old_string": "quince", "new_string": "fig"}
    if described:
        saved = {"toolCall": {"name": "replace", "args": arguments}, "commitHash": commit, "messageId": f"{ID}####0"}
        write_jsonl(project / "checkpoints" / "a-replace.json", [saved])
    else:
        (git / "logs").mkdir()
        (git / "logs" / "HEAD").write_text(
            f"{'0' * 40} {commit} G <g> 1772438402 +0000\tcommit: Snapshot for replace\n"
        )
    chat(project, user(1, "go"), reply(2, "", call("replace", arguments, {"output": "ok"}, timestamp=at(9))))
    assert states(tmp_path / "out", REF)[0] == (b"quince\r\n", "exact")
    assert of(read(REF)[0], "snapshot") == ["quince\r\n"]


def test_a_plan_is_a_stored_copy(project):
    (project / ID / "plans").mkdir(parents=True)
    (plan := project / ID / "plans" / "vat.md").write_text("# Raise it")
    assert chat(project, user(1, "plan"))[-1].files == (FileOp("backup", str(plan), b"# Raise it"),)
