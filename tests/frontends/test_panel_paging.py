"""A long session is shown before all of it is read, and is read once."""

import os
import threading

import pytest

from _core.frontends.panel import timelines
from _core.frontends.panel.app import Panel
from _core.model.scope import Scope
from _core.questions.read_session import View, read_session
from claude_store import ClaudeSession
from panel_support import Shown, long_session

LONG = "session?ref=claude-code:long"


def settle(session, moment=1_700_000_000):
    os.utime(session.path, (moment, moment))
    return session


@pytest.fixture
def passes(monkeypatch):
    """The ref of each session that a timeline read."""
    refs, briefed = [], timelines.briefed

    def counted(reading, briefing):
        refs.append(reading.session.ref)
        return briefed(reading, briefing)

    monkeypatch.setattr(timelines, "briefed", counted)
    return refs


def test_the_first_page_does_not_wait_for_the_rest(home, monkeypatch):
    settle(long_session(home, 300))
    release, briefed = threading.Event(), timelines.briefed

    def held(reading, briefing):
        for position, event in enumerate(briefed(reading, briefing)):
            assert position < 200 or release.wait(60)
            yield event

    monkeypatch.setattr(timelines, "briefed", held)
    panel = Panel(Scope())
    first = Shown(panel, LONG)
    release.set()
    assert first.events == list(range(1, 101))
    assert "Still reading" in first.text and "1–100 of …" in first.text and "Coverage complete" not in first.text
    whole = Shown(panel, f"{LONG}&settle=1")
    assert "Still reading" not in whole.text and "1–100 of 600" in whole.text and "Coverage complete" in whole.text


def test_paging_filters_and_records_share_one_pass(home, passes, monkeypatch):
    monkeypatch.setattr("_core.frontends.panel.shelf._IN_MEMORY", 1000)
    settle(long_session(home, 130))
    panel = Panel(Scope())
    assert [n for offset in (0, 100, 200) for n in Shown(panel, f"{LONG}&offset={offset}").events] == [*range(1, 261)]
    assert Shown(panel, f"{LONG}&show=human&offset=100").events == list(range(201, 260, 2))
    assert [Shown(panel, f"{LONG}&n={n}").events[0] for n in (100, 101, 260)] == [1, 101, 201]
    assert "answer 130" in Shown(panel, "record?ref=claude-code:long&n=260").text
    assert "past the last" in Shown(panel, f"{LONG}&offset=900").text
    assert "26–50 of 130" in Shown(panel, "prompts?ref=claude-code:long&offset=25").text
    assert passes == ["claude-code:long"]


def test_a_growing_session_is_paged_as_it_was_and_says_so(home, passes):
    session = settle(long_session(home, 60))
    panel = Panel(Scope())
    assert "may have changed" not in Shown(panel, f"{LONG}&offset=100").text
    settle(session.prompt("one more").save(), 1_700_000_100)
    kept = Shown(panel, f"{LONG}&offset=100")
    assert (kept.events[-1], "may have changed" in kept.text, len(passes)) == (120, True, 1)
    assert (Shown(panel, f"{LONG}&offset=100&fresh=1").events[-1], len(passes)) == (121, 2)
    session.reply("and another").save()
    assert "of 122" in Shown(panel, f"{LONG}&n=122").text


def test_only_a_few_sessions_are_kept(home, passes):
    refs = [settle(long_session(home, 1, f"s{number}")).ref for number in range(timelines.KEPT + 1)]
    panel = Panel(Scope())
    for ref in (*refs, refs[-1], refs[1], refs[0]):
        assert Shown(panel, f"session?ref={ref}").events == [1, 2]
    assert passes == [*refs, refs[0]]


def test_a_fork_that_its_records_do_not_mark_shows_what_it_inherited(home):
    parent = ClaudeSession(home, "parent").prompt("shared start").reply("ok").save()
    fork = ClaudeSession(home, "fork", start="2026-03-02T09:00:00")
    fork.records, fork.parent = [record | {"sessionId": "fork"} for record in parent.records], parent.parent
    fork.prompt("own turn").reply("ok").save()
    inherited = sum(row["inherited"] for row in read_session(Scope(), View(fork.ref)).results)
    assert 0 < inherited == Shown(Panel(Scope()), f"session?ref={fork.ref}").text.count("copied from the parent")


def test_a_long_text_is_cut_in_the_timeline_and_whole_at_its_event(home):
    ClaudeSession(home, "long").prompt("go").call("Bash", {}).result(
        "line\n" * 5000 + "the middle" + "line\n" * 5000
    ).save()
    panel = Panel(Scope())
    assert ["the middle" in Shown(panel, LONG + more).text for more in ("", "&n=3")] == [False, True]
