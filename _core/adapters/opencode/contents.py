"""The files of long output that a session's records name, for a search to scan before it parses."""

import os
from collections.abc import Iterator, Sequence

from ...base.bytescan import contains
from ...containers import fs
from ...containers.reader import Reader
from ...containers.sqlite import stored_bytes
from ...model.stores import Session
from ..kit.adapter import Rows
from ..kit.fields import fields
from . import layout, second_generation, tools

_JSON_TABLES = ("message", "part", "session_message", "event")
_MISFRAMED = "data IS NULL OR substr(CAST(data AS BLOB), 1, 1) != x'7b' OR substr(CAST(data AS BLOB), -1) != x'7d'"
_SPILLED = (b'"outputPath"', b"Full output saved to: ")


def spilled(session: Session, rows: Sequence[Rows], reader: Reader) -> Iterator[bytes]:
    """A damaged record is reported too, so that the session is parsed."""
    paths: set[str] = set()
    for records in _records(session, rows, reader):
        if not all(raw[:1] == b"{" and raw[-1:] == b"}" for raw in records):
            reader.gap(session.path, "a record is not a JSON object", "damaged")
        joined = b"\n".join(records)
        for marker in (marker for marker in _SPILLED if contains(joined, marker)):
            paths.update(path for raw in records if marker in raw for path in _named(session, raw))
    for path in filter(fs.exists, paths):
        yield from (text.encode() for text, _ in reader.text(path))


def _records(session: Session, rows: Sequence[Rows], reader: Reader) -> Iterator[list[bytes]]:
    has_spills = fs.is_folder(os.path.join(layout.data_folder(session.store), "tool-output"))
    wanted = "1" if has_spills else _MISFRAMED
    for path, table, _, condition, parameters in rows:
        if table in _JSON_TABLES and (database := reader.database(path)) and table in database.tables:
            for batch in database.batches(f"SELECT data FROM {table} WHERE {condition} AND ({wanted})", parameters):
                yield [stored_bytes(value) for (value,) in batch]
    for node in session.data.nodes.values():
        yield from ([blob[0].strip()] for path in layout.json_files(node, reader) if (blob := reader.blob(path)))


def _named(session: Session, raw: bytes) -> Iterator[str]:
    """The record is a part, a change to one, or a message that holds its parts."""
    r = fields(raw.decode("utf-8", "replace"))
    for part in (r, r.at("part"), *r.each("parts"), *map(fields, second_generation.parts(r))):
        yield from tools.spills(session.store, part.at("state"))
