"""The traps of pi's and omp's format, and the generations that the fixtures lack."""

import contextlib
import gzip
import json
import sqlite3
from collections import Counter

import pytest

from _core.engines.recovery.patches import apply_patch
from _core.model.events import Edit, FileOp, Usage
from _core.model.scope import Scope
from _core.sessions.catalog import Catalog
from support import ending, prompts, read, write_jsonl

STEM = "2026-03-01T10-00-00-000Z_"
TITLE = {"type": "title", "v": 1, "title": "", "pad": " "}


def at(second):
    return f"2026-03-01T10:00:{second:02}.000Z"


def message(role, content="", **more):
    return {"type": "message", "message": {"role": role, "content": content, **more}}


def reply(text="ok", stop="stop", **more):
    return message("assistant", [{"type": "text", "text": text}], stopReason=stop, **more)


def call(tool, **arguments):
    return message("assistant", [{"type": "toolCall", "id": "c", "name": tool, "arguments": arguments}])


def result(tool, text="", failed=False, **details):
    return message("toolResult", text, toolCallId="c", toolName=tool, isError=failed, details=details)


def lines(entries, harness="pi", **header):
    chained = [
        {"id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "timestamp": at(n + 1), **entry}
        for n, entry in enumerate(entries)
    ]
    head = {"type": "session", "version": 3, "id": "s", "timestamp": at(0), "cwd": "/home/dev/p", **header}
    return [*[TITLE] * (harness == "omp"), head, *chained]


def save(home, entries, harness="pi", name="s", **header):
    return write_jsonl(home / f".{harness}/agent/sessions/-p/{STEM}{name}.jsonl", lines(entries, harness, **header))


def test_a_recorded_session_with_a_sub_agent(full_home):
    events, reading = read("omp:01a2ac79-15ab")
    assert Counter(event.kind for event in events) == {
        "prompt": 1, "task": 1, "thinking": 1, "assistant": 1, "tool_call": 3, "tool_result": 3, "usage": 4,
        "title": 1, "turn_end": 1,
    }  # fmt: skip
    assert reading.problems == []
    assert reading.facts.agents["Scout"].call_id == "call_171ea66e89f545849b3d1761"
    shell = next(event for event in events if event.tool == "bash")
    assert (shell.kind, shell.text, shell.agent, shell.files) == (
        "tool_call", "command: cat legacy/export.py", "Scout",
        (FileOp("shell", "/home/dev/shop", "cat legacy/export.py"),),
    )  # fmt: skip


def test_a_prompt_typed_while_busy_is_told_by_its_time(full_home):
    assert [form for form, _ in prompts(read("pi:01a2ac74-2a1a")[0])] == ["prompt", "queued"]


@pytest.mark.parametrize(("parent", "abandoned"), [("e1", "b"), (None, "ab"), ("lost", ""), ("e4", "")])
def test_only_turns_off_the_last_chain_are_abandoned(home, parent, abandoned):
    last = {**message("user", "c"), "parentId": parent}
    save(home, [message("user", "a"), reply(), message("user", "b"), reply(), last])
    events, _ = read("pi:s")
    assert "".join(e.text for e in events if e.kind == "prompt" and e.marks.abandoned) == abandoned
    assert sum(event.kind == "rewind" for event in events) == bool(abandoned)


def test_version_1_is_a_flat_list(home):
    entries = [message("user", "a"), call("edit", path="f", oldText="x", newText="y"), message("hookMessage", "h")]
    flat = [{key: value for key, value in line.items() if key not in ("id", "parentId")} for line in lines(entries)]
    write_jsonl(home / f".pi/agent/sessions/-p/{STEM}s.jsonl", flat)
    events, reading = read("pi:s")
    assert [(event.kind, event.marks.abandoned) for event in events] == [
        ("prompt", False), ("tool_call", False), ("injected", False),
    ]  # fmt: skip
    assert events[1].files == (FileOp("edit", "f", edits=(Edit("x", "y"),)),)
    assert reading.problems == []


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ('<skill name="pdf" location="/s/SKILL.md">\nbody\n</skill>\n\nsplit it', ("command", "/skill:pdf split it")),
        ('<file name="/home/dev/a">\nbody\n</file>\nexplain', ("prompt", "explain")),
        ('<skill name="x"> is a tag?', ("prompt", '<skill name="x"> is a tag?')),
        ('<file name="a">b</file>\nwhat is it', ("prompt", '<file name="a">b</file>\nwhat is it')),
    ],
)
def test_expansions_are_not_the_persons_words(home, stored, typed):
    save(home, [message("user", stored)])
    events, _ = read("pi:s")
    assert prompts(events) == [typed]
    assert sum("body" in event.text for event in events) == ("body" in stored)


