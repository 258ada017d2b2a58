"""session-store.db. It misses prompts, so it speaks only for sessions whose events are gone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ..kit.values import name

if TYPE_CHECKING:
    from ...containers.sqlite import Database
    from ...model.stores import Session
    from ..kit.context import Context

NAME = "session-store.db"


def path(root: str) -> str:
    return os.path.join(root, NAME)


def _open(root: str, reader: Reader, table: str) -> Database | None:
    database = reader.database(path(root)) if fs.exists(path(root)) else None
    return database if database and table in database.tables else None


def ids(root: str, reader: Reader) -> set[str] | None:
    database = _open(root, reader, "sessions")
    return {id for (id,) in database.rows("SELECT id FROM sessions") if name(id)} if database else None


def turn_counts(root: str, reader: Reader) -> dict[str, int]:
    database = _open(root, reader, "turns")
    rows = database.rows("SELECT session_id, count(*) FROM turns GROUP BY session_id") if database else ()
    return {id: count for id, count in rows if name(id)}


def remains(session: Session, context: Context) -> Iterator[Event]:
    database, facts = _open(session.store.root, context, "turns"), context.facts
    if database is None:
        return
    for row in map(dict, database.rows("SELECT * FROM sessions WHERE id = ?", (session.id,))):
        facts.cwd, facts.branch, facts.title = (name(row.get(key)) for key in ("cwd", "branch", "summary"))
    query = "SELECT rowid AS _row, * FROM turns WHERE session_id = ? ORDER BY turn_index"
    for row in map(dict, database.rows(query, (session.id,))):
        time = epoch(row.get("timestamp"))
        if text := name(row.get("user_message")):
            cite = database.cite("turns", "rowid", row["_row"], "user_message", text)
            yield Event("prompt", text, time, cite, form="prompt", status="logged", why="it is in the session index")
        if text := name(row.get("assistant_response")):
            cite = database.cite("turns", "rowid", row["_row"], "assistant_response", text)
            why = "only the index survives, and it does not say how a turn ended"
            yield Event("assistant", text, time, cite, status="partial", why=why)
