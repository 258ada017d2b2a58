"""One transcript's records as events."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import LENT, Agent, Event
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.file_history import Backups
from ..kit.pieces import Piece
from ..kit.values import flatten, integer, name, number, obj, string
from . import attachments, authorship, tools
from .assistant_records import AssistantRecords
from .skim import needs_anchors
from .user_records import UserRecords

_BOOKKEEPING = frozenset(
    (
        "api-request", "api-request-shape", "api-request-blob", "api-request-route", "call-started", "declined-call",
        "agent-name", "agent-color", "agent-setting", "last-prompt", "mode", "permission-mode", "tools-used",
        "atis-latch", "progress", "tag", "pr-link", "worktree-state", "attribution-snapshot", "content-replacement",
        "bridge-session",
    )
)  # fmt: skip
"""State, and mirror copies of what other records hold."""


class Transcript(UserRecords, AssistantRecords):
    """Reads the main transcript, or with `agent` one sub-agent's."""

    def __init__(self, context: Context, own_id: str, backups: Backups | None = None, agent: str | None = None) -> None:
        super().__init__(context, own_id, agent)
        self._backups, self._file_agent = backups, agent
        self._threads: dict[str, str] = {}
        self._seen: set[str] = set()
        self._titles: dict[str, str] = {}
        self._title_events: dict[str, Event] = {}
        self._leaf: str | None = None

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        handlers = {"user": self._user, "assistant": self._assistant, "attachment": self._attachment}
        for record in records:
            data = record.data
            kind = string(data.get("type")) or string(data.get("role"))
            self._time = epoch(data.get("timestamp"))
            if uuid := name(data.get("uuid")):
                if uuid in self._seen and kind != "assistant":
                    continue
                self._enter(data, uuid)
            if self._file_agent is None:
                self.facts.saw(self._time)
            yield from handlers.get(kind, self._other)(record)
        self._agent = self._file_agent
        yield from self._queue.flush()
        if self._file_agent is None:
            yield from self._title_events.values()
            self.facts.title = self._titles.get("customTitle") or self._titles.get("aiTitle")
            if needs_anchors(self.facts):
                self.facts.anchors = [*self._turns.anchors, *([self._leaf] if self._leaf else [])]

    def _enter(self, data: dict[str, Any], uuid: str) -> None:
        """Take in what every chained record says: its thread, its workspace and its session."""
        if data.get("type") != "assistant":
            self._seen.add(uuid)
        if self._file_agent is not None:
            return
        if data.get("isSidechain") is True:  # release 1.0 keeps sub-agents in the main file, each a chain of its own
            thread = name(data.get("agentId")) or self._threads.get(string(data.get("parentUuid"))) or uuid[:8]
            self._agent = self._threads[uuid] = thread
            self.facts.agents.setdefault(thread, Agent(thread))
            return
        facts, self._agent, self._leaf = self.facts, None, uuid
        if not (facts.cwd and facts.version and facts.branch):
            facts.cwd = facts.cwd or name(data.get("cwd"))
            facts.version = facts.version or name(data.get("version"))
            facts.branch = facts.branch or name(data.get("gitBranch"))
        # `session_id` is no evidence of a copy: after /clear it still names the session before.
        if "requestSessionId" in data or "forkedFrom" in data:
            source = name(data.get("requestSessionId")) or name(obj(data.get("forkedFrom")).get("sessionId"))
            if source and source != self.own_id:
                facts.forked_from = source
                if data.get("type") != "user":
                    self._turns.inherit()

    def _attachment(self, record: Record) -> Iterator[Event]:
        attachment = obj(record.data.get("attachment"))
        kind = string(attachment.get("type"))
        if kind == "queued_command":
            yield from self._absorbed(attachment, record)
        elif kind == "model_call":
            came = obj(attachment.get("came"))
            self._titles["model"] = string(obj(attachment.get("sent")).get("model")) or self._titles.get("model", "")
            if usage := obj(came.get("usage")):
                yield self._usage(usage, self._titles["model"] or None, record, name(came.get("requestId")))
        elif kind not in attachments.BOILERPLATE:
            described, text, tool = attachments.describe(attachment)
            event = self._event(Piece(described, text, kind), record)
            event.tool = tool
            if kind == "file":
                event.files = tools.file_read(obj(attachment.get("content")))
            yield event

    def _system(self, record: Record) -> Iterator[Event]:
        data = record.data
        subtype, text = data.get("subtype"), string(data.get("content"))
        if subtype == "compact_boundary":
            trigger = string(obj(data.get("compactMetadata")).get("trigger"))
            yield self._event(Piece("compaction", "", trigger), record)
        elif subtype == "api_error":
            text = flatten({key: value for key, value in obj(data.get("error")).items() if key != "headers"})
            ending = failure_ending(text, integer(obj(data.get("error")).get("status")))
            yield self._event(
                Piece("error", text, "a model request failed and was to be retried", status=ending), record
            )
        elif subtype == "stop_hook_summary":
            event = self._event(
                Piece("hook", flatten([data.get("hookInfos"), data.get("hookAdditionalContext")]), ""), record
            )
            event.tool = "Stop"
            yield event
        elif subtype == "local_command" and (piece := authorship.command(text)):
            self._queue.claim(piece.text)
            yield self._event(piece._replace(status="local"), record, name(data.get("uuid")))
        elif blocked := authorship.blocked_prompt(text):
            self._queue.claim(blocked[1].text)
            yield self._event(blocked[0], record)
            yield self._event(blocked[1], record, name(data.get("uuid")))
        elif text:
            yield self._event(Piece("notice", text, string(subtype)), record)

    def _other(self, record: Record) -> Iterator[Event]:
        data = record.data
        kind = string(data.get("type"))
        if kind == "system":
            yield from self._system(record)
        elif kind == "queue-operation":
            self._turns.saw_before_first_prompt(self._time)
            self._queue.operate(record, self._time, self._marks, not self._turns.begun)
        elif kind in ("file-history-snapshot", "file-history-delta"):
            self._turns.saw_before_first_prompt(epoch(obj(data.get("snapshot")).get("timestamp")))
            if self._backups:
                self._backups.note(record, self._marks)
        elif kind in ("ai-title", "custom-title"):
            key = "aiTitle" if kind == "ai-title" else "customTitle"
            if name(data.get(key)) and data.get("sessionId", self.own_id) == self.own_id:
                self._titles[key] = data[key]
                self._title_events.setdefault(data[key], self._event(Piece("title", data[key], kind), record))
        elif kind == "summary":
            if name(data.get("leafUuid")) and name(data.get("summary")):
                self.facts.titles_for[data["leafUuid"]] = data["summary"]
                if self.context.focus == "text":
                    yield self._event(Piece("title", data["summary"], kind, status=LENT), record)
        elif kind == "cost-state":
            self.facts.cost = number(data.get("totalCostUSD"))
        elif kind not in _BOOKKEEPING:
            yield self.context.unknown(kind or None, data, record.cite, self._time, self._agent)
