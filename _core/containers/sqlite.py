"""Queries over a SQLite store, and the citations of its rows. sqlite_snapshots.py opens it."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from ..base.errors import reason
from ..model.evidence import Code, Problem, Record, RowCite
from .sqlite_snapshots import Overtaken, in_use, snapshot_of

_BATCH_ROWS, _BATCH_BYTES = 256, 1 << 20
_QUERY_ERRORS = (OSError, sqlite3.Error, UnicodeError, OverflowError, MemoryError)
_decode = json.JSONDecoder(strict=False).decode


class Database:
    """Queries over the session tables of one database. A failed query is a problem, and yields what it had."""

    def __init__(self, path: str, tables: Collection[str], problems: list[Problem]) -> None:
        self.path, self.allowed, self._problems = path, tables, problems
        self.failures = 0
        """How many queries have failed."""
        snapshot = snapshot_of(path)
        names = snapshot.connection.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        self.tables: set[str] = {row[0] for row in names}
        for damage in snapshot.damage:
            self._report(damage, "damaged")

    def columns(self, table: str) -> set[str]:
        """A table's columns; none if there is no such table."""
        return {row["name"] for row in self.rows(f'PRAGMA table_info("{table}")')}

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> Iterator[sqlite3.Row]:
        """Each query sees one moment. If the harness has overwritten that moment's pages, the next sees a later one."""
        try:
            with in_use(self.path, self.allowed) as connection:
                # not the cursor itself: `yield from` would close it, which fails once its connection is released
                yield from iter(connection.execute(query, parameters).fetchone, None)
        except _QUERY_ERRORS as error:
            self._failed(error)

    def batches(self, query: str, parameters: Sequence[Any] = ()) -> Iterator[list[tuple[Any, ...]]]:
        """`rows` for bulk, and several times faster: lists of plain tuples, whose text is left as UTF-8 bytes.

        Select the large column first: its size is what bounds a batch.
        """
        batch: list[tuple[Any, ...]] = []
        try:
            with in_use(self.path, self.allowed) as connection:
                cursor = connection.execute(query, parameters)
                cursor.row_factory = None
                while _fill(batch, cursor):
                    yield batch
                    batch = []
        except _QUERY_ERRORS as error:
            self._failed(error)
        if batch:
            yield batch

    def _failed(self, error: Exception) -> None:
        self.failures += 1
        code: Code = "changed" if isinstance(error, Overtaken) else "unreadable"
        self._report(f"cannot read the database: {reason(error)}", code)

    def _report(self, problem: str, code: Code = "unreadable") -> None:
        if (found := Problem(self.path, problem, code=code)) not in self._problems[-4:]:
            self._problems.append(found)

    def cite(self, table: str, key_column: str, key: Any, column: str, value: Any) -> RowCite:
        """Cite `value`, which is `column` of the row whose `key_column` equals `key`. "rowid" is a key column too."""
        key = key.decode("utf-8", "surrogateescape") if isinstance(key, bytes) else key  # a citation is plain JSON
        return RowCite(self.path, table, key_column, key, column, stored_bytes(value))

    def record(self, table: str, key_column: str, key: Any, column: str, value: Any) -> Record | None:
        """A column that holds a JSON object, parsed and cited; None, with a problem, if it holds anything else."""
        raw = stored_bytes(value)
        try:
            data = _decode(raw.decode("utf-8", "replace"))
        except (ValueError, RecursionError):
            data = None
        if isinstance(data, dict):
            return Record(data, self.cite(table, key_column, key, column, raw))
        self._problems.append(Problem(self.path, f"{table} row {key}: {column} is not a JSON object", code="damaged"))
        return None


def _fill(batch: list[tuple[Any, ...]], cursor: sqlite3.Cursor) -> bool:
    """Whether more rows may follow. If the query fails, the batch keeps the rows before the failure."""
    decode, cursor.connection.text_factory = cursor.connection.text_factory, bytes
    try:
        size = 0
        for row in islice(cursor, _BATCH_ROWS):
            batch.append(row)
            size += len(row[0]) if type(row[0]) is bytes else 0
            if size > _BATCH_BYTES:
                return True
    finally:
        cursor.connection.text_factory = decode
    return len(batch) == _BATCH_ROWS


def stored_bytes(value: Any) -> bytes:
    """The bytes that a row citation hashes."""
    if isinstance(value, bytes):
        return value
    return b"" if value is None else str(value).encode("utf-8", "surrogateescape")
