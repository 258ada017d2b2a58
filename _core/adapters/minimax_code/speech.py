"""What the database's rows and the history files share: wrappers round typed text, tool calls, and stop reasons."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Event, Form, Kind
from ...model.evidence import Cite
from ..kit import file_tools, todo_lists
from ..kit.failures import failure_ending
from ..kit.values import decoded, flatten, obj

_TAGS = "system-reminder|agent-context|agent-message|inbound-context|locale-context"
_LEADING = re.compile(rf"\s*<({_TAGS})\b[^>]*>.*?</\1>\s*", re.DOTALL)
_CLOSING = re.compile(rf"</({_TAGS})>\s*\Z")
_RESPONSES = ("<questionnaire-response", "<permission-response")


class Voice:
    """Makes the events of one record."""

    def __init__(self, cite: Cite, time: float | None, agent: str | None) -> None:
        self.cite, self.time, self.agent = cite, time, agent

    def event(self, kind: Kind, text: str, **more: Any) -> Event:
        return Event(kind, text, self.time, self.cite, agent=self.agent, **more)

    def said(self, kind: Kind, text: str, **more: Any) -> Iterator[Event]:
        if text.strip():
            yield self.event(kind, text, **more)

    def user(self, pieces: tuple[str, str, str], form: Form, why: str) -> Iterator[Event]:
        """The text before what was typed, that itself, and the text after it."""
        before, typed, after = pieces
        yield from self.said("injected", before, why="it wraps the input")
        if typed.lstrip().startswith(_RESPONSES):
            yield self.event("injected", typed, why="the harness wrote it from a form")
        elif self.agent:
            yield from self.said("task", typed)
        else:
            yield from self.said("prompt", typed, form=form, why=why)
        yield from self.said("injected", after, why="it wraps the input")

    def call(self, tool: str | None, id: str | None, stored: Any, cwd: str | None) -> Event:
        arguments, label = obj(decoded(stored)), (tool or "").lower()
        return self.event(
            "tool_call",
            flatten(decoded(stored)),
            tool=tool,
            call_id=id,
            files=file_tools.operations(label, arguments, cwd),
            todos=todo_lists.from_entries(arguments.get("todos")) if label == "todowrite" else None,
            skill=file_tools.first(arguments, "name", "skill") if label == "skill" else None,
            status="question" if label == "ask_user" else None,
        )

    def stop(self, reason: Any, error: str) -> Iterator[Event]:
        if reason == "aborted":
            yield self.event("interrupt", error)
        elif reason == "error":
            yield self.event("error", error, status=failure_ending(error))


def unwrapped(text: str) -> tuple[str, str, str]:
    """Only whole blocks at the start, or on lines of their own at the end, are wrappers. Others are quoted."""
    start, end = 0, len(text)
    while block := _LEADING.match(text, start):
        start = block.end()
    while (closing := _CLOSING.search(text, start, end)) and (at := text.rfind(f"\n<{closing[1]}", start, end)) >= 0:
        end = start + len(text[start:at].rstrip("\n"))
    return text[:start], text[start:end], text[end:]
