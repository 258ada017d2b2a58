"""The sessions in scope, and the running of a question over them. Every question starts with a Catalog."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from .. import containers
from ..base import limits, paths, times
from ..base.errors import Refusal
from ..base.text import count
from ..model.answer import Coverage
from ..model.evidence import Problem
from ..model.scope import Scope
from ..model.stores import Session
from ..model.summary import Summary, is_archived, newest_first
from . import lineage, refs
from .cache import Cache, cache_folder, fingerprint
from .discovery import Discovery

if TYPE_CHECKING:
    from ..adapters.kit.context import Focus
    from .reading import Reading

T = TypeVar("T")
Prefilter = Callable[[bytes], bool]


class Catalog:
    """A view of the stores at one moment. Make a new one for each question."""

    def __init__(self, scope: Scope) -> None:
        self.close()
        if scope.since is not None and scope.until is not None and scope.since > scope.until:
            raise Refusal("--since is later than --until, so nothing can match; swap them")
        self.scope = scope
        self.found = Discovery(scope)
        self.summaries: dict[str, Summary] = {}
        """Of every session read so far, by ref."""
        self.selected: list[Session] = []
        self.notes: list[str] = []
        self._problems: dict[str, set[Problem]] = {}
        self._general = list(self.found.problems)
        self._prints: dict[str, tuple[Any, int]] = {}
        self._excluded: list[dict[str, Any]] = []
        self._filtered_out = 0
        self._linked: set[str] = set()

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
        sessions = list(chosen.values())
        if self._filters():
            self.summarise(sessions)
            sessions = [session for session in sessions if self._passes(session)]
        self._filtered_out = len(chosen) - len(sessions)
        if self.scope.cwd and (unplaced := sum(not (s := self.summaries[ref]).cwd and not s.empty for ref in chosen)):
            self.notes.append(f"--cwd left out {count(unplaced, 'session')} whose project is not recorded")
        self.selected = sessions
        return sessions

    def _passes(self, session: Session) -> bool:
        """Unknown times rule nothing out. An unknown project does, and if damage is the cause, that is reported."""
        scope, summary = self.scope, self.summaries[session.ref]
        if not scope.archived and is_archived(session, summary):
            return False
        if scope.cwd and summary.cwd is None:
            self._general += (problem for problem in self._problems.get(session.ref, ()) if problem.gap)
            return False
        if scope.cwd and not in_project(summary.cwd, scope.cwd):
            return False
        too_early = scope.since is not None and summary.updated is not None and summary.updated < scope.since
        too_late = scope.until is not None and summary.started is not None and summary.started > scope.until
        return not too_early and not too_late

    def listed(self, sessions: Iterable[Session]) -> list[Session]:
        """Sessions that have been read, newest first, less those that hold no conversation."""
        known = self.summaries
        return sorted((s for s in sessions if not known[s.ref].empty), key=lambda s: newest_first(s, known[s.ref]))

    def summarise(self, sessions: Sequence[Session]) -> dict[str, Summary]:
        """Make sure that `summaries` has these sessions."""
        self._load_summaries(sessions)
        self._link(sessions)
        return self.summaries

    def _load_summaries(self, sessions: Sequence[Session]) -> None:
        if missing := [session for session in sessions if session.ref not in self.summaries]:
            self._cached("summaries", _drain, missing, "prompts")

    def run(self, job: Callable[[Reading], T], sessions: Sequence[Session], focus: Focus) -> dict[str, T]:
        """A job's result for each session, by ref. The job must iterate its Reading to the end, and must pickle."""
        results = {session.ref: value for session, value in self.each(job, sessions, focus)}
        if forks := self._link(sessions):
            results.update((session.ref, value) for session, value in self.each(job, forks, focus))
        return results

    def run_cached(
        self, facet: str, job: Callable[[Reading], T], sessions: Sequence[Session], focus: Focus
    ) -> dict[str, T]:
        """`run` for a job whose result is plain values, and depends on nothing but the session's own files."""
        results = self._cached(facet, job, sessions, focus)
        self._link(sessions)
        return results

    def each(
        self, job: Callable[[Reading], T], sessions: Sequence[Session], focus: Focus, may_match: Prefilter | None = None
    ) -> Iterator[tuple[Session, T]]:
        """`run` as a stream, in no fixed order, and without looking for forks that their records do not mark."""
        for session, (value, summary, problems) in self._spread(job, sessions, focus, may_match):
            self._keep(session, summary.compact(session), problems)
            yield session, value

    def _spread(
        self, job: Callable[[Reading], T], sessions: Sequence[Session], focus: Focus, may_match: Prefilter | None = None
    ) -> Iterator[tuple[Session, tuple[T, Summary, list[Problem]]]]:
        from ..base.workers import spread

        sizes = [self.size(session) for session in sessions]
        work = partial(_work, job, focus, may_match is not None or self.pays_for_shortcuts(sum(sizes)), may_match)
        return spread(work, sessions, sizes, "reading sessions")

    def pays_for_shortcuts(self, size: int) -> bool:
        return not self.scope.thorough and size >= limits.SHORTCUT_BYTES

    def _cached(
        self, facet: str, job: Callable[[Reading], T], sessions: Sequence[Session], focus: Focus
    ) -> dict[str, T]:
        stamps = [self.fingerprint(session)[0] for session in sessions]
        cache = Cache(facet) if self.scope.cache and not self.scope.thorough and self._cache_is_apart() else None
        results: dict[str, T] = {}
        missing = []
        for session, stamp in zip(sessions, stamps, strict=True):
            if entry := cache and cache.get(session.ref, stamp):
                results[session.ref] = entry[0]
                self._keep(session, Summary._make(entry[1]), [Problem._make(problem) for problem in entry[2]])
            else:
                missing.append(session)
        for session, (value, summary, problems) in self._spread(job, missing, focus) if missing else ():
            results[session.ref], summary = value, summary.compact(session)
            self._keep(session, summary, problems)
            passing = any(problem.code in ("unreadable", "tail", "adapter") for problem in problems)
            if cache and not passing and not session.copied:
                cache.put(session.ref, self.fingerprint(session)[0], (value, tuple(summary), (*map(tuple, problems),)))
        if cache:
            everything = not self.scope.homes and not self.scope.harnesses and self.scope.archived
            cache.save(self.found.sessions if everything else None)
        return results

    def _cache_is_apart(self) -> bool:
        return not any(paths.really_within(cache_folder(), store.root) for store in self.found.stores)

    def _keep(self, session: Session, summary: Summary, problems: list[Problem]) -> None:
        self.summaries.setdefault(session.ref, summary)
        if problems:
            self._problems.setdefault(session.ref, set()).update(problems)

    def _link(self, sessions: Sequence[Session]) -> list[Session]:
        """Link these sessions with those in the same folders. Gives the ones newly found to be forks."""
        new = [session for session in sessions if session.ref not in self._linked]
        if not new:
            return []
        kin = list(self.found.sessions.values())
        if len(new) < len(kin):
            folders = {os.path.dirname(session.path) for session in new if self._may_have_kin(session)}
            kin = [s for s in kin if s.ref in self.summaries or os.path.dirname(s.path) in folders and s.size is None]
            self._load_summaries(kin)
        lineage.lend_titles(self.summaries)
        families = lineage.unlinked_families(kin, self.summaries)
        if members := [session for family in families for session in family]:
            trails = self._cached("trails", lineage.trail, members, "usage")
            for family in families:
                lineage.link(family, trails, self.summaries)
        self._linked.update(session.ref for session in new)
        return [session for session in new if session.copied]

    def _may_have_kin(self, session: Session) -> bool:
        summary = self.summaries[session.ref]
        return bool(summary.root or summary.anchors)

    def fingerprint(self, session: Session) -> tuple[Any, int]:
        if session.ref not in self._prints:
            self._prints[session.ref] = fingerprint(session)
        return self._prints[session.ref]

    def size(self, session: Session) -> int:
        return self.fingerprint(session)[1]

    def report(self, problems: Iterable[Problem]) -> None:
        self._general += problems

    def coverage(self, *, needs_sessions: bool = False) -> Coverage:
        """What was read of the selected sessions. With `needs_sessions`, having none in scope is not a true miss."""
        problems = set(self._general)
        if self._problems:
            problems.update(problem for session in self.selected for problem in self._problems.get(session.ref, ()))
        sources = [
            {"harness": store.harness.name, "path": store.root, "label": store.label, "archive": store.archive,
             "sessions": self.found.counts[store]}
            for store in self.found.stores
        ]  # fmt: skip
        inferred = [session.ref for session in self.selected if session.copied]
        notes = [f"which session is the fork was inferred from shared records for: {', '.join(inferred[:5])}"]
        return Coverage(
            sessions=len(self.selected),
            sources=sources,
            problems=sorted(problems, key=lambda p: (not p.gap, p.path, p.line or 0, p.offset or 0, p.problem)),
            filtered_out=self._filtered_out,
            filters=self._filters(),
            excluded=self._excluded,
            looked=[] if self.found.sessions else list(dict.fromkeys(place for _, place in self.found.looked)),
            notes=self.notes + (notes if inferred else []),
            vacuous=needs_sessions and not self.selected,
        )

    def _filters(self) -> list[str]:
        scope = self.scope
        bounds = (("since", scope.since), ("until", scope.until))
        filters = [f"{name} {times.local(value)} {times.zone()}" for name, value in bounds if value is not None]
        return filters + [f"project {scope.cwd}"] * bool(scope.cwd) + ["not archived"] * (not scope.archived)


