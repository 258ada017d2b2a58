"""The model's context: messages.jsonl, and its snapshots from before each rewrite."""

from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event, Usage
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.values import blocks_text, flatten, integer, name, number, obj, objects, string, without_base64
from .speech import Voice, unwrapped


def records(paths: list[str], context: Context) -> Iterator[Record]:
    """Each message once, in its oldest form: a rewrite may trim a tool's result."""
    seen: set[str] = set()
    for path in paths:
        for record in context.jsonl(path, lambda data: "message_id" in data and "message" in data):
            id = name(record.data.get("message_id")) or record.cite.sha256
            if id not in seen:
                seen.add(id)
                yield record


def events(record: Record, agent: str | None, context: Context) -> Iterator[Event]:
    message = obj(record.data.get("message"))
    voice = Voice(record.cite, epoch(message.get("timestamp")), agent)
    role, text = message.get("role"), blocks_text(message.get("content"))
    if role == "user":
        if pieces := _in_range(text, message):
            yield from voice.user(pieces, "prompt", "canonicalTextRange selects it")
        else:
            yield from voice.user(unwrapped(text), "prompt", "it is a user message, less its wrappers")
    elif role == "assistant":
        yield from _assistant(message, voice, context)
    elif role == "toolResult":
        tool, id = name(message.get("toolName")), name(message.get("toolCallId"))
        status = "error" if message.get("isError") else "ok"
        yield voice.event("tool_result", without_base64(text), tool=tool, call_id=id, status=status)
    elif role == "custom":
        yield from voice.said("injected", text, why="its role is custom")
    elif role == "compactionSummary":
        yield voice.event("compaction", "")
        yield from voice.said("summary", string(message.get("summary")))
    else:
        yield context.unknown(f"role {role}", record.data, record.cite, voice.time, agent)


def _in_range(text: str, message: dict[str, Any]) -> tuple[str, str, str] | None:
    """The offsets count UTF-16 units."""
    span, units = obj(message.get("canonicalTextRange")), text.encode("utf-16-le", "surrogatepass")
    start, end = integer(span.get("startOffset")), integer(span.get("endOffset"))
    if start is None or end is None or not 0 <= start <= end <= len(units) // 2:
        return None
    pieces = units[: start * 2], units[start * 2 : end * 2], units[end * 2 :]
    before, typed, after = (piece.decode("utf-16-le", "surrogatepass") for piece in pieces)
    return before, typed, after


def _assistant(message: dict[str, Any], voice: Voice, context: Context) -> Iterator[Event]:
    reason = message.get("stopReason")
    status = "partial" if reason in ("error", "aborted", "length") else None
    yield from voice.said("assistant", string(message.get("content")), status=status)
    for block in objects(message.get("content")):
        kind = block.get("type")
        if kind == "text":
            yield from voice.said("assistant", string(block.get("text")), status=status)
        elif kind == "thinking":
            yield from voice.said("thinking", string(block.get("thinking")))
        elif kind == "toolCall":
            yield voice.call(name(block.get("name")), name(block.get("id")), block.get("arguments"), context.facts.cwd)
        elif flatten(block):
            yield context.unknown(f"block {kind}", block, voice.cite, voice.time, voice.agent)
    tokens, model = obj(message.get("usage")), name(message.get("model"))
    input, output, read, write = counts = [
        integer(tokens.get(key)) for key in ("input", "output", "cacheRead", "cacheWrite")
    ]
    if any(counts):
        cost = number(obj(tokens.get("cost")).get("total")) or None
        yield voice.event("usage", "", usage=Usage(input, output, read, write, cost, model))
    if not voice.agent:
        context.facts.model = model or context.facts.model
    yield from voice.stop(reason, string(message.get("errorMessage")))
