"""The CLI's store.db: blobs named by their hash, and a protobuf root that lists the current ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...base.times import epoch
from ...containers.protobuf import Message, strings
from ...model.events import Event, Kind, Marks
from ...model.evidence import Cite
from ..kit.context import Context
from ..kit.values import blocks_text, decoded, name, obj, string
from .messages import Messages

if TYPE_CHECKING:
    from ...containers.sqlite import Database

_MESSAGES, _TURNS = 1, 8
_ID_BYTES = 32


def events(path: str, context: Context) -> Iterator[Event]:
    database = context.database(path)
    if database is None:
        return
    if not {"meta", "blobs"} <= database.tables:
        context.gap(path, "it lacks the meta or blobs table, so it is in a format not known here")
        return
    meta = _meta(database)
    title = name(meta.get("name"))
    context.facts.title = context.facts.title if title in (None, "New Agent") else title
    context.facts.model = name(meta.get("lastUsedModel"))
    context.facts.saw(epoch(meta.get("createdAt")))
    yield from Blobs(database, context).events(string(meta.get("latestRootBlobId")))


def _meta(database: Database) -> dict[str, Any]:
    text = "".join(string(row[0]) for row in database.rows("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'"))
    try:
        return obj(decoded(bytes.fromhex(text).decode()))
    except ValueError:
        return obj(decoded(text))


class Blobs:
    def __init__(self, database: Database, context: Context) -> None:
        self._database, self._context = database, context
        self._messages = Messages(context, results=True)
        rows = database.rows("SELECT id, CAST(data AS BLOB) FROM blobs WHERE data IS NOT NULL ORDER BY rowid")
        self._raw: dict[str, bytes] = {id: raw for id, raw in rows if isinstance(id, str)}
        self._built_in: list[str] = []

    def events(self, root_id: str) -> Iterator[Event]:
        root = Message(self._raw.get(root_id, b""))
        current = [id.hex() for id in root.blobs(_MESSAGES)]
        if lost := [id for id in (root_id, *current) if id and id not in self._raw]:
            self._context.gap(self._database.path, f"blob {lost[0]} is listed and not stored")
        main = [event for id in current if id in self._raw for event in self._from_json(id)]
        turns = [event for value in root.blobs(_TURNS) for event in self._turn(value, root_id)]
        said = {_key(event) for event in main}
        earlier = self._unreached({*current}, said, turns, bool(main))
        yield from (story := _with_turns(earlier + main, turns))
        if self._context.deep:
            yield from self._other_text(story)

    def _cite(self, id: str) -> Cite:
        return self._database.cite("blobs", "id", id, "data", self._raw.get(id))

    def _from_json(self, id: str) -> Iterator[Event]:
        """The message that a blob is, or holds inside protobuf."""
        raw = self._raw[id]
        texts = [raw.decode("utf-8", "replace")] if raw.startswith(b"{") else strings(raw) if b'"role"' in raw else ()
        for text in texts:
            message = obj(decoded(text))
            if message.get("role") == "system":
                self._built_in.append(blocks_text(message.get("content")))
            elif "role" in message:
                yield from self._messages.events(message["role"], message.get("content"), self._cite(id))
            elif raw.startswith(b"{"):
                yield self._context.unknown("blob", message or text, self._cite(id))

    def _unreached(self, current: set[str], said: set[Any], turns: list[Event], has_main: bool) -> list[Event]:
        """Messages that the root no longer lists. Those of a turn that it still has were compacted, others undone."""
        standing = {_key(event) for event in turns}
        found, marks = [], Marks()
        for id in self._raw:
            for event in () if id in current else self._from_json(id):
                if _key(event) not in said:
                    if event.kind == "prompt":
                        marks = Marks(abandoned=has_main and bool(turns) and _key(event) not in standing)
                    event.marks = marks
                    found.append(event)
                if has_main:
                    said.add(_key(event))
        return found

    def _follow(self, value: bytes, holder: str) -> tuple[Message, str]:
        """A field's message and the blob that holds it. A value the length of a hash may name another blob."""
        id = value.hex() if len(value) == _ID_BYTES else ""
        return (Message(self._raw[id]), id) if id in self._raw else (Message(value), holder)

    def _turn(self, value: bytes, holder: str) -> Iterator[Event]:
        wrapper, holder = self._follow(value, holder)
        for turn, held in (self._follow(inner, holder) for inner in wrapper.blobs(1)):
            for user, id in (self._follow(inner, held) for inner in turn.blobs(1)):
                if user.whole and (text := user.text(1)):
                    time, why = epoch(user.integer(25) or user.integer(26)), "it is a turn's user message"
                    yield Event("prompt", text, time, self._cite(id), form="prompt", why=why)
            for step, id in (self._follow(inner, held) for inner in turn.blobs(2)):
                parts: tuple[tuple[Kind, int], ...] = (("thinking", 3), ("assistant", 1))
                for kind, field in parts if step.whole else ():
                    if text := step.text(field, 1):
                        yield Event(kind, text, epoch(step.integer(1, 2)), self._cite(id))

    def _other_text(self, story: list[Event]) -> Iterator[Event]:
        """Lines in binary blobs that no event holds, so that they are searched too."""
        lines = {line.strip() for text in (*self._built_in, *(e.text for e in story)) for line in text.split("\n")}
        lines |= {line.partition(": ")[2].strip() for line in lines}
        for id, raw in self._raw.items():
            texts = () if raw.startswith(b"{") else (t for t in strings(raw) if "role" not in obj(decoded(t)))
            if new := [line for text in texts for line in text.split("\n") if line.strip() not in lines]:
                lines.update(line.strip() for line in new)
                yield Event("unknown", "\n".join(new), None, self._cite(id), why="text in a binary blob")


def _key(event: Event) -> tuple[str, str, str | None]:
    return event.kind, event.text.strip(), event.call_id


def _with_turns(story: list[Event], turns: list[Event]) -> list[Event]:
    """The turns repeat the messages, with times. What only they hold goes before the next thing that both have."""
    places: dict[Any, list[int]] = {}
    for at, event in enumerate(story):
        places.setdefault(_key(event), []).append(at)
    before: dict[int, list[Event]] = {}
    at = len(story)
    for event in reversed(turns):
        if places.get(_key(event)):
            at = places[_key(event)].pop()
            story[at].time = event.time or story[at].time
        else:
            before.setdefault(at, []).insert(0, event)
    return [event for at in range(len(story) + 1) for event in (*before.get(at, ()), *story[at : at + 1])]
