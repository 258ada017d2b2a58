"""Kilo's two kinds of root: OpenCode's tables, and the task folders of its earlier extension."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ...containers import fs
from ...containers.reader import Reader
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Session, Store
from ..cline_vscode import KILO_FOLDER
from ..cline_vscode.roo import Roo
from ..kit.adapter import Adapter, Rows, Source
from ..kit.exclusions import METADATA
from ..opencode.store import OpenCode, is_kilo

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context


class _Engine(OpenCode):
    program = "kilo"

    def recognises(self, root: str) -> bool:
        return is_kilo(root) and self.has_layout(root)


class _Extension(Roo):
    folder = KILO_FOLDER


_ENGINE, _EXTENSION = _Engine(), _Extension()


def _of(store: Store) -> Adapter:
    return _EXTENSION if fs.is_folder(os.path.join(store.root, "tasks")) else _ENGINE


class Kilo(Adapter):
    shared_layout = True
    tables = _ENGINE.tables
    excluded = {**_ENGINE.excluded, **_EXTENSION.excluded, "*.editorContext": METADATA}
    not_conversation = (
        *_ENGINE.not_conversation, *_EXTENSION.not_conversation,
        "{account.json,telemetry-id,background-process,indexing,retention}", "session-export*",
    )  # fmt: skip

    def recognises(self, root: str) -> bool:
        return _EXTENSION.recognises(root) or _ENGINE.recognises(root)

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        return _EXTENSION.more_stores(harness, found, scope, reader)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        return _of(store).sessions(store, reader)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return _of(store).shared_files(store, reader)

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        return _of(session.store).events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        return _of(session.store).side_files(session, reader)

    def rows(self, session: Session, reader: Reader) -> Iterable[Rows]:
        return _of(session.store).rows(session, reader)

    def verbatim(self, session: Session) -> bool:
        return _of(session.store).verbatim(session)

    def sources(self, session: Session, reader: Reader) -> Sequence[Source] | None:
        return _of(session.store).sources(session, reader)

    def resume(self, session: Session) -> Resume | None:
        return _of(session.store).resume(session)
