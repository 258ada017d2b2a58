"""Every file's steps from all the sessions in scope, each once, and the histories that they replay to."""

import contextlib
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ...adapters import adapter_of
from ...base import paths
from ...base.text import count
from ...containers.reader import Reader
from ...model.stores import Session
from ...model.summary import Summary
from ...sessions.catalog import Catalog
from ..search.prefilter import Prefilter
from ..search.probes import Probe, words
from . import spool
from .gather import NAMELESS, gather
from .selector import Selector
from .shell import KnownFiles
from .spool import Step
from .timeline import Sink, replay
from .versions import History


class Ledger:
    def __init__(self, catalog: Catalog, steps: list[Step], selector: Selector, unnamed: bool = False) -> None:
        self.catalog = catalog
        self.unnamed = unnamed
        """Whether there are backups that have lost their names, so that no pattern can select them."""
        self._groups = _grouped(steps, catalog.summaries)
        found = (history for key, group in self._groups.items() if key == _key(group[0]) for history in replay(group))
        self.histories = sorted(
            (history for history in found if selector.wants(history.path)),
            key=lambda history: (history.key.startswith(NAMELESS), history.key),
        )
        if unsettled := sum(step.op == "unsettled" and not step.inherited for step in steps):
            catalog.notes.append(f"not applied, because no result is recorded: {count(unsettled, 'change')}")

    def contents(self, histories: Sequence[History], sink: Sink) -> None:
        """Replay these files again, to give the bytes of their versions to the sink."""
        for group in {id(group): group for group in (self._groups[history.key] for history in histories)}.values():
            replay(group, sink)


@contextlib.contextmanager
def open_ledger(catalog: Catalog, refs: Sequence[str], selector: Selector) -> Iterator[Ledger]:
    sessions = catalog.select(refs)
    unnamed = _with_unnamed_backups(sessions) if selector.patterns else 0
    catalog.notes += _blind_spots(sessions, unnamed)
    with tempfile.TemporaryDirectory(prefix="session-forensics-") as folder:
        while True:
            steps, skipped = _gathered(catalog, sessions, selector, folder, prefilter=not refs)
            steps += _before_forks(catalog, sessions, selector, folder) if refs else []
            sources = {_key(step) for step in steps if step.moved_to and not selector.needs(step.path)}
            if not sources:
                break
            selector = selector._replace(also=selector.also | sources)
        if skipped:
            catalog.notes.append(
                f"{count(skipped, 'session')} whose bytes never name the file were not parsed, so a command there that "
                "reaches it by a folder or a glob is not seen; --thorough parses them"
            )
        yield Ledger(catalog, steps, selector, bool(unnamed))


def _blind_spots(sessions: list[Session], unnamed: int) -> Iterator[str]:
    harnesses = {session.store.harness for session in sessions}
    if blind := sorted(harness.name for harness in harnesses if not {"files", "backups"} & set(harness.supports)):
        yield f"no file content is read from {', '.join(blind)}; analyze.py search may still find parts of a file"
    if unnamed:
        lost = count(unnamed, "session")
        yield f"{lost} lost the transcript that names its backups; report without --path to see any"


def _with_unnamed_backups(sessions: list[Session]) -> int:
    remains = (s for s in sessions if s.gone and "backups" in s.store.harness.supports)
    return sum(
        any(adapter_of(session.store.harness).side_files(session, Reader(adapter_of(session.store.harness).tables)))
        for session in remains
    )


