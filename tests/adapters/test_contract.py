"""What every harness must do. A harness is tested here by being registered.

Its sessions are in fixtures/home, and what is true of them is in fixtures/expected/<name>.json.
"""

import functools
import hashlib
import json
import os
import shutil
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

from _core.adapters import adapter_of, added, harnesses
from _core.base import limits
from _core.containers.reader import Reader
from _core.engines.search.prefilter import Prefilter
from _core.engines.search.probes import Probe, words
from _core.engines.search.sources import of_rows
from _core.model.events import Action, Decider, Form, Kind
from _core.model.scope import Scope
from _core.model.stores import FEATURES
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.read_session import View, read_session
from _core.questions.search import Query, search
from _core.questions.tools import ToolFilter, tools
from _core.questions.triage import triage
from _core.questions.usage import usage
from _core.sessions import digesting
from _core.sessions.catalog import Catalog
from _core.sessions.endings import ENDINGS, EndingTracker
from _core.sessions.reading import Reading
from support import FIXTURE_HOME, FIXTURES, ROOT, cited_bytes, comparable, tree

each_harness = pytest.mark.parametrize("name", harnesses())


@functools.cache
def expected(name):
    sessions = json.loads((FIXTURES / "expected" / f"{name}.json").read_text("utf-8"))["sessions"]
    assert sessions
    return {f"{name}:{session['id']}": session for session in sessions}


def scope(name, home=FIXTURE_HOME):
    return Scope(harnesses=(name,), homes=(str(home),), cache=False)


def readings(name, home=FIXTURE_HOME):
    return [Reading(session) for session in Catalog(scope(name, home)).select()]


@each_harness
def test_sessions(name):
    answer = list_sessions(scope(name))
    got = {row["ref"]: (row["cwd"], row["title"], row["subagents"]) for row in answer.results}
    assert got == {ref: (s["cwd"], s["title"], s["subagents"]) for ref, s in expected(name).items()}
    assert [problem for problem in answer.coverage.problems if problem.code in ("adapter", "unknown_type")] == []


@each_harness
def test_prompts(name):
    got = {ref: [] for ref in expected(name)}
    for row in extract_prompts(scope(name), Selection()).results:
        assert row["why"]
        if row["kind"] not in ("command", "choice") and not row["inherited"]:
            got[row["ref"]].append(row["text"].strip())
    assert got == {ref: [text.strip() for text in s["human_prompts"]] for ref, s in expected(name).items()}


@each_harness
def test_endings(name):
    got = {row["ref"]: row["ending"] for row in triage(scope(name)).results}
    assert got == {ref: session["ending"] for ref, session in expected(name).items()}


@each_harness
def test_needles(name):
    needles = [(ref, needle) for ref, session in expected(name).items() for needle in session["needles"]]
    assert needles
    for ref, needle in needles:
        hits = search(scope(name), Query([needle["text"]], where=[needle["where"]], refs=[ref])).results
        assert hits, needle


@each_harness
def test_usage(name):
    keys = ("input", "output", "cache_read", "cache_write")
    rows = usage(scope(name)).results
    got = {row["ref"]: [row[key] or 0 for key in keys] for row in rows}
    want = {ref: [(s.get("usage") or {}).get(key) or 0 for key in keys] for ref, s in expected(name).items()}
    assert got == want
    unrecorded = [row for row in rows if not expected(name)[row["ref"]].get("usage")]
    assert [(row["ref"], key) for row in unrecorded for key in keys if row[key] is not None] == []


@each_harness
def test_events_are_well_formed_and_their_citations_hold(name):
    events = [event for reading in readings(name) for event in reading]
    assert events
    for event in events:
        assert event.kind in get_args(Kind)
        assert type(event.text) is str
        assert (event.form in get_args(Form)) == (event.kind == "prompt")
        assert (event.usage is not None) == (event.kind == "usage")
        assert event.time is None or 1e9 < event.time < 4e9
        if event.kind in ("error", "turn_end"):
            assert event.status in ENDINGS
        cite = event.cite.as_json()
        assert hashlib.sha256(cited_bytes(cite)).hexdigest() == cite["sha256"]


@each_harness
def test_calls_say_what_they_do_and_results_agree_with_their_exit_codes(name):
    events = [event for reading in readings(name) for event in reading]
    for event in events:
        assert (event.call is not None) == (event.kind == "tool_call")
        if event.call:
            assert event.call.action in get_args(Action)
            assert all(target and type(target) is str for target in event.call.targets)
            changes = {op.op for op in event.files} - {"read", "backup", "absent"}
            assert event.call.action != "other" or not changes, event.tool
            assert event.call.approval is None or event.call.approval.by in (None, *get_args(Decider))
        if event.exit_code is not None:
            assert (event.kind, type(event.exit_code)) == ("tool_result", int)
            assert event.exit_code == 0 or event.status != "ok"
    if "files" in harnesses()[name].supports:
        assert {event.call.action for event in events if event.call} - {"other"}


def outline(reading, *kinds):
    tracker, events = EndingTracker(), list(reading)
    for event in events:
        tracker.see(event)
    kept = [event for event in events if event.kind in kinds]
    said = [(e.kind, e.text, e.time, e.form, e.status, e.marks.inherited, e.marks.abandoned) for e in kept]
    usage = {e.id or e.cite.sha256: (e.usage, e.time, e.marks.inherited) for e in events if e.usage}
    return {"said": said, "summary": reading.summary, "ending": tracker.final[:2], "usage": usage}


