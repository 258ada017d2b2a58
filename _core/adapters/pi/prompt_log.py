"""omp's history.db, the input box's log. It outlives transcripts, and holds the commands that they omit."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.events import Event
from ..kit.commands import is_command
from ..kit.values import name, string
from .layout import agent_folder

if TYPE_CHECKING:
    from ...model.stores import Session
    from ..kit.context import Context


class Log(NamedTuple):
    """One session's part of the log."""

    rows: tuple[int, ...] = ()
    latest: float = 0
    spoke: bool = False
    """Whether it holds more than commands: a launch that was left with /exit is not a lost session."""


def path(root: str) -> str:
    return os.path.join(agent_folder(root), "history.db")


def index(root: str, reader: Reader) -> dict[str, Log]:
    logs: dict[str, Log] = {}
    database = reader.database(path(root)) if fs.exists(path(root)) else None
    if database and "session_id" in database.columns("history"):
        for row, id, time, start in database.rows(
            "SELECT rowid, session_id, created_at, substr(prompt, 1, 80) FROM history ORDER BY created_at, rowid"
        ):
            if name(id):
                log = logs.get(id, Log())
                logs[id] = Log((*log.rows, row), epoch(time) or 0, log.spoke or not _is_command(string(start)))
    return logs


def logged(session: Session, context: Context) -> Iterator[Event]:
    database = context.database(path(session.store.root))
    if database is None:
        return
    facts = context.facts
    if not facts.title and "session_titles" in database.tables:
        for (title,) in database.rows("SELECT title FROM session_titles WHERE session_id = ?", (session.id,)):
            facts.title = name(title)
    for row in session.data.logged:
        for text, time, cwd in database.rows("SELECT prompt, created_at, cwd FROM history WHERE rowid = ?", (row,)):
            facts.cwd = facts.cwd or name(cwd)
            if name(text):
                yield Event(
                    "prompt",
                    text,
                    epoch(time),
                    database.cite("history", "rowid", row, "prompt", text),
                    form="command" if _is_command(text) else "prompt",
                    status="logged",
                    why="it is in the input box's log",
                )


def _is_command(text: str) -> bool:
    return is_command(text) or text.startswith(("$ ", "$$ "))
