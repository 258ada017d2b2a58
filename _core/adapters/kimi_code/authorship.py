"""Who wrote a user message, and which of its copies counts."""

import re
from collections import deque
from typing import Any, NamedTuple

from ...model.events import Form, Kind
from ..kimi_cli.conversation import SUMMARY, WRAPPED
from ..kit.fields import Fields
from ..kit.thread import Thread
from ..kit.values import items, name, objects

_SHELL_LINE = re.compile(r"<bash-input>\n?(.*?)\n?</bash-input>", re.DOTALL)
_MEDIA_NOTE = re.compile(
    r"<(image|video|audio)\b[^>]*>(?:</\1>)?|</(?:image|video|audio)>|<system>Image .*</system>", re.S
)
_SKILL_BODY = re.compile(r"^<(?:kimi-)?skill-loaded\b", re.MULTILINE)
_SENT_BY_A_COMMAND = re.compile(
    r"Resume the active goal\.|(?:Report the current tower status|Tear down the tower): call Tower\w+ .*"
)
_ENTITIES = (("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&amp;", "&"))
_KINDS: dict[str, Kind] = {"hook_result": "hook", "compaction_summary": "summary"}


def texts(content: Any) -> list[str]:
    return [content] if isinstance(content, str) else [p["text"] for p in objects(content) if name(p.get("text"))]


def judge(thread: Thread, content: Any, origin: Fields, form: Form, id: str | None) -> None:
    """Emit a message's pieces. One with no origin is from an old protocol, or was migrated from Kimi CLI."""
    parts, kind = texts(content), origin.string("kind")
    text, why = "\n".join(parts), f"its origin is {kind}"
    if not kind and text.startswith(SUMMARY):
        thread.compaction(text)
    elif not kind and parts and WRAPPED.fullmatch(parts[0]):
        thread.injected(text, "it opens with one of the harness's wrappers")
    elif kind == "user" and _SENT_BY_A_COMMAND.fullmatch(text):
        thread.injected(text, "/goal resume or /tower sends these fixed words as the user's", status="opens_turn")
    elif kind == "user" or not kind and thread.agent is None:
        _typed(thread, content, origin, form, id)
    elif kind == "shell_command" and (line := _SHELL_LINE.fullmatch(text)):
        why = "it is a shell line that the person ran"
        thread.prompt(f"!{_unescaped(line[1])}", why, "command", status="local", id=id)
    elif thread.agent and kind in ("system_trigger", ""):
        thread.emit("task", text, why=why)
    elif text:
        if origin.get("trigger") == "user-slash":
            thread.prompt(_slash_command(origin), "its origin says that the person invoked it", "command", id=id)
        shown = _unescaped(text) if kind == "shell_command" else text
        thread.emit(_KINDS.get(kind, "injected"), shown, why=why, skill=origin.name("skillName"))


def _typed(thread: Thread, content: Any, origin: Fields, form: Form, id: str | None) -> None:
    """Skills that a prompt invokes inline are loaded into its first blocks, one for each."""
    parts, skills = texts(content), origin.each("skillActivations")
    typed = parts[len(skills) :]
    if len(items(content)) > len(parts) or len(typed) > 1:
        typed = [part for part in typed if not _MEDIA_NOTE.fullmatch(part)]
    why = "its origin is the user" if origin else "it has the user's role and none of the harness's wrappers"
    thread.prompt("\n".join(typed), why, form, id=id)
    for body, skill in zip(parts, skills, strict=False):
        thread.injected(body, "a skill that the prompt invokes", skill=skill.name("skillName"))


def undelivered(thread: Thread, content: Any, id: str | None) -> None:
    """A steer that never reached the model. Its record has no origin, so a skill's body is told by its wrapper."""
    parts = texts(content)
    if typed := [part for part in parts if not _SKILL_BODY.search(part)]:
        thread.prompt("\n".join(typed), "the person sent it into a running turn", "queued", status="undelivered", id=id)
    for part in parts:
        if part not in typed:
            thread.injected(part, "a skill's body")


def _slash_command(origin: Fields) -> str:
    command = origin.name("skillName") or f"{origin.string('pluginId')}:{origin.string('commandName')}"
    return f"/{command} {origin.string('skillArgs') or origin.string('commandArgs')}".rstrip()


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
