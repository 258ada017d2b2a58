import pytest

from _core.adapters import adapter_of
from _core.containers.reader import Reader
from _core.model.events import FileOp, Usage
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from reported_stores import CWD, START, iso, texts, write_json
from reported_stores import GrokRecords as G
from support import cited_bytes, ending, prompts, read, write_jsonl

GROUP = ".grok/sessions/%2Fhome%2Fdev%2Fshop"


def played(home, *updates):
    write_jsonl(home / GROUP / "s/updates.jsonl", G.chain("s", updates))
    return read("grok-build:s")


def test_the_fixture(full_home):
    events, reading = read("grok-build:019c10a0-0000-7000-8000-000000000001")
    assert (len(events), reading.problems, reading.summary.compactions) == (23, [], 1)
    result = events[4]
    assert (result.kind, result.text, result.tool, result.call_id, result.status, result.time, result.files) == (
        "tool_result", "1→RATE = 5\n", "read_file", "c1", "ok", START + 3, (FileOp("read", "ship.py", "RATE = 5\n"),),
    )  # fmt: skip
    assert [agent.call_id for agent in reading.facts.agents.values()] == ["c3"]


def test_chunks_are_joined_and_cited_together(home):
    events, reading = played(home, G.user("a ca", 0), G.user("rt", 0), G.user("next", 1), G.reply("Do"), G.reply("ne"))
    assert [event.text for event in events] == ["a cart", "next", "Done"]
    assert cited_bytes(events[2].cite.as_json()).count(b"agent_message_chunk") == 2
    assert reading.facts.cwd == CWD


def test_authorship(home):
    mid_turn = "The user sent a message while you were working:\n<user_query>\nuse tabs\n</user_query>\nGo on."
    events, _ = played(
        home,
        G.user("task finished", 0, hideFromScrollback=True),
        G.user("nightly check", 1),
        G.user(mid_turn),
        G.end(prompt_id="scheduler-fired-1"),
        G.user("/compact", hostTurn=True),
        G.user("! ls", 2, {"bash_command": "ls"}),
        G.user("Review it for faults.", 3, {"displayText": "/review"}),
        G.user("<system-reminder>be brief</system-reminder>\nthanks", 4),
    )
    assert prompts(events) == [
        ("queued", "use tabs"), ("command", "/compact"), ("command", "!ls"), ("command", "/review"),
        ("prompt", "thanks"),
    ]  # fmt: skip
    assert texts(events, "injected")[:3] == ["task finished", "nightly check", "Review it for faults."]


def test_a_rewind_abandons_turns_whose_indices_are_then_reused(home):
    rewind = {"sessionUpdate": "rewind_marker", "target_prompt_index": 1}
    events, _ = played(home, G.user("a", 0), G.end(), G.user("b", 1), G.user("c", 2), rewind, G.user("d", 1))
    assert [event.text for event in events if event.marks.abandoned] == ["b", "c"]


@pytest.mark.parametrize(
    ("last", "want"),
    [
        ([], "unanswered"),
        ([G.end("cancelled")], "interrupted"),
        ([G.end("error", agent_result="connection reset")], "net_error"),
        ([G.end("error", agent_result="402 out of credit")], "quota"),
        ([G.reply("half"), G.end("max_tokens")], "unknown"),
        ([{"sessionUpdate": "retry_state", "reason": "busy", "is_rate_limited": True}], "quota"),
        ([{"sessionUpdate": "retry_state", "reason": "busy"}, G.reply("ok"), G.end()], "done"),
        ([G.end("cancelled"), G.user("/context", hostTurn=True), G.reply("4%"), G.end()], "interrupted"),
        ([G.call("c", "write", {}), G.result("c", "a preview", None)], "stuck_on_tool"),
    ],
)
def test_endings(home, last, want):
    assert ending(played(home, G.user("go", 0), *last)[0]) == want


def test_usage_by_model(home):
    by_model = {"a": {"inputTokens": 90, "cachedReadTokens": 60, "costUsdTicks": 5 * 10**9}, "b": {"outputTokens": 3}}
    events, _ = played(home, G.user("go", 0), G.end(usage={"inputTokens": 90, "modelUsage": by_model}))
    want = [Usage(30, None, 60, None, 0.5, "a", is_total=True), Usage(output=3, model="b", is_total=True)]
    assert [e.usage for e in events if e.usage] == want


def test_a_number_that_is_not_the_lines_own_stays_in_a_read(home):
    events, _ = played(
        home, G.call("c", "read_file", {"target_file": "a", "offset": 9}), G.result("c", "9→a\n10→b\n1→c")
    )
    assert events[1].files == (FileOp("read", "a", "a\nb\n1→c", whole=False),)


def test_a_prompt_that_only_the_log_has_is_added_once(home):
    typed = enumerate(("go", "go", "/quit"))
    write_jsonl(
        home / GROUP / "prompt_history.jsonl",
        [{"timestamp": iso(9 * n), "session_id": "s", "prompt": t} for n, t in typed],
    )
    events, _ = played(home, G.user("go", 0))
    assert [(event.text, event.status) for event in events] == [("go", None), ("go", "logged"), ("/quit", "logged")]


def test_a_nested_or_resumed_subagent_belongs_to_the_top_session(home):
    first = list(G.chain("a", [G.user("look", 0)]))
    write_jsonl(home / GROUP / "a/updates.jsonl", first)
    write_jsonl(home / ".grok/sessions/%2Fworktree/b/updates.jsonl", [*first, *G.chain("b", [G.user("again", 1)])])
    write_json(
        home / ".grok/sessions/%2Fworktree/b/summary.json",
        {"session_kind": "subagent_resume", "parent_session_id": "a"},
    )
    write_json(home / GROUP / "s/subagents/a/meta.json", {})
    events, _ = played(home, G.user("go", 0))
    assert [(event.agent, event.text) for event in events if event.kind == "task"] == [("a", "look"), ("b", "again")]
    assert [row["ref"] for row in list_sessions(Scope()).results] == ["grok-build:s"]


