"""A Codex root: its sessions, its indexes, and the command that reopens a thread."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at
from . import indexes, layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context


class Codex(Adapter):
    tables: Mapping[str, str | None] = {"threads": None}

    def recognises(self, root: str) -> bool:
        folders = [path for path in (os.path.join(root, folder) for folder in layout.FOLDERS) if fs.is_folder(path)]
        if folders and os.path.basename(root) == ".codex":
            return True
        if any(layout.ROLLOUT.fullmatch(os.path.basename(path)) for folder in folders for path in fs.walk(folder, [])):
            return True
        logged = layout.first_record(os.path.join(root, indexes.LOG))
        return logged.keys() >= {"session_id", "ts", "text"} or indexes.state_database(root, Reader()) is not None

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return layout.sessions(store, reader)

    def loose(self, store: Store, path: str) -> Session | None:
        return layout.loose(store, path)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return [os.path.join(session.store.root, indexes.LOG)] if session.data.logged and not session.gone else []

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        logs = (os.path.join(store.root, name) for name in (indexes.LOG, indexes.NAMES))
        return [path for path in (*logs, indexes.state_database(store.root, reader)) if path and fs.exists(path)]

    def verbatim(self, session: Session) -> bool:
        """The database gives titles, never events."""
        return True

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        """The list of names holds only the threads that were named, so without the database there is no index."""
        if indexes.state_database(store.root, reader) is None:
            return None
        return {id for id, thread in indexes.known(store.root, reader).items() if not thread.delegated}

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        archived = any(rollout.archived for rollout in session.data.main[-1:])
        note = "Codex has archived this session; run `codex unarchive` on it first" if archived else None
        return Resume(("codex", "resume", session.id), pointing_at(root, "CODEX_HOME", "~/.codex"), note)
