"""Prompts typed while the agent was busy. The queue's records are the only trace of some, and mirror the others."""

from collections.abc import Iterator

from _core.adapters.claude_code.authorship import is_notification, unwrap_pastes
from _core.adapters.values import blocks_text
from _core.events import Event, Marks
from _core.evidence import Record

_WHY = {
    "waiting": ("undelivered", "it was queued, and no record shows that it left the queue"),
    "dequeue": ("undelivered", "it left the queue, and no turn for it is recorded"),
    "popAll": ("withdrawn", "it was queued, then taken back"),
    "remove": (None, "it was queued, then taken into the running turn"),
}


class _Entry:
    def __init__(self, event: Event, idle: bool) -> None:
        self.event, self.idle, self.state = event, idle, "waiting"


class Queue:
    """Holds each queued text until a record shows what became of it, so that it is given exactly once."""

    def __init__(self) -> None:
        self.entries: list[_Entry] = []
        self.given: list[str] = []
        """Texts of this turn that were given on the queue's word alone. A record that comes later mirrors them."""

    def operate(self, record: Record, time: float | None, marks: Marks, idle: bool) -> Iterator[Event]:
        operation, text = record.data.get("operation"), unwrap_pastes(blocks_text(record.data.get("content")))
        if operation == "enqueue":
            if is_notification(text):
                event = Event("injected", text, time, record.cite, marks=marks, why="the harness queued it")
            else:
                event = Event("prompt", text, time, record.cite, marks=marks, form="queued")
            self.entries.append(_Entry(event, idle))
            return
        waiting = [entry for entry in self.entries if entry.state == "waiting"]
        named = [entry for entry in waiting if entry.event.text == text]
        if operation == "popAll":
            for entry in named[:1] or [entry for entry in waiting if entry.event.kind == "prompt"]:
                yield self._give(entry, "popAll")
        elif operation in ("remove", "dequeue"):
            for entry in (named or waiting)[:1]:
                entry.state = operation

    def claim(self, text: str) -> Event | None:
        """The queued original of a text that has now been stored in full; None if it was never queued."""
        wanted = text.split()
        for entry in self.entries:
            if entry.event.text.split() == wanted:
                self.entries.remove(entry)
                entry.event.form = "headless" if entry.idle else "queued"
                return entry.event
        return None

    def split(self, text: str) -> list[Event]:
        """The queued prompts that one turn's text is made of, where the harness joined several by line ends."""
        taken = [entry for entry in self.entries if entry.event.kind == "prompt"]
        for end in range(len(taken), 1, -1):
            if "\n".join(entry.event.text for entry in taken[:end]).split() == text.split():
                return [self._give(entry, "remove") for entry in taken[:end]]
        return []

    def forget_dequeued(self) -> None:
        """The oldest dequeued text became the turn that is being read, though its stored form differs."""
        for entry in [entry for entry in self.entries if entry.state == "dequeue"][:1]:
            self.entries.remove(entry)

    def flush(self, *states: str) -> Iterator[Event]:
        for entry in [entry for entry in self.entries if not states or entry.state in states]:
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
