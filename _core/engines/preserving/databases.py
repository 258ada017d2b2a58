"""A database is never copied. A new one is built from its session rows, so that no other byte comes along."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...base.errors import reason
from ...containers import scratch
from ...containers.sqlite_snapshots import Snapshot

Tables = Mapping[str, str | None]
Values = tuple[Any, ...]
Keep = Callable[[str, Values], bool]
_ATTEMPTS = 4


class Rebuilt(NamedTuple):
    path: str
    damage: list[str]
    """Why rows may be missing from it."""


class _Undecodable(bytes):
    """Text that is not UTF-8. It must stay text, with the same bytes."""


def _text(raw: bytes) -> str | _Undecodable:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return _Undecodable(raw)


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Snapshot]:
    try:
        with contextlib.closing(Snapshot(path)) as snapshot:
            snapshot.connection.row_factory, snapshot.connection.text_factory = None, _text
            yield snapshot
    except (sqlite3.Error, UnicodeError) as error:
        raise OSError(reason(error)) from None


@contextlib.contextmanager
def rebuilt(path: str, tables: Tables, keep: Keep | None = None) -> Iterator[Rebuilt]:
    """A temporary database with the declared rows of the file really named `path`, as at one moment. Raises OSError."""
    folder = scratch.private_folder()
    try:
        for attempt in range(_ATTEMPTS):
            target = os.path.join(folder, f"{attempt}.db")
            with _opened(path) as snapshot, contextlib.closing(sqlite3.connect(target)) as new:
                try:
                    damage = snapshot.damage + _fill(new, snapshot.connection, tables, keep)
                except sqlite3.Error as error:
                    if _is_full(error):
                        raise OSError(scratch.failure(error)) from None
                    if not snapshot.overtaken():
                        raise
                if not snapshot.overtaken():
                    break
            os.unlink(target)
        else:
            raise OSError("it kept changing while it was read")
        yield Rebuilt(target, damage)
    finally:
        scratch.remove(folder)


def _fill(new: sqlite3.Connection, old: sqlite3.Connection, tables: Tables, keep: Keep | None) -> list[str]:
    for setting in ("journal_mode=OFF", "synchronous=OFF", "ignore_check_constraints=ON", "user_version=0"):
        new.execute(f"PRAGMA {setting}")
    damage = []
    for table, statement in _schema(old, tables, "table"):
        if _is_virtual(statement):
            continue
        columns = _columns(old, table)
        try:
            new.execute(statement)
        except sqlite3.Error:  # it needs a function or a collation of the harness's own
            new.execute(f"CREATE TABLE {quoted(table)} ({', '.join(c for c in columns if c != '_rowid_')})")
        try:
            for row in _rows(old, table, tables[table]):
                if keep is None or keep(table, row):
                    slots = ",".join("CAST(? AS TEXT)" if type(value) is _Undecodable else "?" for value in row)
                    new.execute(f"INSERT INTO {quoted(table)} ({','.join(columns)}) VALUES ({slots})", row)
        except sqlite3.DatabaseError as error:
            if _is_full(error):
                raise
            damage.append(f"not all of table {table} could be read: {reason(error)}")
    for _, statement in _schema(old, tables, "index"):
        with contextlib.suppress(sqlite3.Error):
            new.execute(statement)
    new.commit()
    new.execute("PRAGMA writable_schema=ON")  # a virtual table's rows are in its shadow tables, which exist by now
    for table, statement in _schema(old, tables, "table"):
        if _is_virtual(statement):
            new.execute("INSERT INTO sqlite_master VALUES ('table', ?, ?, 0, ?)", (table, table, statement))
    new.commit()
    return damage


def _is_full(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)


def _schema(database: sqlite3.Connection, tables: Tables, type: str) -> list[tuple[str, str]]:
    found = database.execute("SELECT tbl_name, sql FROM sqlite_master WHERE type = ? ORDER BY name", (type,))
    return [(table, sql) for table, sql in found if table in tables and isinstance(sql, str) and sql[:7] == "CREATE "]


def _is_virtual(statement: str) -> bool:
    return statement.startswith("CREATE VIRTUAL")


def quoted(name: str) -> str:
    """A name for a query. Unlike a double-quoted one, it never turns into a string when nothing has that name."""
    return "`" + name.replace("`", "``") + "`"


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    """The stored columns, after the row id if the table has one."""
    columns = [quoted(str(row[1])) for row in database.execute(f"PRAGMA table_info({quoted(table)})")]
    try:
        database.execute(f"SELECT _rowid_ FROM {quoted(table)} LIMIT 0")
    except sqlite3.OperationalError:
        return columns
    return ["_rowid_", *columns]


def _rows(database: sqlite3.Connection, table: str, condition: str | None) -> Iterator[Values]:
    return database.execute(f"SELECT {','.join(_columns(database, table))} FROM {quoted(table)} WHERE {condition or 1}")


def digest(table: str, row: Values) -> bytes:
    return hashlib.blake2b(ascii((table, row)).encode(), digest_size=12).digest()


def digests(path: str, tables: Tables) -> set[bytes]:
    """One for each row of a rebuilt database."""
    with _opened(path) as snapshot:
        names = [table for table, sql in _schema(snapshot.connection, tables, "table") if not _is_virtual(sql)]
        return {digest(table, row) for table in names for row in _rows(snapshot.connection, table, None)}