@pytest.mark.parametrize(
    ("last", "want"),
    [
        ([reply("", "error", errorMessage="503: down"), reply()], "done"),
        ([reply("", "error", errorMessage="503: quota service is down")], "net_error"),
        ([reply("", "error", errorMessage="slow down", errorStatus=429)], "quota"),
        ([reply("cut", "length")], "unknown"),
        ([call("bash", command="x"), result("bash", "out\n\nCommand aborted", True)], "interrupted"),
        ([reply("", "error", errorMessage="This operation was aborted")], "interrupted"),
        ([call("bash"), reply("", "aborted", errorMessage="Previous OMP process exited before it")], "stuck_on_tool"),
        ([call("ask")], "awaiting_user"),
        ([reply(), message("bashExecution", command="ls", output="a")], "done"),
    ],
)
def test_endings(home, last, want):
    save(home, [message("user", "go"), *last], "omp")
    assert ending(read("omp:s")[0]) == want


def test_answers_are_human_and_synthetic_messages_are_not(home):
    asked = [{"selectedOptions": ["Red"], "note": "dark"}, {"selectedOptions": ["Big"], "timedOut": True}]
    entries = [message("user", "go on", synthetic=True), call("ask"), result("ask", results=asked)]
    save(home, entries, "omp")
    assert prompts(read("omp:s")[0]) == [("choice", "Red"), ("answer", "dark")]


def test_a_forks_copy_of_a_sub_agent_is_inherited(home):
    path = save(home, [message("user", "old"), {**message("user", "new"), "timestamp": at(40)}], "omp",
                timestamp=at(30), parentSession="source")  # fmt: skip
    write_jsonl(path.with_suffix("") / "Scout.jsonl", lines([reply(usage={"input": 5})], "omp"))
    events, reading = read("omp:s")
    assert [event.marks.inherited for event in events if event.kind in ("prompt", "usage")] == [True, False, True]
    assert reading.facts.forked_from == "source"


def test_a_sub_agent_without_a_file_counts_from_the_result(home):
    save(home, [call("task"), result("task", results=[{"id": "Lost", "usage": {"input": 7, "output": 2}}])], "omp")
    assert [(e.agent, e.usage) for e in read("omp:s")[0] if e.usage] == [("Lost", Usage(7, 2))]


@pytest.mark.parametrize(
    ("size", "content", "whole"), [(3, "a\nb", True), (4, "a\nb\n", True), (6, "a\r\nb\r\n", True), (90, "a\nb", False)]
)
def test_the_size_settles_what_omp_read(home, size, content, whole):
    details = {
        "displayContent": {"text": "a\nb"},
        "fileSize": size,
        "meta": {"source": {"type": "path", "value": "/f"}},
    }
    save(home, [call("read", path="f"), result("read", **details)], "omp")
    assert read("omp:s")[0][1].files == (FileOp("read", "/f", content, whole=whole),)


def test_a_cut_read_is_not_whole(home):
    save(home, [call("read", path="f"), result("read", "a\n\n[9 more lines in file. Use offset=2 to continue.]")])
    assert read("pi:s")[0][1].files == (FileOp("read", "f", "a", whole=False),)


