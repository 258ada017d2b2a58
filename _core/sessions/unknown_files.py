"""Files under a store's root that no adapter reads, and that none declares to be something other than conversation."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..adapters import adapter_of
from ..containers import fs
from ..containers.reader import Reader
from ..model.evidence import Problem
from ..model.stores import Session, Store
from .discovery import Discovery, not_conversation

_DATABASE_LOGS = ("-wal", "-shm", "-journal")


class UnknownFile(NamedTuple):
    store: Store
    path: str
    size: int
    ref: str | None
    """The session whose id its path holds."""


def unknown_files(found: Discovery, problems: list[Problem]) -> list[UnknownFile]:
    """Those of each store, and of each harness's folder in which no store was recognised. Empty files do not count.

    An archive that preserve.py made has none: it holds only what is read.
    """
    archived = {store for store, mirror in found.mirrors.items() if mirror.is_whole}
    stores = [store for store in (*found.stores, *found.unrecognised) if store not in archived]
    by_root: dict[str, list[Store]] = defaultdict(list)
    for store in stores:
        by_root[store.root].append(store)
    pending = {path: same[0] for same in by_root.values() for path in _undeclared(same, by_root, problems)}
    copies = [copy for session in found.sessions.values() for copy in (session, *session.copies)]
    for path in _read(found.stores, copies, pending):
        pending.pop(path, None)
        if not path.endswith(".jsonl"):
            for suffix in _DATABASE_LOGS:
                pending.pop(path + suffix, None)
    refs = {(copy.store.harness.name, copy.id): copy.ref for copy in copies} if pending else {}
    unknown = []
    for path, store in sorted(pending.items()):
        if (status := fs.status(path)) and stat.S_ISREG(status.st_mode) and status.st_size:
            names = (name.partition(".")[0] for name in path[len(store.root) :].split(os.sep))
            ref = next(filter(None, (refs.get((store.harness.name, name)) for name in names)), None)
            unknown.append(UnknownFile(store, path, status.st_size, ref))
    return unknown


def _undeclared(stores: list[Store], roots: Collection[str], problems: list[Problem]) -> Iterator[str]:
    """The files under the root that these stores share. Declared folders, and other roots, are not entered."""
    is_declared = not_conversation(*stores)

    def skips(path: str) -> bool:
        return path in roots or is_declared(path)

    met: list[Problem] = []
    yield from fs.walk(stores[0].root, met, skips)
    problems += (problem for problem in met if problem.gap and not is_declared(problem.path))


def _read(stores: list[Store], copies: list[Session], pending: Collection[str]) -> Iterator[str]:
    """The files that adapters read. Side files take listings of their own, so they come last, and only if need be."""
    for copy in copies:
        yield from copy.files
    for store in stores:
        adapter = adapter_of(store.harness)
        yield store.root
        yield from adapter.shared_files(store, Reader(adapter.tables))
    for copy in copies:
        if not pending:
            return
        adapter = adapter_of(copy.store.harness)
        yield from adapter.side_files(copy, Reader(adapter.tables))
