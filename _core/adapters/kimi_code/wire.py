"""One agent's wire as events. The context log is read; the journal adds only text that an interrupt cut off."""

import re
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Agent, Event, Form, Kind, Usage
from ...model.evidence import Cite
from ..kit.context import Context
from ..kit.pieces import Piece
from ..kit.values import blocks_text, decoded, flatten, integer, items, name, obj, objects, string
from . import authorship
from .authorship import Copies, Copy
from .backups import Backups
from .tools import Call, spill_name
from .turns import Outcome, Turns

_BOOKKEEPING = re.compile(
    r"metadata|context\.(?:undone|clear|update_token_count|mark_last_user_prompt_blocked)|agent\.(?:switched|turn\.\w+)"
    r"|(?:runtime|permission|llm|token_counting|plugin|prompt|subagent|full_compaction|micro_compaction|tools|mcp|task"
    r"|plan|plan_mode|swarm_mode|tower_mode|goal|cron|interruptionReminder)\.\w+"
).fullmatch
"""State, built-in instructions, and mirror copies of what other records hold."""
_OUTCOME = ("turn.ended", "turn.cancel", "turn.step.interrupted", "turn.step.retrying", "interaction.request",
            "interaction.resolved")  # fmt: skip
_SPILL = re.compile(r"^output_path: (.+)$", re.MULTILINE)


