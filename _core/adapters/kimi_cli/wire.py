"""wire.jsonl, the timed log of what the interface was shown."""

import re
import zlib
from collections.abc import Collection, Iterator
from typing import Any

from ...model.events import Event, Form
from ...model.evidence import Cite, Record
from ..kit.fields import Fields
from ..kit.spans import Spans
from ..kit.thread import handles
from ..kit.values import decoded, flatten
from .conversation import Conversation

_COMMAND = re.compile(r"/([\w-]+)(?::([\w.-]+))?(?:\s|$)")
_OWN_TURN = re.compile(r"<system-reminder>\n?Background tasks .*</system-reminder>|\[Imported context from .*\]", re.S)
_UPLOADS = re.compile(r"<uploaded_files>\n.*</(?:uploaded_files|document|image|video)>\n\n\n?", re.DOTALL)
_REACH_THE_MODEL = ("skill", "flow", "init")
_ENDS_A_CALL = ("ToolCall", "StatusUpdate", "StepBegin", "StepInterrupted", "StepRetry", "TurnBegin", "TurnEnd")
_COUNTS = ("input_other", "output", "input_cache_read", "input_cache_creation")
_AT_ONCE = 1.0


class Wire(Conversation):
    """A handler is given the payload of a message."""

    ignored = (
        "CompactionBegin", "HookTriggered", "HookRequest", "MCPLoadingBegin", "MCPLoadingEnd", "QuestionRequest",
        "QuestionResponse", "ToolCallRequest",
    )  # fmt: skip
    _spans: Spans

    def begin(self) -> None:
        self._stored_apart: Collection[str | None] = ()
        self._relayed: dict[str, Wire] = {}
        self._call = Fields()
        self._pieces: list[tuple[str, Cite]] = []
        """The arguments so far of a call that another message cut in two."""
        self._open: set[str | None] = set()
        self._requests: dict[str | None, Event] = {}
        self._kind, self._previous, self._previous_time = "", "", 0.0
        self._retry: str | None = None
        self._in_step = self._in_flow = self._local = False

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "timestamp" in data and "message" in data or "protocol_version" in data

    def records(self, path: str, stored_apart: Collection[str | None]) -> Iterator[Record]:
        """A sub-agent's messages are repeated in its parent's log, and are read there unless it is `stored_apart`."""
        self._spans, self._stored_apart = Spans(self.context, path, self.is_record), stored_apart
        return self._spans.records()

    def take(self, r: Fields) -> None:
        message, speaker = r.at("message"), self.agent
        while message.get("type") == "SubagentEvent":
            speaker, message = self._subagent(message.at("payload")), message.at("payload.event")
        if speaker == self.agent and r.get("type") != "metadata":
            self._handle(message or r)
        elif speaker and speaker != self.agent and speaker not in self._stored_apart:
            if speaker not in self._relayed:
                self._relayed[speaker] = self.child(speaker)
            thread = self._relayed[speaker]
            thread.time, thread.cite, thread.out, thread._spans = self.time, self.cite, self.out, self._spans
            thread._handle(message)
        self._spans.holding = any(thread._pieces for thread in (self, *self._relayed.values()))

    def _subagent(self, payload: Fields) -> str:
        call_id = payload.name("parent_tool_call_id") or payload.name("task_tool_call_id")
        id, asked = payload.name("agent_id") or call_id or "subagent", self.asked(call_id).arguments
        self.launched(
            id, call_id, asked.name("description"), payload.name("subagent_type") or asked.name("subagent_name")
        )
        return id

    def _handle(self, message: Fields) -> None:
        self._kind, first = message.string("type"), len(self.out)
        if self._kind in _ENDS_A_CALL:
            self._whole_call()
        self.dispatch(self._kind, message.at("payload") if "payload" in message else message)
        for event in self.out[first:]:
            # A fork copies its parent's lines as they are, so the microsecond and the text identify an event.
            if event.time and event.kind in ("prompt", "usage"):
                event.id = f"{event.time}/{zlib.crc32(event.text.encode('utf-8', 'surrogatepass'))}"
        self._previous, self._previous_time = self._kind, self.time or 0

    def end(self) -> None:
        for thread in (self, *self._relayed.values()):
            thread._whole_call()
            self.out += list(thread._requests.values())[:1]

    @handles("TurnBegin")
    def on_turn(self, payload: Fields) -> None:
        """A flow opens turns of its own inside the person's, with no pause."""
        text = payload.text("user_input")
        nested = self._previous == "TurnBegin" or self._in_flow and self._previous == "TurnEnd"
        self._in_flow = nested and (self.time or 0) - self._previous_time < _AT_ONCE
        command = _COMMAND.match(text)
        self._local = bool(command and command[1] not in _REACH_THE_MODEL)
        self._close_step()
        self.new_turn()
        if self.agent:
            self._input(text)
        elif self._in_flow:
            self.injected(text, "a flow opened this turn inside another")
        elif _OWN_TURN.fullmatch(text):
            self.injected(text, "the harness opens a turn of its own with these words")
        elif command:
            skill, status = command[2] if command[1] == "skill" else None, "local" if self._local else None
            self.prompt(text, "it is a slash command", "command", status=status, skill=skill)
        else:
            self._input(text)

    @handles("SteerInput")
    def on_steer(self, payload: Fields) -> None:
        self._input(payload.text("user_input"), "queued")

    @handles("BtwBegin")
    def on_aside(self, payload: Fields) -> None:
        self._input(payload.text("question"), status="local")

    def _input(self, text: str, form: Form = "prompt", status: str | None = None) -> None:
        if uploads := _UPLOADS.match(text):
            self.emit("attachment", uploads[0], why="the web interface puts uploaded files before the prompt")
            text = text[uploads.end() :]
        if text and self.agent:
            self.emit("task", text)
        elif text:
            self.prompt(text, f"it is the input of a {self._kind}", form, status=status)

    @handles("StatusUpdate")
    def on_status(self, payload: Fields) -> None:
        """Late releases write TurnEnd however a turn ends. It is this that shows a step finished."""
        fresh, output, read, written = map(payload.at("token_usage").integer, _COUNTS)
        self.usage(None, fresh, output, read, written)
        self._in_step, self._retry = self._in_step and "token_usage" not in payload, None

    @handles("StepBegin")
    def on_step(self, payload: Fields) -> None:
        self._in_step, self._local, self._retry = True, False, None

    @handles("StepRetry")
    def on_retry(self, payload: Fields) -> None:
        text = flatten({key: payload.get(key) for key in ("error_type", "status_code")})
        why = "a model request failed and was to be retried"
        self._retry = self.error(text, payload.integer("status_code"), why=why).status

    @handles("TurnEnd", "StepInterrupted")
    def on_end(self, payload: Fields) -> None:
        if verdict := self._verdict():
            self.emit("turn_end", status=verdict[0], why=verdict[1])
        self._in_flow = self._in_flow and not verdict and self._previous != "TurnEnd"
        self._close_step()

    def _close_step(self) -> None:
        self._in_step, self._requests, self._open = False, {}, set()

    def _verdict(self) -> tuple[str, str] | None:
        stopped = self._kind == "StepInterrupted"
        failed = not stopped and self._previous == "StepInterrupted"
        if self._retry and (failed or stopped):
            return self._retry, "the step was given up after its model request failed"
        if failed:
            return "net_error", "the step failed, and the error is not recorded"
        if stopped:
            return "interrupted", "the step was interrupted; the record does not say whether by the person or an error"
        if self._in_step or self._open:
            return "interrupted", "the turn ended in the middle of a step, and no error is recorded"
        return None

    @handles("ToolCall", "ToolCallPart")
    def on_piece(self, payload: Fields) -> None:
        if self._kind == "ToolCall":
            self._call = Fields(payload.at("function"), id=payload.get("id"), time=self.time)
            self._pieces = [(self._call.string("arguments"), self.cite)]
        elif self._pieces:
            self._pieces.append((payload.string("arguments_part"), self.cite))
        else:
            self.unknown(self._kind, payload)
        if isinstance(decoded("".join(text for text, _ in self._pieces)), dict):
            self._whole_call()

    def _whole_call(self) -> None:
        if pieces := self._pieces:
            call, self._pieces = self._call, []
            self._open.add(call.name("id"))
            arguments = "".join(text for text, _ in pieces) or call.get("arguments")
            event = self.call(call.name("id"), call.name("name"), arguments)
            event.time, event.cite = call["time"], self._spans.cite(pieces[0][1], pieces[-1][1])

    @handles("ToolResult")
    def on_result(self, payload: Fields) -> None:
        id, value = payload.name("tool_call_id"), payload.at("return_value")
        if id == self._call.get("id"):
            self._whole_call()
        self._open.discard(id)
        self._requests = {key: event for key, event in self._requests.items() if event.call_id != id}
        if any(block.get("text") == "Hook blocked" for block in value.each("display")):
            self.approval(id, allowed=False, by="hook")
        self.returned(id, value.flag("is_error"), value.string("message"), value.text("output"))

    @handles("ApprovalRequest")
    def on_request(self, payload: Fields) -> None:
        call_id = payload.name("tool_call_id")
        self.approval(call_id, allowed=None, by=None)
        self.emit("turn_end", status="awaiting_user", why="a request for approval has no answer", call_id=call_id)
        self._requests[payload.name("id")] = self.out.pop()

    @handles("ApprovalResponse", "ApprovalRequestResolved")
    def on_response(self, payload: Fields) -> None:
        if (request := self._requests.pop(payload.name("request_id"), None)) and payload.name("response"):
            self.approval(request.call_id, allowed=payload["response"] != "reject", by="person")

    @handles("ContentPart", "TextPart", "ThinkPart")
    def on_content(self, payload: Fields) -> None:
        self.thinking(payload.string("think"))
        if text := payload.name("text"):
            self.emit("notice" if self._local else "assistant", text)

    @handles("CompactionEnd")
    def on_compaction(self, payload: Fields) -> None:
        self.compaction()

    @handles("HookResolved")
    def on_hook(self, payload: Fields) -> None:
        self.emit("hook", payload.string("reason"), tool=payload.name("event"))

    @handles("Notification", "PlanDisplay", "BtwEnd")
    def on_notice(self, payload: Fields) -> None:
        self.notice(payload.flat("title", "body", "content", "response", "error"), self._kind)
