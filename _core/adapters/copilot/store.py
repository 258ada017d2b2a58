"""A Copilot CLI root: its sessions of three generations, its index, and its running processes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.stores import Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.blanks import is_blank
from ..kit.overrides import pointing_at
from ..kit.values import obj
from . import index

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

STATE, EARLY_STATE = "session-state", "history-session-state"
WORKSPACE = "workspace.yaml"
SNAPSHOTS = ("rewind-file-snapshots", "rewind-snapshots")
FILES = "files"
_EARLY = re.compile(r"session_(.+?)(?:_\d+)?\.json")


class Copilot(Adapter):
    tables: Mapping[str, str | None] = {"sessions": None, "turns": None}

    def recognises(self, root: str) -> bool:
        return any(fs.exists(os.path.join(root, part)) for part in (STATE, EARLY_STATE, index.NAME))

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        found = {session.id: session for session in (*_early(store, reader), *_logs(store, reader))}
        for id, turns in index.turn_counts(store.root, reader).items():
            if id not in found or turns and is_blank(found[id]):
                found[id] = Session(store, id, index.path(store.root), gone=True, stamp=turns, size=2000 * turns)
        return found.values()

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        folder = side_folder(session)
        return [path for part in (*SNAPSHOTS, FILES) if folder for path in reader.walk(os.path.join(folder, part))]

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return [path] if fs.exists(path := index.path(store.root)) else []

    def verbatim(self, session: Session) -> bool:
        return not session.gone

    def indexed(self, store: Store, reader: Reader) -> set[str] | None:
        return index.ids(store.root, reader)

    def live(self, session: Session, reader: Reader) -> Literal["running", "awaiting_user"] | None:
        """The lock outlives a kill, so its process must be there, and have started when the session was opened."""
        folder = None if session.store.archive else side_folder(session)
        for file in reader.listing(folder).files if folder else ():
            if lock := re.fullmatch(r"inuse\.(\d{1,9})\.lock", file):
                from ...base.processes import is_alive

                states = Reader().settings(os.path.join(session.store.root, "open-sessions-state.json"))
                state = obj(states.get(session.id))
                opened = epoch(state.get("openedAt"))
                if state.get("working") is True and opened and is_alive(int(lock[1]), "", opened * 1000):
                    return "running"
        return None

    def resume(self, session: Session) -> Resume | None:
        root = session.store.root
        return Resume(("copilot", f"--resume={session.id}"), pointing_at(root, "COPILOT_HOME", "~/.copilot"))


def side_folder(session: Session) -> str | None:
    """Where a session's backups and files are. An id from the index is untrusted as a folder's name."""
    safe = re.fullmatch(r"\w[\w. -]*", session.id)
    return os.path.join(session.store.root, STATE, session.id) if safe else None


def _logs(store: Store, reader: Reader) -> Iterator[Session]:
    """A folder for each session; before that, one file. A later generation replaces an earlier one of the same id."""
    state = os.path.join(store.root, STATE)
    found = reader.listing(state)
    for file in found.files:
        if file.endswith(".jsonl"):
            yield Session(store, file.removesuffix(".jsonl"), os.path.join(state, file))
    for id in found.folders:
        files = reader.listing(os.path.join(state, id)).files
        if "events.jsonl" in files:
            paths = [os.path.join(state, id, file) for file in ("events.jsonl", WORKSPACE) if file in files]
            yield Session(store, id, paths[0], paths)


def _early(store: Store, reader: Reader) -> Iterator[Session]:
    folder = os.path.join(store.root, EARLY_STATE)
    for match in filter(None, map(_EARLY.fullmatch, reader.listing(folder).files)):
        yield Session(store, match[1], os.path.join(folder, match[0]))
