"""An assistant message: its text, its calls and their results, its tokens, and how it ended."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...base.paths import base_name
from ...base.times import epoch
from ...containers import fs
from ...model.events import Event, Kind, Usage
from ...model.evidence import Record
from ...model.stores import Store
from ..kit.failures import failure_ending
from ..kit.values import flatten, integer, name, number, obj, string
from . import tools
from .layout import data_folder

if TYPE_CHECKING:
    from .messages import Message
    from .thread import Thread

_CONTENT = ("text", "reasoning", "tool")
_STOPPED = re.compile(r"abort|interrupt|cancel", re.IGNORECASE)
_FOR_PROMPTS = (*tools.TELLING, b"compaction")
_FOR_USAGE = (*_FOR_PROMPTS, b"step-finish")
_FINISHED = ("stop", "completed", "end_turn")


def events(thread: Thread, message: Message, whole: bool) -> Iterable[Event]:
    """Unless the reply is wanted `whole`, only the parts that the focus needs are parsed."""
    context, info = thread.context, message.info
    if whole or is_summary(info):
        return _Reply(thread, message, message.parts(()), skimmed=False).events()
    counting = context.focus == "usage"
    parts = message.parts(_FOR_USAGE if counting else _FOR_PROMPTS)
    if info.get("error") or info.get("finish") == "failed" or any(p.data.get("type") != "step-finish" for p in parts):
        return _Reply(thread, message, parts, skimmed=True).events()
    return _usage(thread, message, parts) if counting else ()


def _end(message: Message) -> float | None:
    return epoch(obj(message.info.get("time")).get("completed")) or message.time


def _usage(thread: Thread, message: Message, parts: list[Record]) -> list[Event]:
    """A step-finish repeats its message's tokens, and a message of several steps has only the last step's."""
    steps = [part for part in parts if part.data.get("type") == "step-finish"]
    for records in (steps, [(message.info, message.cite)]):
        counted = [(usage, cite) for data, cite in records if (usage := thread.usage(data, model(message.info)))]
        if counted:
            return [thread.event("usage", "", _end(message), cite, usage=usage) for usage, cite in counted]
    return []


class _Reply:
    def __init__(self, thread: Thread, message: Message, parts: list[Record], skimmed: bool) -> None:
        self._thread, self._message, self._info = thread, message, message.info
        self._parts, self._skimmed = _in_order(parts), skimmed
        self._end = _end(message)
        self._content = [
            part for part in self._parts if part.data.get("type") == "tool" or string(part.data.get("text"))
        ]

    def events(self) -> Iterator[Event]:
        thread, steps = self._thread, _steps(self._parts)
        for step in steps:
            if thread.snapshots:
                yield from thread.snapshots.before(step, self._message, thread.event)
            yield from self._step(step)
            if thread.snapshots:
                yield from thread.snapshots.after(step, self._end, thread.event)
        yield from _usage(thread, self._message, self._parts)
        yield from self._verdict()

    def _step(self, parts: list[Record]) -> Iterator[Event]:
        """A call and its result are one part. A step's calls were all made before any result was seen."""
        results: list[Event] = []
        for part in parts:
            kind, text = part.data.get("type"), string(part.data.get("text"))
            if kind == "tool":
                call, *answers = self._tool(part)
                results += answers
                yield call
            elif kind not in _CONTENT:
                yield from self._thread.other_part(part, self._message)
            elif text:
                if is_over(self._info) and self._info.get("finish") != "tool-calls":
                    yield from results
                    results = []
                yield self._text(part, text)
        yield from results

    def _text(self, part: Record, text: str) -> Event:
        time = epoch(obj(part.data.get("time")).get("start")) or self._message.time
        kind: Kind = "summary" if is_summary(self._info) else "assistant"
        if part.data.get("type") == "reasoning":
            kind = "thinking"
        cut = self._info.get("error") or not is_over(self._info) or self._info.get("finish") == "length"
        status = "partial" if cut and kind == "assistant" and part is self._content[-1] else None
        return self._thread.event(kind, text, time, part.cite, status=status)

    def _tool(self, part: Record) -> Iterator[Event]:
        thread, state = self._thread, obj(part.data.get("state"))
        tool, id = name(part.data.get("tool")), name(part.data.get("callID")) or part.cite.sha256[:16]
        call = tools.Call(tool, state, name(obj(self._info.get("path")).get("cwd")) or thread.context.facts.cwd)
        start = epoch(obj(state.get("time")).get("start")) or self._message.time
        end = epoch(obj(state.get("time")).get("end")) or start
        if child := call.child():
            thread.launches.setdefault(child, id)
        files = call.files() if thread.context.focus == "all" or thread.context.deep and tool == "edit" else ()
        yield thread.event(
            "tool_call", call.text(), start, part.cite, tool=tool, call_id=id, files=files, todos=call.todos(),
            skill=call.skill(), status="question" if call.is_question() else None,
        )  # fmt: skip
        output = "" if thread.context.focus in ("prompts", "usage") else call.output()
        if status := call.status():
            yield thread.event("tool_result", output, end, part.cite, tool=tool, call_id=id, status=status)
        elif output:
            yield thread.event("spill", output, end, part.cite, call_id=id, why="the output of an unfinished call")
        for form, text, why in call.human_words():
            yield thread.event("prompt", text, end, part.cite, form=form, why=why, call_id=id)
        for path in thread.spills(id, state) if thread.context.deep else ():
            if not fs.exists(path):
                thread.context.note(path, "this whole output of a call is no longer stored; its cut form was read")
                continue
            for event in thread.context.spill(path, end, id, thread.agent):
                event.marks = thread.marks
                yield event

    def _verdict(self) -> Iterator[Event]:
        event, info, cite = self._thread.event, self._info, self._message.cite
        if error := info.get("error"):
            text, ending = error_text(error), error_ending(error)
            if ending == "interrupted":
                yield event("interrupt", text, self._end, cite)
            else:
                yield event("error", text, self._end, cite, status=ending)
        elif info.get("finish") == "failed":
            yield event("error", "", self._end, cite, status="net_error")
        elif not self._content and not self._skimmed and not is_summary(info) and not self._only_markers():
            ending = "done" if info.get("finish") in _FINISHED else "unanswered"
            yield event("turn_end", "", self._end, cite, status=ending, why="the last request left no text and no call")

    def _only_markers(self) -> bool:
        """ZCode files a change of model or a compaction as an assistant message."""
        return any(part.data.get("type") in ("timeline", "compaction") for part in self._parts)


