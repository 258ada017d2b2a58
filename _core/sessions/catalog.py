"""The sessions in scope, and the two ways of asking about them: their digests, and a job run over their events."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar

from .. import containers
from ..base import limits
from ..base.errors import Refusal
from ..base.text import count
from ..model.answer import Coverage
from ..model.evidence import Problem
from ..model.scope import Scope
from ..model.stores import INPUT_LOG, Session
from ..model.summary import Summary, newest_first
from . import refs
from .cache import Part
from .digests import Digests
from .discovery import Discovery
from .lineage import Lineage
from .neighbours import Neighbours
from .selection import Filters, has_filters
from .stamps import Fingerprint

if TYPE_CHECKING:
    from ..adapters.kit.context import Depth
    from .parts import Prompts, Requests, StoredEnding
    from .reading import Reading

T = TypeVar("T")
Prefilter = Callable[[bytes], bool]
_FORKS_NAMED = 5
_QUICKLY_READ = 200_000


class Catalog:
    """A view of the stores at one moment. Make a new one for each question.

    `select` the sessions. Then ask for a part of their digests (`summarise`, `endings`, `prompts`, `requests`), or read
    their events (`each`, `reading`). Either way forks are marked, and `coverage` learns what could not be read.
    """

    def __init__(self, scope: Scope, found: Discovery | None = None) -> None:
        self.close()
        if scope.since is not None and scope.until is not None and scope.since > scope.until:
            raise Refusal("--since is later than --until, so nothing can match; swap them")
        self.scope = scope
        self.found = found or Discovery(scope)
        self.summaries: dict[str, Summary] = {}
        """Of every session that has been asked about, by ref."""
        self.selected: list[Session] = []
        self.by_name = False
        """Whether the sessions were selected by their refs."""
        self.notes: list[str] = []
        self.cannot_hold: set[str] = set()
        """The codes of gaps in which this question's answer cannot lie."""
        self._digests = Digests(scope, self.found)
        self.may_cache = self._digests.may_cache
        """False with --no-cache, and where the cache folder lies inside a store."""
        self._neighbours = Neighbours(self.found.sessions, self._digests)
        self._lineage = Lineage(self.found.sessions, self._digests, self._neighbours)
        self._unfiltered: Iterable[Session] = self.found.sessions.values()
        self._problems: dict[str, set[Problem]] = {}
        self._general = list(self.found.problems)
        self._read_whole: set[str] = set()
        self._excluded: list[dict[str, Any]] = []
        self._filters = Filters(scope, ())
        self._filtered_out = 0

    def __enter__(self) -> Catalog:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of this thread's private copies of databases. There are none unless their module was loaded."""
        if snapshots := sys.modules.get(f"{containers.__name__}.sqlite_snapshots"):
            snapshots.release()

    def resolve(self, ref: str) -> Session:
        may_stray = self.scope.strays and not self.scope.homes
        if may_stray and refs.looks_like_path(ref) and not refs.matching(ref, self.found.sessions):
            from .loose_transcripts import at_path

            for session in at_path(ref, self.found):
                self.found.sessions[session.ref] = session
                if session.store not in self.found.counts:
                    self.found.stores.append(session.store)
                self.found.counts[session.store] = self.found.counts.get(session.store, 0) + 1
        return refs.resolve(ref, self.found.sessions, sum(problem.gap for problem in self._general))

    def select(self, named: Sequence[str] = (), *, without_asker: bool = False) -> list[Session]:
        """The named sessions, or all, less those that the scope rules out. These are the sessions `coverage` is of."""
        self.by_name = bool(named)
        chosen = {s.ref: s for s in map(self.resolve, named)} if named else dict(self.found.sessions)
        for text in self.scope.exclude:
            if not refs.matching(text, self.found.sessions):
                self.notes.append(f"--exclude-session {text} matches no session in scope")
            elif chosen.pop(ref := self.resolve(text).ref, None):
                self._excluded.append({"ref": ref, "why": "--exclude-session"})
        for harness in self.found.harnesses if without_asker and not named else ():
            for variable in harness.asking:
                if chosen.pop(ref := f"{harness.name}:{os.environ.get(variable)}", None):
                    self._excluded.append({"ref": ref, "why": f"the asking session ({variable})"})
        self._unfiltered = chosen.values()
        self.selected = self._filtered(list(chosen.values())) if has_filters(self.scope) else list(chosen.values())
        self._filtered_out = len(chosen) - len(self.selected)
        return self.selected

    def _filtered(self, sessions: list[Session]) -> list[Session]:
        summaries = self.summarise(sessions)
        self._filters = Filters(self.scope, filter(None, (summaries[session.ref].cwd for session in sessions)))
        if self._filters.by_project:
            unplaced = [s.ref for s in sessions if not summaries[s.ref].cwd and not summaries[s.ref].empty]
            self.report(problem for ref in unplaced for problem in self._problems.get(ref, ()) if problem.gap)
            if unplaced:
                flag = "--cwd" if self.scope.cwd else "--project"
                self.notes.append(f"{flag} left out {count(len(unplaced), 'session')} whose project is not recorded")
        self.notes += self._filters.advice()
        passing = [session for session in sessions if self._filters.passes(session, summaries[session.ref])]
        if not passing:
            self.notes += self._filters.latest((session, summaries[session.ref]) for session in sessions)
        return passing

    @cached_property
    def skims(self) -> bool:
        """Whether routine lines go unparsed. That depends on the size of the scope, never on what the cache holds."""
        return any(map(self.pays_for_shortcuts, accumulate(map(self.size, self._unfiltered), initial=0)))

    def pays_for_shortcuts(self, size: int) -> bool:
        return not self.scope.thorough and size >= limits.SHORTCUT_BYTES

    def fingerprint(self, session: Session) -> Fingerprint:
        return self._digests.fingerprint(session)

    def size(self, session: Session) -> int:
        return self._digests.fingerprint(session).size

    def listed(self, sessions: Iterable[Session]) -> list[Session]:
        """Sessions that have been asked about, newest first, less those that hold no conversation."""
        known = self.summaries
        return sorted((s for s in sessions if not known[s.ref].empty), key=lambda s: newest_first(s, known[s.ref]))

    def summarise(self, sessions: Sequence[Session]) -> dict[str, Summary]:
        """Make sure that `summaries` has these sessions. So does each of the other ways of asking."""
        self._part("outline", sessions)
        return self.summaries

    def endings(self, sessions: Sequence[Session]) -> dict[str, StoredEnding]:
        """As the stored records give them. live.py adds what a live process shows."""
        from .parts import StoredEnding

        return {ref: StoredEnding(*fields) for ref, fields in self._part("ending", sessions).items()}

    def prompts(self, sessions: Sequence[Session]) -> dict[str, Prompts]:
        from .parts import Prompts

        found = self._part("prompts", sessions)
        return {s.ref: Prompts._make((*found[s.ref], self.copied(s))) for s in sessions}

    def requests(self, sessions: Sequence[Session]) -> dict[str, Requests]:
        from .parts import Requests

        found = self._part("requests", sessions)
        return {s.ref: Requests._make((*found[s.ref], self.copied(s))) for s in sessions}

    def _part(self, part: Part, sessions: Sequence[Session]) -> dict[str, tuple[Any, ...]]:
        digests = self._digests.get(part, sessions, self.skims)
        self.link(sessions)
        digests |= self._digests.get(part, [session for session in sessions if session.misfiled], self.skims)
        fields = {}
        for session in sessions:
            _, summary, problems, fields[session.ref] = digests[session.ref]
            self._keep(session, summary, problems)
        return fields

    def link(self, sessions: Sequence[Session]) -> None:
        """Work out what other sessions' files say of these. Each way of asking does."""
        self._neighbours.settle(sessions)
        self._lineage.trace(sessions, self.skims)
        self._digests.save()

    def with_misfiled(self, passed: Sequence[Session], scanned: Sequence[Session]) -> list[Session]:
        """The sessions that a scan of their own files cannot rule out, since a neighbour's has records of theirs."""
        self._neighbours.settle([*passed, *self._neighbours.beside_others(scanned)])
        owners, kept = [session for session in scanned if session.hosts], set(passed)
        ruled_out = {c.path for s in scanned if s not in kept for c in (s, *s.copies)} if owners else set()
        return [session for session in owners if not ruled_out.issuperset((session.path, *session.hosts))]

    def prepare(self) -> None:
        """Do now, while another program is at work, what the first reading of any session would begin with."""
        from .digesting import make

        self._digests.glance_at(self.selected)
        in_files = (session for session in self.selected if session.size is None and not session.copies)
        if small := next((session for session in in_files if self.size(session) < _QUICKLY_READ), None):
            make("prompts", True, True, small)  # it loads the code that reads, cites and masks

    def each(
        self,
        job: Callable[[Reading], T],
        sessions: Sequence[Session],
        depth: Depth = "full",
        may_match: Prefilter | None = None,
    ) -> Iterator[tuple[Session, T]]:
        """Each session with a job's result for it, in no fixed order.

        The job must iterate its Reading to the end, and must pickle. It may be run again on the same session.
        """
        from ..base.workers import spread

        self.link(sessions)
        copied = {ref: fork.copied for ref, fork in self._lineage.forks.items()}
        skim = may_match is not None or self.skims and depth != "full"
        work = partial(_work, job, depth, skim, may_match, copied)
        sizes = [self.size(session) for session in sessions]
        for session, (value, summary, problems) in spread(work, sessions, sizes, "reading sessions"):
            self._keep(session, summary, problems)
            if not skim:
                self._read_whole.add(session.ref)
            yield session, value

    def reading(self, session: Session) -> Reading:
        """A full reading in this process. Its problems are for the caller to `report`."""
        from .reading import Reading

        self.link([session])
        self._read_whole.add(session.ref)
        return Reading(session, copied=self.copied(session))

    def copied(self, session: Session) -> frozenset[str]:
        """The ids of the events that other sessions show to be copies, for a session that has been asked about."""
        return self._lineage.copied(session)

    def inferred_parents(self, sessions: Sequence[Session]) -> dict[str, str]:
        """By ref, the parent's id for each fork that only other sessions show to be one."""
        self.link(sessions)
        return {ref: fork.parent for ref, fork in self._lineage.forks.items()}

    def _keep(self, session: Session, summary: Summary, problems: list[Problem]) -> None:
        if session.ref not in self.summaries:
            self.summaries[session.ref] = self._lineage.linked(session, summary, self.skims)
        if problems:
            self._problems.setdefault(session.ref, set()).update(problems)

    def report(self, problems: Iterable[Problem]) -> None:
        self._general += problems

    def coverage(self) -> Coverage:
        """What was read of the selected sessions. With none in scope, an empty answer shows nothing."""
        problems = set(self._general)
        if self._problems:
            problems.update(problem for session in self.selected for problem in self._problems.get(session.ref, ()))
        excused = self.cannot_hold.union(self.scope.accepted_gaps)
        accepted = sum(problem.gap and problem.code in self.scope.accepted_gaps for problem in problems)
        problems = {problem._replace(gap=False) if problem.code in excused else problem for problem in problems}
        sources = [
            {"harness": store.harness.name, "path": store.root, "label": store.label, "archive": store.archive,
             "sessions": self.found.counts[store]}
            for store in self.found.stores
        ]  # fmt: skip
        notes = list(self.notes)
        if accepted:
            notes.append(f"--accept-gap accepted {count(accepted, 'place')} that could not be read")
        if inferred := [s.ref for s in self.selected if s.ref in self._lineage.forks and s.ref in self.summaries]:
            named = ", ".join(inferred[:_FORKS_NAMED])
            notes.append(f"which session is the fork was inferred from shared records for: {named}")
        return Coverage(
            sessions=sum(session.id != INPUT_LOG for session in self.selected),
            sources=sources,
            problems=sorted(problems, key=lambda p: (not p.gap, p.path, p.line or 0, p.offset or 0, p.problem)),
            filtered_out=self._filtered_out,
            filters=self._filters.described(),
            excluded=self._excluded,
            looked=[] if self.found.sessions else list(dict.fromkeys(place for _, place in self.found.looked)),
            notes=notes,
            inconclusive=not self.selected,
            skimmed=any(session.ref not in self._read_whole for session in self.selected) and self.skims,
        )


def without_foreign_exclusions(scope: Scope, wider: Scope) -> Scope:
    """Ignore excluded refs that belong to a harness which only the wider scope has."""
    if not scope.harnesses or not scope.exclude:
        return scope
    sessions = Discovery(wider).sessions

    def is_foreign(text: str) -> bool:
        owners = {session.store.harness.name for session in refs.matching(text, sessions)}
        return bool(owners) and owners.isdisjoint(scope.harnesses)

    return scope._replace(exclude=tuple(text for text in scope.exclude if not is_foreign(text)))


def _work(
    job: Callable[[Reading], T],
    depth: Depth,
    skim: bool,
    may_match: Prefilter | None,
    copied: dict[str, frozenset[str]],
    session: Session,
) -> tuple[T, Summary, list[Problem]]:
    from .reading import Reading, read_steadily

    ids = copied.get(session.ref, frozenset())
    value, reading = read_steadily(job, lambda: Reading(session, depth, skim, may_match, ids))
    return value, reading.summary, reading.problems
