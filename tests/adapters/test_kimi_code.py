"""Kimi Code: the traps of its format, and the protocols that the fixtures lack."""

import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from _core.model.events import FileOp
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.search import Query, search
from _core.questions.usage import usage
from _core.sessions.catalog import Catalog
from recovery_support import report, states
from support import ending, of, read, write_jsonl

ID, CWD, USER = "session_1", "/home/dev/shop", {"kind": "user"}
DONE = {"type": "turn.ended", "reason": "completed"}


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def appended(*texts, origin=USER, role="user", **fields):
    return {
        "type": "context.append_message",
        "message": {"role": role, "content": parts(*texts), "origin": origin, **fields},
    }


def prompt(*texts, origin=USER, id=None):
    opening = {"type": "turn.prompt", "input": parts(*texts), "origin": origin, "promptId": id}
    return [opening, appended(*texts, origin=origin, id=id)]


def loop(type, **fields):
    return {"type": "context.append_loop_event", "event": {"type": type, **fields}}


def said(text):
    return loop("content.part", part=parts(text)[0])


def call(name, **args):
    return loop("tool.call", toolCallId="c1", name=name, args=args)


def result(output, **fields):
    return loop("tool.result", toolCallId="c1", result={"output": output, **fields})


def steered(text, id):
    return {"type": "prompt.steered", "messageId": id, "promptIds": [id], "content": parts(text)}


def turn(text):
    return [*prompt(text), {"type": "usage.record", "usage": {"output": 1}}, said("ok"), DONE]


def store(root, records, agent="main", start=0, **state):
    folder = root / "sessions" / "wd_shop_0" / ID
    timed = [record | {"time": 1772359200000 + start + index} for index, record in enumerate(records)]
    write_jsonl(folder / "agents" / agent / "wire.jsonl", timed)
    (folder / "state.json").write_text(json.dumps(state or {"version": 2, "cwd": CWD, "lastPrompt": "x"}))
    return folder / "agents" / agent


def events_of(home, *records):
    store(home / ".kimi-code", records)
    events, reading = read(ID)
    assert reading.problems == []
    return events


def test_the_recorded_session_with_backups(full_home):
    events, reading = read("kimi-code:session_8c57e41b")
    assert Counter(event.kind for event in events) == {
        "prompt": 3, "injected": 2, "usage": 9, "file": 2, "tool_call": 6, "tool_result": 6, "assistant": 3,
        "turn_end": 3, "snapshot": 4,
    }  # fmt: skip
    assert reading.problems == []
    backup = [event for event in events if event.kind == "snapshot"][1]
    text = 'RATES = {"DE": 19, "FR": 20}\n\n\ndef vat(cents, country):\n    return cents * RATES[country] // 100\n'
    assert (backup.text, backup.files) == (text, (FileOp("backup", "/home/dev/billing-api/tax.py", text.encode()),))
    assert backup.cite.sha256 == "d7494e5fc76fe118aac95f00ebcf460e5a6e6955c7b8ecfcac004310a5a58d14"


@pytest.mark.parametrize("variable", ["KIMI_CODE_HOME", "KIMI_HOME"])
def test_overrides_and_an_older_state(tmp_path, monkeypatch, variable):
    store(tmp_path, turn("a"), workDir=CWD, archived=True, title="Mine", isCustomTitle=True)
    monkeypatch.setenv(variable, str(tmp_path))
    facts = read(ID)[1].facts
    assert (facts.cwd, facts.archived, facts.title) == (CWD, True, "Mine")


@pytest.mark.parametrize("ids", [(None, None, None), ("m1", "m2", "m3")])
def test_repeated_prompts_and_one_that_quotes_a_wrapper(home, ids):
    texts = ["go", "go", "<system-reminder>mine</system-reminder>"]
    records = [record for text, id in zip(texts, ids, strict=True) for record in (*prompt(text, id=id), DONE)]
    assert of(events_of(home, *records), "prompt") == texts


