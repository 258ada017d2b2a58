"""Gemini-style message parts, which Gemini CLI and Qwen Code both store."""

import re
from collections.abc import Callable
from typing import Any, Literal

from ...model.events import Usage
from ..kit.fields import Fields
from ..kit.values import flatten, name

CANNED_REPLIES = ("Got it. Thanks for the additional context!", "Got it. Thanks for the context!")
_REFERENCED = "--- Content from referenced files ---"
_TAGS = "session_context|loaded_context|hook_context|system-reminder|qwen:user-prompt-submit-context"
WRAPPED = re.compile(rf"\s*<({_TAGS})>.*</\1>\s*", re.DOTALL)
_HOOK_PREFIX = re.compile(r"<hook_context>.*?</hook_context>\n\n(?=\S)", re.DOTALL)


def part_list(content: Any) -> list[dict[str, Any]]:
    """Content is a string, one part, or a list of either."""
    found = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else part for part in found if isinstance(part, str | dict)]


def texts(content: Any) -> list[str]:
    """The visible text parts."""
    return [part["text"] for part in part_list(content) if name(part.get("text")) and not part.get("thought")]


def text_of(content: Any) -> str:
    return "\n".join(texts(content))


def members(content: Any, key: Literal["functionCall", "functionResponse"]) -> list[Fields]:
    return [Fields(part[key]) for part in part_list(content) if isinstance(part.get(key), dict)]


def user_text(content: Any, was_typed: Callable[[str], bool]) -> tuple[str, list[str], str]:
    """What was typed, the harness's own blocks, and the files that it read for @ mentions.

    `was_typed` overrules the tags, for a person who pastes one of the harness's blocks.
    """
    parts = texts(content)
    if isinstance(content, str) and not was_typed(content):  # old releases joined the parts
        head, marker, rest = content.partition("\n" + _REFERENCED)
        parts = [head, marker, rest] if marker else parts
    cut = next((at for at, text in enumerate(parts) if at and text.strip() == _REFERENCED), len(parts))
    typed, blocks = [], []
    for text in parts[:cut]:
        if WRAPPED.fullmatch(text) and not was_typed(text):
            blocks.append(text)
        elif (hook := _HOOK_PREFIX.match(text)) and not was_typed(text):
            blocks.append(hook[0])
            typed.append(text[hook.end() :])
        else:
            typed.append(text)
    return "\n".join(typed), blocks, "\n".join(parts[cut:]).strip("\n")


def response_text(body: Any) -> str:
    if not isinstance(body, dict):
        return flatten(body)
    said = (flatten(body.get("output")), flatten(body.get("error")), text_of(body.get("content")))
    rest = flatten({key: value for key, value in body.items() if key not in ("output", "error", "content")})
    return "\n".join(text for text in (*said, rest) if text)


def usage(counts: Fields, keys: tuple[str, ...], model: str | None) -> Usage:
    """`keys` name the prompt, output, cached, thought and total counts.

    The prompt count includes the cache. Whether the output includes thoughts depends on the provider; the total tells.
    """
    prompt, output, cached, thoughts, total = map(counts.integer, keys)
    if output is not None and thoughts and total != (prompt or 0) + output:
        output += thoughts
    return Usage(None if prompt is None else max(prompt - (cached or 0), 0), output, cached, model=model)