def _gathered(
    catalog: Catalog, sessions: list[Session], selector: Selector, folder: str, *, prefilter: bool
) -> tuple[list[Step], int]:
    """The steps, and how many sessions were ruled out by their bytes alone."""
    job, names, chosen = partial(gather, folder, selector), selector.words(), sessions
    scan = Prefilter(sessions) if prefilter and names else None
    if scan and catalog.pays_for_shortcuts(scan.size):
        terms = [[[Probe(word)] for word in sorted(words(name), key=len)[-1:]] for name in names]
        chosen = scan.candidates(terms, every_term=False)
    found = {session.ref: steps for session, steps in catalog.each(job, chosen)}
    if scan and len(chosen) < len(sessions) and all(step.op == "shell" for steps in found.values() for step in steps):
        rest = (session for session in sessions if session.ref not in found)
        damaged = catalog.each(job, scan.misframed(rest))  # damage is reported before absence is claimed
        found |= {session.ref: steps for session, steps in damaged}
    skipped = len(sessions) - len(found)
    return [step for ref in list(found) for step in found.pop(ref)], skipped


def _before_forks(catalog: Catalog, sessions: list[Session], selector: Selector, folder: str) -> list[Step]:
    """For each fork that holds no copy of its history, what its ancestors did before it began."""
    excluded = {catalog.resolve(text).ref for text in catalog.scope.exclude}
    known = {session.ref for session in sessions}
    steps: dict[str, list[Step]] = {}
    until: dict[str, float] = {}
    forks = list(sessions)
    while forks:
        fork = forks.pop()
        summary = catalog.summaries[fork.ref]
        parent = catalog.found.sessions.get(f"{fork.store.harness.name}:{summary.forked_from}")
        if not parent or summary.inherited or summary.started is None or parent.ref in known | excluded:
            continue
        until[parent.ref] = max(until.get(parent.ref, 0), summary.started)
        if parent.ref not in steps:
            ((_, steps[parent.ref]),) = catalog.each(partial(gather, folder, selector), [parent])
            forks.append(parent)
            if parent not in catalog.selected:
                catalog.selected = [*catalog.selected, parent]
                catalog.notes.append(f"{fork.ref} starts from the files of {parent.ref}, from which it was forked")
    return [step for ref, found in steps.items() for step in found if step.order <= until[ref]]


def _key(step: Step) -> str:
    return paths.normalise(step.path)


def _grouped(steps: list[Step], summaries: Mapping[str, Summary]) -> dict[str, list[Step]]:
    """Ordered steps by normalised path. Files that were moved onto each other share one list."""
    groups: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.op != "shell":
            groups[_key(step)].append(step)
    moves = [(_key(step), paths.normalise(step.moved_to)) for step in steps if step.moved_to]
    known = KnownFiles({*groups, *(target for _, target in moves)})
    for step in steps if groups else ():
        if step.op == "shell" and isinstance(command := spool.load(step).op.content, str):
            for key, removed in known.touched_by(command, step.path).items():
                groups[key].append(step._replace(path=key, op="rm" if removed and step.succeeded else "shell"))
    for key, group in groups.items():
        groups[key] = _once(group, summaries)
    for source, target in moves:
        if groups[source] is not groups[target]:
            merged = sorted(groups[source] + groups[target])
            groups.update(dict.fromkeys({source, target, *map(_key, merged), *_targets(merged)}, merged))
    return groups


def _targets(steps: list[Step]) -> Iterator[str]:
    return (paths.normalise(step.moved_to) for step in steps if step.moved_to)


def _once(steps: list[Step], summaries: Mapping[str, Summary]) -> list[Step]:
    """One file's steps in order, less a fork's copies: marked so, or equal to another session's to the instant."""
    if len({step.ref for step in steps}) == 1:
        return sorted(steps)
    kept: list[Step] = []
    owners: dict[tuple[bytes, float | None], str] = {}
    total: Counter[bytes] = Counter()
    own: Counter[tuple[bytes, str]] = Counter()
    copied: Counter[tuple[bytes, str]] = Counter()
    for step in sorted(steps, key=lambda step: (step.inherited, bool(summaries[step.ref].forked_from), step)):
        mine = (step.digest, step.ref)
        if step.time is not None and owners.setdefault((step.digest, step.time), step.ref) != step.ref:
            continue
        if step.inherited and copied[mine] < total[step.digest] - own[mine]:
            copied[mine] += 1
            continue
        total[step.digest] += 1
        own[mine] += 1
        kept.append(step)
    return sorted(kept)
