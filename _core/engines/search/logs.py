"""The logs and indexes that a store's sessions share. A prompt or a title can survive there and nowhere else."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from ...adapters import adapter_of
from ...adapters.kit.exclusions import CREDENTIAL, MEDIA
from ...adapters.kit.files import FileAdapter
from ...base.media import without_media
from ...containers import fs
from ...containers.reader import Reader
from ...containers.strings import leaves
from ...model.evidence import Problem
from ...model.stores import Session, Store
from ...sessions.stored_records import MayMatch, Records, SharedFiles, format_of
from ...sessions.stored_text import exclusion
from .probes import Choice, RecordFilter, words

_MOST_NAMES = 20
_NO_EVENT = "the text is here, but in no session's events"
_GIT_OBJECTS = f"{os.sep}objects{os.sep}"


class _Entry(NamedTuple):
    """A line, a document's item, a row or a text file."""

    value: Any
    root: str
    path: str
    line: int | None
    refs: set[str]
    """The sessions whose ids it holds."""


class Logs:
    def __init__(self, known: Iterable[Session]) -> None:
        """`known` is every session that was found, in scope or not."""
        self.shared = SharedFiles()
        self._known = known
        self._divided: dict[Store, set[str]] = {}

    @cached_property
    def _copies(self) -> dict[Store, dict[str, Session]]:
        """Each store's sessions, by id."""
        copies: dict[Store, dict[str, Session]] = defaultdict(dict)
        store, own = None, dict[str, Session]()
        for session in self._known:
            for copy in (session, *session.copies):
                if copy.store is not store:
                    store, own = copy.store, copies[copy.store]
                own[copy.id] = copy
        return copies

    def passing(self, choice: Choice, refs: Collection[str]) -> tuple[set[str], set[str]]:
        """Those of these sessions that a log could hold a match for, and the names of the text files that could.

        A session shows such a file only if its records hold the name. Any other entry with no id could be anyone's.
        """
        passed, names = set[str](), set[str]()
        for store, copies in self._copies.items():
            open_refs = {copy.ref for copy in copies.values() if copy.ref in refs}
            for entry in self._entries(store, RecordFilter([[choice]])) if open_refs else ():
                if entry.refs:
                    passed |= open_refs & entry.refs
                elif len(names) < _MOST_NAMES and (name := _name_in_records(store, entry.path)):
                    names.add(name)
                else:
                    passed |= open_refs
                    break
        return passed, names

    def unaccounted(
        self, holds: Callable[[list[str]], bool], may_match: MayMatch, searched: set[str], left_out: set[str]
    ) -> Iterator[Problem]:
        """For a search with no hit: the entries whose texts it `holds` all the same.

        An entry that names no session counts if each session of its store was searched, or was left out by name.
        """
        for store, copies in self._copies.items():
            own = {copy.ref for copy in copies.values()}
            whole_store = own <= searched | left_out
            for entry in self._entries(store, may_match) if not own.isdisjoint(searched) else ():
                in_scope = not entry.refs.isdisjoint(searched) if entry.refs else whole_store
                if in_scope and holds(_texts(store, entry)):
                    yield Problem(entry.path, _NO_EVENT, entry.line, code="index")
            if whole_store and not own.isdisjoint(searched):
                yield from islice(_unowned(store, holds, may_match), 1)

    def _entries(self, store: Store, may_match: MayMatch) -> Iterator[_Entry]:
        """Git objects, and the text files of sessions that are not verbatim, are left to the adapter's `sources`."""
        records = Records(store, may_match)
        with_texts = any(map(adapter_of(store.harness).verbatim, self._copies[store].values()))
        for path in sorted(self.shared[store]):
            form = format_of(path)
            if form == "database":
                for table, row in self._rows(store, path, may_match):
                    yield _Entry(row, table, path, None, self._named(store, row))
            elif form != "other" or with_texts and _GIT_OBJECTS not in path.removeprefix(store.root):
                for value, root, cite in records.of_file(path):
                    if form == "jsonl" or may_match(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")):
                        yield _Entry(value, root, path, cite.line, self._named(store, value))

    def _rows(self, store: Store, path: str, may_match: MayMatch) -> Iterator[tuple[str, dict[str, Any]]]:
        """Tables that are divided among the sessions as their `rows` are scanned with those."""
        from ...containers.sqlite import stored_bytes

        adapter = adapter_of(store.harness)
        reader = Reader(adapter.tables)
        database = reader.database(path) if fs.exists(path) and not path.endswith(("-wal", "-shm")) else None
        if not database:
            return
        if store not in self._divided:
            copies = self._copies[store].values()
            self._divided[store] = {rows.table for copy in copies for rows in adapter.rows(copy, reader)}
        for table in sorted(database.tables & adapter.tables.keys() - self._divided[store]):
            for row in database.rows(f'SELECT * FROM "{table}" WHERE {adapter.tables[table] or 1}'):
                if may_match(b"\n".join(map(stored_bytes, row))):
                    cells = (cell.decode("utf-8", "replace") if isinstance(cell, bytes) else cell for cell in row)
                    yield table, dict(zip(row.keys(), cells, strict=True))

    def _named(self, store: Store, value: Any) -> set[str]:
        copies = self._copies[store]
        fields = value.values() if isinstance(value, dict) else ()
        return {copies[field].ref for field in fields if isinstance(field, str) and field in copies}


def _unowned(store: Store, holds: Callable[[list[str]], bool], may_match: MayMatch) -> Iterator[Problem]:
    adapter = adapter_of(store.harness)
    for path, cell in adapter.unowned_cells(store, Reader(adapter.tables)):
        if may_match(cell) and holds(_texts(store, _Entry(cell.decode("utf-8", "replace"), "", path, None, set()))):
            yield Problem(path, _NO_EVENT, code="index")


def _name_in_records(store: Store, path: str) -> str | None:
    """Its longest word, since that is what a probe takes."""
    adapter = adapter_of(store.harness)
    if format_of(path) != "other" or not isinstance(adapter, FileAdapter):
        return None
    return max(words(adapter.name_in_records(path.removesuffix(fs.KEPT)) or ""), key=len, default=None)


def _texts(store: Store, entry: _Entry) -> list[str]:
    adapter = adapter_of(store.harness)
    found = leaves(entry.value, entry.root, adapter.type_keys)
    return [without_media(leaf.text) for leaf in found if exclusion(adapter, leaf) not in (CREDENTIAL, MEDIA)]
