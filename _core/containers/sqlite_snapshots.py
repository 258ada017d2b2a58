"""Opening SQLite stores with their WAL rows, without a write, a lock or a new file in the store's folder.

SQLite is never given the store's own name together with the right to open its journal. It gets one of:

- the file as `immutable`, when there is no WAL or journal to miss;
- a private copy of the database and its WAL, when the database is small or its harness keeps rewriting it;
- a private copy of the WAL alone, beside a read-only descriptor of the real database, when it is large.
"""

import atexit
import contextlib
import os
import sqlite3
import threading
from collections.abc import Collection, Iterator
from urllib.parse import quote

from ..base.errors import reason
from . import fs, sqlite_damage
from . import sqlite_copies as copies

COPY_BELOW = 32 << 20
_KEPT_OPEN = 8
_SCHEMA_TABLES = ("sqlite_master", "sqlite_schema", "sqlite_temp_master", "json_each", "json_tree")


class Overtaken(OSError):
    """The harness rewrote pages of a database while it was read in place."""


_busy: set[str] = set()
"""The databases that were overtaken once. Until `release` they are copied, whatever their size."""


class Snapshot:
    """A connection to a database as it stood at one moment."""

    def __init__(self, path: str) -> None:
        self.path = path if path.endswith(fs.KEPT) else os.path.realpath(path)  # the logs are not beside a link
        self.owner, self.users = os.getpid(), 0
        self.folder: str | None = None
        self.in_place = False
        self.allowed: Collection[str] | None = None
        self.damage: list[str] = []
        self._identity = copies.identity_of(self.path)
        self.connection = self._connect()
        self.connection.row_factory = sqlite3.Row
        self.connection.text_factory = lambda raw: raw.decode("utf-8", "surrogateescape")

    def _connect(self) -> sqlite3.Connection:
        os.close(fs.open_regular(self.path))
        logs = copies.logs_of(self.path)
        unread = []
        if logs or self.path.endswith(fs.KEPT) or self.path in _busy:
            try:
                return self._connect_privately(logs)
            except OSError as error:
                why = _why_no_copy(error, self.path)
                if "-journal" in logs or self.path.endswith(fs.KEPT):
                    raise OSError(why) from None
                unread = [f"its -wal file was not read, so the newest rows may be missing: {why}"] if logs else []
        self.in_place, self.damage = True, sqlite_damage.in_database(self.path) + unread
        return _open(self.path, "mode=ro&immutable=1")

    def _connect_privately(self, logs: list[str]) -> sqlite3.Connection:
        from . import scratch

        with scratch.termination_deferred():
            self.folder = scratch.private_folder()
            try:
                connection = self._connect_copy(os.path.join(self.folder, "db"), logs)
            except BaseException:
                self._remove_copy()
                raise
            if os.name == "posix":
                self._remove_copy()  # the open descriptors outlive the names, so a later kill leaves nothing behind
        return connection

    def _connect_copy(self, copy: str, logs: list[str]) -> sqlite3.Connection:
        large = self._identity[0] >= COPY_BELOW and not self.path.endswith(fs.KEPT) and self.path not in _busy
        may_borrow = large and logs == ["-wal"] and os.name == "posix"
        connection = self._borrow_beside_log(copy) if may_borrow else None
        self.in_place = connection is not None
        if not connection:
            copies.copy_whole(self.path, copy)
        self.damage = sqlite_damage.in_database(self.path if connection else copy)
        with contextlib.suppress(FileNotFoundError):  # there is no WAL, or the harness has closed the database since
            files = copy + "-wal", copies.log_of(self.path, "-wal")
            self.damage += sqlite_damage.in_log(*files) or sqlite_damage.in_frames(*files, _open)
        connection = connection or _open(copy, "mode=rw")
        with contextlib.suppress(sqlite3.Error):  # a damaged database is reported by the first query
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # keeps the WAL's index in memory: no -shm file
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
            connection.execute("PRAGMA query_only=ON")
        return connection

    def _borrow_beside_log(self, copy: str) -> sqlite3.Connection | None:
        before = copies.state_of(self.path)
        self._identity = before.identity
        connection = _borrow(self.path, copy)
        try:
            if connection and copies.copy_logs(self.path, copy, before) and os.path.exists(copy + "-wal"):
                borrowed, connection = connection, None
                return borrowed
        finally:
            if connection:
                connection.close()
        return None

    def restrict(self, tables: Collection[str]) -> None:
        """Let the next queries read only these tables."""

        def authorize(action: int, table: str | None, *_: object) -> int:
            undeclared = action == sqlite3.SQLITE_READ and table not in tables and table not in _SCHEMA_TABLES
            return sqlite3.SQLITE_DENY if undeclared or action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK

        if tables is not self.allowed:
            self.connection.set_authorizer(authorize)
            self.allowed = tables

    def overtaken(self) -> bool:
        """Whether the harness changed pages of a file that is being read in place."""
        try:
            if not self.in_place or copies.identity_of(self.path) == self._identity:
                return False
        except OSError:
            pass
        _busy.add(self.path)
        return True

    def close(self) -> None:
        if self.owner == os.getpid():
            with contextlib.suppress(sqlite3.Error):
                self.connection.close()
            self._remove_copy()

    def _remove_copy(self) -> None:
        if self.folder:
            from . import scratch

            scratch.remove(self.folder)
            self.folder = None