def test_steers_that_are_merged_or_never_delivered(home):
    origin = USER | {"inTurn": True}
    merged = {
        "type": "turn.steer",
        "input": parts("b", "c"),
        "origin": origin,
        "messageId": "m",
        "promptIds": ["1", "2"],
    }
    delivery = [steered("b", "1"), steered("c", "2"), appended("b", "c", origin=origin, id="m"), merged]
    events = events_of(home, *prompt("a"), *delivery, call("Bash"), steered("d", "3"), *prompt("e"))
    assert of(events, "prompt", "text", "form", "status") == [
        ("a", "prompt", None), ("b", "queued", None), ("c", "queued", None), ("d", "queued", "undelivered"),
        ("e", "prompt", None),
    ]  # fmt: skip


def test_commands_and_skill_bodies(home):
    slash = {"kind": "skill_activation", "trigger": "user-slash", "skillName": "pdf", "skillArgs": "a.pdf"}
    inline = USER | {"skillActivations": [{"skillName": "csv"}]}
    shell = appended("<bash-input>\na &amp;&amp; b &gt; c\n</bash-input>", origin={"kind": "shell_command"})
    events = events_of(home, *prompt("body", origin=slash), *prompt("other body", "export", origin=inline), shell)
    assert of(events, "prompt", "text", "form") == [
        ("/pdf a.pdf", "command"), ("export", "prompt"), ("!a && b > c", "command"),
    ]  # fmt: skip
    assert of(events, "injected", "text", "skill") == [("body", "pdf"), ("other body", "csv")]


REFUSAL = 'Tool "Write" was not run because the user rejected the approval request. Reason: not\nthere'
QUESTION = call("AskUserQuestion", questions=[{"options": [{"label": "Flat"}]}])


@pytest.mark.parametrize(
    ("records", "status", "words"),
    [
        ([call("Write"), result(REFUSAL, isError=True)], "rejected", [("feedback", "not\nthere")]),
        ([call("Bash"), result(REFUSAL)], "ok", []),
        (
            [call("ExitPlanMode"), result("User rejected the plan. Feedback:\n\nless")],
            "rejected",
            [("feedback", "less")],
        ),
        ([QUESTION, result('{"answers": {"a": "Flat", "b": "2%"}}')], "ok", [("choice", "Flat"), ("answer", "2%")]),
    ],
)
def test_the_persons_words_in_results(home, records, status, words):
    events = events_of(home, *records)
    assert (of(events, "tool_result", "status"), of(events, "prompt", "form", "text")) == ([(status,)], words)


CANCEL = {"type": "turn.cancel"}
APPROVAL = {
    "type": "interaction.request",
    "id": "i",
    "kind": "approval",
    "toolCallId": "c1",
    "request": {"action": "rm"},
}


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ([said("half"), CANCEL], "interrupted"),
        ([said("all"), loop("step.end", finishReason="end_turn"), CANCEL], "done"),
        ([APPROVAL], "awaiting_user"),
        (
            [APPROVAL, {"type": "interaction.resolved", "id": "i", "response": {"decision": "approved"}}, call("Bash")],
            "stuck_on_tool",
        ),
        ([APPROVAL, *turn("resumed")], "done"),
        ([{"type": "turn.step.retrying", "errorMessage": "no", "statusCode": 429}], "quota"),
        ([{"type": "turn.step.retrying", "errorMessage": "no", "statusCode": 503}, said("ok"), DONE], "done"),
        ([{"type": "turn.ended", "reason": "failed", "error": {"code": "loop.max_steps_exceeded"}}], "unknown"),
        ([{"type": "turn.ended", "reason": "cancelled"}, {"type": "context.undo", "count": 1}], "done"),
    ],
)
def test_endings(home, tail, expected):
    assert ending(events_of(home, *turn("one"), *prompt("two"), *tail)) == expected


@pytest.mark.parametrize("streamed", [[], [said("cut o")]])
def test_salvaged_text_is_given_once(home, streamed):
    entry = {"message": {"role": "assistant", "content": parts("cut o")}, "meta": {"source": "salvaged"}}
    events = events_of(home, *prompt("a"), CANCEL, *streamed, {"type": "agent.message.appended", "message": entry})
    assert of(events, "assistant", "text", "status") == [("cut o", "partial")]


def test_undo_counts_the_persons_standing_turns(home):
    steer = appended("s", origin=USER | {"inTurn": True})
    undo = {"type": "context.undo", "count": 1}
    events = events_of(home, *turn("a"), *turn("b"), *turn("c"), steer, undo, undo, *turn("d"))
    assert [event.text for event in events if event.kind == "prompt" and not event.marks.abandoned] == ["a", "d"]


