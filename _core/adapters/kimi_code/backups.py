"""file-history: byte-exact copies of a file before a turn's first change to it, and at the turn's end."""

import os
from collections.abc import Iterator
from typing import Any

from ...base import paths
from ...model.events import Event, FileOp
from ..kit.context import Context
from ..kit.values import name, obj, string
from .store import BACKUPS


class Backups:
    def __init__(self, context: Context, agent_folder: str, agent: str | None) -> None:
        self._context, self._folder, self._agent = context, os.path.join(agent_folder, BACKUPS), agent
        self._stored = set(context.listing(self._folder).files) if context.deep else set()
        self._given: set[str] = set()

    def noted(self, data: dict[str, Any], at: Event) -> Iterator[Event]:
        """The events for a file_history record, for which `at` is an empty `file` event."""
        if self._context.deep:
            entries = {data["path"]: data.get("entry")} if name(data.get("path")) else obj(data.get("entries"))
            for path, entry in entries.items():
                yield from self._entry(paths.join(self._context.facts.cwd, path), obj(entry), at)

    def _entry(self, path: str, entry: dict[str, Any], at: Event) -> Iterator[Event]:
        context, file = self._context, paths.base_name(string(entry.get("key")))
        if entry.get("key", "") is None and not entry.get("oversize"):
            yield Event("file", "", at.time, at.cite, files=(FileOp("absent", path),), marks=at.marks, agent=at.agent)
        elif file in self._stored:
            for event in context.backup(os.path.join(self._folder, file), path, at.time, at.marks, at.agent):
                if (name(entry.get("contentHash")) or event.cite.sha256) != event.cite.sha256:
                    context.note(event.cite.path, f"this backup of {path} differs from its recorded hash", "damaged")
                    event.files = ()
                if file in self._given:  # the file still held these bytes later; their text was already given
                    event.kind, event.text = "file", ""
                self._given.add(file)
                yield event
        elif file and context.focus == "all":
            context.note(at.cite, f"the backup of {path} that this record names is no longer stored")

    def unnamed(self) -> Iterator[Event]:
        for file in sorted(self._stored - self._given):
            yield from self._context.backup(os.path.join(self._folder, file), None, None, agent=self._agent)
