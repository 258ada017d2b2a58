import json

import pytest

from _core.model.events import FileOp
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from reported_stores import START, texts, write_json
from reported_stores import KimiRecords as K
from support import ending, prompts, read, write_jsonl

WORKSPACE = f".kimi/sessions/{'0' * 32}"
END, INTERRUPTED = K.message("TurnEnd"), K.message("StepInterrupted")


def played(home, *messages, step=2):
    write_jsonl(home / WORKSPACE / "s/wire.jsonl", K.chain(messages, step=step))
    return read("kimi-cli:s")


def said(*contents):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(contents)]


def test_the_fixture(full_home):
    events, reading = read("kimi-cli:c1a10001-0000-4000-8000-000000000001")
    assert (len(events), reading.problems, reading.summary.compactions) == (19, [], 1)
    steer = events[6]
    assert (steer.kind, steer.text, steer.form, steer.time, steer.cite.line) == (
        "prompt",
        "sorry, 21",
        "queued",
        START + 12.25,
        8,
    )
    assert texts(events, "task") == ["Find every use of VAT."]
    assert tuple(reading.facts.agents["a7c1"]) == ("a7c1", "Find VAT uses", "c3", "explore")


@pytest.mark.parametrize(
    ("last", "want"),
    [
        ([], "unanswered"),
        ([K.message("ContentPart", type="text", text="half"), END], "interrupted"),
        ([K.call("c", "Shell", {}), K.status(), END], "interrupted"),
        ([K.call("c", "Shell", {}), K.status()], "stuck_on_tool"),
        ([K.call("c", "AskUserQuestion", {}), K.status()], "awaiting_user"),
        ([INTERRUPTED], "interrupted"),
        ([INTERRUPTED, END], "net_error"),
        ([K.message("StepRetry", error_type="APIStatusError", status_code=429), INTERRUPTED, END], "quota"),
        ([K.message("StepRetry", status_code=500), *K.finish("ok")], "done"),
        ([END, K.message("TurnBegin", user_input="/yolo"), K.message("ContentPart", text="On."), END], "interrupted"),
    ],
)
def test_endings(home, last, want):
    assert ending(played(home, *K.begin("go"), *last)[0]) == want


def test_the_turns_of_a_flow_are_not_typed(home):
    flow = [K.message("TurnBegin", user_input="/flow:ship"), *K.begin("Build."), *K.finish("a"), *K.begin("Test.")]
    events, _ = played(home, *flow, *K.finish("b"), END, *K.begin("thanks"), step=0.01)
    assert prompts(events) == [("command", "/flow:ship"), ("prompt", "thanks")]


def test_arguments_that_a_result_cut_in_two_are_joined(home):
    cut = K.call("b", "WriteFile", '{"path": "a", "content": "he'), K.result("a", "", "x")
    rest = K.message("ToolCallPart", arguments_part='llo"}')
    events, reading = played(home, *K.begin("go"), K.call("a", "Glob", {}), *cut, rest, K.result("b", "written"))
    assert ([op for event in events for op in event.files], reading.problems) == ([FileOp("write", "a", "hello")], [])


def test_an_append_is_no_whole_write_and_a_cut_read_is_not_whole(home):
    read_all = "1 lines read from file starting from line 1. Total lines in file: {}."
    calls = [K.call(id, "ReadFile", {"path": "a"}) for id in "ab"]
    results = [K.result(id, read_all.format(total), "     1\tx\n") for id, total in (("a", 1), ("b", 10))]
    events, _ = played(
        home, *calls, *results, K.call("c", "WriteFile", {"path": "a", "content": "y", "mode": "append"})
    )
    assert [op for event in events for op in event.files] == [
        FileOp("read", "a", "x\n"), FileOp("read", "a", "x\n", whole=False), FileOp("append", "a", "y"),
    ]  # fmt: skip


def test_feedback_and_answers(home):
    questions = [{"question": question, "options": [{"label": "Red"}]} for question in ("Colour?", "Size?")]
    events, _ = played(
        home,
        K.call("a", "Shell", {"command": "rm x"}),
        K.result("a", "The tool call is rejected by the user. User feedback: keep x", failed=True),
        K.call("b", "AskUserQuestion", {"questions": questions}),
        K.result("b", "User has answered.", json.dumps({"answers": {"Colour?": "Red", "Size?": "huge"}})),
    )
    assert prompts(events) == [("feedback", "keep x"), ("choice", "Red"), ("answer", "huge")]
    assert len({event.id for event in events if event.kind == "prompt"}) == 3
    assert events[1].status == "rejected"


