"""Who wrote a user message, and which of its copies counts."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...model.events import Form, Kind
from ..kit.pieces import Piece
from ..kit.values import items, name, objects, string

_SHELL_LINE = re.compile(r"<bash-input>\n?(.*?)\n?</bash-input>", re.DOTALL)
_MEDIA_NOTE = re.compile(
    r"<(image|video|audio)\b[^>]*>(?:</\1>)?|</(?:image|video|audio)>|<system>Image .*</system>", re.S
)
_REMINDER = re.compile(r"\s*<(system-reminder|system)>.*</\1>\s*", re.DOTALL)
_SKILL_BODY = re.compile(r"^<(?:kimi-)?skill-loaded\b", re.MULTILINE)
_ENTITIES = (("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&amp;", "&"))
_KINDS: dict[str, Kind] = {"hook_result": "hook", "compaction_summary": "summary"}


def texts(content: Any) -> list[str]:
    return [content] if isinstance(content, str) else [p["text"] for p in objects(content) if name(p.get("text"))]


def judge(content: Any, origin: dict[str, Any], form: Form, delegated: bool) -> Iterator[Piece]:
    parts, kind = texts(content), string(origin.get("kind"))
    text, why = "\n".join(parts), f"its origin is {kind}"
    if kind == "user" or not kind and not delegated and not _REMINDER.fullmatch(text):
        yield from _typed(content, origin, form)
    elif kind == "shell_command" and (line := _SHELL_LINE.fullmatch(text)):
        yield Piece("prompt", f"!{_unescaped(line[1])}", "it is a shell line that the person ran", "command", "local")
    elif delegated and kind in ("system_trigger", ""):
        yield Piece("task", text, why)
    elif text:
        if origin.get("trigger") == "user-slash":
            yield Piece("prompt", _slash_command(origin), "its origin says that the person invoked it", "command")
        shown = _unescaped(text) if kind == "shell_command" else text
        why = why if kind else "it is one of the harness's wrappers"
        yield Piece(_KINDS.get(kind, "injected"), shown, why, skill=name(origin.get("skillName")))


def _typed(content: Any, origin: dict[str, Any], form: Form) -> Iterator[Piece]:
    """Skills that a prompt invokes inline are loaded into its first blocks, one for each."""
    parts, skills = texts(content), objects(origin.get("skillActivations"))
    typed = parts[len(skills) :]
    if len(items(content)) > len(parts) or len(typed) > 1:
        typed = [part for part in typed if not _MEDIA_NOTE.fullmatch(part)]
    why = "its origin is the user" if origin else "it has the user's role and none of the harness's wrappers"
    yield Piece("prompt", "\n".join(typed), why, form)
    for body, skill in zip(parts, skills, strict=False):
        yield Piece("injected", body, "a skill that the prompt invokes", skill=name(skill.get("skillName")))


def undelivered(content: Any) -> Iterator[Piece]:
    """A steer that never reached the model. Its record has no origin, so a skill's body is told by its wrapper."""
    parts = texts(content)
    if typed := [part for part in parts if not _SKILL_BODY.search(part)]:
        yield Piece("prompt", "\n".join(typed), "the person sent it into a running turn", "queued", "undelivered")
    yield from (Piece("injected", part, "a skill's body") for part in parts if part not in typed)


def _slash_command(origin: dict[str, Any]) -> str:
    command = name(origin.get("skillName")) or f"{string(origin.get('pluginId'))}:{string(origin.get('commandName'))}"
    return f"/{command} {string(origin.get('skillArgs')) or string(origin.get('commandArgs'))}".rstrip()


def _unescaped(text: str) -> str:
    for entity, character in _ENTITIES:
        text = text.replace(entity, character)
    return text


class Copy(NamedTuple):
    record: str
    """The type of the record that holds it."""
    id: str | None
    text: str
    origin: str


class Copies:
    """A turn's input is stored by a turn record and by a context record, in either order. The first one counts."""

    def __init__(self) -> None:
        self._single: deque[Copy] = deque(maxlen=64)

    def is_second(self, copy: Copy) -> bool:
        for other in reversed(self._single):
            if self._same(other, copy):
                self._single.remove(other)
                return True
        if copy.origin != "injection" or copy.record != "context.append_message":
            self._single.append(copy)
        return False

    def _same(self, first: Copy, second: Copy) -> bool:
        if (first.record == "context.append_message") == (second.record == "context.append_message"):
            return False
        if first.id and second.id:
            return first.id == second.id
        follows = first is self._single[-1] and first.record == "turn.prompt" and first.origin == second.origin
        return follows or first.text == second.text
