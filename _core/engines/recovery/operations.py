"""What each event of a session says about files: calls are paired with their results, and commands are read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...adapters import adapter_of
from ...base import paths
from ...model.events import Event, FileOp
from ...model.evidence import Cite
from ...sessions.reading import Reading
from .certainty import SLIGHT, Doubt, Outcome
from .effects import Effect
from .shell_effects import Effects, read, shown_file

CHANGES = ("write", "append", "edit", "patch", "delete")

_CUT = re.compile(
    r"(?:output|lines?|characters|bytes) (?:\w+ ){0,5}(?:truncated|omitted)|\[Showing lines |output (?:was )?too large|"
    r"output exceeded|full output|<system-reminder>|Shell cwd was reset|no output\)|^\(empty\)$|[\0\x1b\ufffd]",
    re.IGNORECASE,
)
_UNCUT = 30_000
"""An output shorter than this, without any harness's mark of a cut, is whole."""
_TRIMMED = Doubt(SLIGHT, "it was shown by `cat`, and the harness may have trimmed blank space at its ends")
_COMMAND_KEPT = 2000
_SHORT_COMMAND = 200


class Operation(NamedTuple):
    effect: Effect
    source: Event
    """The event that holds its content."""
    first: Event
    last: Event
    """The call and its result, or the one event that there is."""
    number: int
    """The call's number in read_session.py."""
    command: str | None = None


class _Waiting(NamedTuple):
    event: Event
    number: int


class Operations:
    """Show it every event of a full reading, and then ask for the `rest`."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._effects = reading, Effects()
        self._output = adapter_of(reading.session.store.harness).command_output
        self._waiting: dict[tuple[str, str | None, str | None], _Waiting] = {}
        """Calls without a result yet, and results that came before their call."""
        self._reported: dict[str | None, int] = {}
        """For each thread, the number at which an event other than a call last stated a change."""
        self.number = 0

    def see(self, event: Event) -> list[Operation]:
        if event.kind not in ("usage", "file"):
            self.number += 1
        if event.kind in ("tool_call", "tool_result"):
            return self._pair(_Waiting(event, self.number))
        found: list[Operation] = []
        for op in event.files:
            if op.op == "shell":
                outcome = Outcome.of(event.status or "ok", event.exit_code, None)
                found += self._ran(op, outcome, Operation(Effect("shell", op), event, event, event, self.number))
                continue
            found.append(Operation(self._stated(op), event, event, event, self.number))
            if op.op in CHANGES:
                self._reported[event.agent] = self.number
        return found

    def rest(self) -> list[Operation]:
        return [operation for waiting in self._waiting.values() for operation in self._settle(waiting)]

    def _pair(self, new: _Waiting) -> list[Operation]:
        event = new.event
        partner = "tool_result" if event.kind == "tool_call" else "tool_call"
        if other := self._waiting.pop((partner, event.agent, event.call_id), None):
            return list(self._settle(new, other))
        if event.call_id is None or event.status == "unrecorded":
            return list(self._settle(new))
        key = (event.kind, event.agent, event.call_id)
        earlier, self._waiting[key] = self._waiting.get(key), _Waiting(_kept(event), new.number)
        return list(self._settle(earlier)) if earlier else []

    def _settle(self, *pair: _Waiting) -> Iterator[Operation]:
        """A command that failed or was stopped may still have changed a file; so may a change that has no verdict."""
        call = next((each.event for each in pair if each.event.kind == "tool_call"), None)
        result = next((each.event for each in pair if each.event.kind == "tool_result"), None)
        source, status = result if result and result.files else call, result.status if result else None
        if source is None or status == "rejected":
            return
        number = next((each.number for each in pair if each.event is call), pair[0].number)
        was_reported = self._reported.get(source.agent, -1) >= number
        for op in source.files or (() if was_reported else _unrecorded(call)):
            operation = Operation(Effect("shell", op), source, call or source, result or source, number)
            if op.op == "shell":
                outcome = Outcome.of(status, result.exit_code, result.text) if result else Outcome.of(None, None, None)
                yield from self._ran(op, outcome, operation)
            elif status == "ok":
                yield operation._replace(effect=self._stated(op))
            elif status != "error" and op.op in CHANGES:
                yield operation._replace(effect=Effect("unsettled", FileOp(op.op, op.path)))

    def _stated(self, op: FileOp) -> Effect:
        self._effects.saw_file(paths.join(self._reading.facts.cwd, op.path))
        return Effect(op.op, op)

    def _ran(self, op: FileOp, outcome: Outcome, call: Operation) -> Iterator[Operation]:
        text = op.content if isinstance(op.content, str) else ""
        script = read(text, paths.join(self._reading.facts.cwd, op.path), call.first.tool)
        is_alone = len(call.source.files) == 1 and call.last.kind == "tool_result"
        if outcome.succeeded and is_alone and not outcome.complaints and (path := shown_file(script)):
            if shown := self._shown(path, call.last.text):
                yield call._replace(effect=shown, source=call.last, command=text[:_COMMAND_KEPT])
            return
        for effect in self._effects.of(text, script, outcome):
            start = effect.span[0] if len(text) > _SHORT_COMMAND else 0
            command = text[start : start + _COMMAND_KEPT]
            yield call._replace(effect=effect, command=f"…{command}" if start else command)

    def _shown(self, path: str, result: str) -> Effect | None:
        if not self._output or len(result) >= _UNCUT or not (match := re.fullmatch(self._output, result, re.DOTALL)):
            return None
        if not match[1].strip() or _CUT.search(match[1]):
            return None
        if match[1].endswith("\n"):
            return Effect("read", FileOp("read", path, match[1]))
        return Effect("shown", FileOp("read", path, match[1] + "\n", final_newline="hidden"), doubt=_TRIMMED)


def _unrecorded(call: Event | None) -> tuple[FileOp, ...]:
    """A tool that changes files in a way that its adapter cannot describe still ends the known state."""
    if call is None or call.call is None or call.call.action not in ("write", "delete"):
        return ()
    return tuple(FileOp("edit" if call.call.action == "write" else "delete", path) for path in call.call.targets)


def _kept(event: Event) -> Event:
    """An event fit to be kept waiting: no long text stays in memory, nor the bytes under an unneeded citation."""
    cite = event.cite
    if event.files or event.kind == "tool_result" or _unrecorded(event):
        cite.as_json()
    else:
        cite = Cite(cite.path, cite.line, cite.offset, b"")
    return Event(
        event.kind, event.text[:_UNCUT] if event.kind == "tool_result" else "", event.time, cite, status=event.status,
        tool=event.tool, call_id=event.call_id, agent=event.agent, marks=event.marks, files=event.files,
        call=event.call, exit_code=event.exit_code,
    )  # fmt: skip
