"""file-history/<id>, which several harnesses keep: byte-exact copies that only the transcript ties to their paths."""

import os
from collections.abc import Iterator
from typing import Any

from ...base import paths
from ...base.times import epoch
from ...containers import fs
from ...model.events import Event, FileOp, Marks
from ...model.evidence import Record
from ...model.stores import Session
from .context import Context
from .values import name, obj, string


class Backups:
    """Collects what the records say, since a snapshot can come before the record that gives the session's cwd."""

    def __init__(self, session: Session, root: str | None = None) -> None:
        self._folder = os.path.join(root or session.store.root, "file-history", session.id)
        self._entries: dict[tuple[str, str], tuple[dict[str, Any], Record, Marks]] = {}

    def note(self, record: Record, marks: Marks, folder: str | None = None) -> None:
        """A relative path starts at `folder`, or else at the session's cwd."""
        data = record.data
        tracked = obj(obj(data.get("snapshot")).get("trackedFileBackups"))
        if path := name(data.get("trackingPath")):
            tracked = {path: data.get("backup")}
        for path, backup in tracked.items():
            if isinstance(backup, dict) and "backupFileName" in backup:
                key = string(backup.get("backupFileName")) or string(backup.get("backupTime"))
                self._entries.setdefault((paths.join(folder, path), key), (backup, Record({}, record.cite), marks))

    def events(self, context: Context, *, copied_as_text: bool = False) -> Iterator[Event]:
        stored = set(context.listing(self._folder).files)
        unnamed = set(stored)
        for (path, _), (backup, record, marks) in self._entries.items():
            path, time = paths.join(context.facts.cwd, path), epoch(backup.get("backupTime"))
            file = backup["backupFileName"]
            if file is None:
                yield Event("file", "", time, record.cite, files=(FileOp("absent", path),), marks=marks)
            elif string(file) in stored:
                unnamed.discard(file)
                for event in context.backup(os.path.join(self._folder, file), path, time, marks):
                    if copied_as_text and "\ufffd" in event.text:
                        event.files = tuple(map(_as_text, event.files))
                    yield event
            else:
                context.note(record.cite, f"the backup of {path} that this record names is no longer stored")
        for file in sorted(unnamed):
            if not fs.is_folder(path := os.path.join(self._folder, file)) or not fs.status(path):
                yield from context.backup(path, None, None)


def _as_text(op: FileOp) -> FileOp:
    """U+FFFD in a backup that was copied as text may stand for other bytes."""
    lossy = isinstance(op.content, bytes) and "\ufffd".encode() in op.content
    return op._replace(op="read") if lossy else op
