"""The index's file. Every change is one short transaction, so a build may be killed, or run twice at once."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from json import JSONDecodeError
from typing import Any, NamedTuple

from ...base.errors import Refusal, reason
from ...model.evidence import Problem
from ...sessions.cache import cache_folder
from ..finding.excerpts import Excerpt
from .passages import Passage, unpack

PASSAGE_BITS = 24
"""A passage's id is its session's id followed by this many bits, so that ranking needs no join."""

_WAIT_SECONDS = 120
_TABLES = (
    "TABLE settings (name TEXT PRIMARY KEY, value)",
    "TABLE sessions (id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB UNIQUE, stamp TEXT, updated REAL, gaps TEXT)",
    "TABLE bodies (id INTEGER PRIMARY KEY, body BLOB)",
    "TABLE digests (id INTEGER PRIMARY KEY, digest TEXT)",
    "TABLE vectors (digest TEXT, space TEXT, matrix BLOB, UNIQUE (digest, space))",
    "VIRTUAL TABLE words USING fts5(title, prompts, replies, calls, tokenize = 'porter unicode61 remove_diacritics 2')",
)
_FORMAT = zlib.crc32(ascii(("masked", _TABLES, PASSAGE_BITS, Excerpt._fields, Problem._fields)).encode()) >> 1
"""Follows the shape of what is stored. A change to how sessions are read only dates entries: see `freshness.stamp`."""
_UNMASKED_FORMAT = 206302634
"""Release 1.0.0 kept secrets in the clear, so its index is deleted on sight."""
_OF_SESSION = f"rowid BETWEEN ?1 << {PASSAGE_BITS} AND ((?1 + 1) << {PASSAGE_BITS}) - 1"


class Damaged(Exception):
    """The file is not a sound index of this format."""


class Entry(NamedTuple):
    """What the index knows of a session."""

    id: int
    stamp: str | None
    """The state of its files when they were read; None if they were changing, or could not be read."""
    gaps: str | None
    """The problems of that reading, as JSON."""


def index_path() -> str:
    return os.path.join(cache_folder(), "recall.sqlite")


def remove() -> None:
    for suffix in ("-journal", ""):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(index_path() + suffix)


@contextlib.contextmanager
def opened(*, create: bool = False) -> Iterator[Index | None]:
    """The index, or None if there is none. Whatever SQLite raises inside becomes Damaged or a Refusal."""
    path = index_path()
    if _format_of(path) == _UNMASKED_FORMAT:
        remove()
    if create:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR | getattr(os, "O_NOFOLLOW", 0), 0o600))
        os.chmod(path, 0o600)
    elif not os.path.isfile(path):
        yield None
        return
    try:
        with contextlib.closing(sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None)) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            index = Index(connection)
            yield index if index.prepare(create) else None
    except sqlite3.Error as error:
        raise _explained(error, path) from error
    except (zlib.error, UnicodeDecodeError, JSONDecodeError) as error:
        raise Damaged(reason(error)) from error


def _format_of(path: str) -> int | None:
    if not os.path.isfile(path):
        return None
    try:
        with contextlib.closing(sqlite3.connect(path, 0)) as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error:
        return None


def _explained(error: sqlite3.Error, path: str) -> Exception:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    if "no such module" in str(error):
        return Refusal("this Python's SQLite lacks FTS5, which the index needs; use find_session.py --deep instead")
    if code == sqlite3.SQLITE_BUSY:
        return Refusal(f"another process has held {path} for {_WAIT_SECONDS} seconds; try again when it has ended")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
        return Damaged(str(error))
    return Refusal(f"cannot use {path}: {error}; free that folder, or name another with XDG_CACHE_HOME")


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.sql = connection.execute

    def prepare(self, create: bool) -> bool:
        """Whether the tables are there. A build makes them, and first checks what an earlier one left."""
        with self.transaction("IMMEDIATE" if create else "DEFERRED"):
            if not self.sql("SELECT 1 FROM sqlite_master").fetchone():
                for table in _TABLES if create else ():
                    self.sql(f"CREATE {table}")
                if create:
                    self.sql(f"PRAGMA user_version = {_FORMAT}")
                return create
            if self.sql("PRAGMA user_version").fetchone()[0] != _FORMAT:
                raise Damaged("another release wrote it")
            if create and self.sql("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise Damaged("it fails SQLite's check")
        return True

    @contextlib.contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self.sql(f"BEGIN {kind}")
        with self._connection:
            yield

    def hold(self) -> None:
        """Read one state of the index from now on, though a build may be running. That build waits."""
        if not self._connection.in_transaction:
            self.sql("BEGIN")

    def setting(self, name: str) -> Any:
        row = self.sql("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row and row[0]

    def set(self, name: str, value: Any) -> None:
        self.sql("REPLACE INTO settings VALUES (?, ?)", (name, value))

    def entries(self) -> dict[bytes, Entry]:
        return {row[0]: Entry(*row[1:]) for row in self.sql("SELECT key, id, stamp, gaps FROM sessions")}

    def put(
        self, key: bytes, stamp: str | None, updated: float | None, gaps: str | None, passages: Sequence[Passage]
    ) -> None:
        self.drop([key])
        row = self.sql("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?)", (key, stamp, updated, gaps))
        numbered = list(enumerate(passages, (row.lastrowid or 0) << PASSAGE_BITS))
        insert = self._connection.executemany
        insert("INSERT INTO bodies VALUES (?, ?)", ((id, passage.body) for id, passage in numbered))
        insert(
            "INSERT INTO digests VALUES (?, ?)", ((id, passage.digest) for id, passage in numbered if passage.digest)
        )
        insert(
            "INSERT INTO words (rowid, title, prompts, replies, calls) VALUES (?, ?, ?, ?, ?)",
            ((id, *passage.columns) for id, passage in numbered),
        )

    def drop(self, keys: Iterable[bytes]) -> None:
        for key in keys:
            if id := self.sql("SELECT id FROM sessions WHERE key = ?", (key,)).fetchone():
                for table in ("bodies", "digests", "words"):
                    self.sql(f"DELETE FROM {table} WHERE {_OF_SESSION}", id)
                self.sql("DELETE FROM sessions WHERE id = ?", id)

    def forget_dropped_words(self) -> None:
        """FTS5 keeps the words of deleted rows until it merges its segments."""
        self.sql("INSERT INTO words (words) VALUES ('optimize')")

    def excerpts(self, passage: int) -> list[Excerpt]:
        """Nothing if another build has replaced the passage's session."""
        row = self.sql("SELECT CAST(body AS BLOB) FROM bodies WHERE id = ?", (passage,)).fetchone()
        return unpack(row[0] or b"") if row else []

    def unembedded(self) -> list[tuple[int, str]]:
        """The id and digest of each passage that lacks vectors in the present model's space, newest session first."""
        return self.sql(
            f"SELECT d.id, digest FROM digests d JOIN sessions s ON s.id = d.id >> {PASSAGE_BITS} "
            "WHERE NOT EXISTS (SELECT 1 FROM vectors v WHERE v.digest = d.digest AND space = ?) "
            "ORDER BY updated DESC, d.id",
            (self.setting("space"),),
        ).fetchall()
