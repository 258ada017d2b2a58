"""Prompts that wait for their turn. Codex deletes the row when the turn starts, so no rollout has them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import RowCite
from ..kit.fields import Fields, fields
from ..kit.files import Mention

if TYPE_CHECKING:
    from ..kit.thread import Thread

_TABLE, _COLUMN = "queued_items", "payload_json"


def holds(mention: Mention) -> bool:
    return os.path.basename(mention.path).startswith("queue_")


def mentions(path: str, reader: Reader) -> Iterator[tuple[str, Mention]]:
    """The keys of each are its thread, row, time and payload."""
    database = reader.database(path)
    if database and {"thread_id", _COLUMN} <= database.columns(_TABLE):
        for row in map(Fields, database.rows(f"SELECT rowid AS row, * FROM {_TABLE} ORDER BY rowid")):
            if id := row.name("thread_id"):
                yield id, Mention(path, (id, row.get("row"), row.time("created_at_ms"), row.string(_COLUMN)))


def recall(thread: Thread, mention: Mention) -> None:
    id, row, time, payload = mention.keys
    parts = fields(payload).each("UserInput.content")
    if id == thread.session.id and (text := "\n".join(filter(None, (part.string("text") for part in parts)))):
        raw = payload.encode("utf-8", "surrogateescape")
        thread.time, thread.cite = time, RowCite(fs.stored(mention.path), _TABLE, "rowid", row, _COLUMN, raw)
        thread.prompt(text, "it waits in the thread's queue", "queued", status="undelivered")
