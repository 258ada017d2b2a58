"""Files under a store's root that no adapter reads, and that none declares to be something other than conversation."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator
from os.path import normcase
from typing import NamedTuple

from ..adapters import adapter_of
from ..base.text import count
from ..containers import fs
from ..containers.reader import Reader
from ..model.evidence import Problem
from ..model.stores import Session, Store
from .discovery import Discovery, not_conversation

_NAMED = 3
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
        by_root[normcase(store.root)].append(store)
    copies = [copy for session in found.sessions.values() for copy in (session, *session.copies)]
    passed = {*by_root, *(normcase(path) for copy in copies for path in copy.files)}
    pending = {
        normcase(path): (path, same[0]) for same in by_root.values() for path in _undeclared(same, passed, problems)
    }
    _drop_read(pending, found.stores, copies)
    refs = {(copy.store.harness.name, copy.id): copy.ref for copy in copies} if pending else {}
    unknown = []
    for path, store in map(pending.__getitem__, sorted(pending)):
        if (status := fs.status(path)) and stat.S_ISREG(status.st_mode) and status.st_size:
            names = (name.partition(".")[0] for name in path[len(store.root) :].split(os.sep))
            ref = next(filter(None, (refs.get((store.harness.name, name)) for name in names)), None)
            unknown.append(UnknownFile(store, path, status.st_size, ref))
    return unknown


def described(paths: list[str]) -> str:
    more = ", and more that doctor.py lists" if len(paths) > _NAMED else ""
    return f"{count(len(paths), 'file')} that no adapter reads ({', '.join(paths[:_NAMED])}{more})"


def _undeclared(stores: list[Store], passed: set[str], problems: list[Problem]) -> Iterator[str]:
    """The files under the root that these stores share, less what is declared or is among the `passed` paths."""
    is_declared = not_conversation(*stores)

    def skips(path: str) -> bool:
        return normcase(path) in passed or is_declared(path) or _is_log_of(normcase(path), passed)

    met: list[Problem] = []
    yield from fs.walk(stores[0].root, met, skips)
    problems += (problem for problem in met if problem.gap and not is_declared(problem.path))


def _is_log_of(path: str, databases: set[str]) -> bool:
    return path.endswith(_DATABASE_LOGS) and path.rpartition("-")[0] in databases


def _drop_read(pending: dict[str, tuple[str, Store]], stores: list[Store], copies: list[Session]) -> None:
    """Shared files and side files take listings of their own, so they are asked for only while a file is left."""

    def read() -> Iterator[str]:
        for store in stores:
            adapter = adapter_of(store.harness)
            yield from adapter.shared_files(store, Reader(adapter.tables)) if pending else ()
        for copy in copies:
            adapter = adapter_of(copy.store.harness)
            yield from adapter.side_files(copy, Reader(adapter.tables)) if pending else ()

    for path in map(normcase, read() if pending else ()):
        for suffix in ("", *_DATABASE_LOGS):
            pending.pop(path + suffix, None)