def _in_order(parts: list[Record]) -> list[Record]:
    """Where every content part has a blockIndex, that is their order."""
    places = [index for index, part in enumerate(parts) if part.data.get("type") in _CONTENT]
    if any(integer(parts[place].data.get("blockIndex")) is None for place in places):
        return parts
    content = dict(zip(places, sorted(places, key=lambda place: parts[place].data["blockIndex"]), strict=True))
    return [parts[content.get(index, index)] for index in range(len(parts))]


def _steps(parts: list[Record]) -> list[list[Record]]:
    steps: list[list[Record]] = []
    for part in parts:
        if not steps or part.data.get("type") == "step-start":
            steps.append([])
        steps[-1].append(part)
    return steps


def is_summary(info: dict[str, Any]) -> bool:
    return info.get("summary") is True or "compaction" in (info.get("agent"), info.get("mode"))


def is_over(info: dict[str, Any]) -> bool:
    times = obj(info.get("time") or obj(info.get("metadata")).get("time"))
    return bool(times.get("completed") or info.get("finish") or info.get("error"))


def model(info: dict[str, Any]) -> str | None:
    return name(info.get("modelID")) or name(info.get("modelId"))


def error_text(error: Any) -> str:
    """Response headers are left out: they can hold cookies."""
    fields = {**obj(error), **obj(obj(error).get("data"))}
    label = string(obj(error).get("name")) or string(fields.get("type"))
    parts = (string(error), string(fields.get("message")) or label, string(fields.get("responseBody")))
    return "\n".join(dict.fromkeys(filter(None, parts)))


def error_ending(error: Any) -> str:
    fields = {**obj(obj(error).get("data")), **obj(error)}
    labels = flatten([fields.get("name"), fields.get("type"), fields.get("code")])
    if _STOPPED.search(labels):
        return "interrupted"
    status = integer(fields.get("statusCode")) or integer(fields.get("status"))
    return failure_ending(f"{labels}\n{error_text(error)}", status)


def usage(data: dict[str, Any], model: str | None, early: bool) -> Usage | None:
    """None for the zeros that a request keeps until it ends.

    Releases differ on whether `output` holds the reasoning tokens. `total` tells; the `early` ones, which have none,
    mostly include them.
    """
    tokens = obj(data.get("tokens"))
    cache = obj(tokens.get("cache"))
    counts = [
        integer(value) for value in (tokens.get("input"), tokens.get("output"), *map(cache.get, ("read", "write")))
    ]
    reasoning, total = integer(tokens.get("reasoning")) or 0, integer(tokens.get("total"))
    if not any(counts) and not reasoning:
        return None
    input, output, read, write = counts
    included = total == sum(filter(None, counts)) if total else early
    if reasoning and not (included and reasoning <= (output or 0)):
        output = (output or 0) + reasoning
    return Usage(input, output, read, write, number(data.get("cost")) or None, model)


def spill_paths(store: Store, state: dict[str, Any]) -> list[str]:
    metadata = obj(state.get("metadata"))
    said = re.search(r"Full output saved to: (.+)", string(state.get("output"))) if metadata.get("truncated") else None
    file = base_name(string(metadata.get("outputPath")) or (said[1].strip() if said else ""))
    return [os.path.join(data_folder(store), "tool-output", file)] if re.fullmatch(r"\w[\w.-]*", file) else []