def test_a_fork_of_a_fork_inherits_its_sub_agents_too(home):
    forked, task = {"type": "forked"}, prompt("look", origin={"kind": "system_trigger"})
    store(home / ".kimi-code", [*turn("a"), forked, *turn("b"), forked, *turn("c")])
    store(home / ".kimi-code", [appended("a"), *task, *turn("")[2:]], "agent-0")
    store(home / ".kimi-code", [*task, *turn("")[2:]], "agent-1", start=100)
    events, _ = read(ID)
    assert [(e.text, e.marks.inherited) for e in events if e.kind == "prompt"] == [
        ("a", True),
        ("b", True),
        ("c", False),
    ]
    assert [event.agent for event in events if event.usage and not event.marks.inherited] == [None, "agent-1"]


@pytest.mark.parametrize("nested", [True, False])
def test_an_imported_session_of_whole_messages(home, nested):
    given = {"name": "Write", "arguments": '{"path": "a", "content": "x"}'}
    calls = [{"id": "c1", **({"function": given} if nested else given)}]
    reply = appended("writing", role="assistant", origin=None, toolCalls=calls)
    events = events_of(
        home, prompt("a")[0], appended("a", origin=None), reply, appended("ok", role="tool", toolCallId="c1")
    )
    assert [event.kind for event in events] == ["prompt", "assistant", "tool_call", "tool_result"]
    assert (events[2].files, events[3].tool) == ((FileOp("write", "a", "x"),), "Write")


def test_an_append_is_no_whole_write(home):
    (event,) = events_of(home, call("Write", path="a", content="x", mode="append"))
    assert event.files == (FileOp("append", "a", "x"),)


def test_backups_that_are_altered_missing_oversize_or_unnamed(home):
    entries = {
        "altered": {"key": "file-history/a@v1", "contentHash": hashlib.sha256(b"true").hexdigest()},
        "missing": {"key": "../../../../state.json"},
        "huge": {"key": None, "oversize": True},
    }
    folder = store(home / ".kimi-code", [*turn("a"), {"type": "file_history.checkpoint", "entries": entries}])
    (folder / "file-history").mkdir()
    (folder / "file-history" / "a@v1").write_bytes(b"false")
    (folder / "file-history" / "b@v1").write_bytes(b"stray")
    events, reading = read(ID)
    assert of(events, "snapshot") == ["false", "stray"]
    assert [op for event in events for op in event.files] == [FileOp("backup", "", b"stray")]
    assert [problem.code for problem in reading.problems] == ["damaged", "note"]


def test_spilled_output_is_found_in_a_moved_store(home):
    folder = store(
        home / ".kimi-code", [call("Bash"), result("cut\noutput_path: C:\\old\\tasks\\bash-1\\output.log\n")]
    )
    (folder / "tasks" / "bash-1").mkdir(parents=True)
    (folder / "tasks" / "bash-1" / "output.log").write_text("whole")
    assert of(read(ID)[0], "spill", "text", "call_id") == [("whole", "c1")]


def test_a_session_without_its_wire_keeps_its_last_prompt(home):
    (store(home / ".kimi-code", [], cwd=CWD, lastPrompt="last") / "wire.jsonl").unlink()
    (home / ".kimi-code" / "sessions" / ".index-cache" / "x").mkdir(parents=True)
    assert [session.gone for session in Catalog(Scope()).select()] == [True]
    assert of(read(ID)[0], "prompt", "text", "status") == [("last", "logged")]


def test_damage_and_unknown_records_are_located(home):
    wire = store(home / ".kimi-code", [{"type": "novelty", "note": "findable"}, *turn("a")]) / "wire.jsonl"
    wire.write_bytes(wire.read_bytes()[:-9])
    events, reading = read(ID)
    assert [(problem.code, problem.line) for problem in reading.problems] == [("tail", 6), ("unknown_type", 1)]
    assert "findable" in of(events, "unknown")[0]


def used(name, output="done", note=None, **args):
    return [call(name, **args), result(output, note=note)]


