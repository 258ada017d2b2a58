"""The CLI's store.db: blobs named by their hash, and a protobuf root that lists the current ones."""

from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...containers.protobuf import Message, strings
from ...model.events import Event, Marks
from ..kit.fields import Fields, fields
from .messages import Messages

_MESSAGES, _TURNS = 1, 8
_ID_BYTES = 32


class Blobs(Messages):
    def events(self, path: str) -> Iterator[Event]:
        if (database := self.context.database(path)) is None:
            return
        if not {"meta", "blobs"} <= database.tables:
            self.context.gap(path, "it lacks the meta or blobs table, so it is in a format not known here")
            return
        self._database = database
        self._built_in: list[str] = []
        rows = database.rows("SELECT id, CAST(data AS BLOB) FROM blobs WHERE data IS NOT NULL ORDER BY rowid")
        self._raw: dict[str, bytes] = {id: raw for id, raw in rows if isinstance(id, str)}
        root_id = self._read_meta().string("latestRootBlobId")
        yield from self.drain()
        root = Message(self._raw.get(root_id, b""))
        current = [id.hex() for id in root.blobs(_MESSAGES)]
        if lost := [id for id in (root_id, *current) if id and id not in self._raw]:
            self.context.gap(path, f"blob {lost[0]} is listed and not stored")
        main = [event for id in current if id in self._raw for event in self._from_json(id)]
        turns = [event for value in root.blobs(_TURNS) for event in self._turn(value, root_id)]
        yield from (story := _with_turns(self._unreached({*current}, main, turns) + main, turns))
        yield from self.context.side(self._other_text(story))

    def _read_meta(self) -> Fields:
        """It is JSON, usually written in hexadecimal."""
        rows = self._database.rows("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0' AND value IS NOT NULL")
        text = "".join(row[0] for row in rows)
        try:
            meta = fields(bytes.fromhex(text).decode())
        except ValueError:
            meta = fields(text)
        self.cite = self._database.cite("meta", "key", "0", "value", text)
        self.title(None if meta.get("name") == "New Agent" else meta.name("name"))
        self.describe(model=meta.name("lastUsedModel"))
        self.saw(meta.time("createdAt"))
        self.mode = "isRunEverything" if meta.flag("isRunEverything") else meta.name("mode")
        return meta

    def _at(self, id: str, time: Any = None) -> None:
        self.time, self.cite = epoch(time), self._database.cite("blobs", "id", id, "data", self._raw.get(id))

    def _from_json(self, id: str) -> Iterator[Event]:
        """The message that a blob is, or holds inside protobuf."""
        raw = self._raw[id]
        texts = [raw.decode("utf-8", "replace")] if raw.startswith(b"{") else strings(raw) if b'"role"' in raw else ()
        for text in texts:
            self._at(id)
            if (message := fields(text)).get("role") == "system":
                self._built_in.append(message.text("content"))
            elif "role" in message:
                self.message(message["role"], message.blocks("content"))
            elif raw.startswith(b"{"):
                self.unknown("blob", message or text)
        return self.drain()

    def _unreached(self, current: set[str], main: list[Event], turns: list[Event]) -> list[Event]:
        """Messages that the root no longer lists. Those of a turn that it still has were compacted, others undone."""
        said, standing = set(map(_key, main)), set(map(_key, turns))
        found, marks = [], Marks()
        for event in (event for id in self._raw if id not in current for event in self._from_json(id)):
            if _key(event) not in said:
                if event.kind == "prompt":
                    marks = Marks(abandoned=bool(main and turns) and _key(event) not in standing)
                event.marks = marks
                found.append(event)
            if main:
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
                if user.whole:
                    self._at(id, user.integer(25) or user.integer(26))
                    self.said(user.text(1), "it is a turn's user message")
            for step, id in (self._follow(inner, held) for inner in turn.blobs(2)):
                if step.whole:
                    self._at(id, step.integer(1, 2))
                    self.thinking(step.text(3, 1))
                    self.assistant(step.text(1, 1))
        return self.drain()

    def _other_text(self, story: list[Event]) -> Iterator[Event]:
        """Lines in binary blobs that no event holds, so that they are searched too."""
        lines = {line.strip() for text in (*self._built_in, *(e.text for e in story)) for line in text.split("\n")}
        lines |= {line.partition(": ")[2].strip() for line in lines}
        for id, raw in self._raw.items():
            texts = () if raw.startswith(b"{") else (text for text in strings(raw) if "role" not in fields(text))
            if new := [line for text in texts for line in text.split("\n") if line.strip() not in lines]:
                lines.update(line.strip() for line in new)
                self._at(id)
                yield Event("unknown", "\n".join(new), None, self.cite, why="text in a binary blob")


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
