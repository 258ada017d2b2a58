"""Agent transcripts: JSONL, and the older text and JSON forms."""

import re
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event
from ...model.evidence import Cite, Record
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import flatten, name, obj, objects, string
from .messages import Messages

_TURN = re.compile(rb"<user_query>.*?</user_query>|^(user|assistant):\r?$", re.MULTILINE | re.DOTALL)
_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*)((?:\n+[ \t].*)*)", re.MULTILINE)


def events(path: str, context: Context, agent: str | None = None) -> Iterator[Event]:
    messages = Messages(context, agent, results=True)
    if path.endswith(".txt"):
        yield from _from_text(path, context, messages, agent)
    elif path.endswith(".json"):
        yield from _from_document(path, context, messages, agent)
    else:
        for record in context.jsonl(path, _is_record):
            yield from _from_line(record, context, messages, agent)


def _is_record(data: dict[str, Any]) -> bool:
    return "role" in data and "message" in data or data.get("type") in ("turn_ended", "metadata")


def _from_line(record: Record, context: Context, messages: Messages, agent: str | None) -> Iterator[Event]:
    data, cite = record
    time = epoch(data.get("timestamp"))
    if data.get("role") in ("user", "assistant", "tool"):
        yield from messages.events(data["role"], obj(data.get("message")).get("content"), cite, time)
    elif data.get("type") == "turn_ended":
        yield _turn_end(data, time, cite, agent)
    elif data.get("type") == "metadata":
        if summary := string(obj(data.get("metadata")).get("overview")):
            yield Event("compaction", "", time, cite, agent=agent)
            yield Event("summary", summary, time, cite, agent=agent)
    elif data.get("role") != "system":
        yield context.unknown(data.get("type", data.get("role")), data, cite, time, agent)


def _turn_end(data: dict[str, Any], time: float | None, cite: Cite, agent: str | None) -> Event:
    status, error = data.get("status"), flatten(data.get("error"))
    if status in ("aborted", "cancelled") or re.match(r"user (?:aborted|cancell?ed)", error, re.IGNORECASE):
        return Event("interrupt", error, time, cite, agent=agent)
    if status == "error":
        return Event("error", error, time, cite, status=failure_ending(error), agent=agent)
    return Event("turn_end", "", time, cite, status="done" if status == "success" else "unknown", agent=agent)


def _from_document(path: str, context: Context, messages: Messages, agent: str | None) -> Iterator[Event]:
    document = context.document(path, ("messages",))
    if document is None:
        return
    for data, cite in document.data.get("messages", []):
        yield from messages.events(data.get("role"), string(data.get("text")), cite)
        for call in objects(data.get("toolCalls")):
            block = {"type": "tool_use", "name": call.get("toolName", call.get("name"))}
            yield from messages.events("assistant", [{**block, "input": call.get("args", call.get("input"))}], cite)
        if result := flatten(data.get("toolResult")):
            yield Event("tool_result", result, None, cite, agent=agent)
    if ended := obj(document.data.get("turnEnded")):
        yield _turn_end(ended, None, document.cite, agent)


def _from_text(path: str, context: Context, messages: Messages, agent: str | None) -> Iterator[Event]:
    found = context.blob(path)
    if found is None:
        return
    raw, whole = found
    turns = [match for match in _TURN.finditer(raw) if match[1]]
    if not turns and raw.strip():
        yield context.unknown("text without turns", raw.decode("utf-8", "replace"), whole, agent=agent)
    line, counted = 1, 0
    for turn, end in zip(turns, [*(turn.start() for turn in turns[1:]), len(raw)], strict=False):
        line, counted = line + raw.count(b"\n", counted, turn.start()), turn.start()
        cite = Cite(whole.path, line, turn.start(), raw[turn.start() : end])
        text = raw[turn.end() : end].decode("utf-8", "replace").strip()
        if turn[1] == b"user":
            yield from messages.events("user", text, cite)
        else:
            yield from _from_reply(text, cite, agent)


def _from_reply(text: str, cite: Cite, agent: str | None) -> Iterator[Event]:
    parts = [*_BLOCK.split(text), "", "", ""]
    for prose, label, head, body in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True):
        if prose.strip():
            yield Event("assistant", prose.strip(), None, cite, agent=agent)
        if label == "Tool call":
            yield Event(
                "tool_call", body.strip(), None, cite, tool=name(head.strip()), status="unrecorded", agent=agent
            )
        elif label == "Thinking":
            yield Event("thinking", (head + body).strip(), None, cite, agent=agent)
        elif label and (result := body.strip()):
            yield Event("tool_result", result, None, cite, tool=name(head.strip()), agent=agent)
