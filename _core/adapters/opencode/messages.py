"""One session's messages from every generation that holds any, merged by id and put in one shape."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from heapq import merge
from typing import Any, NamedTuple

from _core.adapters.context import Context
from _core.adapters.opencode import layout, second_generation
from _core.adapters.values import integer, obj, objects, string
from _core.containers.sqlite import Database, stored_bytes
from _core.evidence import Cite, Record
from _core.times import epoch


class Message(NamedTuple):
    id: str
    info: dict[str, Any]
    cite: Cite
    time: float | None
    parts: Callable[[Sequence[str]], list[Record]]
    """Loads its parts. Given any strings, it may leave out the parts whose stored JSON holds none of them."""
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
    ids = {message.id for message in known}
    return list(merge(known, (m for m in more if m.id not in ids), key=lambda message: message.time or 0))


def _message(id: str, record: Record, parts: Callable[[Sequence[str]], list[Record]], stored: Any = None) -> Message:
    times = obj(record.data.get("time") or obj(record.data.get("metadata")).get("time"))
    return Message(id, record.data, record.cite, epoch(times.get("created")) or epoch(stored), parts)


def _given(parts: list[Record]) -> Callable[[Sequence[str]], list[Record]]:
    return lambda _: parts


def _parsed(database: Database, table: str, row: dict[str, Any], context: Context) -> Record | None:
    record = database.record(table, "id", row.get("id"), "data", row.get("data"))
    if record is None:
        raw = stored_bytes(row.get("data"))
        context.scraps.append((database.cite(table, "id", row.get("id"), "data", raw), raw))
    return record


def _order(row: dict[str, Any]) -> tuple[bool, int, float, str]:
    sequence = integer(row.get("sequence", row.get("seq")))
    return sequence is None, sequence or 0, epoch(row.get("time_created")) or 0, str(row.get("id"))


def _rows(database: Database, table: str, session: str) -> list[dict[str, Any]]:
    rows = database.rows(f"SELECT * FROM {table} WHERE session_id = ?", [session]) if table in database.tables else ()
    return sorted(map(dict, rows), key=_order)


def _in_tables(session: str, database: Database, context: Context) -> Iterator[Message]:
    for row in _rows(database, "message", session):
        id = row.get("id")
        record = _parsed(database, "message", row, context) or Record({}, context.scraps[-1][0])
        yield _message(str(id), record, partial(_parts, database, context, id), row.get("time_created"))


def _parts(database: Database, context: Context, message: Any, wanted: Sequence[str]) -> list[Record]:
    """Ids give the order: a migrated part's time is that of the migration."""
    holding = f" AND ({' OR '.join(['instr(data, ?)'] * len(wanted))})" if wanted else ""
    rows = list(map(dict, database.rows(f"SELECT * FROM part WHERE message_id = ?{holding}", [message, *wanted])))
    if all(re.match(r"prt_[0-9a-f]{12}", str(row.get("id"))) and "sequence" not in row for row in rows):
        rows.sort(key=lambda row: str(row["id"]))
    else:
        rows.sort(key=_order)
    return [record for row in rows if (record := _parsed(database, "part", row, context))]


def _in_second_generation(session: str, database: Database, context: Context) -> Iterator[Message]:
    for row in _rows(database, "session_message", session):
        if record := _parsed(database, "session_message", row, context):
            for info, parts in second_generation.converted(string(row.get("type")), record.data):
                loader = _given([Record(part, record.cite) for part in parts])
                yield _message(str(row.get("id")), Record(info, record.cite), loader, row.get("time_created"))


def _log(database: Database, session: str, kind: str) -> Iterator[dict[str, Any]]:
    """The change log's records of one type, in any of its versions."""
    query = "SELECT id, seq, data FROM event WHERE aggregate_id = ? AND type > ? AND type < ? ORDER BY seq"
    return map(dict, database.rows(query, [session, kind + ".", kind + "/"]))


def _undone(session: str, database: Database, context: Context) -> Iterator[Message]:
    """Messages that an undo deleted, each as the change log last saw it."""
    removals: dict[str, Cite] = {}
    first, previous = None, None
    for row in _log(database, session, "message.removed") if "event" in database.tables else ():
        if record := _parsed(database, "event", row, context):
            position = integer(row["seq"]) or 0
            first = first if first and previous == position - 1 else record.cite
            removals[string(record.data.get("messageID"))], previous = first, position
    removals.pop("", None)
    if not removals:
        return
    mention = re.compile("|".join(map(re.escape, removals)).encode("utf-8", "replace"))

    def latest(kind: str, key: str) -> dict[str, Record]:
        rows = (row for row in _log(database, session, kind) if mention.search(stored_bytes(row["data"])))
        records = filter(None, (_parsed(database, "event", row, context) for row in rows))
        return {string(obj(data.get(key)).get("id")): Record(obj(data.get(key)), cite) for data, cite in records}

    infos, parts = latest("message.updated", "info"), sorted(latest("message.part.updated", "part").items())
    for id in sorted(removals.keys() & infos.keys()):
        own = [part for _, part in parts if part.data.get("messageID") == id]
        yield _message(id, infos[id], _given(own))._replace(removal=removals[id])


def _in_files(folder: str, parts: str, known: set[str], context: Context) -> Iterator[Message]:
    for path in layout.documents(folder, context):
        id = os.path.basename(path).removesuffix(".json")
        if id not in known and (record := context.document(path)):
            inline = [Record(part, record.cite) for part in objects(record.data.get("parts"))]
            yield _message(id, record, _given(inline) if inline else partial(_part_files, parts, path, context))


def _part_files(parts: str, message: str, context: Context, _: Sequence[str]) -> list[Record]:
    return [record for path in layout.part_files(parts, message, context) if (record := context.document(path))]
