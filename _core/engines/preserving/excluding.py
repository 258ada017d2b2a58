"""Keeping sessions out of an archive: their own files, and their entries in the files that sessions share."""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from ...adapters import adapter_of
from ...containers.reader import Reader
from ...model.stores import Session
from ...sessions.reading import Reading
from .databases import Values

_LONGEST_KEY = 200


class Exclusion:
    """An entry is an excluded session's if it has that session's id or one of its prompts, and no kept session's id."""

    def __init__(self, excluded: Collection[Session], kept_ids: Collection[str]) -> None:
        self.misfiled: dict[str, set[int]] = defaultdict(set)
        """The offsets of their records in neighbours' transcripts, by path."""
        self._excluded, self._kept = excluded, set(kept_ids)
        self._own = {session.id for session in excluded}
        self._prompts: set[str] = set()
        for session in excluded:
            for path, offsets in session.misfiled.elsewhere.items() if session.misfiled else ():
                self.misfiled[path] |= offsets
            reading = Reading(session)
            self._prompts.update(event.text.strip() for event in reading if event.kind == "prompt")
            self._own.update(reading.facts.agents)

    def takes_others_with(self, session: Session) -> bool:
        """Whether an excluded transcript holds records of a session that is kept."""
        return bool(session.misfiled and session.misfiled.of_others.difference(self.misfiled.get(session.path, ())))

    def keeps_row(self, table: str, row: Values) -> bool:
        return not self._owns(row)

    def without_entries(self, path: str, content: bytes) -> bytes:
        """A shared log or index, or a neighbour's transcript. Lines are blanked, so that the others' citations hold."""
        if path in self.misfiled:
            return _without_records(path, content, self.misfiled[path])
        for session in self._excluded:
            content = adapter_of(session.store.harness).without(session, path, content)
        document = _parsed(content)
        if document is None or self._is_entry(document):
            return re.sub(rb"[^\n]+", lambda line: self._line(line[0]), content)
        if (rest := self._pruned(document)) == document:
            return content
        layout: dict[str, Any] = {"indent": 2} if b"\n" in content.strip() else {"separators": (",", ":")}
        return json.dumps(rest, ensure_ascii=False, **layout).encode("utf-8", "backslashreplace")

    def _line(self, line: bytes) -> bytes:
        record = _parsed(line)
        is_own = self._is_entry(record) if record is not None else any(id.encode() in line for id in self._own)
        return re.sub(rb"[^\r\n]", b" ", line) if is_own else line

    def _pruned(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._pruned(item) for item in value if not self._is_entry(item)]
        if isinstance(value, dict):
            return {key: self._pruned(item) for key, item in value.items() if key not in self._own}
        return value

    def _is_entry(self, value: Any) -> bool:
        return self._owns(value.values() if isinstance(value, dict) else [value])

    def _owns(self, values: Collection[Any]) -> bool:
        texts = [value.strip() for value in values if isinstance(value, str) and value.strip()]
        words = {word for text in texts if len(text) < _LONGEST_KEY for word in (text, *text.split(":"))}
        return words.isdisjoint(self._kept) and not (words.isdisjoint(self._own) and self._prompts.isdisjoint(texts))


def _without_records(path: str, content: bytes, offsets: Collection[int]) -> bytes:
    rest = bytearray(content)
    for _, cite in Reader().jsonl(path):
        if cite.offset in offsets:
            rest[cite.offset : cite.offset + cite.length] = b" " * cite.length
    return bytes(rest)


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None
