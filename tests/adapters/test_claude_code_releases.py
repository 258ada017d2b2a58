"""What newer releases of Claude Code, and Claude Desktop, store: records, side files, roots and settings."""

import json
import os

import pytest

from _core.adapters import adapter_of
from _core.adapters.claude_code import policy
from _core.containers.reader import Reader
from _core.engines.installing import skill_folders
from _core.model.events import FileOp, Todo
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.usage import usage
from _core.sessions.catalog import Catalog
from _core.sessions.reading import Reading
from claude_store import ClaudeSession
from support import ending, prompts, read, write_jsonl

DESKTOP = "Library/Application Support/Claude"
REFUSAL = "The user doesn't want to proceed with this tool use."


def events_of(session, kind):
    return [event for event in read(session.save().ref)[0] if event.kind == kind]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


@pytest.mark.parametrize(
    ("text", "fields", "want"),
    [
        ("ok", {}, None),
        ("ok", {"permissionDecision": {"decision": "accept", "source": "user_temporary"}}, (True, "person")),
        (
            "ok",
            {"permissionDecision": {"decision": "accept", "source": "config", "reasonType": "rule"}},
            (True, "rule"),
        ),
        (
            "ok",
            {"permissionDecision": {"decision": "accept", "source": "config", "reasonType": "mode"}},
            (True, "mode"),
        ),
        ("ok", {"permissionDecision": {"decision": "accept", "source": "config"}}, (True, None)),
        ("no", {"permissionDecision": {"decision": "reject", "source": "hook"}}, (False, "hook")),
        ("no", {"toolDenialKind": "automode-blocked"}, (False, "mode")),
        ("Permission to use Bash with command rm x has been denied.", {}, (False, "rule")),
        (REFUSAL, {}, (False, "person")),
        (REFUSAL, {"toolDenialKind": "interrupted"}, None),
    ],
)
def test_who_decided(home, text, fields, want):
    session = ClaudeSession(home).prompt("go", permissionMode="plan").call("Bash", {"command": "rm x"})
    (event,) = events_of(session.result(text, error=text != "ok", **fields), "tool_call")
    assert (event.call.action, event.call.targets, event.call.permission_mode) == ("shell", ("rm x",), "plan")
    assert (event.call.approval and event.call.approval[:2]) == want


@pytest.mark.parametrize(("text", "error", "code"), [("Exit code 2\nboom", True, 2), ("Exit code 2\n", False, None)])
def test_only_a_failure_has_an_exit_code(home, text, error, code):
    session = ClaudeSession(home).prompt("go").call("Bash", {"command": "make"}).result(text, error)
    assert [event.exit_code for event in events_of(session, "tool_result")] == [code]


def test_text_before_a_call_is_finished(home):
    session = ClaudeSession(home).prompt("go").say({"type": "text", "text": "Looking."}, "tool_use").call("Glob", {})
    assert [event.status for event in events_of(session, "assistant")] == [None]


@pytest.mark.parametrize(("text", "kind"), [("Once upon a", "assistant"), ("No response requested.", "notice")])
def test_a_synthetic_reply_is_the_agents_unless_it_is_a_stock_line(home, text, kind):
    session = ClaudeSession(home).prompt("go").reply(text)
    session.records[-1]["message"]["model"] = "<synthetic>"
    assert [event.text for event in events_of(session, kind)] == [text]


@pytest.mark.parametrize(
    ("text", "fields", "want"),
    [
        ("Implement the following plan:\n\nP", {"planContent": "P"}, []),
        ("Implement the following plan:\n\nP\n\nUser feedback on this plan: slowly", {"planContent": "P"}, ["slowly"]),
        ('<scheduled-task name="a" file="b">\nrun\n</scheduled-task>', {"origin": {"kind": "human"}}, []),
        ("wake up", {"scheduledTaskId": "t1"}, []),
        ("<user-memory-input>use tabs</user-memory-input>", {}, ["#use tabs"]),
    ],
)
def test_what_else_is_stored_under_the_users_label(home, text, fields, want):
    assert [event.text for event in events_of(ClaudeSession(home).prompt(text, **fields), "prompt")] == want


@pytest.mark.parametrize(
    ("answer", "want"),
    [
        ({"answers": {}, "response": "neither"}, ["neither"]),
        ({"answers": {"q": "[No preference]"}}, []),
        ({"answers": {"q": "A"}, "afkTimeoutMs": 60000}, []),
    ],
)
def test_a_question_that_got_no_option_for_an_answer(home, answer, want):
    twin = {"questions": [{"question": "q", "options": [{"label": "A"}]}], **answer}
    session = ClaudeSession(home).call("AskUserQuestion", {}).result(toolUseResult=twin)
    assert [event.text for event in events_of(session, "prompt")] == want