def _why_no_copy(error: OSError, path: str) -> str:
    from . import scratch

    if error.errno is None or str(error.filename).startswith(path):  # the fault is the source's
        return reason(error)
    return f"no private copy could be made: {scratch.failure(error)}"


def _open(path: str, options: str) -> sqlite3.Connection:
    location = quote(os.fsencode(os.path.abspath(path).replace(os.sep, "/")), safe="/:")
    return sqlite3.connect(f"file://{'' if location[0] == '/' else '/'}{location}?{options}", uri=True,
                           check_same_thread=False)  # fmt: skip


def _borrow(path: str, copy: str) -> sqlite3.Connection | None:
    """Open an empty file named `copy`, then put the real database, read-only, behind SQLite's descriptor.

    SQLite looks for the WAL beside the name that it opened, and the unix-none VFS takes no locks. It never learns the
    real name, and the descriptor cannot write, so the checkpoint that it tries on closing changes nothing.
    """
    os.close(os.open(copy, os.O_CREAT | os.O_WRONLY, 0o600))
    placeholder = os.stat(copy)
    connection = _open(copy, "mode=ro&vfs=unix-none")
    for descriptor in range(3, 1024):
        try:
            found = os.path.samestat(os.fstat(descriptor), placeholder)
        except OSError:
            continue
        if found:
            real = fs.open_regular(path)
            os.dup2(real, descriptor, inheritable=False)
            os.close(real)
            return connection
    connection.close()
    return None


_snapshots: dict[tuple[int, int, str], Snapshot] = {}


def snapshot_of(path: str) -> Snapshot:
    """One snapshot for each database and thread, so that many sessions cost one copy."""
    key = (os.getpid(), threading.get_ident(), path)
    known = _snapshots.get(key)
    if known and not known.users and known.overtaken():
        _snapshots.pop(key).close()
    if key not in _snapshots:
        idle = [other for other, snapshot in list(_snapshots.items()) if other[:2] == key[:2] and not snapshot.users]
        for other in idle[:-_KEPT_OPEN]:
            _snapshots.pop(other).close()
        _snapshots[key] = Snapshot(path)
    return _snapshots[key]


@contextlib.contextmanager
def in_use(path: str, tables: Collection[str]) -> Iterator[sqlite3.Connection]:
    snapshot = snapshot_of(path)
    snapshot.users += 1
    try:
        snapshot.restrict(tables)
        yield snapshot.connection
    finally:
        snapshot.users -= 1
        if snapshot.overtaken():
            raise Overtaken("it changed while it was read; try again")


@atexit.register
def release() -> None:
    """Close every snapshot but those of other running threads, so that the next read sees the stores afresh."""
    _busy.clear()
    others = {thread.ident for thread in threading.enumerate()} - {threading.get_ident()}
    for key in list(_snapshots):
        if key[0] == os.getpid() and key[1] not in others and (snapshot := _snapshots.pop(key, None)):
            snapshot.close()