def tracked(home, data, *records):
    """A turn that begins with a backup of the file `a`; `data` is None if there was no such file."""
    entry = {"key": None if data is None else "file-history/a@v1"}
    folder = store(home / ".kimi-code", [{"type": "file_history.tracked", "path": "a", "entry": entry}, *records])
    if data is not None:
        (folder / "file-history").mkdir()
        (folder / "file-history" / "a@v1").write_bytes(data)


APPENDS = [record for text in ("1\n", "2") for record in used("Write", path="a", content=text, mode="append")]


@pytest.mark.parametrize(
    ("before", "want"), [(b"0\r\n", [b"0\r\n", b"0\r\n1\n", b"0\r\n1\n2"]), (None, [b"1\n", b"1\n2"])]
)
def test_appends_are_replayed_byte_for_byte(home, tmp_path, before, want):
    tracked(home, before, *APPENDS)
    got = states(tmp_path / "out", ID)
    assert [data for data, _ in got] == want
    assert got[-1][1] == "replayed"


def test_appends_to_an_unknown_file_are_partial(home, tmp_path):
    store(home / ".kimi-code", APPENDS)
    assert states(tmp_path / "out", ID) == [(b"1\n", "partial"), (b"1\n2", "partial")]


def test_an_edit_drops_the_byte_order_mark(home, tmp_path):
    tracked(home, b"\xef\xbb\xbfx\r\n", *used("Edit", path="a", old_string="x", new_string="y"))
    assert states(tmp_path / "out", ID) == [(b"\xef\xbb\xbfx\r\n", "exact"), (b"y\r\n", "replayed")]


@pytest.mark.parametrize(
    ("output", "note", "content", "whole"),
    [
        ("1\ta\n2\t3\tb", "Total lines in file: 2. End of file reached.", "a\n3\tb\n", True),
        ("1\ta", "Total lines in file: 2.", "a", False),
        ("1\ta\\r\n2\tb", "Total lines in file: 2. End of file reached. Mixed or lone carriage-return line endings",
         "a\r\nb\n", True),
    ],
)  # fmt: skip
def test_a_read_is_whole_by_its_note(home, output, note, content, whole):
    (op,) = events_of(home, *used("Read", output, note, path="a"))[-1].files
    assert (op.content, op.whole, op.final_newline) == (content, whole, "hidden" if whole else None)


def log(root, *texts):
    name = hashlib.md5(CWD.encode()).hexdigest()
    write_jsonl(root / "user-history" / f"{name}.jsonl", [{"content": text} for text in texts])
    return f"kimi-code:input-{name}"


def test_an_input_log_that_the_sessions_account_for_is_not_listed(home):
    store(home / ".kimi-code", [*turn("sent  words"), *turn("see here")])
    log(home / ".kimi-code", "sent words", "see [image #1 (8×8)] here", "/exit", "!ls")
    assert [row["id"] for row in list_sessions(Scope()).results] == [ID]
    assert search(Scope(), Query(["sent"])).total == 1
    assert report(paths=("a",)).coverage.notes == []


def test_logged_input_that_no_session_holds_is_found_until_one_does(home):
    store(home / ".kimi-code", turn("sent"))
    ref = log(home / ".kimi-code", "sent", "/etc/hosts was never sent")
    events, reading = read(ref)
    assert (of(events, "prompt", "text", "status"), reading.facts.cwd) == (
        [("/etc/hosts was never sent", "logged")],
        CWD,
    )
    assert [row["ref"] for row in search(Scope(), Query(["never"])).results] == [ref]
    assert len(list_sessions(Scope()).results) == 2
    store(home / ".kimi-code", [*turn("sent"), *turn("/etc/hosts was never sent")])
    assert [row["id"] for row in list_sessions(Scope()).results] == [ID]


def test_a_session_in_another_copy_of_the_store_accounts_for_logged_input(home, tmp_path):
    store(tmp_path / ".kimi-code", turn("deleted here"))
    (home / ".kimi-code" / "sessions").mkdir(parents=True)
    for root in (home, tmp_path):
        log(root / ".kimi-code", "deleted here")
    hits = search(Scope(homes=(str(home), str(tmp_path))), Query(["deleted"])).results
    assert [row["ref"] for row in hits] == [f"kimi-code:{ID}"]


