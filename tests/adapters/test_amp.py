"""Amp's threads."""

import json

import pytest

from support import decisions, ending, of, prompts, read

MAIN, AGENT, FORK = (f"T-019cae{n}0-7a11-7000-8000-00000000a00{n}" for n in (1, 2, 3))


def user(text, **more):
    return {"role": "user", "content": [{"type": "text", "text": text}], **more}


def thread(home, *messages, **more):
    path = home / ".local/share/amp/threads/T-1.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"v": 1, "id": "T-1", "created": 1772438700000, "messages": messages, **more}))
    return read("amp:T-1")[0]


@pytest.mark.parametrize(
    ("status", "accepted", "decision", "end"),
    [
        ("rejected-by-user", False, ("rejected", None, (False, "person")), "interrupted"),
        ("rejected-by-user", None, ("error", None, (False, "rule")), "unanswered"),
        ("blocked-on-user", None, (None, None, (None, None)), "awaiting_user"),
        ("in-progress", True, (None, None, (True, "person")), "stuck_on_tool"),
        ("cancelled", None, ("interrupted", None, None), "interrupted"),
    ],
)
def test_what_became_of_a_call(home, status, accepted, decision, end):
    call = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"cmd": "rm -r out"}}
    result = {"type": "tool_result", "toolUseID": "c", "run": {"status": status}, "userInput": {"accepted": accepted}}
    events = thread(home, user("go"), {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]})
    assert (decisions(events), ending(events)) == ([decision], end)


def test_who_wrote_what(home):
    line = {"type": "manual_bash_invocation", "args": {"cmd": "ls"}, "hidden": True}
    events = thread(
        home,
        user("Continuing work from thread T-0. Fix the rounding."),
        user("You forgot the tests.", source={"type": "course-correction"}),
        user("Report back.", meta={"fromAggman": True}),
        {"role": "info", "content": [line]},
        user("ship it"),
        queuedMessages=[{"queuedMessage": user("and tag it")}],
    )
    assert prompts(events) == [("command", "$$ls"), ("prompt", "ship it"), ("queued", "and tag it")]
    assert len(of(events, "injected")) == 3


def test_a_sub_agent_is_tied_to_its_call_and_a_fork_to_its_source(full_home):
    events, reading = read(f"amp:{MAIN}")
    assert decisions(events)[1] == ("error", 2, (True, "person"))
    assert [agent[:3] for agent in reading.facts.agents.values()] == [(AGENT, "Find duties", "t3")]
    events, reading = read(f"amp:{FORK}")
    assert reading.facts.forked_from == MAIN
    assert [event.marks.inherited for event in events if event.kind == "prompt"] == [True, False]