def test_an_old_subagent_is_read_once_from_its_parents_log(home):
    write_jsonl(home / WORKSPACE / "s/context_sub_1.jsonl", said("look", "found"))
    relayed = [
        K.message("SubagentEvent", task_tool_call_id="c", event=e) for e in (*K.begin("look"), *K.finish("found"))
    ]
    events, reading = played(home, *K.begin("go"), K.call("c", "Task", {"description": "Look"}), *relayed)
    assert (texts(events, "assistant"), list(reading.facts.agents)) == (["found"], ["c"])


def test_rotated_contexts_give_each_message_once(home):
    write_jsonl(home / WORKSPACE / "s_1.jsonl", said("one", "1", "two", "2"))
    write_jsonl(home / WORKSPACE / "s.jsonl", said("one", "1", "three", "3", "one"))
    assert texts(read("kimi-cli:s")[0], "prompt") == ["one", "two", "three", "one"]


def test_the_context_adds_what_precedes_the_wire_log_and_what_it_omits(home):
    write_jsonl(home / WORKSPACE / "s/context.jsonl", said("old", "1", "new", "2", "A skill's body."))
    events, _ = played(home, *K.begin("new"), *K.finish("2"))
    assert [texts(events, kind) for kind in ("prompt", "assistant", "injected")] == [
        ["old", "new"],
        ["1", "2"],
        ["A skill's body."],
    ]


def test_a_fork_shares_its_parents_times(home):
    shared = [*K.begin("go"), *K.finish("gone")]
    played(home, *shared)
    write_jsonl(home / WORKSPACE / "t/wire.jsonl", K.chain([*shared, *K.begin("go")]))
    write_json(home / WORKSPACE / "t/metadata.json", {"title": "Fork: go", "archived": True})
    fork = list_sessions(Scope()).results[0]
    assert [fork[key] for key in ("title", "archived", "forked_from", "inherited_prompts")] == [
        "Fork: go",
        True,
        "kimi-cli:s",
        1,
    ]


def test_wake_ups_imports_and_uploads_are_not_typed(home):
    uploaded = '<uploaded_files>\n1. a.txt\n</uploaded_files>\n\n<document path="a.txt">\nx\n</document>\n\n\nread it'
    inputs = (
        "<system-reminder>Background tasks have completed.</system-reminder>",
        "[Imported context from a]",
        uploaded,
    )
    events, _ = played(home, *(message for text in inputs for message in (*K.begin(text), *K.finish("ok"))))
    assert prompts(events) == [("prompt", "read it")]


def test_feedback_on_a_plan(home):
    output = "User wants to revise the plan. Stay in plan mode.\n\nUser feedback: fewer\nsteps"
    events, _ = played(home, K.call("a", "ExitPlanMode", {}), K.result("a", "Plan revision requested", output))
    assert (prompts(events), events[1].status) == ([("feedback", "fewer\nsteps")], "rejected")


def test_an_approved_command_that_fails(home):
    write_json(home / WORKSPACE / "s/state.json", {"approval": {"yolo": True}})
    events, _ = played(
        home,
        K.call("a", "Shell", {"command": "make"}),
        K.message("ApprovalRequest", id="r", tool_call_id="a"),
        K.message("ApprovalResponse", request_id="r", response="approve"),
        K.result("a", "Command failed with exit code: 2.", failed=True),
    )
    call = events[0].call
    assert (call.approval[:2], call.permission_mode, events[1].exit_code) == ((True, "person"), "yolo", 2)


def test_the_input_log_gives_what_no_session_holds(home):
    played(home, *K.begin("kept"))
    write_jsonl(home / f".kimi/user-history/{'0' * 32}.jsonl", [{"content": "kept"}, {"content": "lost"}])
    assert prompts(read(f"kimi-cli:input-{'0' * 32}")[0]) == [("prompt", "lost")]
