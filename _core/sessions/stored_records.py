"""A session's files and rows as plain records, read without its adapter's knowledge of what they mean."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

from ..adapters import adapter_of
from ..adapters.kit.adapter import Rows
from ..adapters.kit.values import decoded
from ..base.media import is_media
from ..containers import fs
from ..containers.reader import Line, Reader
from ..containers.streams import plain_cell
from ..containers.strings import type_of
from ..model.evidence import Cite, Record
from ..model.stores import Misfiled, Session, Store

Format = Literal["jsonl", "json", "database", "other"]
MayMatch = Callable[[bytes], bool]

_PACKED = re.compile(r"(?:\.zstd?|\.gz)?(?:\.kept\.zst)?$")
_DATABASE = re.compile(r"\.(?:db|sqlite3?|vscdb)(?:-wal|-shm|-journal)?$")
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE_END = len(b"\r\n")
_LINES_TOGETHER, _BYTES_TOGETHER = 64, 1 << 18


class Stored(NamedTuple):
    """A line, an item of a document, a database cell, or a piece of a text file."""

    value: Any
    root: str
    """How the paths of its strings start."""
    cite: Cite


def plain_name(path: str) -> str:
    name = os.path.basename(path)
    return _PACKED.sub("", name, 1) if name.endswith((".zst", ".zstd", ".gz")) else name


def format_of(path: str) -> Format:
    if path.endswith(".jsonl") or (name := plain_name(path)).endswith((".jsonl", ".ndjson")) or ".jsonl." in name:
        return "jsonl"
    if name.endswith(".json"):
        return "json"
    return "database" if _DATABASE.search(name) else "other"


class SharedFiles(dict[Store, frozenset[str]]):
    """Each store's logs and indexes, listed when they are first asked for."""

    def __missing__(self, store: Store) -> frozenset[str]:
        adapter = adapter_of(store.harness)
        return self.setdefault(store, frozenset(adapter.shared_files(store, Reader(adapter.tables))))


def cells(selections: Sequence[Rows], reader: Reader) -> Iterator[bytes]:
    """The stored bytes of these rows, many at a time."""
    if not selections:
        return
    from ..containers.sqlite import stored_bytes

    databases = {path: reader.database(path) for path in {rows.database for rows in selections} if fs.exists(path)}
    for rows in selections:
        if (database := databases.get(rows.database)) and rows.table in database.tables:
            for batch in database.batches(f'SELECT * FROM "{rows.table}" WHERE {rows.condition}', rows.parameters):
                yield b"\n".join(map(plain_cell, map(stored_bytes, chain.from_iterable(batch))))


def own_files(copy: Session, reader: Reader, shared: frozenset[str]) -> list[str]:
    """The files that hold this session and no other. Databases are not among them: their rows are searched."""
    paths = dict.fromkeys((*copy.files, *adapter_of(copy.store.harness).side_files(copy, reader)))
    return [path for path in paths if path not in shared and format_of(path) != "database"]


def unsearchable(raw: bytes, ascii_only: bool) -> str | None:
    """Why reading these bytes as UTF-8 could miss a text that they hold."""
    if 0 in raw:
        return "it holds NUL bytes, so it is binary or in an encoding such as UTF-16"
    if raw.startswith(tuple(_BOMS)):
        return "it starts like UTF-16 or UTF-32"
    if not ascii_only and not raw.isascii() and len(raw.decode("utf-8", "ignore").encode()) < len(raw):
        return "it is not UTF-8"
    return None


