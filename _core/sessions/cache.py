"""The file that keeps digests between runs. It is only a shortcut: any doubt about a row, or the file, is a miss."""

from __future__ import annotations

import contextlib
import os
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from ..base.paths import own_folder
from ..containers import fs
from ..model.stores import Session, Store
from .stamps import code_version

if TYPE_CHECKING:
    import sqlite3

FILE = "digests.db"
ROOT = "root"
"""The part that is stored with every other, so its rows list the sessions that the file holds."""

_OLD_FILES = ("summaries.cache", "endings.cache", "trails.cache", "prompts-to-find.cache")
_LOCK_SECONDS = 0.05
_SCHEMA = """CREATE TABLE IF NOT EXISTS digests
    (store BLOB, ref BLOB, part TEXT, stamp BLOB, checksum INTEGER, value BLOB, UNIQUE (store, ref, part))"""


def cache_folder() -> str:
    """The user's cache folder for this toolkit. It may not exist yet."""
    windows = os.environ.get("LOCALAPPDATA", "~/AppData/Local")
    return own_folder("XDG_CACHE_HOME", "~/.cache", "~/Library/Caches", windows)


class Cache:
    """Parts of digests, as bytes. They hold titles and prompts, so the folder and the file are owner-only."""

    def __init__(self, stamps: Mapping[Session, bytes | None]) -> None:
        """`stamps` has every session that was found. One whose stamp is None is neither read nor stored."""
        self._path = os.path.join(cache_folder(), FILE)
        version = code_version()
        self._stamps = {session: version + stamp for session, stamp in stamps.items() if stamp is not None}
        self._sessions: dict[bytes, dict[bytes, Session]] = {}
        for store, sessions in _by_store(self._stamps).items():
            self._sessions[_store_key(store)] = {_encoded(session.ref): session for session in sessions}

    def sweep(self, searched: Iterable[tuple[str, str]]) -> dict[str, bytes]:
        """Delete what is held of vanished and changed sessions, and give the ROOT part of the others, by ref.

        `searched` has each harness and root that this run looked at. Any other store is swept only if it is gone.
        """
        for name in _OLD_FILES:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(cache_folder(), name))
        listed = {_encoded(f"{harness} {root}") for harness, root in searched}
        roots: dict[str, bytes] = {}

        def sweep(database: sqlite3.Connection) -> None:
            for (store,) in database.execute("SELECT DISTINCT store FROM digests").fetchall():
                if store in listed or not _still_there(store):
                    stale = [(store, ref) for ref in self._read(database, store, ROOT, roots)]
                    if stale:
                        database.executemany("DELETE FROM digests WHERE store = ? AND ref = ?", stale)

        self._transact(sweep)
        return roots

    def get(self, part: str, sessions: Sequence[Session]) -> dict[str, bytes]:
        """What is held of one part, by ref. It may hold more sessions than were asked for."""
        values: dict[str, bytes] = {}

        def read(database: sqlite3.Connection) -> None:
            for store, wanted in _by_store(sessions).items():
                only = _encoded(wanted[0].ref) if len(wanted) == 1 else None
                self._read(database, _store_key(store), part, values, only)

        self._transact(read)
        return values

    def _read(
        self, database: sqlite3.Connection, store: bytes, part: str, values: dict[str, bytes], only: bytes | None = None
    ) -> list[bytes]:
        """Add the rows that hold to `values`, and give the refs of those that do not."""
        query = "SELECT ref, stamp, checksum, value FROM digests WHERE store = ?1 AND part = ?2"
        rows = database.execute(f"{query} AND (?3 IS NULL OR ref = ?3)", (store, part, only))
        sessions, stale = self._sessions.get(store, {}), []
        for ref, stamp, checksum, value in rows:
            session = sessions.get(ref)
            if session and self._stamps[session] == stamp and type(value) is bytes and zlib.crc32(value) == checksum:
                values[session.ref] = value
            else:
                stale.append(ref)
        return stale

    def put(self, digests: Iterable[tuple[Session, Mapping[str, bytes]]]) -> None:
        """Store some parts of each session, in one transaction."""
        rows = [
            (_store_key(session.store), _encoded(session.ref), part, self._stamps[session], zlib.crc32(value), value)
            for session, parts in digests
            if session in self._stamps
            for part, value in parts.items()
        ]
        if not rows:
            return
        rows.sort(key=lambda row: row[2])  # a question reads one part, so its rows should share pages

        def write(database: sqlite3.Connection) -> None:
            current = ((store, ref, stamp) for store, ref, part, stamp, *_ in rows if part == ROOT)
            database.executemany("DELETE FROM digests WHERE store = ? AND ref = ? AND stamp != ?", current)
            database.executemany("INSERT OR REPLACE INTO digests VALUES (?, ?, ?, ?, ?, ?)", rows)

        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._transact(write)

    def _transact(self, work: Callable[[sqlite3.Connection], None]) -> None:
        """Do some work in one transaction, if there is a file. One that is damaged is removed, to be made again."""
        if not os.path.isfile(self._path):
            return
        import sqlite3

        try:
            with contextlib.closing(sqlite3.connect(self._path, timeout=_LOCK_SECONDS)) as database, database:
                database.execute("PRAGMA secure_delete = ON")
                database.execute("PRAGMA synchronous = OFF")  # after a power cut, a damaged file is only a miss
                database.execute(_SCHEMA)
                work(database)
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in damage:
                with contextlib.suppress(OSError):
                    os.unlink(self._path)


def _by_store(sessions: Iterable[Session]) -> dict[Store, list[Session]]:
    groups: dict[Store, list[Session]] = {}
    for store, members in groupby(sessions, attrgetter("store")):
        groups.setdefault(store, []).extend(members)
    return groups


def _store_key(store: Store) -> bytes:
    return _encoded(f"{store.harness.name} {store.root}")


def _still_there(store: object) -> bool:
    try:
        return isinstance(store, bytes) and fs.exists(store.partition(b" ")[2].decode("utf-8", "surrogatepass"))
    except UnicodeError:
        return False


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
