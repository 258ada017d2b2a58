"""A thread whose rollout is gone, from what the databases still have, in the shape of a rollout's records."""

import re
from collections.abc import Iterator
from typing import Any

from ...containers.reader import Reader
from ...containers.sqlite import Database
from ...model.evidence import Record
from ...model.stores import Session
from ..kit.fields import Fields, fields
from . import indexes

_ITEMS = "SELECT rowid AS row, * FROM thread_items WHERE thread_id = ? ORDER BY rollout_ordinal"
_TURNS = "SELECT rowid AS row, * FROM thread_turns WHERE thread_id = ? ORDER BY rollout_ordinal"
_ENDS = {"completed": "task_complete", "failed": "task_complete", "interrupted": "turn_aborted"}


def records(session: Session, reader: Reader) -> Iterator[Record]:
    paths = indexes.databases(session.store.root, reader)
    state, history = (reader.database(paths[kind]) if kind in paths else None for kind in ("state", "thread_history"))
    threads = _rows(state, "threads", "SELECT rowid AS row, * FROM threads WHERE id = ?", session.id)
    items = _rows(history, "thread_items", _ITEMS, session.id)
    if state and threads:
        yield from _header(state, threads[0], alone=not items)
    if history is None:
        return
    yield from _turns(history, items, session.id)
    segment = re.search(r"_([-0-9a-f]{36})\.jsonl", threads[0].string("rollout_path")) if threads else None
    if segment and (later := _rows(history, "thread_items", _ITEMS, segment[1])):
        yield from _rollback(history, session.id, segment[1])
        yield from _turns(history, later, segment[1])


def _rollback(history: Database, earlier: str, segment: str) -> Iterator[Record]:
    """A segment uses the ordinals of the turns that it abandons again."""
    for first in _rows(history, "thread_turns", _TURNS, segment)[:1]:
        prompted = (turn for turn in _rows(history, "thread_turns", _TURNS, earlier) if turn.get("first_user_item_id"))
        ends = (turn.integer("rollout_end_ordinal") or turn.integer("rollout_ordinal") or 0 for turn in prompted)
        undone = sum(end >= (first.integer("rollout_ordinal") or 0) for end in ends)
        cite = history.cite("thread_turns", "rowid", first["row"], "rollout_ordinal", first.get("rollout_ordinal"))
        yield Record(_event(first.get("started_at"), type="thread_rolled_back", num_turns=undone), cite)


def _header(state: Database, row: Fields, *, alone: bool) -> Iterator[Record]:
    time, first = row.get("created_at"), row.get("first_user_message")
    cite = state.cite("threads", "rowid", row["row"], "first_user_message", first)
    header = {**row, "source": fields(row.get("source")) or row.get("source"), "git": {"branch": row.get("git_branch")}}
    yield Record({"type": "session_meta", "timestamp": time, "payload": header}, cite)
    if alone and first:
        yield Record(_event(time, type="user_message", message=first), cite)


def _turns(history: Database, items: list[Fields], id: str) -> Iterator[Record]:
    turns = {turn.name("turn_id"): turn for turn in _rows(history, "thread_turns", _TURNS, id)}
    for row, following in zip(items, [*items[1:], Fields()], strict=False):
        if record := history.record("thread_items", "rowid", row["row"], "item_json", row.get("item_json")):
            yield Record(
                {"type": "projected", "timestamp": row.get("created_at_ms"), "payload": record.data}, record.cite
            )
        turn = turns.get(row.name("turn_id"), Fields())
        if following.get("turn_id") != row.get("turn_id") and (kind := _ENDS.get(turn.string("status"))):
            column = "error_json" if turn.name("error_json") else "status"
            cite = history.cite("thread_turns", "rowid", turn["row"], column, turn[column])
            yield Record(_event(turn.get("completed_at"), type=kind, error=fields(turn.get("error_json"))), cite)


def _rows(database: Database | None, table: str, query: str, id: str) -> list[Fields]:
    return list(map(Fields, database.rows(query, (id,)))) if database and table in database.tables else []


def _event(time: Any, **payload: Any) -> dict[str, Any]:
    return {"type": "event_msg", "timestamp": time, "payload": payload}
