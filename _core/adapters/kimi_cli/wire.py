"""wire.jsonl, the timed log of what the interface was shown, as events."""

import re
import zlib
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from ...base.times import epoch
from ...model.events import Agent, Event, Kind, Usage
from ...model.evidence import Cite
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.spans import Spans
from ..kit.values import blocks_text, decoded, flatten, integer, name, obj, string
from .tools import MakeEvent, Tools

_COMMAND = re.compile(r"/([\w-]+)(?::([\w.-]+))?(?:\s|$)")
_REACH_THE_MODEL = ("skill", "flow", "init")
_AT_ONCE = 1.0
_COUNTS = ("input_other", "output", "input_cache_read", "input_cache_creation")
_BOOKKEEPING = (
    "CompactionBegin", "HookTriggered", "HookRequest", "MCPLoadingBegin", "MCPLoadingEnd", "QuestionRequest",
    "QuestionResponse", "ToolCallRequest",
)  # fmt: skip


def is_record(data: dict[str, Any]) -> bool:
    return "timestamp" in data and "message" in data or "protocol_version" in data


def events(path: str, context: Context, agent: str | None, stored_apart: Collection[str | None]) -> Iterator[Event]:
    """A sub-agent's messages are repeated in its parent's log, and are read there unless it is `stored_apart`."""
    spans = Spans(context, path, is_record)
    threads = {agent: _Thread(context, spans, agent)}
    for data, cite in spans.records():
        time, message, speaker = epoch(data.get("timestamp")), obj(data.get("message")), agent
        if agent is None:
            context.facts.saw(time)
        while message.get("type") == "SubagentEvent":
            speaker = _subagent(obj(message.get("payload")), threads[agent].tools, context)
            message = obj(obj(message.get("payload")).get("event"))
        if data.get("type") != "metadata" and (speaker == agent or speaker not in stored_apart):
            if speaker not in threads:
                threads[speaker] = _Thread(context, spans, speaker)
            yield from threads[speaker].read(message or data, time, cite)
            spans.holding = any(thread.pieces for thread in threads.values())
    for thread in threads.values():
        yield from thread.finish()


def _subagent(payload: dict[str, Any], tools: Tools, context: Context) -> str:
    call_id = name(payload.get("parent_tool_call_id")) or name(payload.get("task_tool_call_id"))
    id = name(payload.get("agent_id")) or call_id or "subagent"
    known = context.facts.agents.get(id, Agent(id))
    if not known.call_id:
        arguments = tools.open.get(call_id, (None, {}))[1]
        kind = name(payload.get("subagent_type")) or name(arguments.get("subagent_name"))
        description = known.description or name(arguments.get("description"))
        context.facts.agents[id] = Agent(id, description, call_id, known.type or kind)
    return id


