"""Droid's sessions."""

import json

from support import decisions, ending, of, prompts, read, write_jsonl

SESSIONS = ".factory/sessions/-work"


def message(role, *content, **more):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    return {"type": "message", "timestamp": "2026-03-02T08:05:00Z", "message": {"role": role, "content": blocks} | more}


def exchange(id, tool, arguments, output, failed=False):
    call = {"type": "tool_use", "id": id, "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
    return message("assistant", call), message("user", result)


def session(home, id, *records, tokens=None, **header):
    start = {"type": "session_start", "id": id, "title": "New Session", "owner": "dev", **header}
    write_jsonl(home / SESSIONS / f"{id}.jsonl", [start, *records])
    (home / SESSIONS / f"{id}.settings.json").write_text(json.dumps({"tokenUsage": {"inputTokens": tokens}}))
    return read(f"droid:{id}")[0]


def test_who_wrote_what(home):
    line = json.dumps({"type": "bash_result", "command": "ls", "stdout": "a.txt", "exitCode": 0})
    asked = {"questionnaire": "1. [question] Colour?\n[option] Blue\n[option] Red\n2. [question] When?"}
    answers = "1. [question] Colour?\n[answer] Blue\n\n2. [question] When?\n[answer] by May"
    events = session(
        home,
        "one",
        message("user", "<system-reminder>The date.</system-reminder>", "paint it"),
        *exchange("a", "AskUser", asked, answers),
        message("user", line),
        message("user", "Check the nightly build.", userMessageSource="automation"),
        message("user", "Error: 429 You exceeded your current quota", visibility="both"),
        {"type": "agent_turn_outcome", "turnId": "t", "reason": "error"},
    )
    assert prompts(events) == [("prompt", "paint it"), ("choice", "Blue"), ("answer", "by May"), ("command", "!ls")]
    assert ending(events) == "quota"


def test_results_and_a_saved_output(home):
    saved = home / ".factory/artifacts/tool-outputs/Grep-c-1.log"
    saved.parent.mkdir(parents=True)
    saved.write_text("the whole of it")
    events = session(
        home,
        "one",
        *exchange("a", "Execute", {"command": "false"}, "Command failed\n[Process exited with code 1]", failed=True),
        *exchange("b", "Execute", {"command": "sleep 9"}, "Error: Tool execution cancelled by user", failed=True),
        *exchange("c", "Grep", {"pattern": "x"}, f"The full result is saved to /other/tool-outputs/{saved.name}. When"),
    )
    assert decisions(events) == [("error", 1, None), ("interrupted", None, None), ("ok", None, None)]
    assert of(events, "spill", "text", "call_id") == [("the whole of it", "c")]


def test_a_compressed_session_does_not_count_its_parents_tokens_again(home):
    session(home, "one", message("user", "go"), tokens=6535)
    summary = {"type": "compaction_state", "timestamp": "2026-03-02T08:06:00Z", "summaryText": "So far."}
    events = session(home, "two", summary, message("user", "go on"), tokens=9408, parent="one")
    assert (of(events, "summary"), [event.usage.input for event in events if event.usage]) == (["So far."], [2873])


def test_each_edit_has_a_copy_of_the_file_from_before_it(full_home):
    events, _ = read("droid:26c9033a-6cc1-4100-a31d-07e27c21d3e6")
    copies = [(event.why, event.text.splitlines()[2]) for event in events if event.kind == "snapshot"]
    assert copies == [("/home/dev/shop/loyalty.py", f"POINTS_PER_EURO = {points}") for points in (1, 2)]
