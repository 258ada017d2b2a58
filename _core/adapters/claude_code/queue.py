"""Prompts typed while the agent was busy. The queue's records are the only trace of some, and mirror the others."""

from collections.abc import Iterator
from itertools import combinations

from ...model.events import Event, Marks
from ...model.evidence import Cite
from ..kit.fields import Fields
from ..kit.pieces import Piece
from .authorship import is_notification, unwrap_pastes

_CLOCK_SLACK = 0.1
_WHY = {
    "waiting": ("undelivered", "it was queued, and no record shows that it left the queue"),
    "dequeue": ("undelivered", "it left the queue, and no turn for it is recorded"),
    "popAll": ("withdrawn", "it was queued, then taken back"),
    "remove": (None, "it was queued, then taken into the running turn"),
}


class _Entry:
    def __init__(self, event: Event, idle: bool) -> None:
        self.event, self.idle, self.state = event, idle, "waiting"
        self.passed = False
        """Whether anything has left the queue since. Most such records do not say what left."""

    def precedes(self, time: float | None) -> bool:
        """A fork's first prompt is queued before the older records that it copies are written."""
        return time is None or (self.event.time or 0) <= time + _CLOCK_SLACK


class Queue:
    """Holds each queued text until a record shows what became of it, so that it is given exactly once."""

    def __init__(self) -> None:
        self.entries: list[_Entry] = []
        self.given: list[str] = []
        """Texts of this turn that were given on the queue's word alone. A record that comes later mirrors them."""

    def operate(self, r: Fields, cite: Cite, time: float | None, marks: Marks, idle: bool) -> None:
        operation, text = r.get("operation"), unwrap_pastes(r.text("content"))
        if operation == "enqueue":
            self.forget_withdrawn(text)
            if is_notification(text):
                event = Event("injected", text, time, cite, marks=marks, why="the harness queued it")
            else:
                event = Event("prompt", text, time, cite, marks=marks, form="queued")
            self.entries.append(_Entry(event, idle))
            return
        waiting = [entry for entry in self.entries if entry.state == "waiting"]
        named = [entry for entry in waiting if entry.event.text == text]
        if operation == "popAll":
            for entry in named[:1] or [entry for entry in waiting if entry.event.kind == "prompt"]:
                entry.state = "popAll"
        elif operation in ("remove", "dequeue"):
            if operation == "remove":  # what starts with a slash waits for the end of the turn
                waiting.sort(key=lambda entry: entry.event.text.startswith("/"))
            for entry in (named or waiting)[:1]:
                entry.state = operation
            for entry in waiting:
                entry.passed = True

    def holds_prompt(self, text: str, time: float | None) -> bool:
        wanted = unwrap_pastes(text)
        return any(entry.event.kind == "prompt" and entry.event.text == wanted for entry in self._left(time))

    def claim(self, text: str) -> Event | None:
        """The queued original of a text that has now been stored in full; None if it was never queued."""
        return self._take(text, self.entries)

    def deliver(self, prompt: Piece, time: float | None) -> list[Event]:
        """The queued originals of a prompt that opens a turn: none, one, or several that line ends have joined."""
        left = self._left(time)
        texts = [prompt.text, prompt.text.removeprefix("!")] if prompt.form == "command" else [prompt.text]
        for text in texts:  # a shell line is queued without its !
            if original := self._take(text, left):
                return [original]
        typed = [entry for entry in left if entry.event.kind == "prompt"]
        for start, end in combinations(range(len(typed) + 1), 2):
            if [word for entry in typed[start:end] for word in entry.event.text.split()] == prompt.text.split():
                return [self._give(entry, "remove") for entry in typed[start:end]]
        for entry in typed:  # the oldest that was dequeued became this turn, though its stored form differs
            if entry.state == "dequeue" and (prompt.status != "local" or entry.event.text.startswith("/")):
                self.entries.remove(entry)
                break
        return []

    def forget_withdrawn(self, text: str) -> None:
        """A text that went back to the input box and was sent again unchanged was typed once."""
        back = [entry for entry in self.entries if entry.state == "popAll"]
        if back and "\n".join(entry.event.text for entry in back).split() == text.split():
            self.entries = [entry for entry in self.entries if entry not in back]

    def flush(self, *states: str) -> Iterator[Event]:
        return self._flush([entry for entry in self.entries if not states or entry.state in states])

    def flush_stranded(self, time: float | None) -> Iterator[Event]:
        """A prompt that did not have to wait shows that what waited before it was lost with its process."""
        return self._flush([entry for entry in self.entries if not entry.passed and entry.precedes(time and time - 1)])

    def _left(self, time: float | None) -> list[_Entry]:
        """The entries that may have left the queue by then, those known to have first."""
        entries = (entry for entry in self.entries if entry.passed and entry.state != "popAll" and entry.precedes(time))
        return sorted(entries, key=lambda entry: entry.state != "dequeue")

    def _take(self, text: str, entries: list[_Entry]) -> Event | None:
        wanted = text.split()
        for entry in entries:
            if entry.event.text.split() == wanted:
                self.entries.remove(entry)
                entry.event.form = "headless" if entry.idle else "queued"
                return entry.event
        return None

    def _flush(self, entries: list[_Entry]) -> Iterator[Event]:
        for entry in entries:
            event = self._give(entry, entry.state)
            self.given.append(event.text)
            if event.text:
                yield event

    def _give(self, entry: _Entry, state: str) -> Event:
        self.entries.remove(entry)
        event = entry.event
        if event.kind == "prompt":
            event.status, event.why = _WHY[state]
            if event.text.startswith("/") and "/" not in event.text.split()[0][1:]:
                event.form = "command"
        return event
