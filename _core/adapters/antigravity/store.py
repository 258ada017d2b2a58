"""An Antigravity root. The desktop app and the CLI write one format."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from . import index, layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context


class Antigravity(Adapter):
    tables = dict.fromkeys(("steps", "gen_metadata", "trajectory_metadata_blob", *index.TABLES))

    def recognises(self, root: str) -> bool:
        reader, brain = Reader(), os.path.join(root, "brain")
        if os.path.basename(root).startswith("antigravity"):
            return any(fs.exists(os.path.join(root, name)) for name in ("brain", "conversations", index.HISTORY))
        return (
            fs.exists(os.path.join(root, index.INDEX))
            or any(fs.is_folder(os.path.join(brain, id, layout.GENERATED)) for id in reader.listing(brain).folders)
            or any(file.endswith((".db", ".pb")) for file in reader.listing(os.path.join(root, "conversations")).files)
        )

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return layout.sessions(store, reader)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        parts: layout.Parts = session.data
        for conversation in (parts.main, *parts.children):
            for files in (layout.artefacts, layout.outputs, layout.links):
                yield from (path for path in files(conversation, reader) if path not in session.files)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (os.path.join(store.root, name) for name in (index.INDEX, index.HISTORY)))

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        entries = index.entries(store.root, reader)
        return None if entries is None else {id for id, entry in entries.items() if not entry.nested}

    def resume(self, session: Session) -> Resume | None:
        return (
            Resume(("agy", "--conversation", session.id)) if session.store.harness.name == "antigravity-cli" else None
        )
