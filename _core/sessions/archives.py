"""An archive's stores as discovery sees them."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..adapters import adapter_of, harnesses
from ..base.text import count
from ..containers import archive_layout as layout
from ..containers.archive_twins import twins
from ..containers.reader import Reader
from ..model.evidence import Problem
from ..model.scope import Scope
from ..model.stores import Session, Store


def open_archive(folder: str, scope: Scope, named: bool, problems: list[Problem]) -> list[OpenMirror]:
    """The latest states, then the generations, newest first. One that cannot be opened is refused if it was `named`."""
    try:
        mirrors = layout.read_mirrors(folder)
    except layout.DamagedManifest as damage:
        if named:
            raise
        state = f"has a manifest that cannot be used ({damage.why})" if layout.is_archive(folder) else "is missing"
        problems.append(
            Problem(folder, f"this registered archive {state}; restore it, or use preserve.py --unregister")
        )
        return []
    opened: list[OpenMirror] = []
    waiting = layout.committed_but_waiting(folder)
    for mirror in [m for m in mirrors if not m.is_generation] + [m for m in reversed(mirrors) if m.is_generation]:
        if scope.harnesses and mirror.harness not in scope.harnesses:
            continue
        if harness := harnesses().get(mirror.harness):
            store = mirror.store(harness, folder)
            if any(name.startswith(mirror.root + "/") or name == mirror.root for name in waiting):
                root = os.path.join(folder, layout.INCOMING, *mirror.root.split("/"))
                opened.append(WaitingMirror(mirror, store._replace(root=root), folder))
            opened.append(OpenMirror(mirror, store, folder))
        else:
            problems.append(
                Problem(folder, f"it holds sessions of {mirror.harness!r}, a harness that is not known here")
            )
    return opened


class OpenMirror:
    is_whole = True
    """Whether it has all the files that its adapter needs to find the sessions."""

    def __init__(self, mirror: layout.Mirror, store: Store, archive: str) -> None:
        self.mirror, self.store, self.archive = mirror, store, archive
        self.spared = 0
        """How many sessions were passed over because the live store holds all of them."""

    def knows_better(self, session: Session) -> bool:
        return session.id in self.mirror.better

    def sessions(self, stores: list[Store], found: dict[str, Session], reader: Reader) -> Iterator[Session]:
        """The sessions that may add something to those of the live stores, which have been listed already."""
        mirror, store = self.mirror, self.store
        live = next((s for s in stores if s[:2] == (store.harness, mirror.source) and not s.archive), None)
        spared = {id for id in twins(mirror, live.root) if _is_in(found, live, id)} if live else set()
        for gap in () if live else mirror.unkept:
            reader.gap(store.root, f"when it was last preserved, {gap}")
        self.spared, absent = len(spared), set(mirror.sessions) - spared
        if spared and not absent:
            return
        wanted = set(absent)
        for session in adapter_of(store.harness).sessions(store, reader):
            if session.id in wanted or session.id not in spared and not mirror.is_generation:
                absent.discard(session.id)
                yield session
        if absent := {id for id in absent if not _is_waiting(found, store, id)}:
            lost = f"{count(len(absent), 'session')} that the manifest lists cannot be found"
            reader.gap(store.root, f"{lost}; check the archive with verify.py")


class WaitingMirror(OpenMirror):
    """The files that a killed run had committed, but not yet moved into their mirror. They are further copies."""

    is_whole = False

    def sessions(self, stores: list[Store], found: dict[str, Session], reader: Reader) -> Iterator[Session]:
        for session in adapter_of(self.store.harness).sessions(self.store, reader):
            if session.id in self.mirror.sessions or not self.mirror.is_generation:
                yield session


def _is_waiting(found: dict[str, Session], store: Store, id: str) -> bool:
    """A mirror's waiting files have its label, and another root."""
    copies = _copies(found, store, id)
    return any(copy.store.archive and copy.store.label == store.label and copy.store != store for copy in copies)


def _is_in(found: dict[str, Session], store: Store, id: str) -> bool:
    return any(copy.store is store for copy in _copies(found, store, id))


def _copies(found: dict[str, Session], store: Store, id: str) -> tuple[Session, ...]:
    session = found.get(f"{store.harness.name}:{id}")
    return (session, *session.copies) if session else ()
