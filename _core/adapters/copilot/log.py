"""The records of events.jsonl, as events. Sub-agents write to the same file."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Agent, Event, FileOp, Form, Kind, Marks, Usage
from ...model.evidence import Cite, Record
from ..kit import options
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import flatten, integer, items, name, obj, objects, string
from . import usage
from .backups import Backups
from .tools import Tools

_WITHOUT_OWN_TEXT = (
    "system.message", "model.", "assistant.turn_", "assistant.intent", "assistant.usage", "permission.requested",
    "session.permissions_changed", "session.mode_", "session.plan_changed", "session.context_changed",
    "session.compaction_start", "session.truncation", "session.usage_", "session.workspace_file_changed",
    "session.remote_steerable_changed", "session.binary_asset", "session.idle", "session.context_cleared",
    "session.session_limits_changed", "session.auto_mode_resolved", "subagent.configured", "subagent.completed",
    "subagent.selected", "subagent.deselected", "hook.start", "tool_search.", "user_input.", "external_tool.",
)  # fmt: skip
_FAILED_REQUESTS = ("query", "rate_limit", "quota", "authentication", "authorization", "policy", "context_limit")
_CLOCK = re.compile(r"<current_datetime>[^<]*</current_datetime>")


class Log:
    _cite: Cite

    def __init__(self, context: Context, session_id: str, backups: Backups) -> None:
        self._context, self._session_id, self._backups = context, session_id, backups
        self._tools, self._ledger = Tools(), usage.Ledger()
        self._turns: list[tuple[str | None, Marks]] = [(None, Marks())]
        """Each prompt's id, with the marks of all that follows it."""
        self._time: float | None = None
        self._last_work: float | None = None
        self._agent: str | None = None
        self._id: str | None = None
        self._thoughts: dict[str | None, str] = {}
        self._skills: set[str | None] = set()

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        for record, self._cite in records:
            data = obj(record.get("data"))
            self._time, self._id = epoch(record.get("timestamp")), name(record.get("id"))
            self._agent = name(record.get("agentId")) or name(data.get("parentToolCallId"))
            self._context.facts.saw(self._time)
            kind = string(record.get("type"))
            if kind.startswith(("assistant.", "tool.execution")):
                self._last_work = self._time
            yield from self._record(kind, data)
        yield from self._backups.after_turn(self._last_work)
        yield from self._ledger.end_run()

    def _event(self, kind: Kind, text: str, **fields: Any) -> Event:
        return Event(kind, text, self._time, self._cite, agent=self._agent, marks=self._turns[-1][1], **fields)

    def _usage(self, counted: Usage, suffix: str = "") -> Event:
        return self._event("usage", "", usage=counted, id=self._id and self._id + suffix)

    def _record(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        if kind == "user.message":
            yield from self._user(data)
        elif kind == "assistant.message":
            yield from self._assistant(data)
        elif kind == "assistant.reasoning":
            yield from self._thinking(string(data.get("content")))
        elif kind.startswith("tool.") or kind == "permission.completed":
            yield from self._tool(kind, data)
        elif kind == "session.usage_record":
            yield self._ledger.request(self._usage(usage.counted(obj(data.get("usage")))))
        elif kind in ("session.start", "session.resume", "session.shutdown"):
            yield from self._run(data)
        elif kind == "abort":
            yield self._abort(name(data.get("reason")))
        elif kind == "session.error":
            yield self._error(data)
        elif not kind.startswith(_WITHOUT_OWN_TEXT):
            yield from self._aside(kind, data)

    def _aside(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        facts = self._context.facts
        if kind in ("session.info", "session.warning"):
            yield self._event("notice", string(data.get("message")))
            if data.get("infoType") == "fork":
                self._fork(string(data.get("message")))
        elif kind == "session.compaction_complete":
            yield from self._compaction(data)
        elif kind == "session.model_change":
            facts.model = facts.model if self._agent else name(data.get("newModel")) or facts.model
        elif kind == "session.title_changed":
            facts.title = name(data.get("title")) or facts.title
        elif kind == "session.snapshot_rewind":
            yield self._rewind(data)
        elif kind == "session.task_complete" and data.get("success") is not False:
            yield self._event("turn_end", "", status="done", why="the agent declared its task complete")
        elif kind == "subagent.started":
            call_id = name(data.get("toolCallId"))
            if id := self._agent or call_id:
                facts.agents[id] = Agent(id, name(data.get("agentDescription")), call_id, name(data.get("agentName")))
        elif kind == "system.notification":
            yield self._event("injected", string(data.get("content")), why="it is a system notification")
        elif kind == "skill.invoked":
            skill = name(data.get("name"))
            loaded = None if skill in self._skills else skill  # the call to the skill tool has counted it
            self._skills.discard(skill)
            yield self._event("injected", string(data.get("content")), skill=loaded, why="it is a skill's body")
        elif kind == "hook.end":
            yield self._event("hook", flatten([data.get("output"), data.get("error")]), tool=name(data.get("hookType")))
        elif kind.startswith(("subagent.failed", "session.handoff", "session.schedule_", "session.task_complete")):
            yield self._event("notice", flatten(data), why=kind)
        else:
            yield self._context.unknown(kind, data, self._cite, self._time, self._agent)

    def _run(self, data: dict[str, Any]) -> Iterator[Event]:
        """The start or the end of one run of the program."""
        facts, place = self._context.facts, obj(data.get("context"))
        facts.cwd, facts.branch = facts.cwd or name(place.get("cwd")), name(place.get("branch")) or facts.branch
        facts.version = name(data.get("copilotVersion")) or facts.version
        facts.model = name(data.get("selectedModel")) or facts.model
        for counted in self._ledger.growth(obj(data.get("modelMetrics"))):
            yield self._usage(counted, f"/{counted.model}")
        yield from self._ledger.end_run()

    def _fork(self, sentence: str) -> None:
        """This sentence is the only link. A fork of a fork holds two, and all before the last is a copy."""
        if sentence.startswith("Forked from"):
            ids = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", sentence)
            bracketed = [id for id in ids if f"({id})" in sentence] or ids
            self._context.facts.forked_from = next((id for id in bracketed if id != self._session_id), None)
            for _, marks in self._turns:
                marks.inherited = True
            self._turns.append((None, Marks()))

    def _rewind(self, data: dict[str, Any]) -> Event:
        ids = [id for id, _ in self._turns]
        removed = set(map(name, items(data.get("eventIds")))) - {None}
        if not removed and (first := name(data.get("upToEventId"))) and first in ids:
            removed = set(ids[ids.index(first) :])
        for id, marks in self._turns:
            marks.abandoned = marks.abandoned or id in removed
        self._turns.append((None, Marks()))
        return self._event("rewind", "")

    def _user(self, data: dict[str, Any]) -> Iterator[Event]:
        text, source = string(data.get("content")), name(data.get("source"))
        if not self._agent and (data.get("delivery") != "steering" or self._backups.has(self._id)):
            yield from self._backups.after_turn(self._last_work)
        if self._agent:
            yield self._event("injected" if (source or "").startswith("skill") else "task", text)
        elif source not in (None, "user") or data.get("isAutopilotContinuation") is True:
            yield self._event("injected", text, why=f"its source is {source or 'the autopilot'}")
        else:
            self._turns.append((self._id, Marks()))
            form: Form = "queued" if data.get("delivery") in ("steering", "queued") else "prompt"
            yield self._event("prompt", text, form=form, id=self._id, why="it is a user message with no other source")
        for attachment in objects(data.get("attachments")):
            yield self._event("attachment", flatten(attachment))
        if added := _CLOCK.sub("", string(data.get("transformedContent")), 1).replace(text, "", 1).strip():
            yield self._event("injected", added, why="the harness added it to the prompt")
        yield from self._backups.before_turn(self._id, self._time, self._turns[-1][1])

    def _thinking(self, text: str) -> Iterator[Event]:
        """Some releases store it both as a record of its own and on the message."""
        if text and self._thoughts.pop(self._agent, None) != text:
            self._thoughts[self._agent] = text
            yield self._event("thinking", text)

    def _assistant(self, data: dict[str, Any]) -> Iterator[Event]:
        text, requests, model = string(data.get("content")), objects(data.get("toolRequests")), name(data.get("model"))
        if model and not self._agent:
            self._context.facts.model = model
        yield from self._thinking(string(data.get("reasoningText")))
        if text:
            yield self._event("assistant", text)
        elif not requests:
            yield self._event("turn_end", "", status="done", why="the model ended the turn without text")
        for request in requests:
            yield self._call(request.get("toolCallId"), request.get("name"), request.get("arguments"))
        if output := integer(data.get("outputTokens")):
            self._ledger.reply(self._usage(Usage(output=output, model=model or self._context.facts.model)))

    def _call(self, call_id: Any, tool: Any, arguments: Any) -> Event:
        event = self._tools.call(call_id, tool, arguments, self._event("tool_call", ""))
        self._skills.add(event.skill)
        return event

    def _tool(self, kind: str, data: dict[str, Any]) -> Iterator[Event]:
        call_id = name(data.get("toolCallId"))
        words: Iterable[options.Said] = ()
        if kind == "tool.user_requested":
            self._tools.names[call_id] = None
            command = string(obj(data.get("arguments")).get("command"))
            yield self._event("prompt", f"!{command}", form="command", status="local", id=self._id, why=kind)
            yield self._event("file", "", files=(FileOp("shell", "", command),))
        elif kind == "tool.execution_start" and call_id not in self._tools.names:
            yield self._call(call_id, data.get("toolName"), data.get("arguments"))
        elif kind == "permission.completed":
            words = list(self._tools.permission(data))
        elif kind == "tool.execution_complete":
            result = self._tools.result(data, self._event("tool_result", ""))
            own = data.get("isUserRequested") is True
            yield (
                self._event("injected", result.text, why="it is the output of the person's command") if own else result
            )
            words = self._tools.human_words(result)
        elif not kind.startswith("tool.execution_"):
            yield self._context.unknown(kind, data, self._cite, self._time, self._agent)
        for form, text, why in words:
            yield self._event("prompt", text, form=form, why=why, call_id=call_id)

    def _abort(self, reason: str | None) -> Event:
        if reason == "autopilot_credit_limit":
            return self._event("turn_end", reason, status="quota", why="the autopilot reached its credit limit")
        return self._event("interrupt", reason or "")

    def _error(self, data: dict[str, Any]) -> Event:
        text, kind, status = string(data.get("message")), string(data.get("errorType")), integer(data.get("statusCode"))
        if status or kind in _FAILED_REQUESTS or "from the AI model" in text:
            return self._event("error", text, status=failure_ending(f"{kind} {text}", status))
        return self._event("notice", text, why=f"an error of type {kind}, outside a model request")

    def _compaction(self, data: dict[str, Any]) -> Iterator[Event]:
        if data.get("success") is False:
            yield self._event("notice", string(data.get("error")), why="a compaction failed")
        else:
            yield self._event("compaction", "")
            yield self._event("summary", string(data.get("summaryContent")))
        if (counted := usage.counted(obj(data.get("compactionTokensUsed")))).input is not None:
            self._ledger.compaction(self._usage(counted))
