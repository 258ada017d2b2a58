"""Hits that will not be shown are only counted. That gives the totals and the page that making them all gives."""

import random

import pytest

from _core.base import limits, workers
from _core.engines.search import hits
from _core.model.events import Event
from _core.model.scope import Page, Scope
from _core.questions.search import Query, search
from claude_store import ClaudeSession
from random_store import random_session
from support import write_jsonl


@pytest.fixture(autouse=True)
def skimming(monkeypatch):
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: 1)


def agreed(query, page):
    fast, slow = (search(Scope(thorough=each), query, page) for each in (False, True))
    assert (list(fast.results), fast.total, fast.extra) == (list(slow.results), slow.total, slow.extra)
    assert fast.coverage.notes == slow.coverage.notes
    return fast


def begun(home, id="s"):
    """A session whose first turn fills a page of one."""
    return ClaudeSession(home, id).prompt("a needle").reply("on it").prompt("go on").reply("yes")


@pytest.mark.parametrize("query", [Query(["needle"]), Query(["NEE"]), Query(["ne+dle|out"], regex=True)])
@pytest.mark.parametrize("seed", range(3))
def test_counting_changes_no_answer(home, monkeypatch, seed, query):
    rng = random.Random(seed)
    for number in range(40):
        random_session(home, f"s{number}", rng)
    monkeypatch.setattr(hits, "_CROWDED", 10 * seed)
    assert agreed(query, Page(3, seed)).total > 10


def test_counted_hits_make_no_events(home, monkeypatch):
    session = begun(home)
    for _ in range(50):
        session.call("Bash", {"command": "find needle"}).result("a Needle")
    session.reply("done").save()
    made, make = [], Event.__init__
    monkeypatch.setattr(Event, "__init__", lambda *args, **more: made.append(args) or make(*args, **more))
    assert search(Scope(), Query(["needle"]), Page(1)).total == 101
    assert len(made) < 30


def test_the_newest_session_gets_its_hits_however_late_it_is_read(home, monkeypatch):
    monkeypatch.setattr(hits, "_CROWDED", 0)
    begun(home).call("Bash", {}).result("needle one").call("Bash", {}).result("needle two").reply("done").save()
    assert [hit["snippet"] for hit in agreed(Query(["needle"]), Page(3)).results][1:] == ["needle one", "needle two"]


@pytest.mark.parametrize(
    ("text", "more", "total"),
    [
        ("a\needle", {}, 1),  # stored as a\needle, in which the n belongs to the escape
        ("needle,", {}, 2),
        ('"needle","and"}]},"uuid":', {}, 2),
        ("other", {"toolUseResult": {"stdout": "needle"}}, 1),
        ("other", {"newField": "needle too"}, 2),
        ("needle too", {"newField": "needle too"}, 2),
    ],
)
def test_a_result_counts_once_and_by_its_text(home, text, more, total):
    begun(home).call("Bash", {}).result(text, **more).reply("done").save()
    assert agreed(Query(["needle"]), Page(1)).total == total


def test_what_repeats_a_counted_result_is_no_new_hit(home):
    session = begun(home).call("Bash", {}).result("the needle")
    session.records.append(session.records[-1])
    session.call("Bash", {}).result("other", newField="the needle").reply("done").save()
    assert agreed(Query(["needle"]), Page(1)).total == 2


def test_the_harnesss_own_side_thread_is_counted_as_when_it_is_parsed(home):
    session = begun(home).call("Bash", {}).result("the needle").reply("done").save()
    side = (
        ClaudeSession(home, session.id).prompt("sum up").reply("so").call("Bash", {}).result("the needle").reply("ok")
    )
    records = [record | {"isSidechain": True} for record in side.records]
    write_jsonl(session.path.with_suffix("") / "subagents" / "agent-acompact-1.jsonl", records)
    assert agreed(Query(["needle"]), Page(1)).total == 2
