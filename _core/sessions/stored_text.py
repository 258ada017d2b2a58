"""All the text that a session holds: its events, and then each stored string that no event of its record shows.

Search, the secrets scan, find and verify all look through `matches`, so that they see the same text. The rest is found
by a second pass over the session's files and rows, so it does not depend on what an adapter knows of or skips.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from ..adapters import adapter_of
from ..adapters.kit.adapter import Adapter
from ..adapters.kit.exclusions import BUILTIN, CREDENTIAL, MEDIA, METADATA, MIRROR, Exclusion, Exclusions
from ..base.media import without_media
from ..base.times import epoch
from ..containers import fs
from ..containers.strings import Leaf, leaves
from ..model.events import Event, Kind
from ..model.evidence import Cite, RowCite
from ..model.stores import Session
from .cited_places import Origins, Place, Ranges, place_of
from .reading import Reading
from .stored_records import MayMatch, Records, SharedFiles, Stored, format_of, own_files

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Watch = Callable[[Event], None]
"""It is shown every event, whether or not that holds anything."""

STORED_STRING = "stored_string"
"""The status of an event that only stands for a stored string. Its `why` is the string's path."""

_TIME_KEYS = ("timestamp", "time", "ts", "created_at", "createdAt")
_WHOLE_FILES = ("spill", "snapshot")
_SHORT, _SHORT_TEXTS_REMEMBERED = 30, 2000
_UNREAD = ("unreadable", "limit", "encoding")


class Wanted(Generic[K, V]):
    """What a question looks for. Make one for each question."""

    def __init__(
        self,
        find: Callable[[str], Mapping[K, V]],
        *,
        everything: Collection[K] = (),
        may_match: MayMatch | None = None,
        accepts: Callable[[Cite], bool] | None = None,
        shown: Callable[[Event], bool] = bool,
        ascii_only: bool = True,
        with_keys: bool = False,
    ) -> None:
        self.find = find
        """The things that a text holds, such as terms or secrets, each with what the caller needs to know of it."""
        self.everything = everything
        """All the things that there are to find, if known. A record whose events hold them all is passed over."""
        self.may_match = may_match
        """False for stored bytes that cannot hold any."""
        self.accepts = accepts
        """False for records that are of no interest."""
        self.shown = shown
        """Whether the caller will use an event. Of several copies of a text, the first that it will use is given."""
        self.ascii_only = ascii_only
        """Whether the things are ASCII, and so can be found in a file of any encoding that extends it."""
        self.with_keys = with_keys
        """Give `find` a stored string as "key: value". Otherwise it gets the value alone, and the key alone.

        It must then take a NUL for the end of a text, since a record's strings are first tried as one.
        """
        self.shared = SharedFiles()


class Match(NamedTuple, Generic[K, V]):
    event: Event
    """For a stored string it is of kind "unknown", "builtin" or "metadata", or that of the side file that holds it."""
    found: Mapping[K, V]
    start: int = 0
    """Where the text that `find` was given starts in the event's."""


def matches(reading: Reading, wanted: Wanted[K, V], watch: Watch | None = None) -> Iterator[Match[K, V]]:
    """Each event that holds something, then each stored string that adds something. It uses up the reading."""
    return _Accounts(reading, wanted).matches(watch)


def cited_texts(reading: Reading, accepts: Callable[[Cite], bool], watch: Watch | None = None) -> Iterator[Event]:
    """Every event and stored string of some records: all that a match could have quoted from them."""
    wanted = Wanted(lambda text: {object(): None}, accepts=accepts)  # each holds a new thing, so none is passed over
    return (match.event for match in matches(reading, wanted, watch))


