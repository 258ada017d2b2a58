"""The records of one log, of any generation, as events."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import UNMARKED, Event, Form, Kind, Marks, Usage
from ...model.evidence import Cite, Record
from ..kit import todo_lists
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import blocks_text, flatten, integer, name, obj, objects, string
from .inbox import Inbox
from .stream import Stream
from .tools import QUESTION, Tools, answers

NEWEST_FORMAT = 4
_CHUNKS = ("assistant/chunk", "text-chunks", "reasoning-chunks", "tool-call-chunks")
_WITHOUT_OWN_TEXT = (
    "step/start", "step/end", "request/header", "request/context", "llm/retry-started", "permission/preset",
    "sandbox/mode", "approval/policy", "subagent/descriptor", "subagent/catalog", "session/title-llm-request",
    "session/end-seed", "compaction/start", "compaction/end", "compaction/prune", "system/message", "model/selection",
    "agent-preset/selected", "plan/mode", "hook/invoked", "working-directory/change", "web/deepseek-search-llm-request",
)  # fmt: skip
_NOTICES = ("feedback/", "goal/", "schedule/", "team/", "tool-workflow/")
_CRASH_REPAIRS = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")


class Log:
    _cite: Cite

    def __init__(self, context: Context, seed: int, agent: str | None = None, places_session: bool = True) -> None:
        self._context, self._seed, self._agent, self._places_session = context, seed, agent, places_session
        self.tools, self._inbox, self._stream = Tools(), Inbox(), Stream()
        self._time: float | None = None
        self._marks, self._inherited = UNMARKED, Marks(inherited=True)
        self._busy = False
        self._model: str | None = None

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        for record, cite in records:
            if record.get("type") == "session":
                self._header(record, cite)
                continue
            seq = integer(record.get("seq", record.get("seq0")))
            copied = seq is not None and seq < self._seed
            if copied and self._agent:  # a sub-agent that starts with its parent's context holds a copy of it
                continue
            self._cite, self._time = cite, epoch(record.get("time", record.get("time0")))
            self._marks = self._inherited if copied else UNMARKED
            if self._places_session:
                self._context.facts.saw(self._time)
            yield from self._record(string(record.get("type")), obj(record.get("data")), record)
        yield from self._unfinished()
        yield from self._inbox.claimed(None)
        yield from self._inbox.left()

    def _event(self, kind: Kind, text: str, **fields: Any) -> Event:
        return Event(kind, text, self._time, self._cite, agent=self._agent, marks=self._marks, **fields)

    def _header(self, header: dict[str, Any], cite: Cite) -> None:
        facts = self._context.facts
        if self._places_session:
            facts.cwd = facts.cwd or name(header.get("cwd"))
            facts.saw(epoch(header.get("createdAt")))
        if not self._agent:
            facts.forked_from = name(header.get("parentSession"))
        if (version := integer(header.get("version")) or 0) > NEWEST_FORMAT:
            self._context.note(cite, f"format {version} is newer than those known here, and was read like them")

    def _record(self, kind: str, data: dict[str, Any], record: dict[str, Any]) -> Iterator[Event]:
        replaces = obj(record.get("surfaceOp")).get("op") == "replace"
        if kind in _CHUNKS:
            self._stream.add(kind, data, self._cite)
        elif kind == "user/message":
            yield from self._user(data, replaces)
        elif kind == "assistant/message":
            yield from self._assistant(data)
        elif kind == "assistant/attempt":
            for chunk in objects(data.get("stream")):
                self._stream.add(string(chunk.get("type")), chunk, self._cite)
            yield from self._unfinished()
        elif kind.startswith(("tool/", "approval/")) and kind not in _WITHOUT_OWN_TEXT:
            yield from () if replaces else self._tool(kind, data)  # a replacement is a pruned copy of a result
        elif kind in ("turn/start", "turn/end", "llm/retry"):
            yield from self._unfinished()
            yield from self._turn(kind, data)
        elif kind == "agent/inbox/spliced":
            yield from () if self._agent else self._inbox.splice(data, self._prompt)
        elif kind not in _WITHOUT_OWN_TEXT:
            yield from self._aside(kind, data)

    def _aside(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        if kind == "session/title":
            if not self._agent:
                self._context.facts.title = name(data.get("title")) or self._context.facts.title
        elif kind == "compaction/summary":
            yield self._event("compaction", "")
            yield self._event("summary", blocks_text(data.get("summary")))
            yield from self._usage(obj(data.get("usage")), name(data.get("compactionId")), name(data.get("model")))
        elif kind == "command/run" and obj(data.get("source")).get("kind") == "user":
            text = f"/{string(data.get('name'))} {string(data.get('args')).lstrip(' ')}".rstrip(" ")
            yield self._event("prompt", text, form="command", status="local", why="it is a command from the user")
        elif kind == "command/done":
            yield self._event("notice", string(data.get("text")))
        elif kind == "todo/write":
            yield self._event("notice", "", todos=todo_lists.from_entries(data.get("todos")), why=kind)
        elif kind == "developer/message":
            yield self._event("injected", blocks_text(obj(data.get("message", data)).get("content")), why=kind)
        elif kind == "hook/result":
            yield self._event("hook", flatten(data), tool=name(data.get("point")))
        elif kind.startswith((*_NOTICES, "command/")):
            yield self._event("notice", flatten(data), why=kind)
        else:
            yield self._context.unknown(kind, data, self._cite, self._time, self._agent)

    def _prompt(self, text: str, id: str | None) -> Event:
        form: Form = "queued" if self._busy else "prompt"
        return self._event("prompt", text, form=form, id=id, why="its source is the user, in a top-level session")

    def _user(self, data: dict[str, Any], replaces: bool) -> Iterator[Event]:
        source, text = obj(data.get("source")), blocks_text(data.get("content"))
        if source.get("kind") != "user":
            if not (replaces and "compactionId" in source):  # a checkpoint repeats the summary
                origin = name(source.get("plugin")) or name(source.get("kind"))
                skill = name(source.get("name")) if source.get("kind") == "skill-invocation" else None
                yield self._event("injected", text, skill=skill, why=f"its source is {origin}")
        elif self._agent:
            yield self._event("task", text)
        else:
            event, typed = self._prompt(text, name(data.get("id"))), self._inbox.deliver(name(data.get("id")))
            event.form, event.time = (typed.form, typed.time) if typed else ("prompt", event.time)
            yield event

    def _assistant(self, data: dict[str, Any]) -> Iterator[Event]:
        message, self._stream = obj(data.get("message")), Stream()
        self._model = name(obj(message.get("source")).get("model")) or self._model
        if not self._agent:
            self._context.facts.model = self._model
        for block in objects(message.get("content")):
            kind, text = block.get("type"), string(block.get("text"))
            if kind == "text" and text:
                yield self._event("assistant", text, status="partial" if data.get("interrupted") else None)
            elif kind == "reasoning" and text:
                yield self._event("thinking", text)
            elif kind == "tool-call":
                yield self.tools.call(block.get("id"), block, self._event("tool_call", ""))
            elif kind not in ("text", "reasoning", "image"):
                yield self._context.unknown(f"block/{kind}", block, self._cite, self._time, self._agent)
        yield from self._usage(obj(data.get("usage")), name(message.get("id")), self._model)

    def _unfinished(self) -> Iterator[Event]:
        """What was streamed of a reply that never became a message."""
        stream, self._stream = self._stream, Stream()
        for kind, text, cite in stream.blocks():
            event = self._event(kind, text, status="partial", why="the log holds only a part of the reply's stream")
            event.cite = cite
            yield event
        if stream.usage:
            for event in self._usage(stream.usage[0], None, self._model):
                event.cite = stream.usage[1]
                yield event

    def _tool(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        if kind == "tool/result":
            yield from self._results(data)
        elif kind in ("approval/asked", "approval/decided"):
            self.tools.approval(data)
        elif kind in ("tool/call", "tool/code-dispatch-start", "tool/code-dispatch"):
            call_id = name(data.get("subCallId", data.get("callId")))
            if call_id not in self.tools.names:
                yield self.tools.call(call_id, data, self._event("tool_call", ""))
            if kind == "tool/code-dispatch":
                event = self._event("tool_result", blocks_text(data.get("content")))
                yield self.tools.result(call_id, data.get("isError"), data, event)
        else:
            yield self._context.unknown(kind, data, self._cite, self._time, self._agent)

    def _results(self, data: dict[str, Any]) -> Iterator[Event]:
        message = obj(data.get("message"))
        blocks = [block for block in objects(message.get("content")) if block.get("type") == "tool-result"]
        for block in blocks or [message]:
            text = blocks_text(block.get("content"))
            if obj(data.get("error")).get("code") in _CRASH_REPAIRS:
                yield self._event("notice", text, why="the harness made this result up when it repaired the log")
                continue
            call_id = block.get("toolCallId", obj(message.get("source")).get("callId"))
            result = self.tools.result(call_id, block.get("isError"), data, self._event("tool_result", text))
            yield result
            for form, words, why in answers(text) if result.tool == QUESTION else ():
                yield self._event("prompt", words, form=form, why=why, call_id=result.call_id)

    def _turn(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        self._busy = kind != "turn/end"
        reason = obj(data.get("reason"))
        end = reason.get("kind")
        if kind == "turn/end":
            yield from self._inbox.claimed(None if end == "interrupted" else "undelivered")
        if kind == "llm/retry" or end == "error":
            error = obj(data.get("failure", reason.get("error", reason.get("failure"))))
            text = string(error.get("message"))
            status = failure_ending(f"{string(error.get('code'))} {text}", integer(error.get("status")))
            yield self._event("error", text, status=status)
        elif end == "aborted":
            cause = name(obj(reason.get("reason")).get("kind"))
            why = None if cause == "user" else f"the turn was aborted; the recorded cause is {cause}"
            yield self._event("turn_end" if why else "interrupt", "", status="interrupted" if why else None, why=why)
        elif end == "interrupted":  # no person did this: the records before it say how the turn really ended
            yield self._event("notice", "", why="the harness closed this turn on finding it open after a crash")
        elif kind == "turn/end":
            status = "done" if end == "completed" else "unknown"
            yield self._event("turn_end", "", status=status, why=f"the harness recorded the turn's end as {end}")

    def _usage(self, usage: dict[str, Any], id: str | None, model: str | None) -> Iterator[Event]:
        if usage:
            keys = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
            fresh, output, read, written = (integer(usage.get(key)) for key in keys)
            yield self._event("usage", "", usage=Usage(fresh, output, read, written, model=model), id=id)
