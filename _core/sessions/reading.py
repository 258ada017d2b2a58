"""One pass over one session: its events from every copy, then its summary and its problems."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..adapters import adapter_of
from ..adapters.kit.context import Context, Count, Depth
from ..base.media import without_media
from ..base.text import brief, count
from ..containers import fs
from ..model.events import UNMARKED, Event, Facts, Marks
from ..model.evidence import Problem
from ..model.stores import Session
from ..model.summary import GOAL_WIDTH, Summary

_OUTSIDE_THE_SPAN = ("file", "snapshot", "spill")
_CONVERSATION = frozenset(("prompt", "assistant", "thinking", "tool_call", "tool_result", "task", "summary", "error"))
_FRESH_FILE, _FRESH_RECORD = 120, 3600
_ATTEMPTS = 6

T = TypeVar("T")


class Reading:
    """Iterate it once. `facts`, `summary` and `problems` are whole when the iteration has ended."""

    def __init__(
        self,
        session: Session,
        depth: Depth = "full",
        skim: bool = False,
        may_match: Callable[[bytes], bool] | None = None,
        copied: frozenset[str] = frozenset(),
    ) -> None:
        """`copied` has the ids of events to mark as inherited, which only other sessions show. A Catalog knows them."""
        self.session = session
        self.depth = depth
        self.facts = Facts()
        self.problems: list[Problem] = []
        self.from_other_copy = False
        """True while the events being yielded are ones that the main copy lacks."""
        self.count = Count()
        self.skipped_too_much = False
        """Whether a line that was skipped may have mattered after all. `read_steadily` then reads the session whole."""
        self._skim = skim and not copied  # a routine line's id can be all that shows its turn to be a copy
        self._may_match, self._copied = may_match, copied
        self._context: Context | None = None
        self._main = session
        self._prompts: list[Marks] = []
        self._goals: dict[bool, str] = {}
        self._root: str | None = None
        self._compactions = 0
        self._spoke = False

    def __iter__(self) -> Iterator[Event]:
        if not self.session.copies:
            return self._tally(self._read(self.session))
        from .copies import distinct

        copies = adapter_of(self.session.store.harness).combine(distinct(self.session, self.depth == "full"))
        if len(copies) > 1:
            self.depth, self._skim, self._may_match = "full", False, None
            copies.sort(key=lambda copy: (copy.gone, -_last_time(copy), copy.store.archive))
        self._main = copies[0]
        return self._tally(self._merged(copies) if len(copies) > 1 else self._read(copies[0]))

    def _read(self, copy: Session) -> Iterator[Event]:
        adapter = adapter_of(copy.store.harness)
        context = self._context = Context(adapter.tables, self.depth, self._skim, self._may_match, self.count)
        if copy is self._main:
            self.facts = context.facts
        try:
            yield from adapter.events(copy, context)
        except MemoryError:
            context.gap(copy.path, "reading stopped: there is not enough memory", "memory")
        except Exception as error:
            context.gap(copy.path, f"reading stopped on a fault ({type(error).__name__}: {error})", "adapter")
        for cite, raw in context.unparsed:
            yield Event("damaged", without_media(raw.decode("utf-8", "replace").replace("\0", " ")), None, cite)
        self.problems += context.problems
        self.skipped_too_much |= context.skipped_too_much
        for (path, label), (line, number) in context.unknown_types.items():
            problem = f"{count(number, 'record')} of unknown type {label!r}: searched as text, but not interpreted"
            self.problems.append(Problem(path, problem, line or None, gap=False, code="unknown_type"))

    def _merged(self, copies: list[Session]) -> Iterator[Event]:
        seen: Counter[int] = Counter()
        for copy in copies:
            self.from_other_copy = copy is not copies[0]
            here: Counter[int] = Counter()
            extra = 0
            for event in self._read(copy):
                key = _identity(event)
                here[key] += 1
                if here[key] > seen[key]:
                    extra += event.kind in _CONVERSATION and event.status != "logged"
                    yield event
            if self.from_other_copy and extra and not copy.gone:
                more = f"it holds {count(extra, 'event')} that the other lacks"
                problem = f"this copy of {copy.ref} diverges from {copies[0].path}: {more}; both were read"
                self.problems.append(Problem(copy.path, problem, gap=False, code="diverged"))
            seen |= here

    def _tally(self, events: Iterator[Event]) -> Iterator[Event]:
        copied, seen = self._copied, None
        for event in events:
            if copied and event.id in copied:
                if event.marks is UNMARKED:
                    event.marks = Marks()
                event.marks.inherited = True
            kind = event.kind
            if kind not in _OUTSIDE_THE_SPAN:
                if event.agent is None and (event.status != "logged" or self._main.gone):
                    if event.time is not seen:  # the events of one record share it
                        self.facts.saw(seen := event.time)
                else:
                    self.facts.reached(event.time)
            if kind == "compaction" and event.agent is None:
                self._compactions += 1
            elif kind == "prompt":
                self._count_prompt(event)
            if kind in _CONVERSATION:
                self._spoke = True
            yield event
        self._conclude()

    def _count_prompt(self, event: Event) -> None:
        typed = is_typed(event)
        if typed:
            self._prompts.append(event.marks)
        if typed not in self._goals and event.text.strip():
            self._goals[typed] = brief(event.text, GOAL_WIDTH)
        self._root = self._root or event.id

    def _conclude(self) -> None:
        if any(problem.code == "tail" for problem in self.problems):
            self.problems = [self._excuse_tail(problem) for problem in self.problems]
        if not self._spoke and not self._main.gone and not self.facts.agents:
            unknown = any(problem.code == "unknown_type" for problem in self.problems)
            if unknown or not self.problems:
                problem = f"{self.session.ref} holds no messages" + (" in a format known here" if unknown else "")
                self.problems.append(Problem(self._main.path, problem, gap=unknown, code="no_messages"))

    def _excuse_tail(self, problem: Problem) -> Problem:
        """A cut last record is no damage if the harness is writing it now. A copied file has a new mtime too."""
        status, now = fs.status(problem.path), time.time()
        fresh = status and now - status.st_mtime < _FRESH_FILE and now - (self.facts.updated or 0) < _FRESH_RECORD
        if problem.code == "tail" and fresh:
            return problem._replace(problem="the last record is still being written", gap=False)
        return problem

    def lines_left_by(self, may_match: Callable[[bytes], bool] | None) -> dict[str, list[tuple[int, int, int]]]:
        """`Context.may_hold`, if the reading has ended and it applied this very test."""
        return self._context.may_hold if self._context and may_match is self._may_match else {}

    def unskimmed(self) -> "Reading":
        return Reading(self.session, self.depth, copied=self._copied)

    def met_passing_fault(self) -> bool:
        """Whether another reading of the same files might go better. It can be asked of an unfinished reading."""
        problems = self.problems + (self._context.problems if self._context else [])
        return any(problem.may_pass for problem in problems)

    def _is_empty(self) -> bool:
        if self._main.gone:
            return self._main.path in self._main.files and not (self._spoke or self.problems or self.facts.agents)
        return any(problem.code == "no_messages" and not problem.gap for problem in self.problems)

    @property
    def summary(self) -> Summary:
        facts = self.facts
        times = [moment for moment in (facts.started, facts.updated, *(facts.reach or ())) if moment is not None]
        return Summary(
            path=self._main.path,
            title=facts.title,
            cwd=facts.cwd,
            started=facts.started,
            updated=facts.updated,
            reach=(min(times), max(times)) if times else None,
            prompts=len(self._prompts),
            inherited=sum(marks.inherited for marks in self._prompts),
            goal=self._goals.get(True) or self._goals.get(False),
            empty=self._is_empty(),
            archived=facts.archived,
            subagents=len(facts.agents),
            compactions=self._compactions,
            branch=facts.branch,
            model=facts.model,
            version=facts.version,
            cost=facts.cost,
            forked_from=facts.forked_from,
            root=self._root,
            titles_for=facts.titles_for,
            anchors=facts.anchors,
        )


def read_steadily(job: Callable[[Reading], T], begin: Callable[[], Reading]) -> tuple[T, Reading]:
    """A job's result and its reading, begun again if a database was rewritten under it, or too much was skipped."""
    for _ in range(_ATTEMPTS):
        reading = begin()
        value = job(reading)
        if reading.skipped_too_much:
            begin = reading.unskimmed
        elif not any(problem.code == "changed" for problem in reading.problems):
            break
    return value, reading


def is_typed(event: Event) -> bool:
    """Whether an event counts as a prompt in a listing."""
    return event.kind == "prompt" and event.form not in ("command", "choice")


def _last_time(copy: Session) -> float:
    reading = Reading(copy, "outline", skim=True)
    for _ in reading._tally(reading._read(copy)):
        pass
    return reading.facts.updated or 0


def _identity(event: Event) -> int:
    """Equal for the same event in two copies. A prompt log may differ from the transcript in white space."""
    if event.kind == "prompt":
        return hash(("prompt", *event.text.split()))
    if event.kind == "usage":
        return hash((event.id, event.usage))
    if event.kind in ("snapshot", "spill"):
        return hash((event.kind, event.cite.sha256))
    return hash((event.kind, event.text, event.call_id, event.status, event.files))
