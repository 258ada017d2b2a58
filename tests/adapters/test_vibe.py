"""Mistral Vibe: the recorded stores, and entries that are shaped as its source writes them."""

import json

import pytest

from support import decisions, ending, of, prompts, read, write_jsonl

START = 1_790_000_000_000


@pytest.fixture
def store(home):
    """Writes a store whose snapshot is empty, and whose journal makes these changes."""

    def write(id, *changes, identity=None, **state):
        folder = home / ".vibe/logs/session/unified" / id
        write_jsonl(folder / "CURRENT", [{"generation": "1"}])
        write_jsonl(folder / "generations/1/manifest.json", [{"recovery_journal_segment": {"path": "journal/2.jsonl"}}])
        write_jsonl(folder / "generations/1/projection-state.json", [{"snapshot": state}])
        write_jsonl(folder / "generations/1/runtime-state.json", [{"identity": identity}])
        deltas = [change if "op" in change else {"op": "append_entry", "entry": change} for change in changes]
        write_jsonl(folder / "journal/2.jsonl", [{"type": "projection_delta", "payload": {"delta": deltas}}])

    return write


def said(text, role="user", **more):
    entry = {"type": "message", "id": text, "role": role, "content": [{"type": "text", "text": text}]}
    return entry | {"turnId": "t", "source": "turn_start", "generationStatus": "completed", "createdAt": START} | more


def effect(id, code=None, detail=None, **state):
    output = {"structured_content": {"stdout": "", "returncode": code}} if code is not None else None
    detail = detail or {"kind": "tool", "toolName": "file_system.bash", "input": {"command": "make"}}
    entry = {"type": "effect", "id": id, "turnId": "t", "generationStatus": "completed", "detail": detail}
    return entry | {"state": {"status": "completed" if output else "failed", "output": output, **state}}


def test_exit_codes_and_decisions(store):
    store(
        "s",
        said("build"),
        effect("a", 2, decision="execute", approvalSource="bypass"),
        effect("b", 0, decision="execute", approvalSource="user"),
        effect("c", decision="skip", approvalSource="never"),
        effect("d", decision="skip", approvalSource="user"),
    )
    assert decisions(read("vibe:s")[0]) == [
        ("error", 2, (True, "mode")),
        ("ok", 0, (True, "person")),
        ("error", None, (False, "rule")),
        ("rejected", None, (False, "person")),
    ]


def test_the_journal_replaces_and_removes_entries_in_place(store):
    store(
        "s",
        said("one"),
        said("Hal", "assistant", generationStatus="in_progress"),
        said("two"),
        said("three", source="turn_steer"),
        {"op": "replace_entry", "id": "Hal", "entry": said("Half done.", "assistant", id="Hal")},
        {"op": "remove_entry", "id": "two"},
    )
    events, _ = read("vibe:s")
    assert [(e.text, e.form, e.status) for e in events] == [
        ("one", "prompt", None),
        ("Half done.", None, None),
        ("three", "queued", None),
    ]


def test_a_sub_agent_belongs_to_its_parent_and_a_fork_inherits(store):
    spawn = {"toolName": "agents.spawn", "childSessionId": "child-1", "input": {"task": "look", "agent": "explore"}}
    store("s", said("delegate"), effect("a", detail=spawn, status="completed"))
    store("child-1", said("look"), identity={"kind": "subagent", "parent_session_id": "s"})
    events, reading = read("vibe:s")
    assert (prompts(events), of(events, "task", "text", "agent")) == ([("prompt", "delegate")], [("look", "child-1")])
    assert reading.facts.agents["child-1"].call_id == "a"
    store(
        "f",
        said("delegate"),
        said("own", createdAt=START + 9),
        session={"parentSessionId": "s", "createdAt": START + 5},
    )
    events, reading = read("vibe:f")
    assert (reading.facts.forked_from, [event.marks.inherited for event in events]) == ("s", [True, False])


def test_a_message_log_gives_its_exit_code_and_keeps_the_harness_apart(full_home):
    events, _ = read("vibe:5e0c1f7a-3b52-4d6e-9a41-7c2f8d90b613")
    assert (decisions(events), len(of(events, "injected")), ending(events)) == ([("error", 5, None)], 1, "done")


def test_a_session_with_only_its_metadata_left_keeps_its_title(home, store):
    store("s", said("kept"))
    write_jsonl(home / ".vibe/logs/session/unified/g/meta.json", [{"title": "Lost plans"}])
    _, reading = read("vibe:g")
    assert (reading.session.gone, reading.summary.title) == (True, "Lost plans")


def test_a_tool_of_another_group_is_not_taken_for_a_built_in_one(store):
    remote = {"toolName": "drive.write_file", "input": {"path": "a", "content": "b"}}
    store("s", said("go"), effect("a", detail=remote, status="completed"))
    assert of(read("vibe:s")[0], "tool_call", "files") == [((),)]


def test_the_input_log_gives_the_prompts_that_no_session_has(store, home):
    store("s", said("kept"))
    (home / ".vibe/vibehistory").write_text(
        "".join(json.dumps(t) + "\n" for t in ("Hello Vibe!", "kept", "a\nlost one"))
    )
    assert prompts(read("vibe:prompt-history")[0]) == [("prompt", "a\nlost one")]


def test_sessions_that_a_setting_has_moved(home, store, run, tmp_path):
    store("s", said("the quince"))
    (home / ".vibe/logs/session").rename(home / "moved")
    (home / ".vibe/config.toml").write_text('[session_logging]\nsave_dir = "~/moved"\n')
    assert prompts(read("vibe:s")[0]) == [("prompt", "the quince")]
    assert run("preserve", tmp_path / "archive").code == 3
