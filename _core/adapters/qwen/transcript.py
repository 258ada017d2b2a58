"""The events of one transcript, the main one or a sub-agent's."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event, Marks
from ...model.evidence import Record
from ..gemini_cli import parts
from ..gemini_cli.tools import Tools
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.file_history import Backups
from ..kit.input_log import InputLog
from ..kit.pieces import Origin
from ..kit.values import flatten, integer, name, obj, objects, string
from .authorship import Authorship
from .requests import Requests

_BOOKKEEPING = (
    "attribution_snapshot", "branch_checkpoint", "session_model", "session_source", "session_sources_snapshot",
    "session_artifact_event", "session_artifact_snapshot", "user_text_elements", "goal_turn_end", "agent_bootstrap",
    "agent_retry", "parent_session",
)  # fmt: skip
_NOTICES = ("background_task_completed", "goal_state", "omni_recall")
_AGENT_PROMPT_ID = re.compile(r"[^#]+#([^#]+)#\d+")
_CUT_SHORT = "inferred: the reply has neither token counts nor a logged response, as when Esc stops the stream"


def is_record(data: dict[str, Any]) -> bool:
    return "uuid" in data and "type" in data


class Transcript:
    def __init__(
        self, context: Context, tools: Tools, requests: Requests, log: InputLog, backups: Backups, agent: str | None
    ) -> None:
        self._context, self._tools, self._requests, self._backups = context, tools, requests, backups
        self._agent, self._authorship = agent, Authorship(log)
        self._turns = [Marks()]
        self._turns_before: dict[str | None, int] = {None: 0}
        """For each record's uuid, how many turns had begun with it."""
        self._has_telemetry = False
        self._waiting = False
        """Whether the main thread is waiting on the model. A request that fails at any other time is a side request."""
        self._responded = False
        self._failure: Event | None = None

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        for record in records:
            data, kind = record.data, record.data.get("type")
            origin = self._origin(record)
            content = obj(data.get("message")).get("parts")
            if kind == "system":
                yield from self._system(data, origin)
                continue
            if kind == "assistant":
                yield from self._authorship.held()
                yield from self._reply(data, content, origin)
            elif kind in ("user", "tool_result"):
                self._waiting, self._responded, self._failure = True, False, None
                yield from self._authorship.user(data, origin) if kind == "user" else self._results(data, origin)
            else:
                yield self._context.unknown(kind, data, record.cite, origin.time, origin.agent)
                continue
            yield from parts.unknown_parts(content, origin, self._context)
        yield from self._authorship.held()

    def _origin(self, record: Record) -> Origin:
        """Also keeps the facts and the turns up to date."""
        data, facts = record.data, self._context.facts
        parent = name(obj(data.get("forkedFrom")).get("sessionId"))
        if data.get("subtype") == "rewind":
            kept = self._turns_before.get(name(data.get("parentUuid")), len(self._turns))
            for marks in self._turns[kept:]:
                marks.abandoned = True
        begins = data.get("type") == "user" or data.get("subtype") in ("rewind", "slash_command")
        if begins or self._turns[-1].inherited != bool(parent):
            self._turns.append(Marks(inherited=bool(parent)))
        self._turns_before[string(data.get("uuid"))] = len(self._turns)
        agent = self._agent or (name(data.get("agentId")) or "sidechain" if data.get("isSidechain") is True else None)
        if agent is None:
            facts.cwd = facts.cwd or name(data.get("cwd"))
            facts.branch = name(data.get("gitBranch")) or facts.branch
            facts.version = name(data.get("version")) or facts.version
            facts.model = name(data.get("model")) or facts.model
            facts.forked_from = parent or facts.forked_from
        return Origin(epoch(data.get("timestamp")), record.cite, self._turns[-1], agent)

    def _reply(self, data: dict[str, Any], content: Any, origin: Origin) -> Iterator[Event]:
        calls = parts.members(content, "functionCall")
        finished = self._responded or calls or data.get("usageMetadata") or data.get("subtype") or origin.agent
        partial = not finished and (self._has_telemetry or "provenance" in data)
        yield from parts.model_text(content, origin, "partial" if partial else None)
        if usage := self._requests.from_reply(data):
            yield origin.event("usage", "", usage=usage, id=name(data.get("uuid")))
        for call in calls:
            yield self._tools.call(call, origin)
        if partial and self._failure and (origin.time or 0) - (self._failure.time or 0) < 1:
            yield origin.event("turn_end", "", status=self._failure.status, why="the request failed in mid-reply")
        elif partial:
            yield origin.event("interrupt", "", why=_CUT_SHORT)
        self._waiting, self._responded, self._failure = partial, False, None

    def _results(self, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        content, outcome = obj(data.get("message")).get("parts"), obj(data.get("toolCallResult"))
        for response in parts.members(content, "functionResponse"):
            own = not outcome.get("callId") or response.get("id") in (outcome["callId"], None)
            yield from self._tools.result(response, outcome if own else {}, origin)
        for text in parts.texts(content):
            yield origin.event("injected", text, why="it came with a tool's result")

    def _system(self, data: dict[str, Any], origin: Origin) -> Iterator[Event]:
        subtype, payload, id = data.get("subtype"), obj(data.get("systemPayload")), name(data.get("uuid"))
        if subtype == "ui_telemetry":
            yield from self._telemetry(obj(payload.get("uiEvent")), origin, id)
        elif subtype == "file_history_snapshot":
            for snapshot in objects(payload.get("snapshots")):
                self._backups.note(Record({"snapshot": snapshot}, origin.cite), origin.marks)
        elif subtype == "custom_title":
            if (title := name(payload.get("customTitle"))) and title != self._context.facts.title:
                self._context.facts.title = title
                yield origin.event("title", title)
        elif subtype == "at_command":
            self._authorship.mention(payload, origin)
        elif subtype == "slash_command" and payload.get("phase") != "result":
            yield from self._authorship.command(payload, origin, id)
        elif subtype == "slash_command":
            shown = (string(item.get("text")) for item in objects(payload.get("outputHistoryItems")))
            yield from (origin.event("notice", text) for text in shown if text)
        elif subtype == "chat_compression":
            yield from _compaction(payload, origin)
        elif subtype == "rewind":
            yield origin.event("rewind", "")
        elif subtype == "turn_result":
            yield from _verdict(payload, origin)
        elif subtype == "agent_launch_prompt":
            yield origin.event("task", string(payload.get("displayText")))
        elif subtype in _NOTICES:
            yield origin.event("notice", flatten(payload))
        elif subtype not in _BOOKKEEPING:
            yield self._context.unknown(f"system {subtype}", data, origin.cite, origin.time, origin.agent)

    def _telemetry(self, event: dict[str, Any], origin: Origin, id: str | None) -> Iterator[Event]:
        """It repeats replies and calls, but is the only record of failed requests and of a compaction's tokens."""
        self._has_telemetry = True
        what, prompt_id = string(event.get("event.name")), string(event.get("prompt_id"))
        by_agent = _AGENT_PROMPT_ID.fullmatch(prompt_id)
        agent = name(event.get("subagent_id")) or name(event.get("subagent_name")) or by_agent and by_agent[1]
        origin = origin._replace(agent=agent or origin.agent)
        own = not agent and not prompt_id.startswith(("compress", "side-query"))
        in_turn = own and self._waiting
        if what.endswith(".api_response"):
            self._responded = self._responded or own
            if usage := self._requests.from_telemetry(event):
                yield origin.event("usage", "", usage=usage, id=id)
        elif what.endswith(".api_error"):
            text = string(event.get("error_message")) or string(event.get("error"))
            cause = string(event.get("error_type"))
            if not in_turn and not agent:
                yield origin.event("notice", text)
            elif "Abort" in cause:
                yield origin.event("interrupt", text)
            else:
                ending = failure_ending(f"{cause} {text}", integer(event.get("status_code")))
                failure = origin.event("error", text, status=ending)
                self._failure = failure if in_turn else self._failure
                yield failure


def _compaction(payload: dict[str, Any], origin: Origin) -> Iterator[Event]:
    """The new history is a summary, a canned reply, then kept turns. One with no such reply was only trimmed."""
    yield origin.event("compaction", "")
    history = [parts.texts(turn.get("parts")) for turn in objects(payload.get("compressedHistory"))]
    canned = next((at for at, texts in enumerate(history) if texts[:1] == [parts.CANNED_REPLIES[0]]), 0)
    summary = "\n".join(history[max(canned - 1, 0)]) if history else ""
    if summary and (canned or "<state_snapshot>" in summary):
        yield origin.event("summary", summary)


def _verdict(payload: dict[str, Any], origin: Origin) -> Iterator[Event]:
    state, error = payload.get("state"), flatten(payload.get("error"))
    if state == "error":
        yield origin.event("turn_end", error, status=failure_ending(error))
    elif state in ("completed", "cancelled"):
        yield origin.event("turn_end", "", status="done" if state == "completed" else "interrupted")
