"""The messages of one agent, the lead or a sub-agent, as events."""

from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import UNMARKED, Event, FileOp, Form, Kind, Marks, Usage
from ...model.evidence import Record
from ..kit import options
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import blocks_text, flatten, integer, items, name, number, obj, objects, string
from . import authorship, tools

SUMMARY = "compaction_summary"
_SILENT = ("image", "redacted_thinking")


class Thread:
    def __init__(
        self,
        context: Context,
        agent: str | None = None,
        *,
        form: Form = "prompt",
        bare_is_human: bool = False,
        forked_at: float | None = None,
    ) -> None:
        self.tasks: list[tuple[str, str | None]] = []
        """Each task that a call handed to another agent, with the call's id."""
        self._context, self._agent = context, agent
        self._form, self._bare_is_human, self._forked_at = form, bare_is_human, forked_at
        self._calls: dict[str | None, tuple[str | None, dict[str, Any], tuple[FileOp, ...]]] = {}

    def events(self, record: Record) -> Iterator[Event]:
        message = record.data
        content, metadata = message.get("content"), obj(message.get("metadata"))
        text = blocks_text(content)
        if metadata.get("kind") == SUMMARY:
            yield self._event("compaction", "", record)
            yield self._event("summary", text, record)
        elif metadata.get("displayRole") == "error":
            yield self._event("error", text, record, status=failure_ending(text))
        elif metadata.get("displayOnly") is True:
            yield self._event("notice", text, record)
        elif message.get("role") in ("user", "assistant", "tool"):
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else objects(content):
                yield from self._block(block, record)
        else:
            yield self._context.unknown(message.get("role"), message, record.cite, agent=self._agent)
        yield from self._usage(record)

    def _event(self, kind: Kind, text: str, record: Record, **fields: Any) -> Event:
        time = time_of(record)
        inherited = time is not None and self._forked_at is not None and time <= self._forked_at
        marks = Marks(inherited=True) if inherited else UNMARKED
        return Event(kind, text, time, record.cite, agent=self._agent, marks=marks, **fields)

    def _block(self, block: dict[str, Any], record: Record) -> Iterator[Event]:
        kind = block.get("type")
        if kind == "text":
            if text := string(block.get("text")):
                yield from self._text(text, record)
        elif kind == "thinking":
            if text := string(block.get("thinking")):
                yield self._event("thinking", text, record)
        elif kind == "tool_use":
            yield self._call(block, record)
        elif kind == "tool_result":
            yield from self._result(block, record)
        elif kind == "file":
            yield self._event("attachment", flatten([block.get("path"), block.get("content")]), record)
        elif kind not in _SILENT:
            yield self._context.unknown(f"block {kind}", block, record.cite, time_of(record), self._agent)

    def _text(self, text: str, record: Record) -> Iterator[Event]:
        metadata = obj(record.data.get("metadata"))
        if record.data.get("role") == "assistant":
            yield self._event("assistant", text, record)
        elif metadata.get("displayRole") in ("system", "status") or metadata.get("userRunSpan") == 0:
            yield self._event("injected", text, record, why="its metadata marks it as the harness's")
        else:
            bare_is_human = bool(self._agent) or self._bare_is_human and not metadata.get("kind")
            for kind, words, why, command in authorship.pieces(text, bare_is_human):
                if kind != "prompt":
                    yield self._event(kind, words, record, why=why)
                elif self._agent:
                    yield self._event("task", words, record)
                elif words:
                    form = "command" if command else self._form
                    yield self._event("prompt", words, record, form=form, why=why, id=name(record.data.get("id")))

    def _call(self, block: dict[str, Any], record: Record) -> Event:
        tool, id, arguments = name(block.get("name")), name(block.get("id")), block.get("input")
        files = tools.call_files(tool, arguments) if self._context.focus == "all" else ()
        self._calls[id] = (tool, obj(arguments), files)
        if task := name(obj(arguments).get("task")) or name(obj(arguments).get("prompt")):
            self.tasks.append((task, id))
        status = "question" if tool == "ask_question" else None
        skill = name(obj(arguments).get("skill")) if tool == "skills" else None
        return self._event(
            "tool_call", flatten(arguments), record, tool=tool, call_id=id, status=status, files=files, skill=skill
        )

    def _result(self, block: dict[str, Any], record: Record) -> Iterator[Event]:
        id, content = name(block.get("tool_use_id")), block.get("content")
        tool, arguments, asked = self._calls.pop(id, (name(block.get("name")), {}, ()))
        parts = tools.outcomes(content)
        status = tools.result_status(tool, block, parts)
        answer = string(content) if tool == "ask_question" and status == "ok" and self._form == "prompt" else ""
        if answer and answer != "[User dismissed the question]":
            picked = answer in items(arguments.get("options"))
            form, _, why = options.picked(answer) if picked else options.typed(answer)
            yield self._event("prompt", answer, record, form=form, why=why, id=name(record.data.get("id")))
            parts = []
        files = tools.result_files(tool, asked, parts) if self._context.focus == "all" else ()
        text = tools.result_text(parts)
        yield self._event("tool_result", text, record, tool=tool, call_id=id, status=status, files=files)
        if tool == "submit_and_exit" and status == "ok":
            yield self._event("turn_end", "", record, status="done", why="the model submitted its work")

    def _usage(self, record: Record) -> Iterator[Event]:
        metrics, model = obj(record.data.get("metrics")), name(obj(record.data.get("modelInfo")).get("id"))
        if model and not self._agent:
            self._context.facts.model = model
        if metrics:
            total, output, read, write = (
                integer(metrics.get(f"{key}Tokens")) for key in ("input", "output", "cacheRead", "cacheWrite")
            )
            cached = (read or 0) + (write or 0)
            fresh = total - cached if total is not None and total >= cached else total
            usage = Usage(fresh, output, read, write, number(metrics.get("cost")), model)
            yield self._event("usage", "", record, usage=usage, id=name(record.data.get("id")))


def time_of(record: Record) -> float | None:
    return epoch(record.data.get("ts")) or epoch(obj(record.data.get("metadata")).get("generatedAt"))
