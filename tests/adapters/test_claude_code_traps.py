"""Typed markers, the input queue, forks and sub-agents, in the shapes that releases 2.0 to 2.1 give them."""

import pytest

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import Triage, triage
from _core.questions.usage import usage
from claude_store import ClaudeSession
from support import read, write_jsonl

TYPED = {"origin": {"kind": "human"}, "promptSource": "typed"}
MARKERS = (
    "[Request interrupted by user]",
    "<system-reminder>be brief</system-reminder>",
    "<command-name>/foo</command-name>",
    "<bash-input>ls</bash-input>",
    "<task-notification>this</task-notification> means what?",
    "Unknown slash command: foo is what it said",
)
NOTICE = "<task-notification>\n<task-id>b1</task-id>\n</task-notification>"


def prompts(*refs, keys=("kind", "text")):
    return [tuple(row[key] for key in keys) for row in extract_prompts(Scope(), Selection(refs)).results]


def queue(session, *operations):
    for operation, _, content in (text.partition(" ") for text in operations):
        session.raw(type="queue-operation", operation=operation, timestamp=session.tick(), content=content or None)
    return session


def pasted(text):
    return f'\n\n<pasted_content id="7">\n{text}\n</pasted_content id="7">\n'


def copy_into(fork, parent):
    fork.records += [{**record, "sessionId": fork.id} for record in parent.records if "uuid" in record]
    fork.parent = parent.parent
    return fork


@pytest.mark.parametrize("text", MARKERS)
@pytest.mark.parametrize("fields", [{"thinkingMetadata": {}}, {"permissionMode": "default", "entrypoint": "cli"}])
def test_the_input_box_s_settings_show_that_a_marker_was_typed(home, text, fields):
    ClaudeSession(home).prompt(text, **fields).reply("ok").prompt(NOTICE, **fields).save()
    assert prompts() == [("prompt", text)]


@pytest.mark.parametrize("text", MARKERS)
@pytest.mark.parametrize("fields", [{}, {"promptSource": "sdk"}])
def test_a_marker_given_on_the_command_line(home, text, fields):
    queue(ClaudeSession(home), f"enqueue {text}", "dequeue").prompt(text, **fields).save()
    assert prompts() == [("headless", text)]


def test_markers_known_only_from_the_queue(home):
    queue(ClaudeSession(home).prompt("go"), *(f"enqueue {text}" for text in (*MARKERS, NOTICE))).save()
    assert prompts()[1:] == [("queued", text) for text in MARKERS]


def test_a_queued_shell_line_is_one_command(home):
    session = queue(ClaudeSession(home).prompt("go"), "enqueue echo q", "dequeue").reply("ok")
    session.prompt("<bash-input>echo q</bash-input>").save()
    assert prompts() == [("prompt", "go"), ("command", "!echo q")]


def test_a_prompt_lost_in_the_queue_and_typed_again_is_there_twice(home):
    session = queue(ClaudeSession(home).prompt("go"), "enqueue later").reply("ok").prompt("later")
    queue(session, "enqueue last", "remove").reply("ok").save()
    assert prompts(keys=("text", "delivered")) == [("go", True), ("later", False), ("later", True), ("last", True)]


@pytest.mark.parametrize(("sent", "want"), [("wait", ["go", "wait"]), ("wait, no", ["go", "wait", "wait, no"])])
def test_a_prompt_taken_back_and_sent_unchanged_was_typed_once(home, sent, want):
    queue(ClaudeSession(home).prompt("go"), "enqueue wait", "popAll wait").prompt(sent).save()
    assert [text for _, text in prompts()] == want


def test_an_absorbed_prompt_keeps_its_place_in_the_order_typed(home):
    session = queue(
        ClaudeSession(home).prompt("go"), "enqueue one", "enqueue /etc/two", "enqueue three", "remove", "remove"
    )
    for text in ("one", "three"):
        session.add("attachment", attachment={"type": "queued_command", "prompt": text})
    queue(session.reply("ok"), "dequeue").prompt("/etc/two").save()
    assert [text for _, text in prompts()] == ["go", "one", "/etc/two", "three"]


def test_a_prompt_that_a_hook_blocked(home):
    notice = "UserPromptSubmit operation blocked by hook:\n[check]: no\n\n\nOriginal prompt: my key is x"
    session = ClaudeSession(home).prompt("go").reply("ok").add("system", subtype="informational", content=notice).save()
    assert prompts(keys=("text", "delivered")) == [("go", True), ("my key is x", False)]
    assert search(Scope(), Query(["my key"])).total == 1
    assert triage(Scope(), Triage(refs=[session.ref])).results[0]["ending"] == "done"


def test_pastes_side_by_side_and_before_a_blank_line(home):
    ClaudeSession(home).prompt(pasted("a") + pasted("b") + "\n\nand?", **TYPED).save()
    assert prompts() == [("prompt", "ab\n\nand?")]


@pytest.mark.parametrize(("cached", "want"), [(True, "see a\nb\nwhy?"), (False, "see a\nbwhy?")])
def test_the_log_restores_the_line_end_that_a_paste_s_wrapper_hides(home, cached, want):
    session = ClaudeSession(home).prompt("see " + pasted("a\nb") + "\nwhy?", **TYPED).save()
    line = {"display": "see [Pasted text #1 +2 lines]why?", "pastedContents": {"1": {"contentHash": "c0"}}}
    write_jsonl(session.root / "history.jsonl", [{**line, "sessionId": "s1"}])
    if cached:
        (session.root / "paste-cache").mkdir()
        (session.root / "paste-cache" / "c0.txt").write_bytes(b"a\nb\n")
    assert (prompts(), read(session.ref)[1].problems) == ([("prompt", want)], [])


