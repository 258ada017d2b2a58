"""A Cline data folder: a folder for each session, and the databases beside them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.overrides import pointing_at

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

MESSAGES = ".messages.json"
ABORTED = "event = 'run.aborted'"


class Cline(Adapter):
    tables = {"sessions": None, "hub_events": ABORTED}

    def recognises(self, root: str) -> bool:
        folder = _sessions_folder(root)
        if fs.exists(_index(root)) and fs.is_folder(os.path.join(_data(root), "sessions")):
            return True
        ids = Reader().listing(folder).folders
        return any(fs.exists(os.path.join(folder, id, id + MESSAGES)) for id in ids) or (
            ".cline" in root and folder != root
        )

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        parent = _sessions_folder(store.root)
        ids = reader.listing(parent).folders
        known = set(ids)
        files: dict[str, list[str]] = {}
        for id in ids:
            owner = id.partition("__")[0]  # a sub-agent may have a folder of its own
            names = reader.listing(os.path.join(parent, id)).files
            found = (os.path.join(parent, id, name) for name in names if _is_session_file(name, id))
            files.setdefault(owner if owner in known else id, []).extend(found)
        for id, paths in files.items():
            main = os.path.join(parent, id, id + MESSAGES)
            if paths:
                yield Session(store, id, main if main in paths else paths[0], paths, gone=main not in paths)
        index = _index(store.root)
        for id, prompt in _indexed(index, reader).items():
            if prompt and not files.get(id):
                yield Session(store, id, index, (index, index + "-wal"), gone=True, size=len(str(prompt)))

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return [path for path in (_index(store.root), *hub_logs(store.root, reader)) if fs.exists(path)]

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        index = _index(store.root)
        return set(_indexed(index, reader)) if fs.exists(index) else None

    def resume(self, session: Session) -> Resume | None:
        data = _data(session.store.root)
        variable = "CLINE_SESSION_DATA_DIR" if _sessions_folder(data) == data else "CLINE_DATA_DIR"
        return Resume(("cline", "--id", session.id), pointing_at(data, variable, "~/.cline/data"))


def hub_logs(root: str, reader: Reader) -> list[str]:
    """The background daemon's event logs."""
    folder = os.path.join(_data(root), "db")
    names = reader.listing(folder).files
    return [os.path.join(folder, name) for name in names if name.startswith("hub-events") and name.endswith(".db")]


def _data(root: str) -> str:
    """A root is the data folder, the folder above it, or the folder of sessions."""
    inner = os.path.join(root, "data")
    return inner if fs.is_folder(os.path.join(inner, "sessions")) else root


def _sessions_folder(root: str) -> str:
    folder = os.path.join(_data(root), "sessions")
    return folder if fs.is_folder(folder) else root


def _index(root: str) -> str:
    return os.path.join(_data(root), "db", "sessions.db")


def _is_session_file(name: str, id: str) -> bool:
    return name.endswith((MESSAGES, ".compaction.json")) or name == f"{id}.json"


def _indexed(index: str, reader: Reader) -> dict[str, Any]:
    """The first prompt of each top-level session in the index."""
    database = reader.database(index) if fs.exists(index) else None
    query = "SELECT session_id, prompt FROM sessions WHERE NOT coalesce(is_subagent, 0)"
    rows = database.rows(query) if database and "sessions" in database.tables else ()
    return {id: prompt for id, prompt in rows if id and isinstance(id, str)}
