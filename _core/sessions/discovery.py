"""Finding stores, and the sessions in them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from ..adapters import adapter_of, added, harnesses
from ..base import paths
from ..base.errors import Refusal, reason
from ..containers import fs
from ..containers.archive_layout import MANIFEST
from ..containers.reader import Reader
from ..model.evidence import Problem
from ..model.scope import Scope
from ..model.stores import Harness, Session, Store
from . import archive_registry as registry
from .places import Places

if TYPE_CHECKING:
    from .archives import OpenMirror

NEVER_CONVERSATION = (
    "**/{.DS_Store,._*,Thumbs.db,desktop.ini,.git,.gitignore,.stfolder,node_modules,__pycache__}",
    "**/{*.lock,*.pid,*.sock,*.pem,*.key,.env,.env.*,auth.json*,oauth*.json*,secrets.json*,credentials,*credentials.*}",
)
"""Added to each family's `not_conversation`: what systems, sync tools and programs leave anywhere, and credentials."""


class Discovery:
    """The stores in scope and their sessions, one for each ref however many copies exist."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.harnesses = _chosen(scope)
        self.looked: list[tuple[str, str]] = []
        """Each (harness, path) that was tried."""
        self.stores: list[Store] = []
        self.unrecognised: list[Store] = []
        """A harness's own folders in which no store was recognised: it may never have been used, or have changed."""
        self.counts: dict[Store, int] = {}
        self.sessions: dict[str, Session] = {}
        self.problems: list[Problem] = [] if scope.harnesses else list(added().problems)
        self._homes: list[tuple[str, bool]] = []
        self._present: set[str] = set()
        self._known: set[tuple[str, str]] = set()
        self.mirrors: dict[Store, OpenMirror] = {}
        """The stores that are part of an archive which preserve.py made."""
        for home in scope.homes:
            self._add_explicit(os.path.abspath(os.path.expanduser(home)))
        if not scope.homes:
            self._add_home(os.path.expanduser("~"), own=True)
        self._add_projects()
        self._add_named()
        for store in sorted(self.stores, key=self.mirrors.__contains__):
            self._list(store)

    def unsupported(self) -> Iterator[tuple[str, Problem]]:
        """The stores of known agents that cannot be read, as gaps, each after the agent's name."""
        from ..adapters.unsupported import UNSUPPORTED

        yield from self._unlisted_projects()
        for home, own in () if self.scope.harnesses else self._homes:
            places = Places(home, own, [])
            for agent in (agent for agent in UNSUPPORTED if agent.name not in harnesses()):
                for path in dict.fromkeys(path for path, there, _ in places.of(agent.places) if there and _holds(path)):
                    problem = f"{agent.product} keeps sessions here, which cannot be read: {agent.why}"
                    yield agent.product, Problem(path, problem, code="unsupported")

    def _unlisted_projects(self) -> Iterator[tuple[str, Problem]]:
        for harness in () if self.scope.cwd else self.harnesses:
            for home, own in self._homes if harness.sign_of_use else ():
                for path, there, _ in Places(home, own, []).of([harness.sign_of_use or ""]):
                    if there:
                        problem = f"{harness.product} keeps its history in each project, and the disk is not crawled"
                        advice = f"name the project with --cwd or --home, or find its {harness.in_projects}"
                        gap = Problem(path, f"{problem}; {advice}", code="unsupported")
                        yield f"{harness.product}'s other projects", gap

    def _add_home(self, home: str, *, own: bool) -> bool:
        """Try every place under a user's home. The environment speaks only for the user's own."""
        self._homes.append((home, own))
        places, found = Places(home, own, self.problems), False
        for harness in self.harnesses:
            for root, there, by_wildcard in places.of(harness.places):
                self.looked.append((harness.name, root))
                if not there or not self._reachable(root):
                    continue
                self._present.add(harness.name)
                if recognised := self._recognises(harness, root):
                    self._add(Store(harness, root))
                    found = True
                elif recognised is False and os.path.isdir(root):
                    self._report_links(Store(harness, root))
                    if not by_wildcard:
                        self.unrecognised.append(Store(harness, root))
        return found

    def _add_projects(self) -> None:
        """Try the roots that lie in projects, in a few named folders and those above them. The disk is not crawled."""
        homes = self.scope.homes
        starts = [self.scope.cwd] if homes else [self.scope.cwd, os.curdir]
        folders = [folder for start in filter(None, starts) for folder in _and_above(start)]
        for harness in self.harnesses:
            for folder in dict.fromkeys(folders) if harness.in_projects else ():
                root = os.path.join(folder, harness.in_projects or "")
                in_scope = not homes or any(paths.really_within(root, os.path.expanduser(home)) for home in homes)
                if os.path.lexists(root) and in_scope and self._reachable(root) and self._recognises(harness, root):
                    self._add(Store(harness, root))

    def _recognises(self, harness: Harness, root: str) -> bool | None:
        """None if the adapter fails, as a plugin's may."""
        try:
            return bool(adapter_of(harness).recognises(root))
        except (Exception, SystemExit) as error:
            self._failed(harness, root, error)
            return None

    def _failed(self, harness: Harness, root: str, error: BaseException) -> None:
        problem = f"the adapter of {harness.name} failed ({type(error).__name__}: {error})"
        self.problems.append(Problem(root, problem, code="adapter"))
        self._present.discard(harness.name)

    def _report_links(self, store: Store) -> None:
        """The sessions may be missing because a folder near the top is a link to a disk that is not attached."""
        is_declared, met = not_conversation(store), list[Problem]()
        for name in fs.listing(store.root, met).folders:
            if not is_declared(folder := os.path.join(store.root, name)):
                fs.listing(folder, met)
        self.problems += (problem for problem in met if problem.code == "link" and not is_declared(problem.path))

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
            if broken := fs.broken_link(home):
                raise Refusal(f"--home {home}: {broken.problem}")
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
        if not owners and len(self.problems) == known and not any(self.unsupported()):
            which = " or ".join(self.scope.harnesses) or "session"
            raise Refusal(f"--home {home} holds no {which} store; give a user's home, a store's root or an archive")

    def _owners(self, root: str) -> list[Harness]:
        """The harnesses of a bare store root. Where several recognise it, its name decides, then --harness."""
        fitting = [harness for harness in harnesses().values() if self._recognises(harness, root)]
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
            if own or harness.name in self._present or self.scope.history_sources:
                self._add_more(harness, own)
        for folder in registry.registered(self.problems) if self.scope.archived and not self.scope.homes else ():
            self._add_archive(folder, named=False)

    def _add_more(self, harness: Harness, own: list[Store]) -> None:
        reader = Reader()
        try:
            for store in adapter_of(harness).more_stores(harness, own, self.scope, reader):
                self.looked.append((harness.name, store.root))
                self._add(store)
        except Refusal:
            raise
        except Exception as error:
            self._failed(harness, own[0].root if own else "", error)
        self.problems += reader.problems

    def _add_archive(self, folder: str, *, named: bool) -> None:
        from .archives import open_archive

        self.looked.append(("", folder))
        for mirror in open_archive(folder, self.scope, named, self.problems):
            self.mirrors[mirror.store] = mirror
            self._add(mirror.store)

    def _add(self, store: Store) -> None:
        key = (store.harness.name, os.path.realpath(store.root))
        if key not in self._known and (self.scope.archived or not store.archive):
            self._known.add(key)
            self.stores.append(store)

    def _list(self, store: Store) -> None:
        mirror = self.mirrors.get(store)
        sessions, problems = self._sessions_in(store)
        if any(problem.code == "changed" for problem in problems):  # the second reading is of a private copy
            sessions, problems = self._sessions_in(store)
        for session in sessions:
            first = self.sessions.setdefault(session.ref, session)
            if first is not session:
                self._merge(first, session, better=mirror is not None and mirror.knows_better(session))
        self.counts[store] = len(sessions) + (mirror.spared if mirror else 0)
        self.problems += without_harmless_links(problems, store)

    def _sessions_in(self, store: Store) -> tuple[list[Session], list[Problem]]:
        adapter, mirror = adapter_of(store.harness), self.mirrors.get(store)
        reader, found = Reader(adapter.tables), list[Session]()
        try:
            found += mirror.sessions(self.stores, self.sessions, reader) if mirror else adapter.sessions(store, reader)
        except Exception as error:
            reader.gap(store.root, f"listing its sessions failed ({type(error).__name__}: {error})", "adapter")
        return found, reader.problems

    def _merge(self, first: Session, other: Session, *, better: bool) -> None:
        """A transcript goes before remains, and a live store before an archive."""
        if (other.gone, other.store.archive, not better) < (first.gone, first.store.archive, True):
            other.copies, first.copies = [first, *first.copies], []
            self.sessions[other.ref] = other
        else:
            first.copies = [*first.copies, other]