def test_tasks_are_the_todo_list(home):
    session = ClaudeSession(home).prompt("go")
    for id in "123":
        session.call("TaskCreate", {"subject": f"step {id}"}).result(f"Task #{id} created successfully")
    for id, status in (("1", "completed"), ("2", "deleted")):
        session.call("TaskUpdate", {"taskId": id, "status": status}).result()
    assert events_of(session, "tool_result")[-1].todos == (Todo("step 1", True), Todo("step 3", False))


@pytest.mark.parametrize("twin", [{}, {"original_file": "old", "updated_file": "new"}])
def test_a_notebook_edit_is_its_whole_texts_or_stops_the_replay(home, twin):
    session = ClaudeSession(home).call("NotebookEdit", {"notebook_path": "/n.ipynb"}).result(toolUseResult=twin)
    files = events_of(session, "tool_result")[0].files or events_of(session, "tool_call")[0].files
    assert files == (FileOp("edit", "/n.ipynb", before=twin.get("original_file"), after=twin.get("updated_file")),)


def test_a_plan_and_an_upload_belong_to_their_session(home):
    session = ClaudeSession(home).prompt("go", slug="red-fox").call("Write", {"file_path": "/h/plans/red-fox.md"})
    write(session.root / "plans/red-fox.md", "edited by hand")
    write(session.root / "uploads/s1/notes.txt", "from a phone")
    assert events_of(session, "snapshot")[0].files == (FileOp("backup", "/h/plans/red-fox.md", b"edited by hand"),)
    assert [event.text for event in events_of(session, "attachment")] == ["from a phone"]


def test_iterations_that_the_totals_leave_out_are_counted(home):
    session = ClaudeSession(home).prompt("go").reply("ok")
    steps = [{"type": kind, "input_tokens": 100} for kind in ("message", "advisor_message", "compaction")]
    session.records[-1]["message"]["usage"]["iterations"] = steps
    assert [event.usage.input for event in events_of(session, "usage")] == [10, 100, 100]


def test_a_relay_that_gives_every_reply_one_id(home):
    for id in ("a", "b"):
        session = ClaudeSession(home, id).prompt("one").reply("x", message_id="r").reply("y", message_id="r")
        session.prompt("two").reply("z", message_id="r").save()
    assert [row["requests"] for row in usage(Scope()).results] == [2, 2]


@pytest.mark.parametrize("name", ["s1.jsonl.superseded-17", "s1.orphaned-17-ab12cd34.jsonl"])
def test_a_transcript_that_was_set_aside_is_a_copy_of_its_session(home, name):
    earlier = ClaudeSession(home).prompt("lost").reply("ok")
    write_jsonl(earlier.path.with_name(name), earlier.records)
    ClaudeSession(home, start="2026-03-02T09:00:00").prompt("kept").reply("ok").save()
    assert list_sessions(Scope()).total == 1
    assert sorted(text for _, text in prompts(read("claude-code:s1")[0])) == ["kept", "lost"]


def test_a_session_that_moved_is_in_its_new_folder(home):
    ClaudeSession(home).prompt("go").raw(type="relocated", relocatedCwd="/new").save()
    assert list_sessions(Scope()).results[0]["cwd"] == "/new"


def test_a_neighbours_records_are_kept_and_do_not_end_the_session(home):
    host = ClaudeSession(home).prompt("mine").reply("ok")
    host.records += ClaudeSession(home, "next-door").prompt("theirs").records
    events, reading = read(host.save().ref)
    said = [(event.text, event.agent, event.marks.inherited) for event in events if event.kind == "prompt"]
    assert (said, ending(events)) == ([("mine", None, False), ("theirs", "next-door", False)], "done")
    assert "claude-code:next-door" in reading.problems[0].problem


def test_the_log_adds_a_prompt_that_the_transcript_lost(home):
    session = ClaudeSession(home).prompt("kept").reply("ok")
    entries = [("kept", 1.8e12), ("kept", 1.8e12 + 1), ("lost", 1.9e12)]
    write_jsonl(session.root / "history.jsonl", [{"display": d, "timestamp": t, "sessionId": "s1"} for d, t in entries])
    assert [(event.text, event.status) for event in events_of(session, "prompt")] == [
        ("kept", None),
        ("lost", "logged"),
    ]


