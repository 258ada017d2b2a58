"""The rewind snapshots: for each prompt, the files that its turn changed, as they were before it and after it."""

import os
from collections.abc import Iterator
from functools import cached_property

from ...base.times import epoch
from ...containers import fs
from ...model.events import UNMARKED, Event, FileOp, Marks
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.fields import Fields, fields


class Backups:
    """It opens nothing until one of its generators is run."""

    def __init__(self, context: Context) -> None:
        self.folder: str | None = None
        self._context = context
        self._shown: set[str] = set()
        self._open: tuple[Record, Marks] | None = None

    def _places(self, name: str) -> list[str]:
        parts = ("rewind-file-snapshots", "rewind-snapshots")
        return [os.path.join(self.folder, part, name) for part in parts] if self.folder else []

    @cached_property
    def _stored(self) -> dict[str, str]:
        folders = self._places("backups")
        return {file: os.path.join(folder, file) for folder in folders for file in self._context.listing(folder).files}

    @cached_property
    def _snapshots(self) -> dict[str, Record]:
        """By the id of the prompt."""
        indexes = (
            self._context.document(path, ("snapshots",)) for path in filter(fs.exists, self._places("index.json"))
        )
        found = (snapshot for index in filter(None, indexes) for snapshot in index.data.get("snapshots", ()))
        return {Fields(snapshot.data).name("eventId") or str(at): snapshot for at, snapshot in enumerate(found)}

    def at_prompt(
        self, id: str | None, time: float | None, marks: Marks, last_work: float | None, steering: bool
    ) -> Iterator[Event]:
        """A prompt that steers the running turn ends it only if it has a snapshot of its own."""
        snapshot = self._snapshots.pop(id or "", None)
        if snapshot or not steering:
            yield from self.after_turn(last_work)
        if snapshot:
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
        for entry in map(fields, Fields(snapshot.data).at("files").values()):
            image = entry.at(side)
            path, file = entry.name("path"), image.string("backupFile") or image.string("contentHash")
            if path and image.get("kind") == "absent":
                yield Event("file", "", time, snapshot.cite, files=(FileOp("absent", path),), marks=marks)
            elif path and file in self._stored:
                for event in self._context.backup(self._stored[file], path, time, marks):
                    if file in self._shown:
                        event.kind, event.text = "file", ""
                    yield event
                self._shown.add(file)
            elif path and image.get("backupFile"):
                self._context.note(snapshot.cite, f"the backup of {path} that this snapshot names is no longer stored")
