"""The entries of one transcript, as events."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...base import paths
from ...base.times import epoch
from ...model.events import UNMARKED, Event, FileOp, Form, Kind, Marks, Usage
from ...model.evidence import Cite, Record
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import blocks_text, flatten, integer, name, number, obj, objects, string
from . import authorship, layout
from .tools import Tools, answers
from .tree import Tree

_SETTINGS = (
    "thinking_level_change", "service_tier_change", "mode_change", "reset_boundary", "ttsr_injection", "credential_pin",
    "session_init",
)  # fmt: skip
_BOOKKEEPING = ("tool_execution_start", "session_exit")
_SILENT_ABORT = "__omp.silent_abort__"
_STOPPED = re.compile(r"(?:This operation|The operation|Request) was aborted\.?")


class Transcript:
    _cite: Cite

    def __init__(self, context: Context, harness: str, agent: str | None = None) -> None:
        self._context, self._harness, self._agent = context, harness, agent
        self.tools = Tools(context.facts, harness)
        self._tree = Tree()
        self._places_session = agent is None
        self._forked_at: float | None = None
        self._worked_until = 0.0
        self._title_is_fixed = False
        self._time: float | None = None
        self._marks = UNMARKED
        self._id: str | None = None

    def child(self, agent: str, *, places_session: bool) -> Transcript:
        """A sub-agent's transcript. A fork is given copies of these too."""
        child = Transcript(self._context, self._harness, agent)
        child._forked_at, child._places_session = self._forked_at, places_session
        child.tools.spills = self.tools.spills
        return child

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        for data, cite in records:
            self._cite, self._time = cite, epoch(data.get("timestamp"))
            if data.get("type") in ("title", "session"):
                self._header(data)
                continue
            copied = self._forked_at is not None and self._time is not None and self._time < self._forked_at
            self._marks = Marks(inherited=copied)
            self._id = f"{data['id']}@{self._time}" if name(data.get("id")) else None
            if self._places_session:
                self._context.facts.saw(self._time)
            if self._tree.add(data, self._marks):
                yield self._event("rewind", "", why="this entry's parent is not the entry before it")
            yield from self._entry(data)
        self._tree.mark_abandoned()

    def _event(self, kind: Kind, text: str, **fields: Any) -> Event:
        return Event(kind, text, self._time, self._cite, agent=self._agent, marks=self._marks, **fields)

    def _header(self, data: dict[str, Any]) -> None:
        facts = self._context.facts
        if self._places_session:
            facts.cwd = facts.cwd or name(data.get("cwd"))
            facts.saw(self._time)
        if self._agent:
            return
        self._retitle(data.get("title"))
        if data["type"] == "title":  # this line is overwritten in place, so it is the newest
            self._title_is_fixed = bool(facts.title)
        if parent := name(data.get("parentSession") or data.get("branchedFrom")):
            stem = layout.stem(paths.base_name(parent))
            facts.forked_from, self._forked_at = layout.id_in(stem) or stem, self._time

    def _retitle(self, title: Any) -> None:
        if not self._agent and not self._title_is_fixed and isinstance(title, str):
            self._context.facts.title = title or None

    def _entry(self, data: dict[str, Any]) -> Iterator[Event]:
        kind = data.get("type")
        if kind == "message":
            yield from self._message(obj(data.get("message")))
        elif kind == "custom_message":
            yield from self._custom(data)
        elif kind in ("compaction", "branch_summary"):
            if kind == "compaction":
                yield self._event("compaction", "")
            summary, short = string(data.get("summary")), string(data.get("shortSummary"))
            yield self._event("summary", summary if short in summary else f"{summary}\n\n{short}")
            yield from self._usage(data)
        elif kind in ("usage", "model_usage"):
            yield from self._usage(data)
        elif kind in ("session_info", "title_change"):
            self._retitle(data.get("name", data.get("title")))
        elif kind == "model_change":
            self._note_model(data.get("modelId") or string(data.get("model")).partition("/")[2])
        elif kind in ("custom", "label", "context_edit"):
            text = flatten([data.get(key) for key in ("data", "label", "replacement")])
            if text and data.get("customType") not in _BOOKKEEPING:
                yield self._event("notice", text, why=name(data.get("customType")) or kind)
        elif kind not in _SETTINGS:
            yield self._context.unknown(kind, data, self._cite, self._time, self._agent)

    def _note_model(self, model: Any) -> None:
        if not self._agent:
            self._context.facts.model = name(model) or self._context.facts.model

    def _message(self, message: dict[str, Any]) -> Iterator[Event]:
        role = message.get("role")
        if role == "user":
            yield from self._user(message)
        elif role == "assistant":
            self._worked_until = self._time or 0
            yield from self._assistant(message)
        elif role == "toolResult":
            self._worked_until = self._time or 0
            yield from self._result(message)
        elif role in ("bashExecution", "pythonExecution"):
            yield from self._execution(message)
        elif role in ("custom", "hookMessage", "developer"):
            yield from self._custom(message)
        elif role == "fileMention":
            yield self._event("attachment", flatten(message.get("files")))
        elif role != "system":
            yield self._context.unknown(f"message/{role}", message, self._cite, self._time, self._agent)

    def _user(self, message: dict[str, Any]) -> Iterator[Event]:
        text = blocks_text(message.get("content"))
        if message.get("synthetic") is True:
            yield self._event("injected", text, why="it is marked synthetic")
        elif self._agent:
            yield self._event("task", text)
        elif message.get("attribution") not in (None, "user"):
            yield self._event("injected", text, why="it is not attributed to the user")
        else:
            typed_at = epoch(message.get("timestamp")) or self._time
            busy = message.get("steering") is True or typed_at is not None and typed_at < self._worked_until
            for kind, part, skill in authorship.pieces(text):
                if kind != "prompt":
                    yield self._event(kind, part, why="the harness put it into the prompt")
                    continue
                form: Form = "command" if skill else "queued" if busy else "prompt"
                event = self._event(kind, part, form=form, skill=skill, id=self._id, why="it is a user message")
                event.time = typed_at
                yield event

    def _custom(self, message: dict[str, Any]) -> Iterator[Event]:
        label, details = name(message.get("customType")), obj(message.get("details"))
        skill = name(details.get("name")) if label == "skill-prompt" else None
        if skill and message.get("attribution") == "user" and not self._agent:
            text = name(details.get("prompt")) or f"/skill:{skill} {string(details.get('args'))}".rstrip(" ")
            yield self._event("prompt", text, form="command", id=self._id, why="the user invoked this skill")
        why = f"it is a {label or message.get('role') or 'custom'} message"
        kind: Kind = "attachment" if label == "async-result" else "injected"
        yield self._event(kind, blocks_text(message.get("content")), skill=skill, why=why)

    def _execution(self, message: dict[str, Any]) -> Iterator[Event]:
        """A line that the person ran with ! or $. A doubled sign keeps its output from the model."""
        code = string(message.get("command", message.get("code")))
        sign = ("!" if "command" in message else "$") * (2 if message.get("excludeFromContext") is True else 1)
        yield self._event("prompt", sign + code, form="command", status="local", id=self._id, why="it is a shell line")
        yield self._event("file", "", files=(FileOp("shell", "", code),))
        if output := string(message.get("output")):
            yield self._event("injected", output, why="it is the output of the person's command")

    def _assistant(self, message: dict[str, Any]) -> Iterator[Event]:
        self._note_model(message.get("model"))
        stop, content = message.get("stopReason"), message.get("content")
        cut = (
            {"status": "partial", "why": f"the reply stopped: {stop}"} if stop in ("aborted", "error", "length") else {}
        )
        answered = False
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else objects(content):
            kind = block.get("type")
            if kind == "text" and (text := string(block.get("text"))):
                answered = True
                yield self._event("assistant", text, **cut)
            elif kind == "thinking" and (text := string(block.get("thinking"))):
                yield self._event("thinking", text)
            elif kind == "toolCall":
                answered = True
                yield self.tools.call(block, self._event("tool_call", flatten(block.get("arguments"))))
            elif kind not in ("text", "thinking", "redactedThinking", "image"):
                yield self._context.unknown(f"block/{kind}", block, self._cite, self._time, self._agent)
        yield from self._usage(message)
        if stop in ("aborted", "error"):
            yield from self._failure(message)
        elif stop == "stop" and not answered:
            yield self._event("turn_end", "", status="done", why="the model ended the turn without text")

    def _failure(self, message: dict[str, Any]) -> Iterator[Event]:
        text = string(message.get("errorMessage"))
        if "process exited before" in text:  # written on reopening a session that was killed
            yield self._event("notice", text)
        elif message["stopReason"] == "error" and not _STOPPED.fullmatch(text):
            code = re.match(r"([45]\d\d)\b", text)
            status = integer(message.get("errorStatus")) or (int(code[1]) if code else None)
            yield self._event("error", text, status=failure_ending(text, status))
        elif text != _SILENT_ABORT:
            yield self._event("interrupt", text)

    def _result(self, message: dict[str, Any]) -> Iterator[Event]:
        result = self.tools.result(message, self._event("tool_result", blocks_text(message.get("content"))))
        yield result
        details = obj(message.get("details"))
        if result.tool == "ask" and result.status == "ok":
            for form, text, why in answers(details):
                yield self._event("prompt", text, form=form, why=why, call_id=result.call_id)
        for id, outcome in self.tools.agents_without_file(result, details):
            for event in self._usage(outcome):
                event.agent, event.id = id, self._id and f"{self._id}/{id}"
                yield event

    def _usage(self, holder: dict[str, Any]) -> Iterator[Event]:
        """A request that failed or was stopped holds zeros, which stand for "not reported"."""
        usage = obj(holder.get("usage"))
        fresh, output, read, written = (
            integer(usage.get(key)) for key in ("input", "output", "cacheRead", "cacheWrite")
        )
        if fresh or output or read or written:
            cost, model = number(obj(usage.get("cost")).get("total")), name(holder.get("model"))
            counted = Usage(fresh, output, read, written, cost or None, model or self._context.facts.model)
            yield self._event("usage", "", usage=counted, id=self._id)