class _Accounts(Generic[K, V]):
    def __init__(self, reading: Reading, wanted: Wanted[K, V]) -> None:
        self._reading, self._wanted = reading, wanted
        self._adapter = adapter_of(reading.session.store.harness)
        self._in_short = lru_cache(_SHORT_TEXTS_REMEMBERED)(wanted.find)
        """Keys, types and folders come again in each record."""
        self._origins = Origins()
        self._held: dict[tuple[Hashable, K], Ranges] = defaultdict(Ranges)
        """Where events hold each thing."""
        self._given: set[K] = set()
        """What has been found in conversation."""
        self._shown: set[K] = set()
        """The part of that which the caller will use."""
        self._given_excluded: set[K] = set()
        self._texts = reading.count.texts
        self._repeats: dict[K, Match[K, V]] = {}
        """The first match of each thing in text that mostly repeats events. It counts only if nothing else holds it."""

    def matches(self, watch: Watch | None) -> Iterator[Match[K, V]]:
        find, session = self._wanted.find, self._reading.session
        accepts, shared = self._wanted.accepts, self._wanted.shared
        copies = {copy: self._records(copy) for copy in (session, *session.copies)}
        files = {copy: own_files(copy, records.reader, shared[copy.store]) for copy, records in copies.items()}
        own = {fs.stored(path) for paths in (*files.values(), session.hosts) for path in paths}
        elsewhere: dict[Place, Cite] = {}
        for event in self._reading:
            if watch:
                watch(event)
            place = place_of(event.cite)
            self._origins.see(event, place)
            if accepts and not accepts(event.cite):
                continue
            if found := find(event.text):
                self._hold(event, place, found)
                yield Match(event, found)
            if event.files:
                self._see_earlier_files(event)
            if place.container not in own and self._is_record(event):
                elsewhere[place] = event.cite
        spills = [path for path, first in self._origins.first.items() if first.kind == "spill" and path not in own]
        for records in copies.values():
            records.may_hold = self._reading.lines_left_by(self._wanted.may_match)
        main = next((copy for copy in copies if copy.path == self._reading.summary.path), session)
        files[main] += (path for path in spills if isinstance(path, str))
        for copy in sorted(copies, key=lambda copy: copy is not main):
            if copy is main or not self._all_given():
                cites = elsewhere.values() if copy is main else ()
                for stored in self._stored(copy, copies[copy], files[copy], cites):
                    if not accepts or accepts(stored.cite):
                        yield from self._rest(stored, is_copy=copy is not main)
        for thing, match in self._repeats.items():
            if self._lacks(thing, match):
                self._given.update(match.found)
                self._shown.update(match.found)
                yield match

    def _records(self, copy: Session) -> Records:
        return Records(copy.store, self._wanted.may_match, self._is_settled, self._wanted.ascii_only)

    def _hold(self, event: Event, place: Place, found: Mapping[K, V]) -> None:
        self._given.update(found)
        if not self._shown.issuperset(found) and self._wanted.shown(event):
            self._shown.update(found)
        self._texts.add(hash(event.text))
        for thing in found:
            self._held[place.container, thing].ranges.append(place[1:])

    def _is_held(self, thing: K, container: Hashable, start: int, end: int) -> bool:
        held = self._held.get((container, thing))
        return held is not None and held.cover(start, end)

    def _is_settled(self, path: str, start: int, end: int) -> bool:
        for thing in self._wanted.everything:
            if not self._is_held(thing, path, start, end):
                return False
        return bool(self._wanted.everything)

    def _all_given(self) -> bool:
        return bool(self._wanted.everything) and self._shown.issuperset(self._wanted.everything)

    def _is_record(self, event: Event) -> bool:
        """Whether an event cites one record of a log or index. A whole document or a row may hold other sessions."""
        cite = event.cite
        if isinstance(cite, RowCite) or event.kind in _WHOLE_FILES:
            return False
        return format_of(cite.path) == "jsonl" or cite.offset > 0

    def _see_earlier_files(self, event: Event) -> None:
        """Some records keep the text that a file had before an edit, and never show it."""
        for op in event.files if event.kind in ("tool_call", "tool_result") and not self._all_given() else ():
            if stored := op.content if op.op == "backup" else op.before:
                text = stored if isinstance(stored, str) else stored.decode("utf-8", "replace")
                if found := self._wanted.find(text):
                    earlier = Event("snapshot", text, event.time, event.cite, agent=event.agent, marks=event.marks)
                    self._repeat(Match(earlier, found))

    def _repeat(self, match: Match[K, V]) -> None:
        for thing in match.found if self._wanted.shown(match.event) else ():
            if self._lacks(thing, match):
                self._repeats.setdefault(thing, match)

    def _lacks(self, thing: K, repeat: Match[K, V]) -> bool:
        """A file's earlier text has a place of its own, which can be asked for. A mirror is never more than a copy."""
        return thing not in (self._shown if repeat.event.kind == "snapshot" else self._given)

    def _stored(self, copy: Session, records: Records, files: list[str], cites: Collection[Cite]) -> Iterator[Stored]:
        yield from records.of_files(copy, files)
        for rows in self._adapter.rows(copy, records.reader):
            yield from records.of_rows(rows)
        for cite in cites:
            yield from records.of_cite(cite)
        reported = {problem.path for problem in self._reading.problems}
        self._reading.problems += (p for p in records.reader.problems if p.code in _UNREAD and p.path not in reported)

    def _rest(self, stored: Stored, is_copy: bool) -> Iterator[Match[K, V]]:
        """What a record's strings add to its events: for each thing, its first match of each kind."""
        if self._wanted.with_keys and not self._wanted.find(self._as_one_text(stored)):
            return
        place = place_of(stored.cite)
        given: set[tuple[Kind, K]] = set()
        wanted = self._wanted
        keeps = (self._holds_with_key, lambda _: False) if wanted.with_keys else (self._holds, self._in_short)
        for leaf in leaves(stored.value, stored.root, self._adapter.type_keys, *keeps):
            why = exclusion(self._adapter, leaf)
            if why in (CREDENTIAL, MEDIA) or wanted.with_keys and leaf.role == "json":
                continue
            if why == MIRROR and self._all_given():
                continue
            if why == METADATA and wanted.everything and all(("metadata", each) in given for each in wanted.everything):
                continue
            match = self._match(stored, place, leaf, why)
            kind, excluded = match.event.kind, why in (BUILTIN, METADATA)
            new = {thing for thing in match.found if (kind, thing) not in given and not self._is_held(thing, *place)}
            if excluded and is_copy:
                new -= self._given_excluded
            if not new:
                continue
            match = match._replace(found={thing: match.found[thing] for thing in match.found if thing in new})
            if not excluded and (why == MIRROR or is_copy or hash(leaf.text) in self._texts):
                self._repeat(match)
                continue
            given.update((kind, thing) for thing in new)
            (self._given_excluded if excluded else self._given).update(new)
            yield match

    def _as_one_text(self, stored: Stored) -> str:
        texts: list[str] = []

        def add(key: str, text: str) -> None:
            texts.append(_with_key(key, text))

        deque(leaves(stored.value, stored.root, (), add, lambda _: False), maxlen=0)
        return "\0".join(texts)

    def _holds(self, _key: str, text: str) -> object:
        return self._in_short(text) if len(text) <= _SHORT else self._wanted.find(text)

    def _holds_with_key(self, key: str, text: str) -> object:
        return self._wanted.find(_with_key(key, text))

    def _match(self, stored: Stored, place: Place, leaf: Leaf, why: Exclusion | None) -> Match[K, V]:
        path, key, text, _ = leaf
        label, text = f"{key}: " if key else "", without_media(text)
        event = Event("unknown", label + text, _time(stored.value), stored.cite, why=path, status=STORED_STRING)
        event.marks = self._origins.marks(place)
        if first := self._origins.first.get(place.container):
            event.agent = first.agent
            if first.kind in _WHOLE_FILES and isinstance(stored.value, str):
                event.kind, event.time, event.call_id = first.kind, first.time, first.call_id
            elif isinstance(stored.cite, RowCite):
                event.time = first.time
        if why in (BUILTIN, METADATA):
            event.kind = "builtin" if why == BUILTIN else "metadata"
        if self._wanted.with_keys:
            return Match(event, self._wanted.find(event.text))
        return Match(event, self._wanted.find(text), len(label))


def exclusion(adapter: Adapter, leaf: Leaf) -> Exclusion | None:
    """Why a stored string is not conversation; None if no table names it."""
    path, _, text, role = leaf
    table = _exclusions(adapter)
    if role == "json" and any(table.of(inner.path) == CREDENTIAL for inner in leaves(text, path, adapter.type_keys)):
        return CREDENTIAL
    why = table.of(path)
    if role == "value" or why in (CREDENTIAL, BUILTIN) or role == "json" and why in (MEDIA, MIRROR):
        return why
    return METADATA


@cache
def _exclusions(adapter: Adapter) -> Exclusions:
    return Exclusions(adapter.excluded)


def _with_key(key: str, text: str) -> str:
    return f"{key}: {text}" if key else text


def _time(value: Any) -> float | None:
    times = (epoch(value.get(key)) for key in _TIME_KEYS) if isinstance(value, dict) else ()
    return next(filter(None, times), None)
