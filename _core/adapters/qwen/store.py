"""A Qwen Code root. Sessions of its first releases are read as Gemini CLI's."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..gemini_cli import layout as gemini
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at
from . import layout

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context


class Qwen(Adapter):
    def recognises(self, root: str) -> bool:
        has_projects = fs.is_folder(os.path.join(root, "projects"))
        if os.path.basename(root) == ".qwen":
            return has_projects or fs.is_folder(os.path.join(root, "tmp"))
        return any(fs.is_folder(os.path.join(folder, "chats")) for folder in layout.projects(root, Reader()))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return layout.sessions(store, reader)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from ..gemini_cli import session as old
        from . import session as new

        return old.events(session, context) if _is_old(session) else new.events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        from ..gemini_cli import session as old
        from . import session as new

        return old.side_files(session, reader) if _is_old(session) else new.side_files(session, reader)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, (os.path.join(folder, gemini.LOG) for folder in gemini.projects(store.root, reader)))

    def resume(self, session: Session) -> Resume | None:
        if _is_old(session):
            return None
        root = session.store.root
        note = "it is archived: move it from chats/archive/ back to chats/ first" if session.archived else None
        env = pointing_at(root, "QWEN_RUNTIME_DIR", "~/.qwen")
        return Resume(("qwen", "--resume", session.id), env, None if session.store.archive else note)


def _is_old(session: Session) -> bool:
    return isinstance(session.data, gemini.Parts)
