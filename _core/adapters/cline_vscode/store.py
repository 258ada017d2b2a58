"""The extension's storage: a folder for each task, and an index."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ...model.stores import Session, Store
from ..kit.adapter import Adapter
from ..kit.values import name, string

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

PANEL = "ui_messages.json"
HISTORIES = ("api_conversation_history.json", "claude_messages.json")
METADATA = "task_metadata.json"


class ClineVscode(Adapter):
    def recognises(self, root: str) -> bool:
        if os.path.basename(root) == "saoudrizwan.claude-dev" or fs.exists(index_path(root)):
            return True
        tasks = os.path.join(root, "tasks")
        return any(_transcripts(os.path.join(tasks, id)) for id in Reader().listing(tasks).folders)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        entries = index_entries(store.root, reader)
        tasks = os.path.join(store.root, "tasks")
        for id in dict.fromkeys([*reader.listing(tasks).folders, *entries]):
            entry = entries[id].data if id in entries else {}
            stamp = (name(entry.get("cwdOnTaskInitialization")), name(entry.get("modelId")))
            folder = os.path.join(tasks, id)
            if os.path.basename(id) == id and (files := _transcripts(folder)):
                metadata = os.path.join(folder, METADATA)
                yield Session(store, id, files[0], files + [metadata] * fs.exists(metadata), stamp=stamp, data=stamp)
            elif string(entry.get("task")):
                yield Session(store, id, index_path(store.root), gone=True, data=stamp)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, [index_path(store.root)])

    def verbatim(self, session: Session) -> bool:
        return False  # JSON inside strings is escaped twice

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        return set(index_entries(store.root, reader)) if fs.exists(index_path(store.root)) else None


def index_path(root: str) -> str:
    return os.path.join(root, "state", "taskHistory.json")


def index_entries(root: str, reader: Reader) -> dict[str, Record]:
    index = reader.document(index_path(root), ("",), required=False)
    return {id: entry for entry in (index.data.get("", []) if index else ()) if (id := name(entry.data.get("id")))}


def _transcripts(folder: str) -> list[str]:
    return [path for file in (PANEL, *HISTORIES) if fs.exists(path := os.path.join(folder, file))]
