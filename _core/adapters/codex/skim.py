"""A rollout's records, without parsing the lines that a question does not need.

Nearly all bytes are the model's output, tool results and their UI copies, and each line names its type in its first
bytes. A line is skipped only if those prove it to be one such record, and it is closed and alone on its line.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ...base.times import epoch
from ...containers import fs
from ...containers.reader import Reader
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.values import obj
from .layout import Rollout

_OPENING = b'{"timestamp":"'
_HEAD = rb'\{"timestamp":"(\d{4}-[-\d]{5}T[:.\d]{12}Z)",(?:"ordinal":\d+,)?"type":"'
_UI = rb'event_msg","payload":\{"type":"'
_ITEM = rb'item_completed",(?:"\w+":"[^"]*",)*+"item":\{"type":"'
_ROUTINE = re.compile(
    _HEAD + rb'(?:response_item","payload":\{"type":"(?:(function_call|custom_tool_call)|reasoning|function_call_output'
    rb'|custom_tool_call_output|message",(?:"id":"[^"]*",)?"role":"assistant)|(token_usage_record|' + _UI
    + rb"token_count)|" + _UI + rb"(?:agent_message|agent_reasoning|exec_command_end|patch_apply_end|mcp_tool_call_end|"
    + _ITEM + rb'(?:AgentMessage|Reasoning|CommandExecution|FileChange|McpToolCall)))"'
).match  # fmt: skip
_PROMPT = re.compile(_HEAD + _UI + rb"(?:user_message|" + _ITEM + rb'UserMessage)"').match
_FOLLOWED = re.compile(rb"spawn_agent|request_user_input").search


def is_record(data: dict[str, Any]) -> bool:
    return "payload" in data and "type" in data or "record_type" in data


def skippable(rollouts: list[Rollout], context: Context) -> list[float]:
    """For each of a thread's files, the offset up to which routine lines may go unparsed."""
    if not context.shortcuts or context.deep or not rollouts:
        return [0] * len(rollouts)
    if context.focus != "ending":
        return [float("inf")] * len(rollouts)
    last = _last_turn(rollouts[-1].path)
    return [*[float("inf") if last else 0] * (len(rollouts) - 1), last]


def _last_turn(path: str) -> int:
    """Where the last prompt stands; 0 if there is none, or if a rollback follows it."""
    start = offset = 0
    for raw in Reader().lines(fs.stored(path)):
        if _PROMPT(raw) and _whole(raw):
            start = offset
        elif raw.find(b'"thread_rolled_back"', 0, 200) >= 0:
            start = 0
        offset += len(raw)
    return start


def _whole(raw: bytes) -> bool:
    return raw.endswith(b"}}\n") and raw.find(_OPENING, 1) < 0 and b"\0" not in raw


def records(path: str, context: Context, until: float, careful: Callable[[], bool], dated: bool) -> Iterator[Record]:
    """Nothing is skipped while `careful` holds. With `dated`, skipped lines still widen the session's span."""
    if path.endswith(".json"):
        yield from _document(path, context)
        return
    path, usage = fs.stored(path), context.focus == "usage"
    earliest, latest, end = b"~", b"", 0
    for number, raw in enumerate(context.lines(path), 1):
        offset, end = end, end + len(raw)
        head = _ROUTINE(raw) if offset < until else None
        if head and not (usage and head[3] or head[2] and _FOLLOWED(raw) or careful()) and _whole(raw):
            earliest, latest = min(earliest, head[1]), max(latest, head[1])
        else:
            yield from context.parse(path, number, offset, raw, is_record)
    for time in (earliest, latest) if dated else ():
        context.facts.saw(epoch(time.decode()))


def _document(path: str, context: Context) -> Iterator[Record]:
    """The first, TypeScript, releases wrote one document: {session, items}."""
    if document := context.document(path, ("items",)):
        yield Record({"id": None, **obj(document.data.get("session"))}, document.cite)
        listed = document.data.get("items")
        yield from (item for item in listed if isinstance(item, Record)) if isinstance(listed, list) else ()
