"""What a row concludes from many records: a call's outcome, a turn's marks, a session's ending.

A saved result does not say when it was made, and its session may have gone on. It was made no earlier than the latest
record that it cites, though, so a conclusion holds if it was true at that moment or at any since.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...adapters import adapter_of
from ...adapters.kit.adapter import Adapter
from ...base.times import iso
from ...model.answer import Row
from ...model.events import NOT_SENT, Event
from ...sessions.endings import EndingTracker
from ...sessions.reading import Reading
from .claims import Claim
from .quotes import is_same

Truth = Literal["true", "false", "overtaken"]
"""Overtaken: it was true, and later records have changed it."""

_OUTCOMES = ("ok", "error", "rejected", "interrupted", "unresolved", "unknown")
_STATED_IN_ONE_RECORD = ("tool_result", "error", "turn_end")
_DATED = ("prompt", "assistant", "thinking", "tool_call", "tool_result")
"""Other events can take their time from a file's, which copying changes."""
_LIVE = ("running", "awaiting_user")
_CallKey = tuple[str | None, str | None]


class _Result(NamedTuple):
    status: str
    exit_code: int | None = None
    time: float | None = None


def truth(agrees: bool) -> Truth:
    return "true" if agrees else "false"


class Conclusions:
    """Show it every event of a reading, saying which are cited. Then ask about the rows that cite them."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._saved_after = 0.0
        self._results: dict[int, list[_Result]] = {}
        """Of each cited call, by the event's identity."""
        self._open: dict[_CallKey, list[_Result]] = {}
        self._early: defaultdict[_CallKey, list[_Result]] = defaultdict(list)
        self._tracker = EndingTracker()
        self._cited: dict[int, Event] = {}
        self._endings: dict[tuple[int, str], float | None] = {}
        """Each ending that a cited event has decided in an earlier turn, and when the next turn began."""
        self._this_turn: set[tuple[int, str]] = set()
        self._last_turn: float | None = 0.0

    def see(self, event: Event, cited: bool) -> None:
        if cited:
            self._cited[id(event)] = event
        if cited and event.kind in _DATED and event.status != "logged":
            self._saved_after = max(self._saved_after, event.time or 0)
        key = (event.agent, event.call_id)
        if event.kind == "tool_call" and event.call_id:
            self._open[key] = self._early.pop(key, [])
            if cited:
                self._results[id(event)] = self._open[key]
        elif event.kind == "tool_result" and event.call_id:
            results = self._open[key] if key in self._open else self._early[key]
            results.append(_Result(event.status or "unknown", event.exit_code, event.time))
        if event.agent is None and not self._reading.from_other_copy:
            self._follow_ending(event)

    def _follow_ending(self, event: Event) -> None:
        self._tracker.see(event)
        if event.kind == "rewind" or event is self._tracker.last_prompt:
            self._last_turn = event.time
            self._endings |= dict.fromkeys(self._this_turn, event.time)
            self._this_turn = set()
        ending, _, deciding = self._tracker.ending
        if id(deciding) in self._cited:
            self._this_turn.add((id(deciding), ending))

    def about(self, claim: Claim, event: Event) -> Iterator[tuple[str, Truth]]:
        """Each of the row's conclusions that can be worked out again, and whether it is so."""
        row = claim.row
        if "match_via" in row or "fidelity" in row:
            return  # a candidate cites its match, not its ending; a file version cites its content, not its change
        if isinstance(row.get("ending"), str):
            yield from self._ending(row, event)
        elif row.get("count", 1) == 1 and row.get("kind") != "wait":  # a map's step can stand for several, or none
            yield from self._marks(row, event)
            yield from self._call(claim, event) if event.kind == "tool_call" else _stated(row, event)

    def _since_saving(self, time: float | None) -> bool:
        """Whether a record could have been written after the result was saved."""
        return time is None or time >= self._saved_after

    def _marks(self, row: Row, event: Event) -> Iterator[tuple[str, Truth]]:
        if "inherited" in row and "ref" in row:
            yield "inherited", truth(row["inherited"] is event.marks.inherited)
        if "abandoned" in row:
            rewound_since = self._last_turn is None or self._last_turn > self._saved_after
            agrees = row["abandoned"] is event.marks.abandoned
            yield "abandoned", "overtaken" if rewound_since and not agrees else truth(agrees)
        if event.kind == "prompt" and row.get("delivered") is not None:
            agrees = row["delivered"] is (event.status not in NOT_SENT)
            was_waiting = row["delivered"] is False and event.form == "queued"
            yield "delivered", "overtaken" if was_waiting and not agrees else truth(agrees)

    def _call(self, claim: Claim, event: Event) -> Iterator[tuple[str, Truth]]:
        row, call = claim.row, event.call
        status = "unresolved" if claim.role == "unresolved_calls" or row.get("kind") == "unresolved_call" else None
        status = status or row.get("status")
        outcome: Truth = "true"
        if status in _OUTCOMES:
            outcome, result = self._outcome(event, str(status))
            if outcome == "false" and _is_of_first_release(row, result):
                return
            yield "status", outcome
            if "exit_code" in row and outcome != "false":
                yield "exit_code", truth(row["exit_code"] == result.exit_code)
        elif status is not None and "state" not in row:
            yield "status", truth(status == event.status)
        if row.get("call_id") is not None:
            yield "call_id", truth(is_same(row["call_id"], event.call_id))
        if "decided_by" in row:
            decider = call.approval.by if call and call.approval else None
            was_pending = row["decided_by"] is None and decider is not None and outcome == "overtaken"
            yield "decided_by", "overtaken" if was_pending else truth(row["decided_by"] == decider)
        if "permission_mode" in row:
            yield "permission_mode", truth(is_same(row["permission_mode"], call.permission_mode if call else None))
        if call and "action" in row:
            yield "action", truth(row["action"] == call.action)

    def _outcome(self, call: Event, status: str) -> tuple[Truth, _Result]:
        """Whether the call has had this status since the result was saved, and the result that gave it or stands."""
        waiting = _Result("unknown" if call.status == "unrecorded" else "unresolved")
        states = [waiting, *self._results.get(id(call), ())]
        if states[-1].status == status:
            return "true", states[-1]
        for state, following in zip(states, states[1:], strict=False):
            if state.status == status and self._since_saving(following.time):
                return "overtaken", state
        return "false", states[-1]

    def _ending(self, row: Row, event: Event) -> Iterator[tuple[str, Truth]]:
        """Whether a process was running, or the end of a file was readable, cannot be told afterwards."""
        claimed, final = row["ending"], self._tracker.final
        if final.ending == claimed and self._is_last(event):
            yield "ending", "true"
        elif (id(event), claimed) in self._this_turn:
            yield "ending", "overtaken"
        elif (id(event), claimed) in self._endings:
            began = self._endings[id(event), claimed]
            yield (
                "ending",
                "overtaken" if self._since_saving(began) and not _is_after(row.get("updated"), began) else "false",
            )
        elif claimed == "unknown" and self._may_have_been_unknown(event):
            return
        elif (
            claimed not in _LIVE
            or not self._tells_of_live_sessions()
            or final.ending == "done"
            and self._is_last(event)
        ):
            yield "ending", "false"

    def _may_have_been_unknown(self, event: Event) -> bool:
        reading = self._reading
        return not self._is_last(event) or reading.session.gone or any(problem.gap for problem in reading.problems)

    def _is_last(self, event: Event) -> bool:
        """Whether its record is the one that decides the ending now."""
        deciding = self._tracker.final.event
        return deciding is not None and deciding.cite.sha256 == event.cite.sha256

    def _tells_of_live_sessions(self) -> bool:
        return type(adapter_of(self._reading.session.store.harness)).live is not Adapter.live


def _stated(row: Row, event: Event) -> Iterator[tuple[str, Truth]]:
    """The status of anything but a call. No store records how a hook, a skill or a slash command fared."""
    if "input" in row and "status" in row:
        yield "status", truth(row["status"] == "unknown")
    if event.kind not in _STATED_IN_ONE_RECORD or "n" not in row:
        return
    if "status" in row and not _is_of_first_release(row, _Result(event.status or "", event.exit_code)):
        yield "status", truth(row["status"] == event.status)
    if "exit_code" in row:
        yield "exit_code", truth(row["exit_code"] == event.exit_code)


def _is_after(shown: object, time: float | None) -> bool:
    return isinstance(shown, str) and time is not None and shown > str(iso(time))


def _is_of_first_release(row: Row, result: _Result) -> bool:
    """Release 1.0.0 gave no `exit_code`, and in some harnesses called a command "ok" whatever it exited with."""
    return "exit_code" not in row and row.get("status") == "ok" and result.status == "error" and bool(result.exit_code)
