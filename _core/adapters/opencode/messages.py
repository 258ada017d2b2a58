"""One session's messages from every generation that holds any, merged by id and put in one shape."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from heapq import merge
from itertools import chain
from typing import Any, NamedTuple

from ...base.times import epoch
from ...containers.sqlite import Database, stored_bytes
from ...model.evidence import Cite
from ..kit.context import Context
from ..kit.values import integer, string
from . import layout, second_generation
from .parts import DATA, EXTRA, ID, TIME, Part, Parts, Row, columns, in_order, parsed, text

Loader = Callable[[tuple[bytes, ...]], list[Part]]


class Message(NamedTuple):
    id: str
    info: Part
    time: float | None
    parts: Loader
    """Loads its parts. Given any markers, it may leave out the parts whose stored JSON holds none of them."""
    removal: Cite | None = None
    """If it was undone and deleted: the log's first record of that undo."""


def messages(node: layout.Node, database: Database | None, context: Context) -> list[Message]:
    found: list[Message] = []
    if database:
        for source in (_in_tables, _in_second_generation, _undone):
            found = _merged(found, list(source(node.id, database, context)))
    for folders in node.folders:
        found = _merged(found, list(_in_files(*folders, {message.id for message in found}, context)))
    return found


def _merged(known: list[Message], more: list[Message]) -> list[Message]:
    """Each list keeps its own order, which times need not follow."""
    if not known or not more:
        return known or more
    ids = {message.id for message in known}
    return list(merge(known, (m for m in more if m.id not in ids), key=lambda message: message.time or 0))


def _message(id: str, info: Part, parts: Loader, stored: Any = None) -> Message:
    time = info.time("time.created") or info.time("metadata.time.created") or epoch(text(stored))
    return Message(id, info, time, parts)


def _given(parts: list[Part]) -> Loader:
    return lambda _: parts


def _rows(database: Database, table: str, session: str) -> list[Row]:
    if table not in database.tables:
        return []
    query = f"SELECT {', '.join(columns(database, table, 'type'))} FROM {table} WHERE session_id = ?"
    return in_order(list(chain.from_iterable(database.batches(query, [session]))))


def _in_tables(session: str, database: Database, context: Context) -> Iterator[Message]:
    rows = _rows(database, "message", session)
    ids = [text(row[ID]) for row in rows]
    parts = Parts(database, context, ids)
    for index, (id, row) in enumerate(zip(ids, rows, strict=True)):
        info = parsed(database, "message", id, row[DATA], context)
        info = Part({}, context.unparsed[-1][0]) if info is None else info
        yield _message(str(id), info, partial(parts.of, index), row[TIME])


def _in_second_generation(session: str, database: Database, context: Context) -> Iterator[Message]:
    for row in _rows(database, "session_message", session):
        if record := parsed(database, "session_message", id := text(row[ID]), row[DATA], context):
            for info, parts in second_generation.converted(string(text(row[EXTRA])), record):
                loader = _given([Part(part, record.cite) for part in parts])
                yield _message(str(id), Part(info, record.cite), loader, row[TIME])


def _log(database: Database, session: str, kind: str) -> Iterator[dict[str, Any]]:
    """The change log's records of one type, in any of its versions."""
    query = "SELECT id, seq, data FROM event WHERE aggregate_id = ? AND type > ? AND type < ? ORDER BY seq"
    return map(dict, database.rows(query, [session, kind + ".", kind + "/"]))


def _undone(session: str, database: Database, context: Context) -> Iterator[Message]:
    """Messages that an undo deleted, each as the change log last saw it."""
    removals: dict[str, Cite] = {}
    first, previous = None, None
    for row in _log(database, session, "message.removed") if "event" in database.tables else ():
        if record := parsed(database, "event", row["id"], row["data"], context):
            position = integer(row["seq"]) or 0
            first = first if first and previous == position - 1 else record.cite
            removals[record.string("messageID")], previous = first, position
    removals.pop("", None)
    if not removals:
        return
    mention = re.compile("|".join(map(re.escape, removals)).encode("utf-8", "replace"))

    def latest(kind: str, key: str) -> dict[str, Part]:
        rows = (row for row in _log(database, session, kind) if mention.search(stored_bytes(row["data"])))
        records = filter(None, (parsed(database, "event", row["id"], row["data"], context) for row in rows))
        return {record.string(f"{key}.id"): Part(record.at(key), record.cite) for record in records}

    infos, parts = latest("message.updated", "info"), sorted(latest("message.part.updated", "part").items())
    for id in sorted(removals.keys() & infos.keys()):
        own = [part for _, part in parts if part.get("messageID") == id]
        yield _message(id, infos[id], _given(own))._replace(removal=removals[id])


def _in_files(folder: str, parts: str, known: set[str], context: Context) -> Iterator[Message]:
    for path in layout.documents(folder, context):
        id = os.path.basename(path).removesuffix(".json")
        if id not in known and (record := context.document(path)):
            info = Part(*record)
            inline = [Part(part, info.cite) for part in info.each("parts")]
            yield _message(id, info, _given(inline) if inline else partial(_part_files, parts, path, context))


def _part_files(parts: str, message: str, context: Context, _: tuple[bytes, ...]) -> list[Part]:
    return [Part(*record) for path in layout.part_files(parts, message, context) if (record := context.document(path))]