def _and_above(start: str) -> list[str]:
    try:
        folders = [os.path.abspath(os.path.expanduser(start))]
    except OSError:  # the working directory was deleted
        return []
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _chosen(scope: Scope) -> list[Harness]:
    known = harnesses()
    for name in scope.harnesses:
        if name not in known:
            failures = "".join(f"; {problem.problem}" for problem in added().problems)
            raise Refusal(f"unknown harness {name!r}; choose from: {', '.join(known)}{failures}")
    return [harness for name, harness in known.items() if not scope.harnesses or name in scope.harnesses]


def not_conversation(*stores: Store) -> Callable[[str], bool]:
    """A test for paths under the root that these stores share."""
    from ..adapters.kit.patterns import covering

    own = (pattern for store in stores for pattern in adapter_of(store.harness).not_conversation)
    covers, start = covering((*NEVER_CONVERSATION, *own)), len(os.path.join(stores[0].root, ""))
    return lambda path: covers(path[start:])


def without_harmless_links(problems: list[Problem], store: Store) -> list[Problem]:
    """A broken link in place of settings or skills hides no session."""
    return [problem for problem in problems if problem.code != "link" or not not_conversation(store)(problem.path)]


def _holds(path: str) -> bool:
    """Whether it is a file, or a folder that may have one in it."""
    problems: list[Problem] = []
    return os.path.isfile(path) or any(fs.walk(path, problems)) or bool(problems)
