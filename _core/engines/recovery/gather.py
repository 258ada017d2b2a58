"""One session's events as steps: only what really ran, with absolute paths and an order."""

import hashlib
import sys
from typing import BinaryIO

from ...base import paths
from ...containers import fs
from ...model.events import Event, FileOp, Marks
from ...model.evidence import Cite
from ...sessions.reading import Reading
from . import spool
from .selector import Selector
from .spool import Entry, Step

NAMELESS = "\0"
"""How the path of a backup begins when no record says which file it is. The rest is its session and stored name."""

_CHANGES = ("write", "append", "edit", "patch", "delete")
_Line = tuple[str, int]


def gather(folder: str, selector: Selector, reading: Reading) -> list[Step]:
    with spool.open_for_adding(folder) as stream:
        return _Gatherer(stream, selector, reading).steps()


class _Gatherer:
    def __init__(self, stream: BinaryIO, selector: Selector, reading: Reading) -> None:
        self._stream, self._selector, self._reading = stream, selector, reading
        self._found: list[tuple[Step, Marks, _Line, _Line]] = []
        self._waiting: dict[tuple[str, str | None, str | None], Event] = {}
        """Calls without a result yet, and results that came before their call."""
        self._last_seen: dict[str | None, float] = {}
        self._last_step: dict[str | None, float] = {}

    def steps(self) -> list[Step]:
        for event in self._reading:
            if event.time is not None:
                self._last_seen[event.agent] = event.time
            if event.kind in ("tool_call", "tool_result"):
                self._pair(event)
            else:
                for op in event.files:
                    self._add(op, op.op, event, event, event, event.status != "error")
        for event in self._waiting.values():
            self._settle(*((event, None) if event.kind == "tool_call" else (None, event)))
        damaged = {(problem.path, problem.line or 0) for problem in self._reading.problems if problem.code == "damaged"}
        steps = []
        while self._found:
            step, marks, *lines = self._found.pop()
            step = self._resolved(step, marks, not damaged.isdisjoint(lines))
            if step.op == "shell" or self._needs(step.path, step.moved_to):
                steps.append(step)
        return steps[::-1]

    def _pair(self, event: Event) -> None:
        is_call = event.kind == "tool_call"
        event = _without_text(event)
        other = self._waiting.pop(("tool_result" if is_call else "tool_call", event.agent, event.call_id), None)
        if other or event.call_id is None or event.status == "unrecorded":
            self._settle(*((event, other) if is_call else (other, event)))
            return
        key = (event.kind, event.agent, event.call_id)
        if earlier := self._waiting.get(key):
            self._settle(*((earlier, None) if is_call else (None, earlier)))
        self._waiting[key] = event

    def _settle(self, call: Event | None, result: Event | None) -> None:
        """A command that failed or was stopped may still have changed a file; so may a change that has no verdict."""
        source = result if result and result.files else call
        status = result.status if result else None
        if source is None or status == "rejected":
            return
        for op in source.files:
            if status == "ok" or op.op == "shell":
                self._add(op, op.op, source, call or source, result or source, status == "ok")
            elif status != "error" and op.op in _CHANGES:
                self._add(FileOp(op.op, op.path), "unsettled", source, call or source, result or source, False)

    def _add(self, op: FileOp, kind: str, source: Event, first: Event, last: Event, succeeded: bool = True) -> None:
        path = op.path
        if not path and kind == "backup":
            name = paths.base_name(source.cite.path).removesuffix(fs.KEPT)
            path = f"{NAMELESS}{self._reading.session.id}/{name}"
        if kind != "shell" and (not path or paths.is_absolute(path) and not op.moved_to and not self._needs(path)):
            return
        time = first.time if last.time is None else last.time
        entry = Entry(op, source.cite.as_json(), first.tool or last.tool, source.agent)
        digest = hashlib.sha256(ascii((self._reading.session.store.harness.name, op)).encode()).digest()[:12]
        step = Step(
            self._order(last, time), self._reading.session.ref, spool.add(self._stream, entry), self._stream.name,
            time, kind, sys.intern(path), op.moved_to, digest, succeeded,
        )  # fmt: skip
        self._found.append((step, first.marks, _line(source.cite), _line(first.cite)))

    def _order(self, event: Event, time: float | None) -> float:
        """A backup goes by its own time. One thread's calls keep their order, whatever the clock did."""
        if time is None:
            time = self._last_seen.get(event.agent) or self._last_seen.get(None, 0)
        elif event.kind in ("file", "snapshot"):
            return time
        order = self._last_step[event.agent] = max(time, self._last_step.get(event.agent, 0))
        return order

    def _needs(self, *names: str | None) -> bool:
        return any(name and self._selector.needs(name) for name in names)

    def _resolved(self, step: Step, marks: Marks, damaged: bool) -> Step:
        """The step with what is known only once the session has been read."""
        facts = self._reading.facts
        return step._replace(
            order=step.order or facts.started or 0,
            path=step.path if step.path.startswith(NAMELESS) else sys.intern(paths.join(facts.cwd, step.path)),
            moved_to=step.moved_to and paths.join(facts.cwd, step.moved_to),
            inherited=marks.inherited,
            abandoned=marks.abandoned,
            damaged=damaged,
        )


def _without_text(event: Event) -> Event:
    """An event fit to be kept waiting: neither its text nor the bytes under its citation stay in memory."""
    cite = event.cite
    if event.files:
        cite.as_json()
    else:
        cite = Cite(cite.path, cite.line, cite.offset, b"")
    return Event(
        event.kind, "", event.time, cite, status=event.status, tool=event.tool, call_id=event.call_id,
        agent=event.agent, marks=event.marks, files=event.files,
    )  # fmt: skip


def _line(cite: Cite) -> _Line:
    return cite.path, cite.line
