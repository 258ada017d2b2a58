"""Gemini-style message parts, which Gemini CLI and Qwen Code both store."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from ...model.events import Event, Usage
from ..kit.context import Context
from ..kit.pieces import Origin
from ..kit.values import flatten, integer, name, obj, string

CANNED_REPLIES = ("Got it. Thanks for the additional context!", "Got it. Thanks for the context!")
_REFERENCED = "--- Content from referenced files ---"
_TAGS = "session_context|loaded_context|hook_context|system-reminder|qwen:user-prompt-submit-context"
_WRAPPED = re.compile(rf"\s*<({_TAGS})>.*</\1>\s*", re.DOTALL)
_HOOK_PREFIX = re.compile(r"<hook_context>.*?</hook_context>\n\n(?=\S)", re.DOTALL)
_KNOWN = {"text", "thought", "thoughtSignature", "functionCall", "functionResponse", "inlineData", "fileData"}


class UserText(NamedTuple):
    """The text parts of a user message, by who wrote them."""

    typed: str
    added: list[tuple[Literal["injected", "attachment"], str]]

    def added_events(self, origin: Origin) -> Iterator[Event]:
        for kind, text in self.added:
            why = "the harness read it for an @ mention" if kind == "attachment" else "it is in the harness's own tags"
            yield origin.event(kind, text, why=why)


def part_list(content: Any) -> list[dict[str, Any]]:
    """Content is a string, one part, or a list of either."""
    found = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else part for part in found if isinstance(part, str | dict)]


def texts(content: Any) -> list[str]:
    """The visible text parts."""
    return [part["text"] for part in part_list(content) if name(part.get("text")) and not part.get("thought")]


def is_wrapped(text: str) -> bool:
    return _WRAPPED.fullmatch(text) is not None


def user_text(content: Any, was_typed: Callable[[str], bool]) -> UserText:
    """Judge each part. `was_typed` overrules the tags, for a person who pastes one of the harness's blocks."""
    parts = texts(content)
    if isinstance(content, str) and not was_typed(content):  # old releases joined the parts
        head, marker, rest = content.partition("\n" + _REFERENCED)
        parts = [head, marker, rest] if marker else parts
    cut = next((at for at, text in enumerate(parts) if at and text.strip() == _REFERENCED), len(parts))
    typed: list[str] = []
    result = UserText("", [])
    for text in parts[:cut]:
        if is_wrapped(text) and not was_typed(text):
            result.added.append(("injected", text))
        elif (hook := _HOOK_PREFIX.match(text)) and not was_typed(text):
            result.added.append(("injected", hook[0]))
            typed.append(text[hook.end() :])
        else:
            typed.append(text)
    if parts[cut:]:
        result.added.append(("attachment", "\n".join(parts[cut:]).strip("\n")))
    return result._replace(typed="\n".join(typed))


def model_text(content: Any, origin: Origin, status: str | None = None) -> Iterator[Event]:
    if thinking := "\n".join(string(part.get("text")) for part in part_list(content) if part.get("thought")).strip():
        yield origin.event("thinking", thinking)
    if (text := "\n".join(texts(content))).strip():
        yield origin.event("assistant", text, status=status)


def members(content: Any, key: Literal["functionCall", "functionResponse"]) -> list[dict[str, Any]]:
    return [part[key] for part in part_list(content) if isinstance(part.get(key), dict)]


def unknown_parts(content: Any, origin: Origin, context: Context) -> Iterator[Event]:
    for part in part_list(content):
        if part and _KNOWN.isdisjoint(part):
            yield context.unknown(f"part {next(iter(part))}", part, origin.cite, origin.time, origin.agent)


def response_text(response: dict[str, Any]) -> str:
    body = response.get("response")
    if not isinstance(body, dict):
        return flatten(body)
    said = (flatten(body.get("output")), flatten(body.get("error")), "\n".join(texts(body.get("content"))))
    rest = flatten({key: value for key, value in body.items() if key not in ("output", "error", "content")})
    return "\n".join(text for text in (*said, rest) if text)


def usage(counts: Any, keys: tuple[str, str, str, str, str], model: Any) -> Usage | None:
    """`keys` name the prompt, output, cached, thought and total counts.

    The prompt count includes the cache. Whether the output includes thoughts depends on the provider; the total tells.
    """
    prompt, output, cached, thoughts, total = (integer(obj(counts).get(key)) for key in keys)
    if prompt is None and output is None:
        return None
    if output is not None and thoughts and total != (prompt or 0) + output:
        output += thoughts
    return Usage(None if prompt is None else max(prompt - (cached or 0), 0), output, cached, model=name(model))
