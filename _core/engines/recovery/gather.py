"""One session's operations as steps: with absolute paths and an order, and their content in the spool."""

import hashlib
import re
import sys
from bisect import bisect_right
from typing import BinaryIO, NamedTuple

from ...base import paths
from ...base.errors import Refusal
from ...containers import fs
from ...model.events import NOT_SENT, Event, Marks
from ...sessions.reading import Reading
from . import spool
from .effects import Effect
from .operations import Operation, Operations
from .selector import Selector
from .spool import Asked, Entry, Step

NAMELESS = "\0"
"""How the path of a backup begins when no record says which file it is. The rest is its session and stored name."""

_NO_PROJECT = re.compile(r"/|/root|(?:/home|/users|[a-z]:/users)/[^/]+")


def is_project(cwd: str) -> bool:
    """A root or a home is none."""
    return not _NO_PROJECT.fullmatch(paths.normalise(cwd))


class Undo(NamedTuple):
    """What to take back: all that a session did, or what it did from one event on."""

    ref: str
    event: int | None = None


class Gathering(NamedTuple):
    """A job for the catalog."""

    folder: str
    selector: Selector
    undo: Undo | None = None
    with_prompts: bool = False

    def run(self, reading: Reading) -> list[Step]:
        with spool.adding(self.folder) as stream:
            return _Gatherer(stream, self, reading).steps()


class _Found(NamedTuple):
    step: Step
    marks: Marks
    lines: tuple[tuple[str, int], ...]
    agent: str | None
    number: int


class _Gatherer:
    def __init__(self, stream: BinaryIO, job: Gathering, reading: Reading) -> None:
        self._stream, self._job, self._reading = stream, job, reading
        self._undo = job.undo if job.undo and job.undo.ref == reading.session.ref else None
        self._found: list[_Found] = []
        self._last_seen: dict[str | None, float] = {}
        self._last_step: dict[str | None, float] = {}
        self._prompts: list[tuple[int, float, int]] = []
        """The number, time and offset of each."""
        self._start: tuple[str | None, float] | None = None
        """The thread and the time of the event from which steps are undone."""

    def steps(self) -> list[Step]:
        operations = Operations(self._reading)
        for event in self._reading:
            if event.time is not None:
                self._last_seen[event.agent] = event.time
            for operation in operations.see(event):
                self._add(operation)
            if self._undo and self._undo.event == operations.number and not self._start:
                self._start = event.agent, self._now(event)
            if self._job.with_prompts and event.kind == "prompt" and event.status not in (*NOT_SENT, "local"):
                offset = spool.add(self._stream, Asked(event.text, event.cite.as_json()))
                self._prompts.append((operations.number, self._now(event), offset))
        for operation in operations.rest():
            self._add(operation)
        if self._undo and self._undo.event is not None and not self._start:
            raise Refusal(f"{self._undo.ref} has events 1 to {operations.number}; read_session.py shows their numbers")
        damaged = {(problem.path, problem.line or 0) for problem in self._reading.problems if problem.code == "damaged"}
        return [self._resolved(found, not damaged.isdisjoint(found.lines)) for found in self._found]

    def _now(self, event: Event) -> float:
        return self._last_seen.get(event.agent) or self._last_seen.get(None, 0)

    def _add(self, operation: Operation) -> None:
        (kind, op, reach, doubt, _), source, first, last, number, command = operation
        time = first.time if last.time is None else last.time
        order, path = self._order(last, time), op.path
        if not path and kind == "backup":
            path = f"{NAMELESS}{self._reading.session.id}/{paths.base_name(source.cite.path).removesuffix(fs.KEPT)}"
        if not path or not self._may_matter(operation.effect, path):
            return
        entry = Entry(op, source.cite.as_json(), first.tool or last.tool, source.agent, command)
        digest = hashlib.sha256(ascii((self._reading.session.store.harness.name, kind, op)).encode()).digest()[:12]
        step = Step(
            order, self._reading.session.ref, spool.add(self._stream, entry), self._stream.name, time, kind, path,
            op.moved_to, digest, None if command is None else hash((number, first.cite.offset)), reach, doubt,
        )  # fmt: skip
        lines = (source.cite.path, source.cite.line), (first.cite.path, first.cite.line)
        self._found.append(_Found(step, first.marks, lines, first.agent, number))

    def _may_matter(self, effect: Effect, path: str) -> bool:
        needs = self._job.selector.needs
        if effect.reach == "names":
            return any("*" in name or needs(name) for name in str(effect.op.content).split("\n"))
        return effect.reach != "file" or effect.op.moved_to is not None or needs(path)

    def _order(self, event: Event, time: float | None) -> float:
        """A backup goes by its own time. One thread's calls keep their order, whatever the clock did."""
        if time is None:
            time = self._now(event)
        elif event.kind in ("file", "snapshot"):
            return time
        order = self._last_step[event.agent] = max(time, self._last_step.get(event.agent, 0))
        return order

    def _resolved(self, found: _Found, damaged: bool) -> Step:
        """The step with what is known only once the session has been read."""
        step, cwd = found.step, self._reading.facts.cwd
        path = step.path if step.path.startswith((NAMELESS, "~/")) else paths.join(cwd, step.path)
        in_project = cwd and paths.within(path, cwd) and is_project(cwd)
        return step._replace(
            order=step.order or self._reading.facts.started or 0,
            path=sys.intern(cwd if cwd and in_project and step.reach == "repository" else path),
            moved_to=step.moved_to and paths.join(cwd, step.moved_to),
            prompt=self._prompt_before(found),
            undone=self._is_undone(found),
            inherited=found.marks.inherited,
            abandoned=found.marks.abandoned,
            damaged=damaged,
        )

    def _prompt_before(self, found: _Found) -> int | None:
        """A sub-agent's events may be stored apart from the main thread's, so they are placed by time."""
        if found.agent is None or found.step.time is None:
            at = bisect_right(self._prompts, found.number, key=lambda prompt: prompt[0])
        else:
            at = bisect_right(self._prompts, found.step.time, key=lambda prompt: prompt[1])
        return self._prompts[at - 1][2] if at else None

    def _is_undone(self, found: _Found) -> bool:
        """A fork did not do what it copied from its parent."""
        if self._undo is None or self._undo.event is None or self._start is None:
            return self._undo is not None and not found.marks.inherited
        agent, time = self._start
        by_number = found.agent == agent or found.step.time is None
        return found.number >= self._undo.event if by_number else found.step.order >= time
