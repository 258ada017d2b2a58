"""Finding stores, and the sessions in them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from ..adapters import adapter_of, harnesses
from ..base.errors import Refusal, reason
from ..containers import fs
from ..containers.archive_layout import MANIFEST
from ..containers.reader import Reader
from ..model.evidence import Problem
from ..model.scope import Scope
from ..model.stores import Harness, Session, Store
from . import archive_registry as registry

if TYPE_CHECKING:
    from .archives import OpenMirror


class Discovery:
    """The stores in scope and their sessions, one for each ref however many copies exist."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.harnesses = _chosen(scope)
        self.looked: list[tuple[str, str]] = []
        """Each (harness, path) that was tried."""
        self.stores: list[Store] = []
        self.counts: dict[Store, int] = {}
        self.sessions: dict[str, Session] = {}
        self.problems: list[Problem] = []
        self._known: set[tuple[str, str]] = set()
        self._mirrors: dict[Store, OpenMirror] = {}
        for home in scope.homes:
            self._add_explicit(os.path.abspath(os.path.expanduser(home)))
        if not scope.homes:
            self._add_home(os.path.expanduser("~"), own=True)
        self._add_named()
        for store in sorted(self.stores, key=self._mirrors.__contains__):
            self._list(store)

    def _add_home(self, home: str, *, own: bool) -> bool:
        """Try every place under a user's home. The environment speaks only for the user's own."""
        found = False
        for harness in self.harnesses:
            for root in _places(harness, home, own, self.problems):
                self.looked.append((harness.name, root))
                if self._reachable(root) and adapter_of(harness).recognises(root):
                    self._add(Store(harness, root))
                    found = True
        return found

    def _reachable(self, root: str) -> bool:
        try:
            os.stat(root)
            if os.path.isdir(root):
                os.scandir(root).close()
                os.stat(os.path.join(root, os.curdir))  # a folder can allow listing and forbid entering
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            self.problems.append(Problem(root, f"cannot look inside it: {reason(error)}"))
            return False
        return True

    def _add_explicit(self, home: str) -> None:
        if not os.path.exists(home) and not fs.is_folder(home):
            raise Refusal(f"--home {home} does not exist; give a user's home, a store's root or an archive")
        if os.path.lexists(os.path.join(home, MANIFEST)):
            self._add_archive(home, named=True)
            return
        known = len(self.problems)
        if not self._reachable(home) or self._add_home(home, own=False):
            return
        owners = self._owners(home)
        for harness in owners:
            self.looked.append((harness.name, home))
            self._add(Store(harness, home))
        if not owners and len(self.problems) == known:
            which = " or ".join(self.scope.harnesses) or "session"
            raise Refusal(f"--home {home} holds no {which} store; give a user's home, a store's root or an archive")

    def _owners(self, root: str) -> list[Harness]:
        """The harnesses of a bare store root. Where several recognise it, its name decides, then --harness."""
        fitting = [harness for harness in harnesses().values() if adapter_of(harness).recognises(root)]
        spelled = root.replace(os.sep, "/")
        named = [
            h for h in fitting if any(place[0] == "~" and fnmatchcase(spelled, "*" + place[1:]) for place in h.places)
        ]
        fitting = [harness for harness in named or fitting if harness in self.harnesses]
        if named:
            return fitting
        families: dict[str, list[Harness]] = {}
        for harness in [harness for harness in fitting if not adapter_of(harness).shared_layout] or fitting:
            families.setdefault(harness.adapter.partition(".")[0], []).append(harness)
        for names in ([harness.name for harness in family] for family in families.values() if len(family) > 1):
            problem = f"its layout fits {', '.join(names)}; it is read as the first, unless --harness names another"
            self.problems.append(Problem(root, problem, gap=False, code="note"))
        return [family[0] for family in families.values()]

    def _add_named(self) -> None:
        """Add the stores that settings and registries name."""
        for harness in self.harnesses:
            own = [store for store in self.stores if store.harness is harness]
            if own or self.scope.history_sources or self._has_place(harness):
                reader = Reader()
                for store in adapter_of(harness).more_stores(harness, own, self.scope, reader):
                    self.looked.append((harness.name, store.root))
                    self._add(store)
                self.problems += reader.problems
        for folder in registry.registered(self.problems) if self.scope.archived and not self.scope.homes else ():
            self._add_archive(folder, named=False)

    def _add_archive(self, folder: str, *, named: bool) -> None:
        from .archives import open_archive

        self.looked.append(("", folder))
        for mirror in open_archive(folder, self.scope, named, self.problems):
            self._mirrors[mirror.store] = mirror
            self._add(mirror.store)

    def _has_place(self, harness: Harness) -> bool:
        return any(name == harness.name and os.path.isdir(root) for name, root in self.looked)

    def _add(self, store: Store) -> None:
        key = (store.harness.name, os.path.realpath(store.root))
        if key not in self._known and (self.scope.archived or not store.archive):
            self._known.add(key)
            self.stores.append(store)

    def _list(self, store: Store) -> None:
        adapter = adapter_of(store.harness)
        reader = Reader(adapter.tables)
        self.counts[store] = 0
        found, mirror = 0, self._mirrors.get(store)
        try:
            listed: Iterable[Session] = (
                mirror.sessions(self.stores, self.sessions, reader) if mirror else adapter.sessions(store, reader)
            )
            for session in listed:
                found += 1
                first = self.sessions.setdefault(session.ref, session)
                if first is not session:
                    self._merge(first, session, better=mirror is not None and session.id in mirror.better)
        except Exception as error:
            reader.gap(store.root, f"listing its sessions failed ({type(error).__name__}: {error})", "adapter")
        self.counts[store] = found + (mirror.spared if mirror else 0)
        self.problems += reader.problems

    def _merge(self, first: Session, other: Session, *, better: bool) -> None:
        """A transcript goes before remains, and a live store before an archive."""
        if (other.gone, other.store.archive, not better) < (first.gone, first.store.archive, True):
            other.copies, first.copies = [first, *first.copies], []
            self.sessions[other.ref] = other
        else:
            first.copies = [*first.copies, other]


def _chosen(scope: Scope) -> list[Harness]:
    known = harnesses()
    for name in scope.harnesses:
        if name not in known:
            raise Refusal(f"unknown harness {name!r}; choose from: {', '.join(known)}")
    return [harness for name, harness in known.items() if not scope.harnesses or name in scope.harnesses]


def _places(harness: Harness, home: str, own: bool, problems: list[Problem]) -> Iterator[str]:
    for place in harness.places:
        start, *parts = place.split("/")
        base = home if start == "~" else os.environ.get(start[1:]) if own else None
        if not base:
            continue
        path = os.path.join(os.path.abspath(os.path.expanduser(base)), *parts)
        if not parts or "*" not in parts[-1]:
            yield path
            continue
        folder, (before, _, after) = os.path.dirname(path), parts[-1].partition("*")
        found = Reader()
        names = [name for names in found.listing(folder) for name in names]
        problems += found.problems
        matches = [os.path.join(folder, name) for name in names if name.startswith(before) and name.endswith(after)]
        yield from matches or [path]
