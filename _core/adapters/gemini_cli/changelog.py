"""A chat file of any generation as one stream: messages in their settled form, and the changes between them."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

from ...model.evidence import Record
from ..kit.context import Context
from ..kit.values import name, obj, objects

SYNCED = "$synced"
"""Set on a message that comes from a copy of the whole list."""


def records(path: str, context: Context) -> Iterator[Record]:
    """The header comes first."""
    if path.partition(".unreadable-")[0].endswith(".jsonl"):
        return _settled(_changes(context.jsonl(path, _is_record)))
    return _document(path, context)


def _is_record(data: dict[str, Any]) -> bool:
    if "id" in data:
        return "type" in data and "timestamp" in data
    return "projectHash" in data or not data.keys().isdisjoint(("$set", "$patch", "$rewindTo"))


def _document(path: str, context: Context) -> Iterator[Record]:
    """A session in one JSON document, or what /chat save wrote: the model's history, bare or under a key."""
    document = context.document(path, ("messages", "history"))
    if document is None:
        return
    data = dict(document.data)
    messages, history = data.pop("messages", []), [*data.pop("history", ()), *data.pop("", ())]
    if data and not history:
        yield Record(data, document.cite)
    yield from messages
    for turn, cite in history:
        yield Record({"type": "gemini" if turn.get("role") == "model" else "user", "content": turn.get("parts")}, cite)


def _changes(lines: Iterable[Record]) -> Iterator[Record]:
    """The lines less those that only stamp the time.

    A `$rewindTo` that is stamped is not the person's: the CLI drops a failed or stopped turn with one, where it has
    nothing else to patch. So it is given as a patch.
    """
    for record, following in pairwise(chain(lines, [None])):
        if record and "$rewindTo" in record.data and following and _is_stamp(following):
            yield Record({"$patch": {}}, record.cite)
        elif record and not _is_stamp(record):
            yield record


def _is_stamp(record: Record) -> bool:
    return obj(record.data.get("$set")).keys() == {"lastUpdated"}


def _settled(lines: Iterable[Record]) -> Iterator[Record]:
    """A reply is written again at each change of its calls, so it is held back until the next message begins."""
    held: dict[str, Record] = {}
    for record in lines:
        data = record.data
        change = obj(data.get("$set"))
        id = name(data.get("id"))
        if id is None or id not in held and data.get("type") in ("user", "gemini"):
            yield from held.values()
            held = {}
        if id:
            held[id] = record
            continue
        listed = (
            Record({**message, SYNCED: True}, record.cite) for message in objects((change or data).get("messages"))
        )
        yield from (*listed, record) if change else (record, *listed)
    yield from held.values()