def test_without_a_log_the_models_context_is_read_and_no_write_is_trusted(home):
    folder = home / ".grok/sessions/shop-1a2b"
    items = [
        {"type": "system", "content": "built in"},
        {"type": "user", "content": "house rules", "synthetic_reason": "project_instructions"},
        {"type": "user", "content": "<user_query>\ngo\n</user_query>"},
        {
            "type": "assistant",
            "tool_calls": [{"id": "c", "name": "write", "arguments": '{"file_path":"a","content":"x"}'}],
        },
        {"role": "tool", "tool_call_id": "c", "content": "disk full"},
        {"type": "user", "content": "stop", "synthetic_reason": "interjection"},
    ]
    write_jsonl(folder / "s/chat_history.jsonl", items)
    write_json(folder / "s/summary.json", {"created_at": iso(0), "last_active_at": iso(5), "updated_at": iso(99)})
    (folder / ".cwd").write_text(CWD)
    events, reading = read("grok-build:s")
    assert prompts(events) == [("prompt", "go"), ("queued", "stop")]
    assert (len(events), [event for event in events if event.files]) == (5, [])
    assert (reading.facts.cwd, reading.facts.updated) == (CWD, START + 5)


def test_a_terminal_log_is_read_where_the_result_is_cut_or_missing(home):
    logs = home / GROUP / "s/terminal"
    logs.mkdir(parents=True)
    for id in "abc":
        (logs / f"{id}.log").write_text(f"all of {id}")
    calls = [G.call(id, "run_terminal_command", {"command": "x"}) for id in "abc"]
    results = [G.result(id, "x") | {"rawOutput": {"type": "Bash", "truncated": id == "b"}} for id in "ab"]
    events, _ = played(home, *calls, *results)
    assert [(event.call_id, event.text) for event in events if event.kind == "spill"] == [
        ("b", "all of b"), ("c", "all of c"),
    ]  # fmt: skip


def test_a_command_that_fails_in_the_background(home):
    moved = {"sessionUpdate": "task_backgrounded", "task_id": "t", "tool_call_id": "c"}
    ended = {"sessionUpdate": "task_completed", "task_snapshot": {"task_id": "t", "output": "no", "exit_code": 4}}
    events, _ = played(home, G.call("c", "run_terminal_command", {}), moved, G.result("c", "still running"), ended)
    assert (events[-1].call_id, events[-1].text, events[-1].status, events[-1].exit_code) == ("c", "no", "error", 4)


@pytest.mark.parametrize(("text", "by"), [("Hook denied: no", "hook"), ("Tool `write` was not executed: no", "rule")])
def test_a_refusal_that_is_not_the_persons(home, text, by):
    (call, result), _ = played(home, G.call("c", "write", {}), G.result("c", text, "failed"))
    assert (call.call.approval[:2], result.status) == ((False, by), "error")


@pytest.mark.parametrize(("decided", "want"), [(True, (True, "mode")), (False, (None, None))])
def test_a_permission_check_belongs_to_the_call_before_it(home, decided, want):
    checks = [
        {"ts": iso(-1), "type": "turn_started", "yolo_mode": True},
        {"ts": iso(50), "type": "permission_requested", "tool_name": "write"},
        {"ts": iso(50), "type": "permission_resolved", "decision": "allow", "wait_ms": 0},
    ]
    write_jsonl(home / GROUP / "s/events.jsonl", checks if decided else checks[:2])
    (other, event), _ = played(home, G.call("a", "read_file", {}), G.call("b", "write", {}))
    assert (other.call.approval, event.call.approval[:2], event.call.permission_mode) == (None, want, "always-approve")


def test_answers_plan_feedback_and_side_questions_are_the_persons(home):
    questions = [{"question": "Which?", "options": [{"label": "Red"}]}, {"question": "Why?"}]
    answered = (
        'User has answered your questions: "Which?"="Red", "Why?"="Other" user notes: it is, well, "warm". '
        "You can now continue with the user's answers in mind."
    )
    write_jsonl(home / GROUP / "s/btw_history.jsonl", [{"askedAt": iso(9), "question": "aside", "answer": "so"}])
    events, _ = played(
        home,
        G.call("a", "ask_user_question", {"questions": questions}),
        G.result("a", answered),
        G.call("b", "exit_plan_mode", {}),
        G.result("b", "The user wants to revise the plan. The user said:\nshorter"),
        G.end(),
    )
    assert prompts(events) == [
        ("choice", "Red"), ("answer", 'it is, well, "warm"'), ("feedback", "shorter"), ("prompt", "aside"),
    ]  # fmt: skip
    assert ending(events) == "done"


@pytest.mark.parametrize(("setting", "days"), [("", None), ("cleanup_ttl_days = 0", None), ("cleanup_ttl_days = 7", 7)])
def test_sessions_are_swept_only_if_a_setting_says_so(home, setting, days):
    store = played(home, G.user("go", 0))[1].session.store
    (home / ".grok/config.toml").write_text(f"[storage]\n{setting}\n")
    retention = adapter_of(store.harness).retention(store, Reader())
    assert (retention and retention.days) == days


def test_an_unused_session_is_not_listed(home):
    for log in ("updates.jsonl", "chat_history.jsonl"):
        write_jsonl(home / GROUP / "s" / log, [])
    write_json(home / GROUP / "s/summary.json", {"created_at": iso(0)})
    assert list_sessions(Scope()).total == 0
