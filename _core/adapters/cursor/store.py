"""Cursor's two kinds of root: the editor's folder, and the agent's with its transcripts and CLI chats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter, Source
from . import editor_index, layout
from .chat import Chat

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context


class Cursor(Adapter):
    # state.vscdb holds the account's tokens in ItemTable, so rows are only ever selected by these keys.
    tables = {
        "cursorDiskKV": f"{editor_index.keys('composerData')} OR {editor_index.keys('bubbleId')}",
        "ItemTable": f"key IN ('{editor_index.HEADERS}', '{editor_index.WORKSPACE_CHATS}')",
        "composerHeaders": None,
        "conversations": None,
        "meta": "key = '0'",
        "blobs": None,
    }

    def recognises(self, root: str) -> bool:
        return editor_index.recognises(root) or layout.recognises(root)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        yield from editor_index.sessions(store, reader)
        yield from layout.sessions(store, reader)

    def combine(self, copies: Sequence[Session]) -> list[Session]:
        """Join the parts of one chat that lie in different roots. Two of the same kind stay two copies."""
        joined: list[Session] = []
        for copy in copies:
            for at, first in enumerate(joined):
                if first.store.archive == copy.store.archive and not first.data.overlaps(copy.data):
                    files, data = [*first.files, *copy.files], first.data.joined(copy.data)
                    joined[at] = Session(first.store, first.id, first.path, files, size=first.size, data=data)
                    break
            else:
                joined.append(copy)
        return joined

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return layout.spills(session.data, reader)

    def sources(self, session: Session, reader: Reader) -> list[Source] | None:
        """Only for a chat that is in the editor's database alone."""
        from .composer import contents

        chat: Chat = session.data
        if not chat.editor or chat.cli or chat.transcript or chat.threads:
            return None
        read = partial(contents, chat.editor, (session.id, *chat.composers))
        return [Source(f"{chat.editor}\0{session.ref}", session.size or 0, read)]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return filter(fs.exists, [*editor_index.shared_files(store.root, reader), *layout.trusts(store.root, reader)])

    def resume(self, session: Session) -> Resume | None:
        chats: list[Chat] = [copy.data for copy in (session, *session.copies)]
        return Resume(("cursor-agent", "--resume", session.id)) if any(chat.cli for chat in chats) else None