def test_omps_numbered_diff_replays_where_the_texts_are_left_out(home):
    diff = " 1|a\n-2|b\n+2|B\n+3|B2\n 3|c\n 5|e\n-6|f"
    save(home, [call("edit", input="…"), result("edit", path="/f", diff=diff)], "omp")
    (op,) = read("omp:s")[0][1].files
    assert apply_patch("a\nb\nc\nd\ne\nf\n", op.content) == "a\nB\nB2\nc\nd\ne\n"


def test_the_log_adds_only_what_transcripts_lack(home):
    save(home, [message("user", "kept"), message("bashExecution", command="ls")], "omp")
    rows = [("kept", "s"), ("!ls", "s"), ("/tree", "s"), ("lost words", "deleted"), ("/exit", "launch")]
    with contextlib.closing(sqlite3.connect(home / ".omp/agent/history.db")) as database, database:
        database.execute("CREATE TABLE history (prompt, session_id, created_at, cwd)")
        database.executemany("INSERT INTO history VALUES (?, ?, 1772359260, '/home/dev/p')", rows)
    assert {ref: s.gone for ref, s in Catalog(Scope()).found.sessions.items()} == {"omp:s": False, "omp:deleted": True}
    assert [text for _, text in prompts(read("omp:s")[0])] == ["kept", "!ls", "/tree"]
    events, reading = read("omp:deleted")
    assert ([(e.text, e.status) for e in events], reading.facts.cwd) == ([("lost words", "logged")], "/home/dev/p")


@pytest.mark.parametrize("cut", [0, 6])
def test_omps_gzip_archive(home, cut):
    path = home / f".omp/agent/archive/sessions/-p/{STEM}s.jsonl.gz"
    path.parent.mkdir(parents=True)
    packed = gzip.compress("".join(json.dumps(line) + "\n" for line in lines([message("user", "a")], "omp")).encode())
    path.write_bytes(packed[: len(packed) - cut])
    events, reading = read("omp:s")
    assert (prompts(events), reading.session.archived) == ([("prompt", "a")], True)
    assert [problem.gap for problem in reading.problems] == [True] * bool(cut)


@pytest.mark.parametrize(("variable", "inside"), [("DIR", "sessions/-p"), ("SESSION_DIR", "")])
def test_a_folder_that_both_harnesses_write_to(home, monkeypatch, variable, inside):
    monkeypatch.setenv(f"PI_CODING_AGENT_{variable}", str(home / "own"))
    for harness in ("pi", "omp"):
        write_jsonl(home / "own" / inside / f"{STEM}by-{harness}.jsonl", lines([message("user", "a")], harness))
    write_jsonl(home / "own" / inside / "named.jsonl", lines([message("user", "a")]))
    assert set(Catalog(Scope()).found.sessions) == {"pi:by-pi", "pi:s", "omp:by-omp"}


def test_the_session_dir_setting_and_profiles(home):
    write_jsonl(home / ".pi/agent/settings.json", [{"sessionDir": "~/logs"}])
    write_jsonl(home / f"logs/{STEM}a.jsonl", lines([]))
    write_jsonl(home / f".omp/profiles/job/agent/sessions/-p/{STEM}b.jsonl", lines([]))
    assert set(Catalog(Scope()).found.sessions) == {"pi:a", "omp:b"}


@pytest.mark.parametrize(
    ("text", "details", "code", "approval"),
    [
        ("boom\n\nCommand exited with code 3", {}, 3, None),
        ("boom", {"exitCode": 4}, 4, None),
        ("Tool call denied by user: bash", {}, None, (False, "person")),
        ('Tool "bash" is blocked by user policy.', {}, None, (False, "rule")),
    ],
)
def test_a_failed_or_refused_command(home, text, details, code, approval):
    save(home, [call("bash", command="make"), result("bash", text, True, **details)], "omp")
    asked, answered = read("omp:s")[0]
    assert (answered.exit_code, asked.call.approval and asked.call.approval[:2]) == (code, approval)
