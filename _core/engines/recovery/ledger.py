"""Every file's steps from all the sessions in scope, each once, and the histories that they replay to."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...adapters import adapter_of
from ...base.text import count
from ...containers.reader import Reader
from ...model.stores import Session
from ...model.summary import Summary
from ...sessions.catalog import Catalog
from . import spool
from .collecting import Collector
from .gather import NAMELESS, Gathering, Undo
from .machines import machines
from .reach import Files
from .selector import Selector
from .spool import Step
from .timeline import Sink, replay
from .versions import History


class Ledger:
    def __init__(self, catalog: Catalog, steps: list[Step], selector: Selector, unnamed: bool = False) -> None:
        self.catalog = catalog
        self.unnamed = unnamed
        """Whether there are backups that have lost their names, so that no pattern can select them."""
        self.undone_commands = [s for s in steps if s.undone and s.op == "shell" and s.reach in ("tree", "repository")]
        """Those that may have changed files of which nothing is recorded."""
        self._machines = machines(catalog)
        by_machine: dict[str | None, list[Step]] = defaultdict(list)
        for step in _once(steps, catalog.summaries):
            by_machine[self.machine_of(step.ref)].append(step)
        self._files = {machine: Files(own) for machine, own in by_machine.items()}
        wanted = [
            (machine, key)
            for machine, files in self._files.items()
            for key, path in files.known.paths.items()
            if selector.wants(path) and selector.needs(path)
        ]
        found = (history for history in self._replayed(wanted) if selector.wants(history.path))
        self.histories = sorted(found, key=lambda h: (h.key.startswith(NAMELESS), h.key, h.machine or ""))

    def machine_of(self, ref: str) -> str | None:
        return self._machines.get(self.catalog.found.sessions[ref].store)

    def steps(self, history: History) -> list[Step]:
        """Those of a file, and of the files that it was moved or copied from or to."""
        files = self._files[history.machine]
        return files.in_order(files.linked(history.key))

    def contents(self, histories: Sequence[History], sink: Sink) -> list[History]:
        """Replay these files again, to give the bytes of their versions to the sink."""
        return list(self._replayed([(history.machine, history.key) for history in histories], sink))

    def _replayed(self, keys: list[tuple[str | None, str]], sink: Sink | None = None) -> Iterator[History]:
        done: set[tuple[str | None, str]] = set()
        for machine, key in keys:
            if (machine, key) not in done:
                linked = self._files[machine].linked(key)
                done.update((machine, each) for each in linked)
                yield from replay(self._files[machine].in_order(linked), machine, sink)


@contextlib.contextmanager
def open_ledger(
    catalog: Catalog, refs: Sequence[str], selector: Selector, undo: Undo | None = None
) -> Iterator[Ledger]:
    """What the named sessions, or all, record of the selected files."""
    sessions = catalog.select(refs)
    unnamed = _with_unnamed_backups(sessions) if selector.patterns else 0
    catalog.notes += _blind_spots(sessions, unnamed)
    with spool.new_folder() as folder:
        collector = Collector(catalog, sessions, Gathering(folder, selector, undo))
        if undo:
            steps = collector.for_undo(catalog.found.sessions[undo.ref])
        else:
            steps = collector.with_ancestors() if refs else collector.everything()
        ledger = Ledger(catalog, steps, selector, bool(unnamed))
        unsettled = (s for s in steps if s.op == "unsettled" and not s.inherited and (s.undone or not undo))
        if number := sum(selector.wants(step.path) for step in unsettled):
            catalog.notes.append(f"not applied, because no result is recorded: {count(number, 'change')}")
        yield ledger


@contextlib.contextmanager
def open_by_name(
    catalog: Catalog, selector: Selector, folder: str | None = None, *, with_later: bool = False
) -> Iterator[Ledger]:
    """A quicker ledger, with prompts, from only the sessions that name one of the files, in a folder if one is given.

    `with_later` adds all the sessions that may reach one by its folder.
    """
    with spool.new_folder() as spooled:
        collector = Collector(catalog, catalog.select(), Gathering(spooled, selector, with_prompts=True))
        yield Ledger(catalog, collector.everything() if with_later else collector.by_name(folder), selector)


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


def _once(steps: list[Step], summaries: Mapping[str, Summary]) -> list[Step]:
    """The steps in order, less a fork's copies: marked so, or equal to another session's to the instant."""
    kept: list[Step] = []
    owners: dict[tuple[bytes, str, float | None], str] = {}
    total: Counter[tuple[bytes, str]] = Counter()
    own: Counter[tuple[bytes, str, str]] = Counter()
    copied: Counter[tuple[bytes, str, str]] = Counter()
    for step in sorted(steps, key=lambda s: (s.inherited, not s.undone, bool(summaries[s.ref].forked_from), s[:3])):
        same, mine = (step.digest, step.path), (step.digest, step.path, step.ref)
        if step.time is not None and owners.setdefault((*same, step.time), step.ref) != step.ref:
            continue
        if step.inherited and not step.undone and copied[mine] < total[same] - own[mine]:
            copied[mine] += 1
            continue
        total[same] += 1
        own[mine] += 1
        kept.append(step)
    return sorted(kept, key=lambda step: step[:3])