@pytest.mark.parametrize(("text", "want"), [("yes, quietly", [("feedback", "yes, quietly")]), ("Tool loaded.", [])])
def test_text_beside_a_result(home, text, want):
    blocks = [{"tool_use_id": "t", "type": "tool_result", "content": "ok"}, {"type": "text", "text": text}]
    ClaudeSession(home).prompt("go").call("Bash", {}, "t").prompt(blocks, toolUseResult={}).save()
    assert prompts()[1:] == want


@pytest.mark.parametrize(
    ("answer", "note", "want"),
    [
        ('"Go, mostly", Rust', None, [("choice", "Go, mostly, Rust")]),
        ('Rust, "Zig, \\"maybe\\""', None, [("choice", "Rust"), ("answer", 'Zig, "maybe"')]),
        ("Go, mostly, Zig, maybe", None, [("choice", "Go, mostly"), ("answer", "Zig, maybe")]),
        ("Zig", "Zig", [("answer", "Zig")]),
    ],
)
def test_a_multi_select_is_split_into_picked_and_typed(home, answer, note, want):
    question = {"question": "Q", "multiSelect": True, "options": [{"label": "Go, mostly"}, {"label": "Rust"}]}
    twin = {"questions": [question], "answers": {"Q": answer}, "annotations": {"Q": {"notes": note}}}
    ClaudeSession(home).prompt("go").call("AskUserQuestion", {}).result(toolUseResult=twin).save()
    assert prompts()[1:] == want


def test_feedback_on_refusing_a_sub_agent_s_call(home):
    session = ClaudeSession(home).prompt("go").reply("ok").save()
    refusal = "Permission for this tool use was denied. The tool use was rejected (eg. so). The user said:\nnot there"
    agent = ClaudeSession(home, start="2026-03-01T10:00:00").call("Bash", {}).result(refusal, error=True)
    write_jsonl(session.path.with_suffix("") / "subagents" / "agent-a1.jsonl", agent.records)
    assert prompts() == [("prompt", "go"), ("feedback", "not there")]


def test_a_sub_agent_that_answers_at_once_is_no_warm_up(home):
    session = ClaudeSession(home).prompt("go").call("Task", {})
    session.result(toolUseResult={"status": "completed", "agentId": "a1"}).reply("ok").save()
    for id, text in (("a1", "an echidna"), ("w1", "ready, echidna")):
        agent = ClaudeSession(home).reply(text, message_id=id, output=100, isSidechain=True)
        write_jsonl(session.path.with_name(f"agent-{id}.jsonl"), agent.records)
    assert list_sessions(Scope()).results[0]["subagents"] == 1
    assert [row["agent"] for row in search(Scope(), Query(["echidna"], where=["assistant"])).results] == ["a1"]
    assert usage(Scope()).results[0]["output"] == 110


def test_a_notification_that_got_no_reply_is_not_done(home):
    session = ClaudeSession(home).prompt("go").reply("ok").prompt(NOTICE, origin={"kind": "task-notification"}).save()
    assert triage(Scope()).results[0]["ending"] == "unanswered"
    session.reply("it finished").save()
    assert triage(Scope()).results[0]["ending"] == "done"


def test_a_fork_copies_a_last_prompt_that_had_no_reply(home):
    fork = ClaudeSession(home).prompt("one", promptId="p").reply("ok", requestSessionId="parent")
    fork.prompt("no reply", promptId="p").prompt("own", promptId="p").reply("ok").prompt("next", promptId="q").save()
    assert prompts(fork.ref, keys=("inherited",)) == [(True,), (True,), (False,), (False,)]


def test_an_old_fork_of_a_fork_names_its_parent_on_the_later_copies_only(home):
    fork = ClaudeSession(home)
    for text in ("the root's", "the parent's"):
        fork.prompt([{"type": "text", "text": text}]).reply("ok")
    fork.records[2]["sessionId"] = "parent"
    fork.prompt("own").reply("ok").save()
    (row,) = list_sessions(Scope()).results
    assert (row["forked_from"], row["inherited_prompts"]) == ("claude-code:parent", 2)


@pytest.mark.parametrize("headless", [True, False])
def test_an_unmarked_fork_that_went_on_before_its_parent_did(home, headless):
    def opened(session, text):
        if headless:
            return queue(session, f"enqueue {text}", "dequeue")
        return session.raw(type="file-history-snapshot", messageId=text, snapshot={"timestamp": session.tick()})

    parent = opened(ClaudeSession(home, "parent"), "same").prompt("same").reply("ok")
    fork = copy_into(opened(ClaudeSession(home, "fork", start="2026-03-01T10:00:00"), "same"), parent)
    parent.now = fork.prompt("same").reply("ok").save().now
    parent.prompt("later").save()
    kind = "headless" if headless else "prompt"
    assert prompts(parent.ref, keys=("text", "inherited")) == [("same", False), ("later", False)]
    assert prompts(fork.ref, keys=("kind", "inherited")) == [("prompt", True), (kind, False)]
