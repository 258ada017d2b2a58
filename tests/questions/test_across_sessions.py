"""Prompts, usage, tool calls and endings over many sessions."""

import zlib

import pytest

from _core.base.typed_times import parse_moment
from _core.model.scope import Page, Scope
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.tools import ToolFilter, tools
from _core.questions.triage import Triage, triage
from _core.questions.usage import Spending, usage
from claude_store import ClaudeSession


@pytest.fixture(autouse=True)
def sessions(home):
    a = ClaudeSession(home, "a", start="2026-03-01T23:59:57").prompt("a1").reply("ok").prompt("a2").reply("ok")
    a.raw(type="cost-state", totalCostUSD=0.25).save()
    b = ClaudeSession(home, "b", cwd="/home/dev/blog", start="2026-03-03T09:00:00").prompt("b1")
    b.result(id="early").call("Read", {"file_path": "x"}, "early").call("Skill", {"skill": "pdf"}).result(error=True)
    b.prompt("<command-name>/model</command-name>").call("Bash", {"command": "make"}).save()
    ClaudeSession(home, "c", start="2026-03-04T09:00:00").prompt("c1").save()


def prompts(page=None, **selection):
    rows = extract_prompts(Scope(), Selection(kinds=["prompt"], **selection), page or Page()).results
    return [f"{row['text']}#{row['index']}" for row in rows]


def test_order_count_and_pages_keep_the_numbers():
    assert prompts() == ["a1#1", "a2#2", "b1#1", "c1#1"]
    assert prompts(Page(2, 1)) == ["a2#2", "b1#1"]
    assert prompts(order="newest", count=3) == ["c1#1", "b1#1", "a2#2"]
    assert prompts(count=1) == ["a1#1"]


def test_prompts_by_project_and_day():
    assert prompts(group_by="project") == ["a1#1", "a2#2", "c1#1", "b1#1"]
    rows = extract_prompts(Scope(), Selection(["a"], group_by="day")).results
    assert [row["group"] for row in rows] == ["2026-03-01", "2026-03-02"]


def test_unrecorded_usage_is_unknown_not_zero():
    rows = usage(Scope()).results
    assert [(row["ref"][-1], row["output"], row["cost"]) for row in rows] == [
        ("c", None, None),
        ("b", 15, None),
        ("a", 10, 0.25),
    ]


@pytest.mark.parametrize(
    ("by", "want"),
    [
        ("day", {"2026-03-03": 15, "2026-03-02": 5, "2026-03-01": 5}),
        ("project", {"/home/dev/blog": 15, "/home/dev/shop": 10}),
        ("model", {"model-a": 25}),
        ("harness", {"claude-code": 25}),
    ],
)
def test_usage_groups(by, want):
    answer = usage(Scope(), Spending(by))
    assert ({row[by]: row["output"] for row in answer.results}, answer.extra["totals"]["output"]) == (want, 25)


def test_a_sessions_cost_is_not_given_for_a_part_of_it():
    (row,) = usage(Scope(until=parse_moment("2026-03-01", end=True))).results
    assert (row["requests"], row["cost"]) == (1, None)


def test_tool_calls_with_their_outcome():
    rows = tools(Scope(), ToolFilter()).results
    assert [(row["category"], row["tool"], row["status"]) for row in rows] == [
        ("tool", "Read", "ok"),
        ("skill", "pdf", "error"),
        ("command", "/model", "unknown"),
        ("tool", "Bash", "unresolved"),
    ]
    for wanted in (ToolFilter(tools=["bash"]), ToolFilter(statuses=["unresolved"]), ToolFilter(contains="MAKE")):
        assert [row["input"] for row in tools(Scope(), wanted, Page(1)).results] == ["command: make"]


def test_triage_counts_filters_and_quotes():
    answer = triage(Scope(), Triage(endings=["unfinished"]))
    assert answer.extra["counts"] == {"done": 1, "stuck_on_tool": 1, "unanswered": 1}
    assert [(row["id"], row["last_prompt"]["text"], row["last_reply"]) for row in answer.results] == [
        ("c", "c1", None),
        ("b", "b1", None),
    ]
    assert triage(Scope(), Triage(endings=["quota"])).exit_code == 1


def test_a_default_page_ends_early_and_shortens_nothing(home, run):
    ClaudeSession(home, "long").prompt("x" * 30_000).prompt("next").save()
    answer = run("extract_prompts", "long", "--json").json
    assert ([len(row["text"]) for row in answer["results"]], answer["next_offset"]) == ([30_000], 1)


@pytest.mark.parametrize("at_once", [1, 200_000])
def test_a_request_in_two_sessions_counts_once_and_a_shared_checksum_is_no_match(home, monkeypatch, at_once):
    monkeypatch.setattr("_core.sessions.requests._COMPARED_AT_ONCE", at_once)
    assert zlib.crc32(b"plumless") == zlib.crc32(b"buckeroo")
    older = ClaudeSession(home, "older", start="2026-05-01T09:00:00").prompt("one")
    older.reply("a", message_id="both", requestId="r", output=1).reply(
        "b", message_id="plumless", requestId="r1", output=20
    ).save()
    newer = ClaudeSession(home, "newer", start="2026-05-02T09:00:00").prompt("two")
    newer.reply("a", message_id="both", requestId="r", output=1).reply(
        "c", message_id="buckeroo", requestId="r2", output=300
    ).save()
    rows = usage(Scope(), Spending(refs=["older", "newer"])).results
    assert [(row["ref"], row["output"]) for row in rows] == [(newer.ref, 300), (older.ref, 21)]


@pytest.mark.parametrize(("by", "cost"), [("session", 0.25), ("project", 0.25), ("day", None), ("model", None)])
def test_a_cost_that_cannot_be_divided_is_said_to_be_left_out(by, cost):
    answer = usage(Scope(), Spending(by))
    assert answer.extra["totals"]["cost"] == cost
    assert any("the cost of 1 session is left out" in note for note in answer.coverage.notes) == (cost is None)