def without_foreign_exclusions(scope: Scope, wider: Scope) -> Scope:
    """A session of a harness that only the wider scope has needs no leaving out, and naming it is no mistake."""
    if not scope.harnesses or not scope.exclude:
        return scope
    sessions = Discovery(wider).sessions

    def is_foreign(text: str) -> bool:
        owners = {session.store.harness.name for session in refs.matching(text, sessions)}
        return bool(owners) and owners.isdisjoint(scope.harnesses)

    return scope._replace(exclude=tuple(text for text in scope.exclude if not is_foreign(text)))


def in_project(cwd: str | None, project: str) -> bool:
    """Whether a recorded cwd lies in a folder that the user named, by that name or with its links resolved."""
    project = os.path.expanduser(project)
    if paths.is_windows(project):
        return cwd is not None and paths.within(cwd, project)
    spellings = {project if paths.is_absolute(project) else os.path.abspath(project), os.path.realpath(project)}
    return cwd is not None and any(paths.within(cwd, spelling) for spelling in spellings)


def _work(
    job: Callable[[Reading], T], focus: Focus, shortcuts: bool, may_match: Prefilter | None, session: Session
) -> tuple[T, Summary, list[Problem]]:
    from .reading import Reading

    reading = Reading(session, focus, shortcuts, may_match)
    value = job(reading)
    return value, reading.summary, reading.problems


def _drain(reading: Reading) -> None:
    for _ in reading:
        pass
