"""Kiro CLI's session logs and its classic database."""

import json

from support import decisions, ending, of, prompts, read, write_jsonl

LOGGED, CLASSIC = (f"kiro:4c7{n}d2e0-51aa-4b07-9e3c-00000000c00{n}" for n in (1, 3))
T = 1772438700


def entry(kind, *texts, **data):
    content = [{"kind": "text", "data": text} for text in texts]
    return {"version": "v1", "kind": kind, "data": {"content": content, **data}}


def session(home, *entries, **header):
    path = write_jsonl(home / ".kiro/sessions/cli/one.jsonl", entries)
    path.with_suffix(".json").write_text(json.dumps({"session_id": "one", **header}))
    return read("kiro:one")


def test_a_failed_command_and_a_stopped_one(full_home):
    assert decisions(read(LOGGED)[0]) == [("ok", None, None), ("error", 2, None)]
    events, _ = read(CLASSIC)
    assert decisions(events) == [("interrupted", None, None)]
    assert (of(events, "assistant"), of(events, "injected")) == (
        ["Removing the label folder."], ["The user interrupted the tool execution."],
    )  # fmt: skip


def test_a_fork_a_reset_and_a_steering_message(home):
    steering = '[LIVE STEERING - New message from user]\n<user_message id="steer-1">\nin blue\n</user_message>'
    events, reading = session(
        home,
        entry("Prompt", "copied", meta={"timestamp": T - 60}),
        entry("Prompt", "undone", meta={"timestamp": T}),
        entry("ResetTo", target_index=1),
        entry("Prompt", "paint it", meta={"timestamp": T + 9}),
        entry("ToolResults", steering, results={}),
        created_at="2026-03-02T08:05:00.5Z",
        parent_session_id="source",
        session_created_reason="rewind",
    )
    assert prompts(events)[2:] == [("prompt", "paint it"), ("queued", "in blue")]
    marks = [(event.marks.inherited, event.marks.abandoned) for event in events if event.kind == "prompt"]
    assert (marks[:3], reading.facts.forked_from) == ([(True, False), (False, True), (False, False)], "source")


def test_the_header_tells_of_an_error_only_in_the_last_turn(home):
    turn = {"message_ids": ["a"], "end_reason": "Error", "result": {"Err": "The monthly usage limit has been reached"}}
    state = {"conversation_metadata": {"user_turn_metadatas": [turn]}}
    first, second = entry("Prompt", "go", message_id="a"), entry("Prompt", "again", message_id="b")
    assert ending(session(home, first, session_state=state)[0]) == "quota"
    assert ending(session(home, first, second, session_state=state)[0]) == "unanswered"
