"""A thread's prompts and replies. Codex stores each twice, for the model and for the UI, and in either order."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...model.events import Event, Form, Kind
from ...model.evidence import Cite
from ..kit.values import blocks_text, objects, string
from . import authorship
from .authorship import Block, Piece
from .history import History

_SKILL = re.compile(r"\s*<skill>\s*<name>([^<\n]+)</name>")


class Place(NamedTuple):
    """Where and when a record stands."""

    cite: Cite
    time: float | None
    ordinal: int | None
    enveloped: bool


class Conversation:
    def __init__(self, history: History, agent: str | None) -> None:
        self.headless = False
        self.delegated = agent is not None
        """Whether an agent, not a person, writes this thread's user messages."""
        self.busy: bool | None = None
        """Whether the running turn has had its prompt; None between turns, and where turns are not recorded."""
        self._history, self._agent = history, agent
        self._sent: tuple[list[Block], Place] | None = None
        self._shown: str | None = None
        self._twins_kept = False
        self._reply: Event | None = None
        self._said = ""

    def event(self, kind: Kind, text: str, place: Place, why: str | None = None, status: str | None = None) -> Event:
        marks = self._history.marks
        return Event(kind, text, place.time, place.cite, why=why, status=status, agent=self._agent, marks=marks)

    def sent(self, message: dict[str, Any], place: Place) -> Iterator[Event]:
        """A user message as the model got it. It waits for the next record, which may be its UI copy."""
        yield from self.settle()
        blocks = authorship.blocks(message)
        if self._shown is not None and authorship.is_twin(blocks, self._shown):
            pieces, self._shown = authorship.judge(blocks, self._shown, True, True), None
            yield from self._events((piece for piece in pieces if piece.kind in ("injected", "hook")), place)
        else:
            self._sent = (blocks, place)

    def shown(self, text: str, place: Place) -> Iterator[Event]:
        """A prompt as the UI showed it."""
        if self._sent and authorship.is_twin(self._sent[0], text):
            yield from self.settle(text)
        elif text != self._shown:
            yield from self.settle()
            yield from self._events(authorship.unwrap(text, "the UI recorded it as the user's message"), place)
            self._shown = text
        self._twins_kept = True

    def settle(self, shown: str | None = None) -> Iterator[Event]:
        """Give out the user message that waits."""
        if self._sent:
            (blocks, place), self._sent = self._sent, None
            yield from self._events(authorship.judge(blocks, shown, self._twins_kept, place.enveloped), place)

    def answered(self) -> None:
        """The model has spoken or the turn is over, so the same words after this are a new prompt."""
        self._shown = None

    @property
    def waiting(self) -> bool:
        return self._sent is not None or self._shown is not None

    def instructions(self, message: dict[str, Any], place: Place) -> Iterator[Event]:
        return self._events(authorship.instructions(authorship.blocks(message)), place)

    def _events(self, pieces: Iterable[Piece], place: Place) -> Iterator[Event]:
        for kind, text, why, command in pieces:
            if kind == "prompt":
                yield from self.lone_reply()
                self._history.open_turn(place.ordinal, counted=not command)
                self._said = ""
            event = self.event(kind, text, place, why, "local" if command else None)
            if command:
                event.form = "command"
            elif kind == "prompt" and self.delegated:
                event.kind, event.why = "task", "it is a user message in a sub-agent's thread"
            elif kind == "prompt":
                event.form = self._form()
            elif skill := _SKILL.match(text):
                event.skill = skill[1]
            yield event

    def _form(self) -> Form:
        form: Form = "headless" if self.headless else "queued" if self.busy else "prompt"
        if self.busy is False:
            self.busy = True
        return form

    def replied(self, message: dict[str, Any], place: Place) -> Iterator[Event]:
        """A reply as the model's history holds it."""
        self._reply, self._said = None, blocks_text(message.get("content"))
        if self._said:
            yield self._assistant(self._said, message, place)

    def reply_shown(self, text: str, message: dict[str, Any], place: Place) -> Iterator[Event]:
        """A reply as the UI showed it. It counts only if the model's copy is neither just before it nor next."""
        yield from self.lone_reply()
        if text.strip() not in self._said:
            self._reply = self._assistant(text, message, place)

    def lone_reply(self) -> Iterator[Event]:
        if self._reply:
            event, self._reply = self._reply, None
            yield event

    def _assistant(self, text: str, message: dict[str, Any], place: Place) -> Event:
        if message.get("phase") == "commentary":
            return self.event("assistant", text, place, "the last text is commentary, not an answer", "partial")
        return self.event("assistant", text, place)

    def between_agents(self, message: dict[str, Any], place: Place) -> Event:
        """A message from another agent: a task if it comes from above, else a report."""
        parts = objects(message.get("content"))
        texts = [string(part.get("text")) or string(part.get("encrypted_content")) for part in parts]
        text = "".join(text for text in texts if not text.startswith("gAAAA")) or string(message.get("content"))
        author = string(message.get("author"))
        if string(message.get("recipient")).startswith(f"{author}/"):
            return self.event("task", text, place, f"the agent {author} wrote it")
        return self.event("injected", text, place, f"the agent {author} wrote it")
