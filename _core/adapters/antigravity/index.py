"""conversation_summaries.db and history.jsonl: what is known of conversations from outside them."""

import os
from collections import defaultdict
from typing import NamedTuple

from ...base import paths
from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Cite, Record
from ..kit.values import decoded, integer, items, name, string

INDEX = "conversation_summaries.db"
HISTORY = "history.jsonl"
SUMMARIES, _SEARCH = "conversation_summaries", "conversations_fts"
TABLES = (SUMMARIES, _SEARCH, *(f"{_SEARCH}_{part}" for part in ("config", "content", "data", "docsize", "idx")))
"""SQLite reads a full-text table through the tables named after it."""


class Entry(NamedTuple):
    title: str | None = None
    cwd: str | None = None
    updated: float | None = None
    parent: str | None = None
    nested: bool = False
    archived: bool = False


def entries(root: str, reader: Reader) -> dict[str, Entry] | None:
    path = os.path.join(root, INDEX)
    database = reader.database(path) if fs.exists(path) else None
    if database is None:
        return None
    if SUMMARIES not in database.tables:
        reader.note(path, f"it has no {SUMMARIES} table, so titles and projects may be missing", "index")
        return None
    archived = set()
    if _SEARCH in database.tables and {"conversation_id", "archived"} <= database.columns(_SEARCH):
        query = f"SELECT conversation_id FROM {_SEARCH} WHERE CAST(archived AS INTEGER) > 0"
        archived = {row[0] for row in database.rows(query)}
    found = {}
    for row in map(dict, database.rows(f"SELECT * FROM {SUMMARIES}")):
        if id := name(row.get("conversation_id")):
            folders = (paths.from_uri(string(uri)) for uri in items(decoded(row.get("workspace_uris"))))
            parent = name(row.get("parent_conversation_id"))
            nested = bool(parent) or (integer(row.get("nesting_depth")) or 0) > 0
            title, updated = name(row.get("title")), epoch(row.get("last_modified_time"))
            found[id] = Entry(title, next(filter(None, folders), None), updated, parent, nested, id in archived)
    return found


def title_cite(root: str, id: str, reader: Reader) -> Cite | None:
    if database := reader.database(os.path.join(root, INDEX)):
        for (title,) in database.rows(f"SELECT title FROM {SUMMARIES} WHERE conversation_id = ?", [id]):
            return database.cite(SUMMARIES, "conversation_id", id, "title", title)
    return None


def history(root: str, reader: Reader) -> dict[str, list[Record]]:
    """By conversation. A first prompt is logged before its conversation has an id, and comes under the key ""."""
    path, found = os.path.join(root, HISTORY), defaultdict(list)
    for record in reader.jsonl(path, lambda data: "display" in data) if fs.exists(path) else ():
        if name(record.data.get("display")):
            found[string(record.data.get("conversationId"))].append(record)
    return found
