"""context.jsonl and its earlier copies: what the model saw. They have no times, and they overlap."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from ...containers.reader import Reader
from ...model.events import Event, Kind
from ...model.evidence import Cite, Record
from ..kit.context import Context
from ..kit.values import blocks_text, flatten, name, obj, objects, string
from .tools import MakeEvent, Tools

_SUMMARY = "<system>Previous context has been compacted."
_CHECKPOINT = re.compile(r"<system>CHECKPOINT \d+</system>")
_INJECTED = re.compile(r"\s*<(system|system-reminder|notification)(?: [^>]*)?>.*</\1>\s*", re.DOTALL)
_RESULT = re.compile(r"<system>(ERROR: )?(.*?)</system>\n?", re.DOTALL)


def messages(paths: list[str], reader: Reader) -> Iterator[Record]:
    """Each message once. A new file opens with what it kept of the one before, perhaps behind a summary."""
    earlier: set[int] = set()
    for path in paths:
        here, overlapping = set(), True
        for record in reader.jsonl(path, lambda data: "role" in data):
            if not string(record.data.get("role")).startswith("_"):
                here.add(key := hash(flatten(record.data)))
                if overlapping and key in earlier:
                    continue
                overlapping = overlapping and is_summary(record)
                yield record
        earlier = here


def is_summary(record: Record) -> bool:
    return blocks_text(record.data.get("content")).startswith(_SUMMARY)


def events(records: Iterable[Record], context: Context, agent: str | None) -> Iterator[Event]:
    tools = Tools()
    for record in records:
        data, make = record.data, partial(_event, record.cite, agent)
        role, text = data.get("role"), blocks_text(data.get("content"))
        if is_summary(record):
            yield make("summary", text, why="it opens with the harness's words for a summary")
        elif role == "user":
            yield from _user(make, data.get("content"), agent)
        elif role == "assistant":
            yield from _assistant(make, data, text, tools)
        elif role == "tool":
            head = _RESULT.match(text)
            failed, message, output = (bool(head[1]), head[2], text[head.end() :]) if head else (False, "", text)
            yield from tools.result(make, name(data.get("tool_call_id")), failed, message, output)
        elif role != "system":
            yield context.unknown(role, data, record.cite, None, agent)


def _event(cite: Cite, agent: str | None, kind: Kind, text: str, **fields: Any) -> Event:
    return Event(kind, text, None, cite, agent=agent, **fields)


def _user(make: MakeEvent, content: Any, agent: str | None) -> Iterator[Event]:
    """A message that opens with a wrapped part is the harness's throughout: an import puts plain parts after one."""
    text = blocks_text(content)
    first = next(filter(None, (string(part.get("text")) for part in objects(content))), text)
    if not text or _CHECKPOINT.fullmatch(text):
        return
    if wrapped := _INJECTED.fullmatch(first):
        yield make("injected", text, why=f"it is wrapped in <{wrapped[1]}>")
    elif agent:
        yield make("task", text, why="it is in a sub-agent's thread")
    else:
        yield make("prompt", text, form="prompt", why="no wrapper shows another author")


def _assistant(make: MakeEvent, data: dict[str, Any], text: str, tools: Tools) -> Iterator[Event]:
    for part in objects(data.get("content")):
        if thought := name(part.get("think")):
            yield make("thinking", thought)
    if text:
        yield make("assistant", text)
    for call in objects(data.get("tool_calls")):
        function = obj(call.get("function"))
        yield tools.call(make, name(call.get("id")), name(function.get("name")), function.get("arguments"))
