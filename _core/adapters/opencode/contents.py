"""The stored bytes that a session's events are made from, for a search to scan before it parses."""

from collections.abc import Iterator
from itertools import chain

from ...base.bytescan import contains
from ...containers import fs
from ...containers.git import ObjectStore
from ...containers.reader import Reader
from ...containers.sqlite import Database, stored_bytes
from ...model.stores import Session
from ..kit.values import decoded, obj, objects
from . import layout, second_generation
from .replies import spill_paths

_JSON_ROWS = {
    "message": "SELECT data FROM message WHERE session_id = ?",
    "part": "SELECT part.data FROM message CROSS JOIN part ON part.message_id = message.id "
    "WHERE message.session_id = ?",
    "session_message": "SELECT data FROM session_message WHERE session_id = ?",
}
_LOG = "SELECT data FROM event WHERE aggregate_id = ? AND type > ? AND type < ?"
_OTHER_ROWS = {
    **dict.fromkeys(layout.SESSION_TABLES, "id"),
    **dict.fromkeys(("session_input", "input_history", "model_usage"), "session_id"),
}
_SPILLED = (b'"outputPath"', b"Full output saved to: ")


def of_session(session: Session, reader: Reader) -> Iterator[bytes]:
    for node in session.data.nodes:
        database = reader.database(node.database) if node.database else None
        files = ([blob[0].strip()] for path in layout.json_files(node, reader) if (blob := reader.blob(path)))
        spills = set(layout.artifacts(session.store, node.id, reader))
        for records in chain(_json_rows(database, node.id) if database else (), files):
            if not all(raw[:1] == b"{" and raw[-1:] == b"}" for raw in records):
                reader.gap(session.path, "a record is not a JSON object", "damaged")
            yield (joined := b"\n".join(records))
            for marker in (marker for marker in _SPILLED if contains(joined, marker)):
                spills.update(path for raw in records if marker in raw for path in _spills(session, raw))
        yield from _other_rows(database, node.id) if database else ()
        for path in filter(fs.exists, spills):
            yield from (text.encode() for text, _ in reader.text(path))


def of_objects(folder: str, reader: Reader) -> Iterator[bytes]:
    """All the snapshots of one work tree. Which of them a session shows is known only once it is parsed."""
    with ObjectStore([folder], reader.problems) as store:
        yield from store.everything()


def _json_rows(database: Database, id: str) -> Iterator[list[bytes]]:
    """The change log repeats the tables, and is read only where an undo has deleted their rows."""
    queries = [(query, [id]) for table, query in _JSON_ROWS.items() if table in database.tables]
    logged = "event" in database.tables and "event" in database.allowed
    if logged and list(database.rows(_LOG + " LIMIT 1", [id, "message.removed.", "message.removed/"])):
        queries.append((_LOG, [id, "message.", "message/"]))
    for query, parameters in queries:
        for batch in database.batches(query, parameters):
            yield [value if type(value) is bytes else stored_bytes(value) for (value,) in batch]


def _other_rows(database: Database, id: str) -> Iterator[bytes]:
    for table, key in _OTHER_ROWS.items():
        if table in database.tables and table in database.allowed:
            for batch in database.batches(f"SELECT * FROM {table} WHERE {key} = ?", [id]):
                yield b"\n".join(map(stored_bytes, chain.from_iterable(batch)))
    if "session_message" in database.tables:  # a row of an unknown type is searched with that type as its role
        for (kind,) in database.rows("SELECT DISTINCT type FROM session_message WHERE session_id = ?", [id]):
            yield b"role " + stored_bytes(kind)


def _spills(session: Session, raw: bytes) -> Iterator[str]:
    """The record is a part, a change to one, or a message that holds its parts."""
    data = obj(decoded(raw.decode("utf-8", "replace")))
    converted = (part for _, parts in second_generation.converted("assistant", data) for part in parts)
    for part in (data, obj(data.get("part")), *objects(data.get("parts")), *converted):
        yield from spill_paths(session.store, obj(part.get("state")))