class Wire:
    """Reads the main agent's wire, or with `agent` a sub-agent's, where all before `forked_at` is a fork's copy."""

    _cite: Cite

    def __init__(
        self, context: Context, backups: Backups, agent: str | None, headless: bool, forked_at: float | None
    ) -> None:
        self.backups, self.forked_at = backups, forked_at
        self.spills: dict[str, Event] = {}
        """The result that names each spill file."""
        self._context, self._facts, self._agent, self._headless = context, context.facts, agent, headless
        self._turns, self._outcome, self._copies = Turns(), Outcome(self._event), Copies()
        self._calls: dict[str | None, Call] = {}
        self._steers: dict[str, list[Event]] = {}
        self._given: set[str | None] = set()
        self._streamed: list[str] = []
        self._prompted = False
        self._model: str | None = None
        self._time: float | None = None

    def events(self, path: str) -> Iterator[Event]:
        for data, cite in self._context.jsonl(path, lambda data: "type" in data and "time" in data):
            self._cite, self._time = cite, epoch(data.get("time", data.get("created_at")))
            if self._agent is None:
                self._facts.saw(self._time)
            yield from self._record(string(data.get("type")), data)
        yield from self._settle()

    def _event(self, kind: Kind, text: str, why: str | None = None, status: str | None = None) -> Event:
        marks = self._turns.marks
        return Event(kind, text, self._time, self._cite, why=why, status=status, agent=self._agent, marks=marks)

    def _piece(self, piece: Piece, id: str | None) -> Event:
        event = self._event(piece.kind, piece.text, piece.why, piece.status)
        event.form, event.skill, event.id = piece.form, piece.skill, id if piece.kind == "prompt" else None
        return event

    def _record(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        if kind == "context.append_loop_event":
            yield from self._loop(obj(data.get("event")))
        elif kind == "context.append_message":
            yield from self._message(obj(data.get("message")))
        elif kind in ("turn.prompt", "turn.steer"):
            id = name(data.get("promptId")) or name(data.get("messageId"))
            yield from self._input(kind, id, data.get("input"), obj(data.get("origin")), items(data.get("promptIds")))
        elif kind == "prompt.steered":
            id = name(data.get("messageId")) or string(next(iter(items(data.get("promptIds"))), ""))
            self._steers[id] = [self._piece(piece, id or None) for piece in authorship.undelivered(data.get("content"))]
        elif kind == "agent.message.appended":
            yield from self._journal(obj(data.get("message")))
        elif kind == "usage.record":
            yield self._usage(data)
        elif kind in _OUTCOME:
            yield from self._outcome.see(kind, data)
        elif kind in ("file_history.tracked", "file_history.checkpoint"):
            yield from self.backups.noted(data, self._event("file", ""))
        else:
            yield from self._change(kind, data)

    def _change(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        facts = self._facts
        if kind == "context.apply_compaction":
            summary = data.get("summary")
            if (
                text := string(summary)
                or blocks_text(obj(summary).get("content"))
                or string(data.get("contextSummary"))
            ):
                yield self._event("summary", text)
            yield self._event("compaction", "")
        elif kind == "context.undo":
            yield from self._settle()
            self._turns.undo(integer(data.get("count")) or 0)
            yield self._event("rewind", "", "Kimi Code recorded an undo")
        elif kind == "forked":
            yield from self._settle()
            self._turns.fork()
            self.forked_at = self._time
        elif kind in ("profile.bind", "config.update", "llm.request"):
            self._model = name(data.get("model")) or name(data.get("modelAlias")) or self._model
            if self._agent is None:
                facts.model = facts.model or self._model
                facts.cwd = (
                    facts.cwd or name(obj(data.get("environmentDisclosure")).get("cwd")) or name(data.get("cwd"))
                )
        elif kind == "subagent.spawned":
            id = string(data.get("subagentId"))
            if self._agent is None and id in facts.agents and facts.agents[id].call_id is None:
                details = (name(data.get(key)) for key in ("description", "parentToolCallId", "subagentName"))
                facts.agents[id] = Agent(id, *details)
        elif not _BOOKKEEPING(kind):
            yield self._context.unknown(kind or None, data, self._cite, self._time, self._agent)

    def _settle(self) -> Iterator[Event]:
        """Close a turn: steers that it never took in, and how it ended if no record says so."""
        for id, events in self._steers.items():
            self._given.add(id)
            yield from events
        self._steers = {}
        yield from self._outcome.settle(self._calls)

    def _input(
        self, record: str, id: str | None, content: Any, origin: dict[str, Any], merged: list[Any]
    ) -> Iterator[Event]:
        text, kind = "\n".join(authorship.texts(content)), string(origin.get("kind"))
        steers = self._claim([id, *merged], content)
        if self._copies.is_second(Copy(record, id, text, kind)) or id in self._given and not steers:
            return
        steered = bool(steers) or record == "turn.steer" or origin.get("inTurn") is True
        form: Form = "queued" if steered else "headless" if self._headless and self._agent is None else "prompt"
        pieces = list(authorship.judge(content, origin, form, self._agent is not None))
        anchor = origin.get("inTurn") is not True and any(p.kind == "prompt" and not p.status for p in pieces)
        if record == "turn.prompt" or anchor and not steered:
            yield from self._settle()
            self._outcome.begin()
            self._prompted, self._streamed, self._calls = True, [], {}
        if record == "turn.prompt" or anchor:
            copied = self._agent is not None and (self._time or 0) < (self.forked_at or 0)
            self._turns.open(copied, anchor)
        if len(steers) > 1 and kind == "user":  # several steers were merged into one message
            for event in steers:
                event.status = None
            yield from steers
            pieces = [piece for piece in pieces if piece.kind != "prompt"]
        yield from (self._piece(piece, id) for piece in pieces)

    def _claim(self, ids: list[Any], content: Any) -> list[Event]:
        """The prompts of the waiting steers that a message delivers."""
        parts = authorship.texts(content)
        due = [id for id, events in self._steers.items() if id in ids or any(event.text in parts for event in events)]
        return [event for id in due for event in self._steers.pop(id) if event.kind == "prompt"]

    def _message(self, message: dict[str, Any]) -> Iterator[Event]:
        """Replies and results are whole messages only in an imported session."""
        role, content, origin = message.get("role"), message.get("content"), obj(message.get("origin"))
        if self._agent is not None and not self._prompted:
            return  # a sub-agent that starts with its parent's context
        if role == "assistant" and origin.get("kind") != "compaction_summary":
            for part in [{"type": "text", "text": content}] if isinstance(content, str) else objects(content):
                yield from self._part(part)
            for call in objects(message.get("toolCalls")):
                given = obj(call.get("function")) or call
                yield self._call(name(call.get("id")), name(given.get("name")), given.get("arguments"), None)
        elif role == "tool":
            yield from self._result(name(message.get("toolCallId")), {**message, "output": content})
        elif role != "system":
            yield from self._input("context.append_message", name(message.get("id")), content, origin, [])

    def _loop(self, step: dict[str, Any]) -> Iterator[Event]:
        kind, call_id = step.get("type"), name(step.get("toolCallId"))
        if kind == "content.part":
            yield from self._part(obj(step.get("part")))
        elif kind == "tool.call":
            yield self._call(
                call_id, name(step.get("name")), step.get("args"), name(obj(step.get("display")).get("cwd"))
            )
        elif kind == "tool.result":
            yield from self._result(call_id, obj(step.get("result")))
        elif kind == "step.end":
            self._outcome.step_ended(step)
        elif kind != "step.begin":
            yield self._context.unknown(f"loop/{kind}", step, self._cite, self._time, self._agent)

    def _part(self, part: dict[str, Any], salvaged: bool = False) -> Iterator[Event]:
        text = string(part.get("text")) or string(part.get("think"))
        if not text or salvaged and text.strip() in "".join(self._streamed):
            return
        self._streamed.append(text)
        if part.get("type") == "think":
            yield self._event("thinking", text)
        else:
            yield self._event("assistant", text, status="partial" if salvaged or self._outcome.cancelled else None)

    def _journal(self, entry: dict[str, Any]) -> Iterator[Event]:
        if obj(entry.get("meta")).get("source") == "salvaged":
            for part in objects(obj(entry.get("message")).get("content")):
                yield from self._part(part, salvaged=True)

    def _call(self, call_id: str | None, tool: str | None, arguments: Any, cwd: str | None) -> Event:
        arguments = decoded(arguments)
        call = self._calls[call_id] = Call(tool, obj(arguments))
        event = self._event("tool_call", flatten(arguments), status="question" if call.asks else None)
        event.tool, event.call_id, event.files, event.todos = tool, call_id, call.files(cwd), call.todos
        event.skill = name(call.arguments.get("skill")) if tool == "Skill" else None
        return event

    def _result(self, call_id: str | None, result: dict[str, Any]) -> Iterator[Event]:
        call, failed = self._calls.pop(call_id, Call()), result.get("isError") is True
        output = blocks_text(result.get("output")) or flatten(obj(result.get("output")))
        readable = flatten(decoded(output)) if call.tool == "AskUserQuestion" else output
        text = "\n".join(filter(None, (readable, string(result.get("note")))))
        event = self._event("tool_result", text, status=call.status(output, failed))
        event.tool, event.call_id, event.files = call.tool, call_id, call.read(output, string(result.get("note")))
        self._outcome.returned(call_id)
        if self._context.deep and (spill := _SPILL.search(output)):
            self.spills[spill_name(spill[1])] = event
        yield event
        for form, words, why in call.human_words(output, failed):
            prompt = self._piece(Piece("prompt", words, why, form), None)
            prompt.call_id = call_id
            yield prompt

    def _usage(self, data: dict[str, Any]) -> Event:
        counts = obj(data.get("usage"))
        event = self._event("usage", "")
        event.usage = Usage(
            integer(counts.get("inputOther")),
            integer(counts.get("output")),
            integer(counts.get("inputCacheRead")),
            integer(counts.get("inputCacheCreation")),
            model=name(data.get("model")) or self._model,
        )
        if self._time is not None:  # a request has no id, but a fork's copy keeps its time
            event.id = f"{self._agent}/{self._time}/{event.usage[:4]}"
        return event
