"""The rewind snapshots: for each prompt, the files that its turn changed, as they were before it and after it."""

import os
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...containers import fs
from ...model.events import UNMARKED, Event, FileOp, Marks
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.values import items, name, obj, string
from .store import SNAPSHOTS


class Backups:
    """Without a folder it has nothing to give, which suits a question that needs no backups."""

    def __init__(self, folder: str | None, context: Context) -> None:
        self._context = context
        self._snapshots: dict[str, Record] = {}
        self._stored: dict[str, str] = {}
        self._shown: set[str] = set()
        self._open: tuple[Record, Marks] | None = None
        for base in (os.path.join(folder, part) for part in SNAPSHOTS if folder):
            copies = os.path.join(base, "backups")
            self._stored.update((file, os.path.join(copies, file)) for file in context.listing(copies).files)
            if fs.exists(path := os.path.join(base, "index.json")) and (
                index := context.document(path, ("snapshots",))
            ):
                for snapshot in items(index.data.get("snapshots")):
                    self._snapshots[name(snapshot.data.get("eventId")) or f"{base}{snapshot.cite.offset}"] = snapshot

    def has(self, event_id: str | None) -> bool:
        return event_id in self._snapshots

    def before_turn(self, event_id: str | None, time: float | None, marks: Marks) -> Iterator[Event]:
        if snapshot := self._snapshots.pop(event_id or "", None):
            self._open = snapshot, marks
            yield from self._images(snapshot, "preimage", time, marks)

    def after_turn(self, time: float | None) -> Iterator[Event]:
        if self._open:
            (snapshot, marks), self._open = self._open, None
            yield from self._images(snapshot, "postimage", time, marks)

    def rest(self) -> Iterator[Event]:
        """The snapshots of prompts that the log no longer has, and the copies that no snapshot names."""
        for snapshot in self._snapshots.values():
            yield from self._images(snapshot, "preimage", epoch(snapshot.data.get("timestamp")), UNMARKED)
        for file in sorted(self._stored.keys() - self._shown):
            yield from self._context.backup(self._stored[file], None, None)

    def _images(self, snapshot: Record, side: str, time: float | None, marks: Marks) -> Iterator[Event]:
        """Only preimages are copied. A copy is named by its hash, so it serves for a postimage with that hash too."""
        for entry in map(obj, obj(snapshot.data.get("files")).values()):
            image: dict[str, Any] = obj(entry.get(side))
            path, file = name(entry.get("path")), string(image.get("backupFile") or image.get("contentHash"))
            if path and image.get("kind") == "absent":
                yield Event("file", "", time, snapshot.cite, files=(FileOp("absent", path),), marks=marks)
            elif path and file in self._stored:
                for event in self._context.backup(self._stored[file], path, time, marks):
                    if file in self._shown:
                        event.kind, event.text = "file", ""
                    yield event
                self._shown.add(file)
            elif path and image.get("backupFile") and self._context.focus == "all":
                self._context.note(snapshot.cite, f"the backup of {path} that this snapshot names is no longer stored")