def test_a_dismissed_question_is_refused(home):
    output = json.dumps({"answers": {}, "note": "User dismissed the question without answering."})
    assert of(events_of(home, *used("AskUserQuestion", output)), "tool_result", "status") == [("rejected",)]


def test_a_fork_counts_the_requests_of_a_parent_that_is_gone(full_home):
    scope = Scope(harnesses=("kimi-code",))
    fork = next(row for row in list_sessions(scope).results if row["forked_from"])
    parent = next(row for row in list_sessions(scope).results if row["ref"] == fork["forked_from"])
    before = {row["ref"]: row["output"] for row in usage(scope).results}
    shutil.rmtree(next(folder for folder in Path(parent["path"]).parents if folder.name == parent["id"]))
    after = {row["ref"]: row["output"] for row in usage(scope).results}
    assert after[fork["ref"]] == before[fork["ref"]] + before[parent["ref"]] > before[fork["ref"]]


@pytest.mark.parametrize(
    ("between", "others", "listed"),
    [([], [], {ID}), (["/exit"], [], {ID, "input"}), ([], ["session_2"], {ID, "input", "session_2"})],
)
def test_input_that_was_never_sent_goes_to_its_session_if_no_other_can_have_had_it(home, between, others, listed):
    root = home / ".kimi-code"
    store(root, turn("sent"))
    write_jsonl(root / "session_index.jsonl", [{"sessionId": id, "workDir": CWD} for id in (ID, *others)])
    log(root, "sent", *between, "and then this")
    rows = {row["id"].partition("-")[0]: row for row in list_sessions(Scope()).results}
    assert (set(rows), {row["title_from"] for row in rows.values()} & {"harness"}) == (listed, set())
    assert all(row["transcript_gone"] for id, row in rows.items() if id != ID)
    unsent = [] if "input" in listed else [("and then this", "queued", "undelivered")]
    assert of(read(ID)[0], "prompt", "text", "form", "status")[1:] == unsent
    assert search(Scope(), Query(["and then"])).total == 1


def test_a_logged_command_is_found_and_lists_no_session(home):
    store(home / ".kimi-code", turn("sent"))
    log(home / ".kimi-code", "sent", "/export-md medlar.md")
    assert (search(Scope(), Query(["medlar"])).total, len(list_sessions(Scope()).results)) == (1, 1)


def test_a_migrated_session_keeps_kimi_cli_s_authors_and_failures(home):
    asked = [{"id": "c1", "function": {"name": "Shell", "arguments": '{"command": "make"}'}}]
    records = [
        appended("<system>Previous context has been compacted. Here:</system>", "We built it.", origin=None),
        appended('<notification id="n">\nBuilt\n</notification>', origin=None),
        appended("again", origin=None),
        appended(role="assistant", origin=None, toolCalls=asked),
        appended("<system>ERROR: Command failed with exit code: 2.</system>", role="tool", toolCallId="c1"),
    ]
    store(home / ".kimi-code", records, custom={"imported_from_kimi_cli": True})
    events = read(ID)[0]
    assert [event.kind for event in events[:4]] == ["compaction", "summary", "injected", "prompt"]
    assert of(events, "tool_result", "status", "exit_code") == [("error", 2)]


def test_a_call_that_awaits_approval_is_known_from_its_request(home):
    request = {"toolName": "Bash", "display": {"kind": "command", "command": "rm -r build"}}
    (event,) = [event for event in events_of(home, *prompt("a"), APPROVAL | {"request": request}) if event.call]
    assert (event.call.targets, event.call.approval.allowed, event.files) == (("rm -r build",), None, ())


def test_queued_goals_plans_and_the_older_task_folder(home):
    folder = store(home / ".kimi-code", turn("a")).parent.parent
    write_jsonl(folder / "upcoming-goals.json", [{"goals": [{"objective": "Ship it"}]}])
    for name, text in (("tasks/t/output.log", "built"), ("agents/main/plans/p.md", "a plan")):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    events = read(ID)[0]
    assert [of(events, kind)[-1] for kind in ("prompt", "spill", "snapshot")] == ["Ship it", "built", "a plan"]


def test_the_words_that_goal_resume_sends_are_not_typed(home):
    assert of(events_of(home, *turn("ship it"), *turn("Resume the active goal.")), "prompt") == ["ship it"]
