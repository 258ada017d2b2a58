"""Preserving every store in scope, and registering archives."""

import os

from ...adapters import harnesses
from ...base import paths
from ...base.errors import Refusal
from ...containers import archive_layout as layout
from ...containers import sqlite_snapshots
from ...containers.archive_layout import MANIFEST
from ...model.answer import Answer, Coverage, Row
from ...model.evidence import Problem
from ...model.scope import Scope
from ...model.stores import Session, Store
from ...sessions import archive_registry as registry
from ...sessions import refs
from ...sessions.catalog import Catalog
from ...sessions.discovery import Discovery
from ...sessions.unknown_files import described, unknown_files
from ..output_files import refuse_inside_stores
from . import generations
from .mirroring import Mirroring
from .registering import set_registered
from .writer import refuse_unusable, writing

DEFAULT_WAIT = 120


class _LiveStores(Discovery):
    def _list(self, store: Store) -> None:
        return


def preserve(scope: Scope, archive: str, *, register: bool = False, wait: float = DEFAULT_WAIT) -> Answer:
    """One row for each store. The coverage is complete only if everything was kept."""
    archive = _absolute(archive)
    for home in map(_absolute, scope.homes):
        if layout.archive_holding(home):
            raise Refusal(f"--home {home} is an archive already; to have a second one, copy its folder")
    sqlite_snapshots.release()
    found = _LiveStores(scope._replace(archived=False))
    _refuse_place(archive, found.stores)
    excluded = _excluded(scope)
    rows, problems = [], list(found.problems)
    with writing(archive, wait) as writer:
        for mirror in list(writer.manifest.mirrors.values()):
            if mirror.rewritten and mirror.is_generation and mirror.harness in harnesses():
                generations.trim(writer, mirror)
                writer.recover()
        for store in found.stores:
            mirroring = Mirroring(writer, store, [s for s in excluded if s.store.harness == store.harness])
            rows.append(mirroring.run())
            problems += mirroring.problems
            writer.recover()
        entries = writer.manifest.files.values()
    sqlite_snapshots.release()
    if register:
        set_registered(archive, True)
    sources = [{"harness": row["harness"], "path": row["source"], "sessions": row["sessions"]} for row in rows]
    looked = [] if rows else list(dict.fromkeys(place for _, place in found.looked))
    coverage = Coverage(sum(row["sessions"] for row in rows), sources, list(dict.fromkeys(problems)), looked=looked)
    coverage = coverage._replace(excluded=[{"ref": s.ref, "why": "--exclude-session"} for s in excluded])
    coverage = coverage._replace(notes=_not_kept(scope))
    extra = {
        "archive": archive,
        "registered": _is_registered(archive),
        "files": len(entries),
        "stored_bytes": sum({entry.stored_sha256: entry.stored_size for entry in entries}.values()),
    }
    return Answer(rows, len(rows), coverage, extra=extra)


def _not_kept(scope: Scope) -> list[str]:
    """A file that no adapter reads may be a credential, so it is named and not kept."""
    files = unknown_files(Discovery(scope._replace(archived=False)), [])
    return [f"not kept: {described([file.path for file in files])}"] if files else []


def schedule(scope: Scope, archive: str) -> Answer:
    """What would be refused at every run is refused now."""
    from . import scheduling

    archive = _absolute(archive)
    found = _LiveStores(scope._replace(archived=False))
    _refuse_place(archive, found.stores)
    refuse_unusable(archive)
    scope = scope._replace(exclude=tuple(session.ref for session in _excluded(scope)))
    rows = scheduling.entries(scheduling.job(scope, archive, found.harnesses))
    notes = ["nothing was installed; one of these is enough"]
    return Answer(rows, len(rows), Coverage(problems=found.problems, notes=notes), extra={"archive": archive})


def _excluded(scope: Scope) -> list[Session]:
    """A mistyped ref must not let a session in."""
    if not scope.exclude:
        return []
    with Catalog(scope._replace(archived=False, cache=False)) as catalog:
        excluded = [refs.resolve(text, catalog.found.sessions, 0) for text in scope.exclude]
        catalog.link(excluded)
    return excluded


def _refuse_place(archive: str, stores: list[Store]) -> None:
    refuse_inside_stores(archive, stores)
    if (outer := layout.archive_holding(os.path.realpath(archive))) and not layout.is_archive(archive):
        raise Refusal(f"{archive} is inside the archive {outer}; give that one, or choose another place")
    if inner := next((store for store in stores if paths.really_within(store.root, archive)), None):
        raise Refusal(f"{archive} holds the store {inner.root}; choose a new folder")


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _is_registered(archive: str) -> bool:
    """A broken registry must not fail a run that has kept everything."""
    try:
        return os.path.realpath(archive) in map(os.path.realpath, registry.registered())
    except Refusal:
        return False


def register(archive: str) -> Answer:
    archive = _absolute(archive)
    if not layout.is_archive(archive):
        raise Refusal(f"{archive} is not an archive: it has no {MANIFEST}; preserve.py {archive} makes one")
    layout.read_mirrors(archive)
    set_registered(archive, True)
    return archives()


def unregister(archive: str) -> Answer:
    if not set_registered(_absolute(archive), False):
        raise Refusal(f"{_absolute(archive)} is not registered; preserve.py --list shows those that are")
    return archives()


def archives() -> Answer:
    """The registered archives."""
    rows: list[Row] = []
    problems = []
    for folder in registry.registered():
        try:
            kept = {(mirror.harness, id) for mirror in layout.read_mirrors(folder) for id in mirror.sessions}
            rows.append({"path": folder, "state": "ok", "sessions": len(kept)})
        except layout.DamagedManifest as damage:
            rows.append(
                {"path": folder, "state": "damaged" if layout.is_archive(folder) else "missing", "sessions": None}
            )
            problems.append(Problem(folder, f"its manifest cannot be used: {damage.why}"))
    return Answer(rows, len(rows), Coverage(problems=problems), extra={"registry": registry.path()})
