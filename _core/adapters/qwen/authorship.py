"""Who wrote a user record. What the person typed may stand in a system record just before it."""

from collections.abc import Iterator
from typing import Any

from ...model.events import Event
from ..gemini_cli import parts
from ..kit.input_log import InputLog
from ..kit.pieces import Origin
from ..kit.values import name, obj, string

_TYPED_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")
_EXPANSION_SECONDS = 30


class Authorship:
    def __init__(self, log: InputLog) -> None:
        self._log = log
        self._mention: tuple[str, Origin] | None = None
        self._command: Event | None = None

    def mention(self, payload: dict[str, Any], origin: Origin) -> None:
        text = name(payload.get("userText"))
        self._mention = (text, origin) if text else None

    def command(self, payload: dict[str, Any], origin: Origin, id: str | None) -> Iterator[Event]:
        """One that goes to the model is held until the user record shows whether it was expanded."""
        yield from self.held()
        event = origin.event("prompt", string(payload.get("rawCommand")), form="command", id=id)
        event.why = "it is a slash_command record"
        if event.text and payload.get("sentToModel") is True:
            self._command = event
        elif event.text:
            event.status = "local"
            yield event

    def held(self) -> Iterator[Event]:
        command, self._command = self._command, None
        if command:
            yield command

    def user(self, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        content, subtype = obj(data.get("message")).get("parts"), name(data.get("subtype"))
        provenance = name(data.get("provenance"))
        whole = parts.texts(content)
        if provenance not in ("real_user", None) or provenance is None and subtype not in _TYPED_SUBTYPES:
            if whole:
                yield origin.event("injected", "\n".join(whole), why=f"it is marked as {subtype or provenance}")
            return
        said = parts.user_text(content, lambda text: len(whole) == 1 or self._log.knows(text))
        if origin.agent:
            yield origin.event("task", said.typed)
        else:
            yield from self._typed(data, said.typed, origin)
        yield from said.added_events(origin)

    def _typed(self, data: dict[str, Any], sent: str, origin: Origin) -> Iterator[Event]:
        mention, self._mention = self._mention, None
        if self._command and self._command.text == sent:
            self._command = None
        expanded = self._command is not None and (origin.time or 0) - (self._command.time or 0) < _EXPANSION_SECONDS
        yield from self.held()
        if expanded and not self._log.knows(sent):
            yield origin.event("injected", sent, why="it is what the command before it expanded to")
            return
        text = name(obj(data.get("systemPayload")).get("displayText")) or sent
        if mention and text != mention[0] and "@" in text:  # the copy sent to the model has its paths rewritten
            text, origin = mention[0], origin._replace(cite=mention[1].cite)
        if text.strip():
            form = "queued" if data.get("subtype") == "mid_turn_user_message" else "prompt"
            why = "its provenance is real_user" if data.get("provenance") else "it is a user record of the main thread"
            yield origin.event("prompt", text, form=form, why=why, id=name(data.get("uuid")))
