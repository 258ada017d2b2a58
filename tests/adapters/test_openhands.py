"""OpenHands: the recorded conversations, and events that are shaped as its source writes them."""

import json

import pytest

from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.search import Query, search
from support import decisions, ending, of, prompts, read, settle, write_jsonl


@pytest.fixture
def write(home):
    def conversation(*events, first=0, **state):
        folder = home / ".openhands/conversations/s"
        if not first:
            write_jsonl(folder / "base_state.json", [state])
        for number, event in enumerate(events, first):
            write_jsonl(folder / f"events/event-{number:05}-e.json", [event])
        return read("openhands:s")[0]

    return conversation


def said(text, source="user", **more):
    return {"kind": "MessageEvent", "source": source, "llm_message": {"content": [{"text": text}]}, **more}


def action(id, tool="terminal", **arguments):
    call = {"arguments": json.dumps(arguments)}
    return {"kind": "ActionEvent", "tool_name": tool, "tool_call_id": id, "tool_call": call, "action": arguments}


def observed(id, tool="terminal", **observation):
    return {"kind": "ObservationEvent", "tool_name": tool, "tool_call_id": id, "observation": observation}


def refused(id, by):
    return {"kind": "UserRejectObservation", "tool_call_id": id, "rejection_source": by, "rejection_reason": "No."}


def test_exit_codes_and_decisions(write):
    events = write(
        said("build"),
        *(action("a"), observed("a", exit_code=2), action("b"), observed("b", exit_code=-1)),
        *(action("c"), refused("c", "hook"), action("d"), refused("d", "user"), action("e")),
        execution_status="waiting_for_confirmation",
    )
    assert decisions(events) == [
        ("error", 2, None),
        ("ok", None, None),
        ("error", None, (False, "hook")),
        ("rejected", None, (False, "person")),
        (None, None, (None, None)),
    ]
    assert ending(events) == "awaiting_user"


def test_what_the_harness_says_as_the_user_is_not_human(write):
    events = write(
        said("fix it", extended_content=[{"text": "A skill's advice."}], activated_skills=["git"]),
        said("Your last response did not include a function call or a message. Please use a tool."),
        said("The task appears incomplete (iteration 1/3, predicted success likelihood: 9.0%)."),
        said("[Stop hook feedback] Run the tests.", "environment"),
    )
    assert prompts(events) == [("prompt", "fix it")]
    assert of(events, "injected", "skill") == [("git",), (None,), (None,), (None,)]


def test_finish_ends_a_turn_and_only_a_pause_within_one_interrupts(write):
    finished = [said("go"), action("a", "finish", message="All done."), observed("a", "finish"), {"kind": "PauseEvent"}]
    events = write(*finished)
    assert (of(events, "assistant"), ending(events)) == (["All done."], "done")
    assert ending(write(said("more"), {"kind": "PauseEvent"}, first=4)) == "interrupted"


def test_events_keep_their_order_past_five_digits(write):
    write()
    assert [text for _, text in prompts(write(said("one"), said("two"), first=99_999))] == ["one", "two"]


def test_a_new_event_refreshes_a_cached_listing(write, home):
    write(said("one"))
    settle(home)
    assert list_sessions(Scope()).results[0]["prompts"] == 1
    write(said("two"), first=1)
    assert list_sessions(Scope()).results[0]["prompts"] == 2


def test_the_settings_credentials_are_never_a_hit(write):
    write(said("go"), agent={"mcp_config": {"mcpServers": {"a": {"env": {"KEY": "quince-4471"}}}}})
    assert search(Scope(), Query(["quince-4471"], where=["metadata", "unknown"])).results == []
