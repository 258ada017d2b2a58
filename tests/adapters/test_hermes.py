"""Hermes: the recorded sessions, and rows that are shaped as its source writes them."""

import json
import sqlite3
from contextlib import closing

import pytest

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from support import decisions, ending, of, prompts, read

START = 1_790_000_000


@pytest.fixture
def add(full_home):
    """Adds a session to the recorded database. Its messages are ten seconds apart."""

    def insert(database, table, row):
        database.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
        )

    def session(id, *messages, **columns):
        with closing(sqlite3.connect(full_home / ".hermes/state.db")) as database, database:
            insert(database, "sessions", {"id": id, "source": "cli", "started_at": START, **columns})
            for number, message in enumerate(messages, 1):
                time = columns.get("started_at", START) + 10 * number
                insert(database, "messages", {"session_id": id, "timestamp": time, **message})

    return session


def user(text, **columns):
    return {"role": "user", "content": text, **columns}


def reply(text, **columns):
    return {"role": "assistant", "content": text, "finish_reason": "stop", **columns}


def ran(id, result, after="", tool="terminal", **arguments):
    call = {"id": id, "function": {"name": tool, "arguments": json.dumps(arguments or {"command": "make"})}}
    answer = {"role": "tool", "tool_call_id": id, "content": json.dumps(result) + after}
    return reply("", tool_calls=json.dumps([call]), finish_reason="tool_calls"), answer


def test_a_compaction_gives_what_it_kept_once(full_home):
    events, _ = read("hermes:20261229_060802_76be29")
    assert [text for _, text in prompts(events)] == [
        "How many coupons can be stacked today?",
        "过期的优惠券怎么处理?",
        "继续",
    ]
    assert [len(of(events, kind)) for kind in ("compaction", "tool_call", "tool_result", "assistant")] == [1, 1, 1, 3]


def test_a_prompt_that_is_typed_again_after_a_compaction_counts_twice(add):
    add("s", user("go on"), reply("One."), user("[CONTEXT SUMMARY]: so far"), user("go on"), reply("Two."))
    assert prompts(read("hermes:s")[0]) == [("prompt", "go on")] * 2


def test_a_branch_inherits_its_copies_and_they_are_not_taken_for_interruptions(full_home):
    events, reading = read("hermes:20261229_060928_2ca3d3")
    assert reading.facts.forked_from == "20261229_060854_edf10e"
    assert [event.marks.inherited for event in events if event.kind == "prompt"] == [True, False]
    assert of(events, "interrupt") == []


def test_exit_codes_and_decisions(add):
    approved = "Command required approval (recursive delete) and was approved by the user."
    add(
        "s",
        user("tidy up"),
        *ran("a", {"output": "no rule", "exit_code": 2, "error": None}),
        *ran("b", {"output": "", "exit_code": 0, "approval": approved}),
        *ran("c", {"output": "", "exit_code": -1, "error": "BLOCKED (hardline): fork bomb."}),
        *ran("d", {"output": "", "exit_code": -1, "error": "BLOCKED: User denied this command."}),
    )
    assert decisions(read("hermes:s")[0]) == [
        ("error", 2, None),
        ("ok", 0, (True, "person")),
        ("error", None, (False, "rule")),
        ("rejected", None, (False, "person")),
    ]


def test_who_wrote_what(add):
    steer = "\n\n[OUT-OF-BAND USER MESSAGE — a direct message]\nuse staging\n[/OUT-OF-BAND USER MESSAGE]"
    add(
        "s",
        user("[Note: model was just switched from a to b.]\n\ndeploy"),
        *ran("a", {"output": "ok", "exit_code": 0}, steer),
        *ran("b", {"choices_offered": ["eu", "us"], "user_response": "both"}, tool="clarify", question="Where?"),
        user("[IMPORTANT: Background process 7 completed]"),
        reply("Done."),
    )
    events, _ = read("hermes:s")
    assert prompts(events) == [("prompt", "deploy"), ("queued", "use staging"), ("answer", "both")]
    assert of(events, "tool_result")[0] == "ok"


def test_a_sub_agent_is_tied_to_its_call(add):
    add("s", user("delegate"), *ran("a", {"status": "dispatched"}, tool="delegate_task", goal="look"))
    add("t", user("look"), reply("Seen."), source="subagent", parent_session_id="s")
    events, reading = read("hermes:s")
    assert (prompts(events), of(events, "task", "text", "agent")) == ([("prompt", "delegate")], [("look", "t")])
    assert reading.facts.agents["t"].call_id == "a"


def test_undone_turns_are_abandoned(add):
    add("s", user("a"), reply("A"), user("b", active=0), reply("B", active=0), user("c"))
    events, _ = read("hermes:s")
    assert [event.marks.abandoned for event in events if event.kind == "prompt"] == [False, True, False]
    assert (len(of(events, "rewind")), ending(events)) == (1, "unanswered")


def test_a_row_that_carries_on_after_a_compaction_is_the_same_session(add):
    add("s", user("a"), reply("A"), end_reason="compression", ended_at=START + 50, input_tokens=5)
    add("t", user("[CONTEXT SUMMARY]: a"), user("b"), parent_session_id="s", started_at=START + 51, input_tokens=7)
    events, reading = read("hermes:s")
    assert (prompts(events), reading.facts.agents) == ([("prompt", "a"), ("prompt", "b")], {})
    assert sum(event.usage.input for event in events if event.usage) == 12
    assert "hermes:t" not in {row["ref"] for row in list_sessions(Scope(harnesses=("hermes",))).results}


def test_the_input_log_gives_the_prompts_that_no_session_has(full_home):
    log = "\n# 2026-12-29 06:04:10.6\n+继续\n\n# 2026-12-29 06:04:22.5\n+a lost\n+\n+prompt\n"
    (full_home / ".hermes/.hermes_history").write_bytes(log.encode())
    assert prompts(read("hermes:prompt-history")[0]) == [("prompt", "a lost\n\nprompt")]


def test_an_input_log_with_only_bare_commands_left_is_no_session(full_home):
    (full_home / ".hermes/.hermes_history").write_bytes(b"\n# 2026-12-29 06:04:33.8\n+/quit\n")
    assert "hermes:prompt-history" not in {row["ref"] for row in list_sessions(Scope(harnesses=("hermes",))).results}
