"""Records under the assistant's label: replies, calls, failed requests and usage."""

from collections.abc import Iterator
from typing import Any

from ...model.events import Event, Usage
from ...model.evidence import Record
from ..kit.failures import failure_ending
from ..kit.pieces import Piece
from ..kit.values import blocks_text, flatten, integer, name, number, obj, objects, string
from . import tools
from .thread import Thread


class AssistantRecords(Thread):
    def _assistant(self, record: Record) -> Iterator[Event]:
        data = record.data
        message = obj(data.get("message"))
        content, model = message.get("content", data.get("content")), name(message.get("model"))
        if self._queue.entries:
            yield from self._queue.flush("remove")
        if data.get("isApiErrorMessage") is True:
            text = blocks_text(content)
            ending = failure_ending(f"{string(data.get('error'))} {text}", integer(data.get("apiErrorStatus")))
            yield self._event(Piece("error", text, "", status=ending), record)
            return
        if model == "<synthetic>":
            yield self._event(Piece("notice", blocks_text(content), "the harness wrote it"), record)
            return
        if self._agent is None:
            self.facts.model = self.facts.model or model
        if self.context.focus != "usage" or not self.context.shortcuts:
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else objects(content):
                yield from self._block(block, record, message)
        if self.context.focus in ("usage", "all") and (usage := obj(message.get("usage"))):
            yield self._usage(usage, model, record, name(message.get("id")) or name(data.get("requestId")))

    def _block(self, block: dict[str, Any], record: Record, message: dict[str, Any]) -> Iterator[Event]:
        kind, cite, agent, marks = block.get("type"), record.cite, self._agent, self._marks
        if kind == "text":
            unfinished = record.data.get("isAbortedMidStream") or message.get("stop_reason") in (
                "tool_use",
                "max_tokens",
            )
            if text := string(block.get("text")):
                yield Event(
                    "assistant",
                    text,
                    self._time,
                    cite,
                    status="partial" if unfinished else None,
                    agent=agent,
                    marks=marks,
                )
        elif kind == "thinking":
            if text := string(block.get("thinking")):
                yield Event("thinking", text, self._time, cite, agent=agent, marks=marks)
        elif kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
            tool, call_id, arguments = name(block.get("name")), name(block.get("id")), obj(block.get("input"))
            files = tools.call_files(tool, arguments, name(record.data.get("cwd")))
            self._calls[call_id] = (tool, files or tools.asked_read(tool, arguments))
            yield Event(
                "tool_call", flatten(block.get("input")), self._time, cite, tool=tool, call_id=call_id, agent=agent,
                marks=marks, status="question" if tool in ("AskUserQuestion", "ExitPlanMode") else None, files=files,
                skill=name(arguments.get("skill")) if tool == "Skill" else None, todos=tools.todos(tool, arguments),
            )  # fmt: skip
        elif string(kind).endswith("_tool_result"):
            call_id = name(block.get("tool_use_id"))
            yield Event(
                "tool_result",
                tools.result_text(block),
                self._time,
                cite,
                status="ok",
                call_id=call_id,
                agent=agent,
                marks=marks,
            )
        elif kind != "redacted_thinking":
            yield self.context.unknown(f"assistant/{kind}", block, cite, self._time, agent)

    def _usage(self, usage: dict[str, Any], model: str | None, record: Record, id: str | None) -> Event:
        counts = Usage(
            integer(usage.get("input_tokens")),
            integer(usage.get("output_tokens")),
            integer(usage.get("cache_read_input_tokens")),
            integer(usage.get("cache_creation_input_tokens")),
            number(record.data.get("costUSD")),
            model,
        )
        return Event("usage", "", self._time, record.cite, usage=counts, id=id, agent=self._agent, marks=self._marks)