def test_a_paste_that_is_swept_changes_the_stamp(home):
    line = {"display": "[Pasted text #1]", "pastedContents": {"1": {"contentHash": "c0"}}, "sessionId": "s1"}
    write_jsonl(home / ".claude/history.jsonl", [line])
    write(paste := home / ".claude/paste-cache/c0.txt", "long")
    before = Catalog(Scope()).resolve("s1").stamp
    paste.unlink()
    assert Catalog(Scope()).resolve("s1").stamp != before


def test_indexes_title_sessions_and_name_those_that_are_gone(home):
    session = ClaudeSession(home).prompt("go").reply("ok").save()
    write(session.path.with_name("sessions-index.json"), {"entries": [{"sessionId": "old", "summary": "Indexed"}]})
    for id in ("s1", "swept"):
        write(home / DESKTOP / f"claude-code-sessions/a/b/local_{id}.json", {"cliSessionId": id, "title": f"On {id}"})
    listed = {row["id"]: (row["title"], row["transcript_gone"]) for row in list_sessions(Scope()).results}
    assert listed == {"s1": ("On s1", False), "swept": ("On swept", True), "old": ("Indexed", True)}


@pytest.mark.parametrize("root", [f"{DESKTOP}/local-agent-mode-sessions/a/b/local_1/.claude", ".config/claude"])
def test_other_roots(home, root):
    ClaudeSession(home, root=root).prompt("go").save()
    assert [row["id"] for row in list_sessions(Scope()).results] == ["s1"]


@pytest.mark.parametrize(
    ("file", "settings", "want"),
    [
        ("settings.json", {"cleanupPeriodDays": 9}, (9, ["app"], {})),
        ("settings.json", {"desktopSessionCleanupPeriodDays": 90}, (30, [], {"app": 90})),
        ("remote-settings.json", {"cleanupPeriodDays": 7}, (7, [], {})),
    ],
)
def test_retention(home, file, settings, want):
    ClaudeSession(home, "app").prompt("go", entrypoint="claude-desktop").save()
    write(ClaudeSession(home).prompt("go", entrypoint="cli").save().root / file, settings)
    (store,) = Catalog(Scope()).found.stores
    retention = adapter_of(store.harness).retention(store, Reader())
    assert (retention.days, list(retention.exempt), retention.longer) == want


def test_the_systems_policy_holds_only_for_this_machines_roots(home, tmp_path, monkeypatch):
    def days(scope):
        (store,) = Catalog(scope).found.stores
        return adapter_of(store.harness).retention(store, Reader()).days

    assert os.name == "nt" or policy.system_folder() is None
    monkeypatch.setattr(policy, "system_folder", lambda: str(tmp_path / "etc"))
    write(ClaudeSession(home).prompt("go").save().root / "settings.json", {"cleanupPeriodDays": 999})
    ClaudeSession(tmp_path / "laptop").prompt("go").save()
    (tmp_path / "etc/managed-settings.d").mkdir(parents=True)
    write(tmp_path / "etc/managed-settings.json", {"cleanupPeriodDays": 14})
    assert (days(Scope()), days(Scope(homes=(str(tmp_path / "laptop"),)))) == (14, 30)
    write(tmp_path / "etc/managed-settings.d/20-legal.json", {"cleanupPeriodDays": 3})
    assert days(Scope()) == 3


def test_the_skills_folder_moves_with_the_root(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "own"))
    assert (skill_folders()["claude-code"], skill_folders()["qwen"]) == (str(home / "own/skills"), "~/.qwen/skills")


@pytest.mark.parametrize("held", [16 << 20, 2000])
@pytest.mark.parametrize("last", ["reply", "call", "result"])
def test_skimming_parses_few_lines_and_keeps_the_ending_and_the_span(home, monkeypatch, last, held):
    monkeypatch.setattr("_core.adapters.kit.skimming._MOST_HELD", held)
    session = ClaudeSession(home)
    for _ in range(3):
        session.prompt("go")
        for _ in range(20):
            session.call("Bash", {"command": "ls"}).result()
        session.reply("ok")
    del session.records[len(session.records) - ("reply", "result", "call").index(last) :]
    session.save()
    stored = Catalog(Scope()).resolve(session.ref)
    full, skimmed = Reading(stored), Reading(stored, "ending", skim=True)
    every, some = list(full), list(skimmed)
    assert (ending(some), skimmed.summary) == (ending(every), full.summary)
    assert len(some) < len(every) / 5 or held == 2000
