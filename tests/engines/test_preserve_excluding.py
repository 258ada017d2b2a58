"""An excluded session leaves nothing in an archive, and the other sessions lose nothing."""

import pytest

from _core.adapters import harnesses
from _core.base.errors import Refusal
from _core.engines.preserving.preserving import preserve
from _core.model.scope import Scope
from _core.questions.search import Query, search
from _core.sessions.discovery import Discovery
from _core.sessions.reading import Reading
from claude_store import ClaudeSession
from support import unpacked


def said(**scope):
    sessions = Discovery(Scope(**scope)).sessions
    texts = {ref: [(e.kind, e.text) for e in Reading(session) if e.text] for ref, session in sessions.items()}
    return {ref: events for ref, events in texts.items() if events}  # an input log that lost nothing holds none


@pytest.mark.parametrize("harness", harnesses())
def test_nothing_of_it_is_kept_and_all_of_the_others(full_home, tmp_path, harness):
    live = said(harnesses=(harness,))

    def own_prompts(ref):
        others = " ".join(text for other, events in live.items() if other != ref for _, text in events)
        starts = (text.split("\n")[0].split('"')[0][:30] for kind, text in live[ref] if kind == "prompt")
        return [start for start in starts if len(start) > 10 and start not in others]

    ref = max(sorted(live), key=lambda ref: len(own_prompts(ref)))
    answer = preserve(Scope(harnesses=(harness,), exclude=(ref,)), str(archive := tmp_path / "archive"))
    assert answer.coverage.complete and answer.coverage.excluded == [{"ref": ref, "why": "--exclude-session"}]
    kept = {path.name: unpacked(path) for path in archive.rglob("*.kept.zst")}
    assert not [(name, text) for text in own_prompts(ref) for name in kept if text.encode() in kept[name]]
    del live[ref]
    assert not live or said(homes=(str(archive),)) == live


def test_a_later_run_without_the_exclusion_keeps_it_and_then_it_cannot_be_taken_out(home, tmp_path):
    archive = str(tmp_path / "archive")
    private = ClaudeSession(home, "private").prompt("mine").save()
    ClaudeSession(home, "other").prompt("ours").save()
    preserve(Scope(exclude=("priv",)), archive)
    assert list(said(homes=(archive,))) == ["claude-code:other"]
    preserve(Scope(), archive)
    assert private.ref in said(homes=(archive,))
    coverage = preserve(Scope(exclude=("priv",)), archive).coverage
    assert not coverage.complete and "already holds claude-code:private" in coverage.problems[0].problem


def test_a_mistyped_ref_lets_nothing_in(home, tmp_path):
    ClaudeSession(home, "private").prompt("mine").save()
    with pytest.raises(Refusal):
        preserve(Scope(exclude=("pirvate",)), str(tmp_path / "archive"))
    assert not (tmp_path / "archive").exists()


def misfiled(home):
    host = ClaudeSession(home, "host").prompt("count the shelves").reply("nine")
    owner = ClaudeSession(home, "owner").prompt("fix the table").reply("fixed").prompt("my diagnosis")
    host.records.append(owner.records.pop())
    host.prompt("thanks").save(), owner.save()


def test_an_excluded_sessions_records_in_a_neighbours_file_stay_out(home, tmp_path):
    misfiled(home)
    archive = str(tmp_path / "archive")
    assert preserve(Scope(exclude=("owner",)), archive).coverage.complete
    kept = Scope(homes=(archive,))
    assert (search(kept, Query(["diagnosis"])).exit_code, search(kept, Query(["thanks"])).total) == (1, 1)


@pytest.mark.parametrize(("excluded", "complete"), [(("host",), False), (("host", "owner"), True)])
def test_a_kept_sessions_records_in_an_excluded_file_are_a_gap(home, tmp_path, excluded, complete):
    misfiled(home)
    assert preserve(Scope(exclude=excluded), str(tmp_path / "archive")).coverage.complete == complete