@each_harness
@pytest.mark.parametrize(("depth", "extra"), [("outline", "summary"), ("ending", "ending"), ("requests", "usage")])
def test_a_skimmed_reading_agrees_with_a_full_one(name, depth, extra):
    for session in Catalog(scope(name)).select():
        readings = Reading(session), Reading(session, depth, skim=True)
        full, skimmed = (outline(reading, "prompt", "title", "compaction") for reading in readings)
        for part in ("said", "summary", extra):
            assert skimmed[part] == full[part], session.ref


@each_harness
def test_no_word_of_an_event_is_lost_to_the_prefilter(name):
    """An adapter that adds words of its own, or joins deltas, must say that it is not verbatim."""
    catalog = Catalog(scope(name, FIXTURE_HOME))
    for session in catalog.select():
        reading = Reading(session)
        found = {word for event in reading for word in words(event.text)}
        assert reading.summary.path
        if Prefilter(catalog, [session]).candidates([[[Probe("no-such-word")]]]):
            continue
        adapter, stored = adapter_of(session.store.harness), []
        reader = Reader(adapter.tables)
        for copy in (session, *session.copies):
            paths = (*copy.files, *adapter.side_files(copy, reader), *adapter.shared_files(copy.store, reader))
            stored += (blob[0] for path in paths if (blob := reader.blob(path, required=False)))
            more = () if adapter.verbatim(copy) else adapter.sources(copy, reader)
            for source in (*more, of_rows(copy, list(adapter.rows(copy, reader)))):
                stored += source.read(reader)
        assert [word for word in found if not Probe(word).passes(b"\n".join(stored))] == []


def answers(within, refs):
    terms = [needle["text"] for session in refs.values() for needle in session["needles"]][:3]
    return [
        comparable(answer)
        for answer in (
            list_sessions(within),
            extract_prompts(within, Selection()),
            triage(within),
            usage(within),
            tools(within, ToolFilter()),
            *(search(within, Query([term])) for term in (*terms, "e")),
            *(read_session(within, View(ref)) for ref in list(refs)[:2]),
        )
    ]


@each_harness
def test_shortcuts_change_no_answer(name, monkeypatch):
    plain = answers(scope(name), expected(name))
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr("_core.base.workers.cores", lambda: 1)
    assert answers(scope(name), expected(name)) == plain


@each_harness
def test_the_cache_changes_no_answer_and_is_used(name, full_home, monkeypatch):
    for path in full_home.rglob("*"):
        os.utime(path, (1.7e9, 1.7e9))
    within = Scope(harnesses=(name,))
    plain = [ask(within._replace(cache=False)).as_json() for ask in (list_sessions, triage)]
    assert [ask(within).as_json() for ask in (list_sessions, triage)] == plain
    read, work = [], digesting.make
    monkeypatch.setattr(digesting, "make", lambda *args: read.append(args[-1]) or work(*args))
    assert [ask(within).as_json() for ask in (list_sessions, triage)] == plain
    assert len(read) < len(expected(name))


@each_harness
def test_the_store_is_untouched(name, full_home):
    before = tree(full_home)
    assert answers(Scope(harnesses=(name,)), expected(name))[0]["total"] == len(expected(name))
    assert tree(full_home) == before


@each_harness
def test_a_root_is_recognised_by_itself_wherever_it_is(name, tmp_path):
    found = Catalog(scope(name)).found
    refs = {session.ref for store in found.stores for session in Catalog(scope(name, store.root)).select()}
    assert set(expected(name)) <= refs <= set(found.sessions)
    for number, store in enumerate(found.stores):
        alone = Catalog(Scope(homes=(store.root,))).found.stores
        assert name in {found.harness.name for found in alone}, store.root
        if Path(store.root).is_dir():
            moved = shutil.copytree(store.root, tmp_path / str(number))
            named = (name,) if name == "kilo" else ()  # a copy of its task folders is the same as one of Roo Code's
            there = Catalog(Scope(homes=(str(moved),), harnesses=named)).found.stores
            families = {found.harness.adapter.split(".")[0] for found in there}
            assert store.harness.adapter.split(".")[0] in families, store.root


@each_harness
def test_registration(name):
    harness = harnesses()[name]
    assert set(harness.supports) <= set(FEATURES)
    assert all(place.startswith(("~/", "$")) for place in harness.places)
    page = ROOT / "references" / "formats" / f"{harness.adapter.split('.')[0].replace('_', '-')}.md"
    assert page.is_file() or harness in added().harnesses
    sessions = Catalog(scope(name)).select()
    assert any(adapter_of(harness).resume(session) for session in sessions) == ("resume" in harness.supports)


def test_one_home_with_every_harness_loses_and_doubles_nothing(full_home):
    want = Counter(ref for name in harnesses() for ref in expected(name))
    assert Counter(row["ref"] for row in list_sessions(Scope()).results) == want
    assert Counter(row["ref"] for row in triage(Scope()).results) == want
    for name in harnesses():
        ref, needle = next((ref, n) for ref, session in expected(name).items() for n in session["needles"])
        assert ref in {row["ref"] for row in search(Scope(), Query([needle["text"]])).results}
