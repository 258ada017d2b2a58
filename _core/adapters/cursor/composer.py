"""A chat in the editor's database: a composer row that lists bubbles, and a row for each bubble."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ...base.text import count
from ...base.times import epoch
from ...containers.reader import Reader
from ...model.events import Event, FileOp, Marks
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.values import decoded, flatten, name, obj, objects, string
from . import bubbles
from .editor_index import uri_path

if TYPE_CHECKING:
    from ...containers.sqlite import Database

_TABLE = "cursorDiskKV"
_KEYS = f"SELECT key FROM {_TABLE} WHERE key > ? AND key < ? AND typeof(value) != 'null'"


def events(path: str, id: str, context: Context, agent: str | None = None) -> Iterator[Event]:
    database = context.database(path)
    if database is None:
        return
    composer = _row(database, f"composerData:{id}")
    stored = [key for (key,) in database.rows(_KEYS, (f"bubbleId:{id}:", f"bubbleId:{id};"))]
    if composer is None:
        context.note(path, f"chat {id} has no readable composer row; its bubbles are ordered by time")
        for bubble in _by_time(database, stored):
            yield from bubbles.events(bubble, context, agent)
        return
    if agent is None:
        _describe(composer.data, context)
    headers = objects(composer.data.get("fullConversationHeadersOnly"))
    listed = dict.fromkeys(f"bubbleId:{id}:{string(header.get('bubbleId'))}" for header in headers)
    inline = [] if listed else _inline(composer)
    if missing := listed.keys() - stored:
        context.gap(path, f"chat {id} lists {count(len(missing), 'message')} that the database lacks")
    if listed or not inline:
        yield from _unlisted(database, [key for key in stored if key not in listed], context, agent)
    originals = _originals(composer, agent) if context.deep else {}
    last = None
    for bubble in inline or filter(None, (_row(database, key) for key in listed if key not in missing)):
        for original in originals.pop(string(bubble.data.get("bubbleId")), []):
            original.time = bubbles.time_of(bubble.data)
            yield original
        for event in bubbles.events(bubble, context, agent):
            last = last if event.kind == "usage" else event.kind
            yield event
    yield from (original for rest in originals.values() for original in _textual(rest))
    yield from _closing(composer, agent, replying=last == "assistant")


def contents(path: str, ids: Sequence[str], reader: Reader) -> Iterator[bytes]:
    """The rows of these chats, for a search to scan."""
    from urllib.parse import unquote_to_bytes

    query = f"SELECT value FROM {_TABLE} WHERE (key = ? OR key > ? AND key < ?) AND value IS NOT NULL"
    if database := reader.database(path):
        for id in ids:
            for batch in database.batches(query, (f"composerData:{id}", f"bubbleId:{id}:", f"bubbleId:{id};")):
                values = [value for (value,) in batch]
                if not all(type(raw) is bytes and raw[:1] == b"{" and raw[-1:] == b"}" for raw in values):
                    reader.gap(path, "a row is not a JSON object", "damaged")
                    return
                yield b"\n".join(values)
                yield from (unquote_to_bytes(raw) for raw in values if b'"originalFileStates"' in raw)  # names are URIs


def _row(database: Database, key: str) -> Record | None:
    rows = [*database.rows(f"SELECT value FROM {_TABLE} WHERE key = ? AND value IS NOT NULL", (key,))]
    return database.record(_TABLE, "key", key, "value", rows[0][0]) if rows else None


def _by_time(database: Database, keys: list[str]) -> list[Record]:
    return sorted(filter(None, (_row(database, key) for key in keys)), key=lambda row: bubbles.time_of(row.data) or 0)


def _describe(data: dict[str, Any], context: Context) -> None:
    facts = context.facts
    facts.title = name(data.get("name")) or facts.title
    facts.cwd = name(obj(obj(data.get("workspaceIdentifier")).get("uri")).get("fsPath")) or facts.cwd
    facts.model = name(obj(data.get("modelConfig")).get("modelName"))
    facts.branch = name(data.get("createdOnBranch")) or facts.branch
    facts.archived = facts.archived or data.get("isArchived") is True
    facts.saw(epoch(data.get("createdAt")))
    facts.saw(epoch(data.get("lastUpdatedAt")))


def _inline(composer: Record) -> list[Record]:
    """The oldest composers hold their bubbles, and keep tool calls in a map by bubble."""
    capability = next((c for c in objects(composer.data.get("capabilities")) if c.get("type") == 15), {})
    calls = obj(decoded(obj(capability.get("data")).get("bubbleDataMap")))
    return [
        Record({"toolFormerData": calls.get(string(bubble.get("bubbleId"))), **bubble}, composer.cite)
        for bubble in objects(composer.data.get("conversation"))
    ]


def _unlisted(database: Database, keys: list[str], context: Context, agent: str | None) -> Iterator[Event]:
    """Bubbles that the composer no longer lists: what an edited prompt or a restored checkpoint left behind."""
    marks = Marks(abandoned=True)
    for bubble in _by_time(database, keys):
        for event in bubbles.events(bubble, context, agent):
            event.marks = marks
            yield event


def _originals(composer: Record, agent: str | None) -> dict[str, list[Event]]:
    """Each file as it was before the chat first changed it, by the bubble at which that was."""
    found: dict[str, list[Event]] = {}
    for uri, state in obj(composer.data.get("originalFileStates")).items():
        path, content = uri_path(uri), obj(state).get("content")
        if isinstance(content, str):
            op = FileOp("absent", path) if state.get("isNewlyCreated") is True else FileOp("read", path, content)
            event = Event("snapshot", content, None, composer.cite, files=(op,), agent=agent, why=path)
            found.setdefault(string(state.get("firstEditBubbleId")), []).append(event)
    return found


def _textual(originals: list[Event]) -> Iterator[Event]:
    """With no bubble to place it at, an original would pass for the last version, so it is only searched."""
    for event in originals:
        event.files = ()
        yield event


def _closing(composer: Record, agent: str | None, replying: bool) -> Iterator[Event]:
    data, time = composer.data, epoch(composer.data.get("lastUpdatedAt"))
    if summary := flatten(obj(obj(data.get("latestConversationSummary")).get("summary")).get("summary")):
        yield Event("compaction", "", None, composer.cite, agent=agent)
        yield Event("summary", summary, None, composer.cite, agent=agent)
    if replying and data.get("status") in ("aborted", "generating"):
        why = f"the chat's status is {data['status']}, so its last reply may not have finished"
        yield Event("turn_end", "", time, composer.cite, status="unknown", agent=agent, why=why)
