"""The turns of one wire: which were undone or copied, and how each ended."""

from collections.abc import Callable, Iterator
from typing import Any

from ...model.events import Event, Kind, Marks
from ..kit.failures import failure_ending
from ..kit.values import flatten, integer, obj, string

Make = Callable[[Kind, str, str | None, str | None], Event]


class Turns:
    def __init__(self) -> None:
        self.marks = Marks()
        self._all = [self.marks]
        self._standing: list[tuple[Marks, int]] = []

    def open(self, inherited: bool, anchor: bool) -> None:
        """Only an `anchor`, a turn that the person began, counts in an undo."""
        self.marks = Marks(inherited)
        if anchor:
            self._standing.append((self.marks, len(self._all)))
        self._all.append(self.marks)

    def undo(self, count: int) -> None:
        if count > 0 and self._standing:
            for marks in self._all[self._standing[-count:][0][1] :]:
                marks.abandoned = True
            del self._standing[-count:]
        self.open(self.marks.inherited, anchor=False)

    def fork(self) -> None:
        for marks in self._all:
            marks.inherited = True
        self.open(False, anchor=False)


class Outcome:
    """How the running turn ends. `turn.ended` decides; older protocols, and a kill, leave only the signs before it."""

    def __init__(self, make: Make) -> None:
        self.cancelled = False
        self._make = make
        self._running = False
        self._sign: Event | None = None
        self._asked: dict[str, tuple[str, Event]] = {}

    def begin(self) -> None:
        self._running, self.cancelled = True, False

    def step_ended(self, step: dict[str, Any]) -> None:
        self._running = step.get("finishReason") != "end_turn"

    def see(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        if kind == "turn.ended":
            self._running, self._sign = False, None
            self._asked.clear()
            yield self._ended(data)
        elif kind == "turn.cancel" and self._running and data.get("target") != "queued":
            self.cancelled, self._sign = True, self._make("interrupt", "", "the turn was cancelled", None)
        elif kind == "turn.step.interrupted" and data.get("reason") == "error":
            self._sign = self._error(string(data.get("message")), "", None)
        elif kind == "turn.step.retrying":
            event = self._error(string(data.get("errorMessage")), string(data.get("errorName")), data.get("statusCode"))
            event.why = "a model request failed and was to be retried"
            yield event
        elif kind == "interaction.request" and data.get("kind") in ("approval", "question"):
            why = f"the request for the person's {'approval' if data['kind'] == 'approval' else 'answer'} is open"
            event = self._make("turn_end", flatten(data.get("request")), why, "awaiting_user")
            self._asked[string(data.get("id"))] = (string(data.get("toolCallId")), event)
        elif kind == "interaction.resolved":
            self._asked.pop(string(data.get("id")), None)

    def returned(self, call_id: str | None) -> None:
        self._asked = {id: asked for id, asked in self._asked.items() if asked[0] != call_id}

    def settle(self, open_calls: dict[str | None, Any]) -> Iterator[Event]:
        """What is known of a turn that has no `turn.ended`. A request keeps its text unless its call has it too."""
        for call_id, event in self._asked.values():
            if call_id not in open_calls and event.text:
                yield Event("notice", event.text, event.time, event.cite, marks=event.marks, agent=event.agent)
            event.text = ""
            yield event
        if self._sign:
            yield self._sign
        self._sign, self._asked = None, {}

    def _ended(self, data: dict[str, Any]) -> Event:
        reason, error = string(data.get("reason")), obj(data.get("error"))
        code = string(error.get("code"))
        if reason == "cancelled":
            return self._make("interrupt", "", "Kimi Code recorded the turn as cancelled", None)
        if reason == "failed" and not code.startswith("loop."):
            label = f"{code} {string(error.get('name'))}"
            return self._error(string(error.get("message")), label, obj(error.get("details")).get("statusCode"))
        why = f"Kimi Code recorded the turn as {reason or 'ended'} {code}".rstrip()
        return self._make("turn_end", "", why, "done" if reason == "completed" else "unknown")

    def _error(self, text: str, label: str, status: Any) -> Event:
        return self._make("error", text, None, failure_ending(f"{label} {text}", integer(status)))
