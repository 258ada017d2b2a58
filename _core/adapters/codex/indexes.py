"""What a root says about threads outside their rollouts: its databases, the list of names and the prompt log."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Line, Reader
from ...model.evidence import RowCite
from ...model.stores import Session
from ..kit.fields import Fields, fields
from ..kit.files import Mention
from ..kit.overrides import pointing_at
from ..kit.prompt_logs import JsonlLog
from . import queue

if TYPE_CHECKING:
    from ..kit.thread import Thread

LOG, NAMES = "history.jsonl", "session_index.jsonl"
TABLES = {
    "state": {"threads": "id"},
    "thread_history": dict.fromkeys(("thread_items", "thread_turns", "thread_realtime_items"), "thread_id"),
    "goals": {"thread_goals": "thread_id"},
    "queue": {"queued_items": "thread_id"},
    "memories": {"stage1_outputs": "thread_id"},
}
"""For each kind of database, the tables that hold conversation, and the column that names the thread."""
_RENAMED = "CASE WHEN first_user_message != '' AND NOT instr(first_user_message, title) THEN title END AS title"
"""Before there was a `name` column, a rename replaced `title`, which is otherwise the first prompt."""


def databases(root: str, reader: Reader) -> dict[str, str]:
    """The newest generation of each kind."""
    found = []
    for folder in filter(None, (root, os.path.join(root, "sqlite"), _sqlite_home(root))):
        for file in reader.listing(folder).files:
            if (match := re.fullmatch(r"(\w+)_(\d+)\.sqlite", file)) and match[1] in TABLES:
                status = fs.status(path := os.path.join(folder, file))
                found.append((int(match[2]), status.st_mtime if status else 0, match[1], path))
    return {kind: path for _, _, kind, path in sorted(found)}


def _sqlite_home(root: str) -> str | None:
    """A setting or a variable can move the databases. Both speak only of the root that Codex uses on this machine."""
    if pointing_at(root, "CODEX_HOME", os.environ.get("CODEX_HOME") or "~/.codex"):
        return None
    settings = Reader().blob(os.path.join(root, "config.toml"), required=False)
    named = settings and re.search(rb"""(?m)^sqlite_home\s*=\s*["']([^"'\n]+)""", settings[0])
    folder = os.fsdecode(named[1]) if named else os.environ.get("CODEX_SQLITE_HOME")
    return folder and os.path.join(root, os.path.expanduser(folder))


def mentions(root: str, reader: Reader) -> Iterator[tuple[str, Mention]]:
    yield from threads(root, reader)
    if waiting := databases(root, reader).get("queue"):
        yield from queue.mentions(waiting, reader)
    yield from JsonlLog("id", "thread_name", "updated_at").mentions(os.path.join(root, NAMES), reader)
    yield from JsonlLog("(?:session|conversation)_id", "text", "ts").mentions(os.path.join(root, LOG), reader)


def threads(root: str, reader: Reader) -> list[tuple[str, Mention]]:
    """The keys of each are its id, its parent if it is a sub-agent, and its title's row, column and text.

    The rollouts decide what exists, so a broken database is no gap in a listing.
    """
    before, paths = len(reader.problems), databases(root, reader)
    path = paths.get("state") or paths.get("thread_history")
    found = []
    for row in _rows(path, reader) if path else ():
        if path and (id := row.name("id")):
            source = fields(row.get("source"))
            above = source.name("subagent.thread_spawn.parent_thread_id") or id if "subagent" in source else None
            column = "name" if "name" in row else "title"
            keys = (id, above, row.get("row"), column, row.name(column))
            found.append((id, Mention(path, keys, proves=bool(row.get("used") or row.name(column)))))
    reader.problems[before:] = [problem._replace(gap=False, code="index") for problem in reader.problems[before:]]
    return found


def _rows(path: str, reader: Reader) -> Iterator[Fields]:
    if (database := reader.database(path)) is None:
        return
    columns = database.columns("threads")
    if {"id", "source", "title", "first_user_message"} <= columns:
        title = "name" if "name" in columns else _RENAMED
        query = f"SELECT rowid AS row, id, source, first_user_message != '' AS used, {title} FROM threads"
        yield from map(Fields, database.rows(query))
    elif "thread_items" in database.tables:
        yield from map(Fields, database.rows("SELECT DISTINCT thread_id AS id, 1 AS used FROM thread_items"))
    else:
        reader.note(database.path, "it has no threads table in a known shape, so titles may be missing")


def _in_databases(session: Session) -> list[Mention]:
    return [
        mention for mention in session.data.mentions if mention.path.endswith(".sqlite") and not queue.holds(mention)
    ]


def parent(session: Session) -> str | None:
    return next((mention.keys[1] for mention in _in_databases(session)), None)


def thread_ids(session: Session) -> set[str]:
    return {session.id, *session.data.agents.values(), *(mention.keys[0] for mention in _in_databases(session))}


def recall(thread: Thread, mention: Mention) -> None:
    session = thread.session
    if queue.holds(mention):
        queue.recall(thread, mention)
        return
    if mention.path.endswith(".sqlite"):
        id, _, row, column, title = mention.keys
        if title and id == session.id:
            raw = title.encode("utf-8", "surrogateescape")
            thread.time, thread.cite = None, RowCite(fs.stored(mention.path), "threads", "rowid", row, column, raw)
            thread.title(title)
        return
    ids = thread_ids(session)
    for record in thread.context.jsonl_at(mention.path, map(Line._make, mention.keys)):
        r = thread.at(record)
        thread.time, owner = r.time("ts"), r.name("session_id") or r.name("conversation_id") or r.name("id")
        if owner in ids:
            thread.agent = None if owner == session.id else owner
            thread.title(r.name("thread_name"))
            thread.logged(r.string("text"))
    thread.agent = None
