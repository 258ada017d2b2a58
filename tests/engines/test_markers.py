"""A marker planted in any string of any fixture, or under a new key of any object, is found or declared excluded."""

import contextlib
import gzip
import json
import re
import sqlite3
from pathlib import Path

import pytest
import zstandard

from _core.adapters import adapter_of, harnesses
from _core.adapters.kit.exclusions import CREDENTIAL, MEDIA
from _core.base import limits
from _core.base.media import is_media
from _core.containers.strings import leaves
from _core.engines.search.logs import Logs
from _core.engines.search.prefilter import Prefilter
from _core.engines.search.probes import Probe, RecordFilter, words
from _core.model.rows import WHERE
from _core.model.scope import Page, Scope
from _core.questions.search import Query, search
from _core.sessions.reading import Reading
from _core.sessions.stored_records import format_of
from _core.sessions.stored_text import Wanted, exclusion, matches
from archive_support import verified
from stored_strings import catalog_of, files_of, records_of, rows_of
from support import unpacked

each_harness = pytest.mark.parametrize("name", [name for name in harnesses() if name != "aider"])
"""Aider's sessions have no files or rows of their own. Its own tests mark every line of its history."""
MARKER = re.compile(r"zq\d+x\d+q")


class Planter:
    """A marker is zq, the number of its file or table, x, a number of its own, and q."""

    def __init__(self, in_every_string):
        self._in_every_string = in_every_string
        """Otherwise only in those with a space, which leaves types and ids as they are, and the session readable."""
        self.markers = {}
        """By the path of a file, or the database and table."""

    def _next(self):
        self._own.append(f"zq{len(self.markers)}x{len(self._own)}q")
        return self._own[-1]

    def _value(self, value):
        if isinstance(value, dict):
            return {**{key: self._value(item) for key, item in value.items()}, "zqNew": self._next()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        return self._text(value) if isinstance(value, str) else value

    def _text(self, text):
        with contextlib.suppress(ValueError):
            if text.startswith(("{", "[")):
                return json.dumps(self._value(json.loads(text)), ensure_ascii=False, separators=(",", ":"))
        return f"{text} {self._next()}" if self._in_every_string or " " in text else text

    def _cell(self, value):
        if isinstance(value, str):
            return self._text(value)
        return zstandard.compress(self._text(zstandard.decompress(value, 1 << 24).decode()).encode())

    def file(self, path):
        if path in self.markers or not Path(path).is_file() or is_media(raw := unpacked(Path(path))):
            return
        self._own = self.markers[path] = []
        text = raw.decode("utf-8", "surrogateescape")
        if format_of(path) == "other":
            text += f"\n{self._next()}\n"
        else:
            text = "\n".join(map(self._text, text.split("\n") if format_of(path) == "jsonl" else [text]))
        pack = {".zst": zstandard.compress, ".zstd": zstandard.compress, ".gz": gzip.compress}.get(Path(path).suffix)
        Path(path).write_bytes((pack or bytes)(text.encode("utf-8", "surrogateescape")))

    def rows(self, rows):
        """Keys are left alone, since they say whose row it is."""
        if rows in self.markers or not Path(rows.database).is_file():
            return
        self._own = self.markers[rows] = []
        with contextlib.closing(sqlite3.connect(rows.database)) as database, database:
            columns = [column[1] for column in database.execute(f'PRAGMA table_info("{rows.table}")')]
            for column in (c for c in columns if c != rows.key and c not in rows.condition and not c.endswith("id")):
                is_packed = f"""hex(substr("{column}", 1, 4)) = '28B52FFD'"""
                where = f"""({rows.condition}) AND (typeof("{column}") = 'text' OR {is_packed})"""
                query = f'SELECT "{rows.key}", "{column}" FROM "{rows.table}" WHERE {where}'
                for key, text in dict(database.execute(query, rows.parameters)).items():
                    update = f'UPDATE "{rows.table}" SET "{column}" = ? WHERE "{rows.key}" = ? AND {where}'
                    database.execute(update, (self._cell(text), key, *rows.parameters))


def places_of(session):
    for copy in (session, *session.copies):
        yield from files_of(copy)
        yield from (rows._replace(parameters=tuple(rows.parameters)) for rows in rows_of(copy))


def planted(name, home, in_every_string):
    planter = Planter(in_every_string)
    with catalog_of(name, home) as catalog:
        places = [place for session in catalog.select() for place in places_of(session)]
    for place in places:
        planter.file(place) if isinstance(place, str) else planter.rows(place)
    return planter.markers


def never_shown(session):
    adapter = adapter_of(session.store.harness)
    found = (
        leaf
        for copy in (session, *session.copies)
        for stored in records_of(copy)
        for leaf in leaves(stored.value, stored.root, adapter.type_keys)
    )
    hidden = (leaf.text for leaf in found if leaf.role == "value" and exclusion(adapter, leaf) in (CREDENTIAL, MEDIA))
    return {marker for text in hidden for marker in MARKER.findall(text)}


def found_in(session, may_match):
    wanted = Wanted(lambda text: dict.fromkeys(MARKER.findall(text)), may_match=may_match)
    reading = Reading(session, "full", may_match is not None, may_match)
    return {marker for match in matches(reading, wanted) for marker in match.found}


@each_harness
@pytest.mark.parametrize("in_every_string", [False, True])
def test_every_marker_is_found(name, in_every_string, full_home):
    markers = planted(name, full_home, in_every_string)
    catalog = catalog_of(name, full_home)
    sessions, checked = catalog.select(), 0
    for session in sessions:
        own = [markers[place] for place in places_of(session) if markers.get(place)]
        wanted = {marker for each in own for marker in each} - never_shown(session)
        assert wanted - found_in(session, None) == set(), session.ref
        assert wanted - found_in(session, RecordFilter([[[Probe("zq")]]])) == set(), session.ref
        for first, *_ in own:
            assert Prefilter(catalog, [session]).candidates([[[Probe(first.removesuffix("0q"))]]]) == [session]
        checked += len(wanted)
    assert checked or in_every_string and not sessions


@each_harness
def test_hits_in_stored_strings_verify_and_no_shortcut_changes_them(name, full_home, tmp_path, monkeypatch):
    markers = [marker for own in planted(name, full_home, in_every_string=False).values() for marker in own]
    some = markers[:: len(markers) // 20 + 1]
    scope, query = Scope(harnesses=(name,), cache=False), Query(some, any=True, where=WHERE)
    plain = search(scope, query, Page())
    assert any(hit["field"] for hit in plain.results)
    assert [row["detail"] for row in verified(plain.as_json(), tmp_path).results if row["status"] != "holds"] == []
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 0)
    monkeypatch.setattr("_core.base.workers.cores", lambda: 1)
    assert search(scope, query, Page()).results == plain.results


@each_harness
def test_the_prefilter_passes_a_session_for_an_event_from_any_place(name):
    """A prompt log and an index's title are such places."""
    catalog = catalog_of(name)
    logs = Logs(catalog.found.sessions.values())
    for session in catalog.select():
        prefilter = Prefilter(catalog, [session], logs)
        texts = {(event.cite.path, event.kind): event.text for event in Reading(session) if words(event.text)}
        for place, text in texts.items():
            assert prefilter.candidates([[[Probe(max(words(text), key=len))]]]) == [session], place
