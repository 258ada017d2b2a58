"""Which sessions have to be read for some files. Passing over a session never changes a result."""

from collections.abc import Iterable

from ...adapters import adapter_of
from ...base import paths
from ...model.stores import Session
from ...sessions.catalog import Catalog
from ..search.matcher import canonical
from ..search.prefilter import Prefilter
from ..search.probes import Probe, words
from . import spool
from .gather import Gathering
from .reach import is_direct
from .selector import own_name
from .spool import Step

_MOST_NAMES_SCANNED = 40
"""Each name is a scan of the store, so past this many it is quicker to parse everything."""


class Collector:
    def __init__(self, catalog: Catalog, sessions: list[Session], job: Gathering) -> None:
        self._catalog, self._sessions, self._job = catalog, sessions, job
        self._found: dict[str, list[Step]] = {}
        self._scan: Prefilter | None = None

    def everything(self, *named: Session) -> list[Step]:
        """The steps of the sessions that name a file, and of later ones, which may reach it by its folder."""
        while True:
            self._read([*named, *self._naming()])
            self._read(self._later())
            if not self._widen():
                return self._steps()

    def by_name(self, folder: str | None = None) -> list[Step]:
        """The steps of the sessions that name a file; with a folder, one in it, unless it came from elsewhere."""
        self._read(self._naming(folder))
        while self._widen():
            self._read(self._naming(folder))

        def is_inside(path: str | None) -> bool:
            return path is not None and (folder is None or paths.within(path, folder))

        named = [step for step in self._steps() if self._names_a_file(step)]
        if any(is_inside(step.moved_to) and not is_inside(step.path) for step in named):
            return self.by_name()
        refs = {step.ref for step in named if is_inside(step.path)}
        return [step for step in self._steps() if step.ref in refs]

    def with_ancestors(self) -> list[Step]:
        """The steps of the named sessions, and of what their ancestors did before a fork without a copy of it."""
        self._job = self._job._replace(selector=self._job.selector._replace(names=frozenset()))
        self._read(self._sessions)
        until = self._before_forks()
        return [step for step in self._steps() if step.order <= until.get(step.ref, step.order)]

    def for_undo(self, session: Session) -> list[Step]:
        """The session that is undone is read first, since it says which files matter."""
        if session not in self._sessions:
            self._sessions = self._catalog.selected = [*self._sessions, session]
        if not self._job.selector.names:
            self._read([session])
            changes = [step for step in self._steps() if step.undone and step.op not in ("read", "shown")]
            if not changes:
                return self._steps()
            if names := _names(changes):
                self._job, self._found = self._job._replace(selector=self._job.selector._replace(names=names)), {}
        return self.everything(session)

    def _steps(self) -> list[Step]:
        return [step for steps in self._found.values() for step in steps]

    def _read(self, sessions: Iterable[Session]) -> None:
        if unread := list({session.ref: session for session in sessions if session.ref not in self._found}.values()):
            self._found.update((session.ref, steps) for session, steps in self._catalog.each(self._job.run, unread))

    def _names_a_file(self, step: Step) -> bool:
        needs = self._job.selector.needs
        return is_direct(step) and needs(step.path) or step.moved_to is not None and needs(step.moved_to)

    def _naming(self, folder: str | None = None) -> list[Session]:
        """The sessions whose bytes hold a file's name and, where they would have to, the end of the folder's path."""
        names = {_longest_word(name) for name in self._job.selector.names}
        if not names or not all(names) or len(names) > _MOST_NAMES_SCANNED:
            return self._sessions
        self._scan = self._scan or Prefilter(self._catalog, self._sessions)
        if not self._catalog.pays_for_shortcuts(self._scan.size):
            return self._sessions
        chosen = self._scan.candidates([[[Probe(word) for word in sorted(names)]]])
        parts = [
            word for part in paths.normalise(folder or "/").split("/")[-2:] if len(word := _longest_word(part)) > 1
        ]
        placed = [session for session in chosen if adapter_of(session.store.harness).records_cwd]
        if not parts or not placed:
            return chosen
        here = Prefilter(self._catalog, placed).candidates([[[Probe(word)] for word in parts]])
        elsewhere = set(placed).difference(here)
        return [session for session in chosen if session not in elsewhere]

    def _later(self) -> list[Session]:
        """The unread sessions that went on after one of the files was first seen. Damage in any is reported."""
        unread = [session for session in self._sessions if session.ref not in self._found]
        summaries = self._catalog.summarise(unread)
        first = min((step.order for step in self._steps() if self._names_a_file(step)), default=None)
        if first is None:
            return []
        return [session for session in unread if not (reach := summaries[session.ref].reach) or reach[1] >= first]

    def _widen(self) -> bool:
        """If a needed file came from one of another name, that one is needed too, and all is read again."""
        selector, names = self._job.selector, set[str]()
        moves = [(step.path, step.moved_to) for step in self._steps() if step.moved_to and step.reach != "glob"]
        while new := {own_name(path) for path, to in moves if selector.needs(to) and not selector.needs(path)}:
            names |= new
            selector = selector._replace(names=selector.names | new)
        if names:
            self._job, self._found = self._job._replace(selector=selector), {}
        return bool(names)

    def _before_forks(self) -> dict[str, float]:
        """Read the ancestors that are needed. Gives the time up to which each counts."""
        catalog = self._catalog
        left_out = {catalog.resolve(text).ref for text in catalog.scope.exclude} | {s.ref for s in self._sessions}
        until: dict[str, float] = {}
        forks = list(self._sessions)
        while forks:
            fork = forks.pop()
            summary = catalog.summaries[fork.ref]
            parent = catalog.found.sessions.get(f"{fork.store.harness.name}:{summary.forked_from}")
            if not parent or summary.inherited or summary.started is None or parent.ref in left_out:
                continue
            until[parent.ref] = max(until.get(parent.ref, 0), summary.started)
            if parent.ref not in self._found:
                self._read([parent])
                forks.append(parent)
                catalog.selected = [*catalog.selected, parent]
                catalog.notes.append(f"{fork.ref} starts from the files of {parent.ref}, from which it was forked")
        return until


def _longest_word(name: str) -> str:
    return max(words(canonical(name)), key=len, default="")


def _names(changes: list[Step]) -> frozenset[str]:
    """The names of the files that these steps reach; none if they can reach files of any name."""
    named = [path for step in changes if step.reach == "file" for path in (step.path, step.moved_to) if path]
    for step in changes:
        if step.reach == "names":
            named += str(spool.load(step).op.content).split("\n")
        elif step.reach != "file":
            return frozenset()
    names = frozenset(map(own_name, named))
    return frozenset() if any("*" in name for name in names) else names