class _Thread:
    def __init__(self, context: Context, spans: Spans, agent: str | None) -> None:
        self.tools = Tools()
        self.pieces: list[tuple[str, Cite]] = []
        """The arguments so far of a call that another message cut in two."""
        self._context, self._spans, self._agent = context, spans, agent
        self._call: dict[str, Any] = {}
        self._approvals: dict[str | None, Event] = {}
        self._previous, self._previous_time = "", 0.0
        self._retry: str | None = None
        self._make: MakeEvent
        self._in_step = self._in_flow = self._local = False

    def _event(self, time: float | None, cite: Cite, kind: Kind, text: str, **fields: Any) -> Event:
        """A fork copies its parent's lines as they are, so the microsecond and the text identify an event."""
        identified = time and kind in ("prompt", "usage")
        id = f"{time}/{zlib.crc32(text.encode('utf-8', 'surrogatepass'))}" if identified else None
        return Event(kind, text, time, cite, agent=self._agent, id=id, **fields)

    def read(self, message: dict[str, Any], time: float | None, cite: Cite) -> Iterator[Event]:
        kind, payload = string(message.get("type")), obj(message.get("payload"))
        self._make = partial(self._event, time, cite)
        if kind in ("ToolCall", "StatusUpdate", "StepBegin", "StepInterrupted", "StepRetry", "TurnBegin", "TurnEnd"):
            yield from self._whole_call()
        if kind in ("ToolCall", "ToolCallPart"):
            yield from self._piece(kind, payload, time, cite)
        elif kind in ("TurnBegin", "SteerInput", "BtwBegin"):
            yield from self._input(kind, payload, time)
        elif kind in ("TurnEnd", "StepBegin", "StepInterrupted", "StepRetry", "StatusUpdate"):
            yield from self._progress(kind, payload)
        elif kind == "ToolResult":
            yield from self._result(payload)
        elif kind.startswith("Approval"):
            self._approval(kind, payload)
        elif kind not in _BOOKKEEPING:
            yield from self._content(kind, payload, message, time, cite)
        self._previous, self._previous_time = kind, time or 0

    def finish(self) -> Iterator[Event]:
        yield from self._whole_call()
        yield from list(self._approvals.values())[:1]

    def _input(self, kind: str, payload: dict[str, Any], time: float | None) -> Iterator[Event]:
        text = blocks_text(payload.get("user_input", payload.get("question")))
        command = _COMMAND.match(text) if kind == "TurnBegin" else None
        if kind == "TurnBegin":  # a flow opens turns of its own inside the person's, with no pause
            nested = self._previous == "TurnBegin" or self._in_flow and self._previous == "TurnEnd"
            self._in_flow = nested and (time or 0) - self._previous_time < _AT_ONCE
            self._local, self._in_step = bool(command and command[1] not in _REACH_THE_MODEL), False
            self._approvals.clear()
            self.tools.open.clear()
        if not text:
            return
        if self._agent is not None:
            yield self._make("task", text, why="it is in a sub-agent's thread")
        elif kind == "TurnBegin" and self._in_flow:
            yield self._make("injected", text, why="a flow opened this turn inside another")
        elif command:
            skill, status = command[2] if command[1] == "skill" else None, "local" if self._local else None
            yield self._make("prompt", text, form="command", status=status, skill=skill, why="it is a slash command")
        else:
            form, status = "queued" if kind == "SteerInput" else "prompt", "local" if kind == "BtwBegin" else None
            yield self._make("prompt", text, form=form, status=status, why=f"it is the input of a {kind}")

    def _progress(self, kind: str, payload: dict[str, Any]) -> Iterator[Event]:
        """Late releases write TurnEnd however a turn ends. It is the StatusUpdate that shows a step finished."""
        if kind == "StatusUpdate":
            if counts := obj(payload.get("token_usage")):
                fresh, output, read, written = (integer(counts.get(key)) for key in _COUNTS)
                yield self._make("usage", "", usage=Usage(fresh, output, read, written))
            self._in_step, self._retry = self._in_step and "token_usage" not in payload, None
        elif kind == "StepBegin":
            self._in_step, self._local, self._retry = True, False, None
        elif kind == "StepRetry":
            text = flatten({key: payload.get(key) for key in ("error_type", "status_code")})
            self._retry = failure_ending(text, integer(payload.get("status_code")))
            yield self._make("error", text, status=self._retry, why="a model request failed and was to be retried")
        else:
            if verdict := self._verdict(kind):
                yield self._make("turn_end", "", status=verdict[0], why=verdict[1])
            self._in_flow = self._in_flow and not verdict and self._previous != "TurnEnd"
            self._in_step = False
            self._approvals.clear()
            self.tools.open.clear()

    def _verdict(self, kind: str) -> tuple[str, str] | None:
        failed = kind == "TurnEnd" and self._previous == "StepInterrupted"
        if self._retry and (failed or kind == "StepInterrupted"):
            return self._retry, "the step was given up after its model request failed"
        if failed:
            return "net_error", "the step failed, and the error is not recorded"
        if kind == "StepInterrupted":
            return "interrupted", "the step was interrupted; the record does not say whether by the person or an error"
        if self._in_step or self.tools.open:
            return "interrupted", "the turn ended in the middle of a step, and no error is recorded"
        return None

    def _piece(self, kind: str, payload: dict[str, Any], time: float | None, cite: Cite) -> Iterator[Event]:
        if kind == "ToolCall":
            self._call = {**obj(payload.get("function")), "id": payload.get("id"), "time": time}
            self.pieces = [(string(self._call.get("arguments")), cite)]
        elif self.pieces:
            self.pieces.append((string(payload.get("arguments_part")), cite))
        else:
            yield self._context.unknown(kind, payload, cite, time, self._agent)
        if isinstance(decoded("".join(text for text, _ in self.pieces)), dict):
            yield from self._whole_call()

    def _whole_call(self) -> Iterator[Event]:
        if pieces := self.pieces:
            call, self.pieces = self._call, []
            make = partial(self._event, call["time"], self._spans.cite(pieces[0][1], pieces[-1][1]))
            arguments = "".join(text for text, _ in pieces) or call.get("arguments")
            yield self.tools.call(make, name(call["id"]), name(call.get("name")), arguments)

    def _result(self, payload: dict[str, Any]) -> Iterator[Event]:
        id, value = name(payload.get("tool_call_id")), obj(payload.get("return_value"))
        if id == self._call.get("id"):
            yield from self._whole_call()
        self._approvals = {key: event for key, event in self._approvals.items() if event.call_id != id}
        message, output = string(value.get("message")), blocks_text(value.get("output"))
        yield from self.tools.result(self._make, id, value.get("is_error") is True, message, output)

    def _approval(self, kind: str, payload: dict[str, Any]) -> None:
        if kind == "ApprovalRequest":
            why, call_id = "a request for approval has no answer", name(payload.get("tool_call_id"))
            event = self._make("turn_end", "", status="awaiting_user", why=why, call_id=call_id)
            self._approvals[name(payload.get("id"))] = event
        else:
            self._approvals.pop(name(payload.get("request_id")), None)

    def _content(
        self, kind: str, payload: dict[str, Any], message: dict[str, Any], time: float | None, cite: Cite
    ) -> Iterator[Event]:
        if kind in ("ContentPart", "TextPart", "ThinkPart"):
            if thought := name(payload.get("think")):
                yield self._make("thinking", thought)
            elif text := name(payload.get("text")):
                yield self._make("notice" if self._local else "assistant", text)
        elif kind == "CompactionEnd":
            yield self._make("compaction", "")
        elif kind == "HookResolved":
            yield self._make("hook", string(payload.get("reason")), tool=name(payload.get("event")))
        elif kind in ("Notification", "PlanDisplay", "BtwEnd"):
            texts = [payload.get(key) for key in ("title", "body", "content", "response", "error")]
            yield self._make("notice", flatten(texts), why=kind)
        else:
            yield self._context.unknown(kind or None, message, cite, time, self._agent)
