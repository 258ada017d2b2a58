"""A root of pi or of omp: its sessions, and how to reopen them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from ...base import paths
from ...containers import fs
from ...containers.reader import Reader
from ...model.scope import Scope
from ...model.stores import Harness, Resume, Session, Store
from ..kit.adapter import Adapter
from ..kit.values import string
from . import layout, prompt_log

if TYPE_CHECKING:
    from ...model.events import Event
    from ..kit.context import Context

_FILES_TRIED = 200


class Family(Adapter):
    harness: str

    def recognises(self, root: str) -> bool:
        if owner := layout.usual_owner(root):
            return owner == self.harness and fs.is_folder(root)
        found = islice(layout.entries(root, Reader()), _FILES_TRIED)
        named = (entry.transcript for entry in found if entry.transcript and layout.id_in(entry.stem))
        return any(layout.writer(root, transcript) == self.harness for transcript in named)

    def sessions(self, store: Store, reader: Reader) -> Iterable[Session]:
        logs = prompt_log.index(store.root, reader) if self.tables else {}
        shared = layout.usual_owner(store.root) is None
        seen = set()
        for entry in layout.entries(store.root, reader):
            id = layout.session_id(entry)
            seen.add(id)
            if shared and not self._owns(store.root, entry):
                continue
            side = reader.walk(entry.folder) if entry.folder else []
            agents = tuple(path for path in side if path.endswith(layout.SUFFIXES))
            if files := [entry.transcript, *agents] if entry.transcript else side:
                log = logs.get(id, prompt_log.Log())
                parts = layout.Parts(entry.folder, agents, log.rows)
                gone = entry.transcript is None
                yield Session(store, id, files[0], files, archived=entry.archived, gone=gone, stamp=log[:2], data=parts)
            else:
                seen.discard(id)
        for id, log in logs.items():
            if id not in seen and log.spoke:
                path, parts = prompt_log.path(store.root), layout.Parts(logged=log.rows)
                yield Session(store, id, path, gone=True, stamp=log[:2], size=200 * len(log.rows), data=parts)

    def _owns(self, root: str, entry: layout.Entry) -> bool:
        """A file too damaged to tell goes to one harness that reads this root, so that the damage is reported."""
        if writer := entry.transcript and layout.writer(root, entry.transcript):
            return writer == self.harness
        return bool(layout.id_in(entry.stem)) and (self.harness == "omp" or not Omp().recognises(root))

    def events(self, session: Session, context: Context) -> Iterator[Event]:
        from .session import events

        return events(session, context)

    def side_files(self, session: Session, reader: Reader) -> Iterable[str]:
        parts: layout.Parts = session.data
        found = reader.walk(parts.folder) if parts.folder else []
        log = [prompt_log.path(session.store.root)] if parts.logged else []
        return [path for path in (*found, *log) if path not in session.files]

    def verbatim(self, session: Session) -> bool:
        return not session.data.logged

    def _location(self, session: Session) -> str:
        """An id is looked up only in the usual place; a path works anywhere."""
        usual = os.path.expanduser(f"~/.{self.harness}/agent")
        return session.id if paths.really_within(session.path, usual) else session.path


class Pi(Family):
    harness = "pi"

    def more_stores(self, harness: Harness, found: Sequence[Store], scope: Scope, reader: Reader) -> Iterable[Store]:
        for store in found:
            settings = reader.settings(os.path.join(layout.agent_folder(store.root), "settings.json"))
            folder = os.path.expanduser(string(settings.get("sessionDir")))
            in_scope = not scope.homes or any(paths.really_within(folder, home) for home in scope.homes)
            if os.path.isabs(folder) and in_scope and not paths.really_within(folder, store.root + "/sessions"):
                yield from [Store(harness, folder)] if self.recognises(folder) else []

    def resume(self, session: Session) -> Resume | None:
        return None if session.gone else Resume(("pi", "--session", self._location(session)))


class Omp(Family):
    harness = "omp"
    tables: Mapping[str, str | None] = {"history": None, "session_titles": None}

    def shared_files(self, store: Store, reader: Reader) -> Iterable[str]:
        return [path] if fs.exists(path := prompt_log.path(store.root)) else []

    def resume(self, session: Session) -> Resume | None:
        if session.gone:
            return None
        if session.path.endswith(".gz"):
            return Resume(("omp", "--resume", session.path.removesuffix(".gz")), note="unpack it with gunzip first")
        return Resume(("omp", "--resume", self._location(session)))
