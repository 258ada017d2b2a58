"""The two halves of an event: a piece of text with its author, and the record that it came from."""

from typing import Any, NamedTuple

from ...model.events import Event, Form, Kind, Marks
from ...model.evidence import Cite


class Piece(NamedTuple):
    """A part of a text stored under the user's label, once it is known who wrote it."""

    kind: Kind
    text: str
    why: str
    form: Form | None = None
    status: str | None = None
    skill: str | None = None


class Origin(NamedTuple):
    """What the events of one record share."""

    time: float | None
    cite: Cite
    marks: Marks
    agent: str | None

    def event(self, kind: Kind, text: str, **details: Any) -> Event:
        return Event(kind, text, self.time, self.cite, marks=self.marks, agent=self.agent, **details)
