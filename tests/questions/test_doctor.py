"""The doctor, and its content-free outline."""

import json
import os
import re
import time

from _core.adapters import harnesses
from _core.model.scope import Scope
from _core.questions.health import doctor
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.shapes import fingerprint
from claude_store import ClaudeSession


def test_it_names_damage_drift_index_and_retention(home, run):
    old = ClaudeSession(home, "old").prompt("soon gone").raw(type="novelty").save()
    torn = ClaudeSession(home, "torn").prompt("hi").save()
    torn.path.write_bytes(torn.path.read_bytes() + b"garbage\n")
    os.utime(old.path, (time.time() - 8 * 86400,) * 2)
    (old.root / "settings.json").write_text('{"cleanupPeriodDays": 10}')
    (old.path.parent / "sessions-index.json").write_text('{"entries": [{"sessionId": "old"}, {"sessionId": "ghost"}]}')
    rows = {row["harness"]: row for row in doctor(Scope()).results}
    row, (store,) = rows["claude-code"], rows["claude-code"]["stores"]
    assert (row["status"], row["sessions"], row["unknown_types"]) == ("gaps", 3, {"novelty": 1})
    assert [(problem["path"], problem["line"]) for problem in row["unreadable"]] == [(str(torn.path), 2)]
    assert (store["index"]["not_indexed"], store["index"]["indexed_but_missing"]) == (["torn"], ["ghost"])
    assert (store["retention"]["days"], [entry["ref"] for entry in store["retention"]["expiring"]]) == (10, [old.ref])
    assert (rows.keys(), rows["codex"]["status"]) == (harnesses().keys(), "absent")
    assert all(word in run("doctor").out for word in ("novelty", "ghost", "soon gone", "No store: codex"))
    assert str(home / ".codex") in run("doctor", "--harness", "codex").out


def test_many_harnesses_get_a_line_each_after_the_answer(full_home, run):
    (full_home / ".codex/brand-new").write_text("private")
    out = run("doctor").out
    assert "something is new to this tool in codex" in out.splitlines()[0]
    assert (len(out) < 2500, ".codex/brand-new" in out, "private" in out) == (True, True, False)


def test_the_outline_shows_shapes_and_no_content(home):
    session = ClaudeSession(home, "private-id", cwd="/home/dev/private").prompt("private words", newField=1)
    session.call("private_tool", {"type": "private", "private_key": 1})
    session.result(toolUseResult={"type": "text", "answers": {"private": "private"}})
    session.raw(type="file-history-snapshot", snapshot={"trackedFileBackups": {"private": {"type": "x"}}}).save()
    answer = fingerprint(Scope())
    assert "private" not in json.dumps(answer.as_json()) and str(home) not in json.dumps(answer.as_json())
    assert "newField:number" in next(row["keys"] for row in answer.results if row["shape"] == "line(user)")


def test_the_outline_of_every_harness_holds_no_prompt_path_or_id(full_home):
    answer = fingerprint(Scope())
    outline = json.dumps(answer.as_json(), ensure_ascii=False)
    assert {row["harness"] for row in answer.results} == set(harnesses()) - {"aider"}  # Markdown has no keys
    assert [
        row for row in extract_prompts(Scope(), Selection()).results if len(row["text"]) > 12 and row["text"] in outline
    ] == []
    assert not re.search(r"/home|[0-9a-f]{8}", outline)


def test_launches_without_a_conversation_explain_the_store_s_count(home, run):
    ClaudeSession(home).prompt("hello").reply("hi").save()
    ClaudeSession(home, "launch").raw(type="file-history-snapshot", snapshot={}).save()
    assert "claude-code: ok; 1 session, and 1 more with no conversation" in run("doctor").out