class Records:
    """Gives the records that are worth a look: those that may match, and that `settled` does not rule out."""

    def __init__(
        self,
        store: Store,
        may_match: MayMatch | None = None,
        settled: Callable[[str, int, int], bool] = lambda *_: False,
        ascii_only: bool = True,
    ) -> None:
        adapter = adapter_of(store.harness)
        self.reader = Reader(adapter.tables)
        self._type_keys = adapter.type_keys
        self._may_match = may_match or bool
        self._settled = settled
        """Whether nothing more is wanted of a file's bytes from one offset to another."""
        self._ascii_only = ascii_only
        self.may_hold: dict[str, list[tuple[int, int, int]]] = {}
        """For files whose other lines are already known not to match: the number, start and end of each that may."""

    def of_files(self, copy: Session, paths: Iterable[str]) -> Iterator[Stored]:
        """Of these files of a session, with its misfiled records put right."""
        of_others, elsewhere = copy.misfiled or Misfiled(set(), {})
        for path in paths:
            yield from (each for each in self.of_file(path) if path != copy.path or each.cite.offset not in of_others)
        for path, offsets in elsewhere.items():
            yield from (each for each in self.of_file(path) if each.cite.offset in offsets)

    def of_file(self, path: str) -> Iterator[Stored]:
        if fs.exists(path):
            read = {"jsonl": self._lines, "json": self._document}.get(format_of(path), self._text)
            yield from read(fs.stored(path))
        while self.reader.unparsed:
            cite, raw = self.reader.unparsed.pop(0)
            yield Stored(raw.decode("utf-8", "replace").replace("\0", " "), "damaged", cite)

    def of_cite(self, cite: Cite) -> Iterator[Stored]:
        """The record that an event cites, if that is a JSON object."""
        if self._may_match(cite.raw) and isinstance(data := decoded(cite.raw.decode("utf-8", "replace")), dict):
            yield self._stored(Record(data, cite), plain_name(cite.path))

    def of_rows(self, rows: Rows) -> Iterator[Stored]:
        from ..containers.sqlite import stored_bytes

        database = self.reader.database(rows.database) if fs.exists(rows.database) else None
        if not database or rows.table not in database.tables:
            return
        query = f'SELECT "{rows.key}", * FROM "{rows.table}" WHERE {rows.condition}'
        for row in database.rows(query, rows.parameters):
            for column, cell in zip(row.keys()[1:], row[1:], strict=True):
                raw = plain_cell(stored_bytes(cell))
                if self._may_match(raw) and not is_media(raw):
                    value = decoded(raw.decode("utf-8", "replace")) if isinstance(cell, str | bytes) else cell
                    kind = type_of(value, self._type_keys) if isinstance(value, dict) else None
                    root = f"{rows.table}.{column}[{kind}]" if kind else f"{rows.table}.{column}"
                    yield Stored(value, root, database.cite(rows.table, rows.key, row[0], column, cell))

    def _lines(self, path: str) -> Iterator[Stored]:
        name = plain_name(path)
        if (left := self.may_hold.get(path)) is not None:
            starts = [
                Line(number, start) for number, start, end in left if not self._settled(path, start, end - _LINE_END)
            ]
            for record in self.reader.jsonl_at(path, starts) if starts else ():
                yield self._stored(record, name)
            return
        for lines in self._unsettled_lines(path):
            if self._may_match(b"".join([raw for _, _, raw in lines])):
                for number, offset, raw in lines:
                    for record in self.reader.parse(path, number, offset, raw) if self._may_match(raw) else ():
                        yield self._stored(record, name)

    def _unsettled_lines(self, path: str) -> Iterator[list[tuple[int, int, bytes]]]:
        """Several at a time, because scanning them together is much quicker."""
        lines: list[tuple[int, int, bytes]] = []
        settled, end, limit = self._settled, 0, _BYTES_TOGETHER
        for number, raw in enumerate(self.reader.lines(path), 1):
            offset = end
            end += len(raw)
            if not settled(path, offset, end - _LINE_END):
                lines.append((number, offset, raw))
                if len(lines) >= _LINES_TOGETHER or end > limit:
                    yield lines
                    lines, limit = [], end + _BYTES_TOGETHER
        yield lines

    def _document(self, path: str) -> Iterator[Stored]:
        if not any(self._may_match(raw) for raw, _ in self.reader.pieces(path)):
            return
        if document := self.reader.document(path, None):
            name, rest = plain_name(path), dict(document.data)
            for key, value in document.data.items():
                if isinstance(value, list):
                    root = f"{name}.{key}" if key else name
                    yield from (self._stored(item, root) for item in value if isinstance(item, Record))
                    rest[key] = [item for item in value if not isinstance(item, Record)]
            yield self._stored(Record(rest, document.cite), name)

    def _text(self, path: str) -> Iterator[Stored]:
        """Read as UTF-8 in any case, and also as what a byte order mark says: a log can be half of each."""
        name, encoding, doubt = plain_name(path), None, None
        for raw, cite in self.reader.pieces(path):
            if not cite.offset:
                if is_media(raw):
                    return
                encoding = next((encoding for mark, encoding in _BOMS.items() if raw.startswith(mark)), None)
            if self._may_match(raw):
                yield Stored(raw.decode("utf-8", "replace"), name, cite)
            if encoding and not cite.offset and (text := _strictly(raw, encoding)) is not None:
                yield Stored(text.removeprefix("\ufeff"), name, cite)
            else:
                doubt = doubt or unsearchable(raw, self._ascii_only)
        if doubt:
            self.reader.gap(path, f"{doubt}; only the UTF-8 text in it was searched", "encoding")

    def _stored(self, record: Record, untyped: str) -> Stored:
        return Stored(record.data, type_of(record.data, self._type_keys) or untyped, record.cite)


def _strictly(raw: bytes, encoding: str) -> str | None:
    try:
        return raw.decode(encoding)
    except UnicodeError:
        return None
