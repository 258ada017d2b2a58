"""A whole session: the database's conversation, what only the history files have, and the harness's verdict."""

from collections.abc import Iterator
from heapq import merge
from typing import Any

from ...base.times import epoch
from ...model.events import Agent, Event, Usage
from ...model.evidence import Cite, Record
from ...model.stores import Session
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import decoded, flatten, integer, name, number, obj
from . import display, history
from .store import SESSIONS, USAGE, Member

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def events(session: Session, context: Context) -> Iterator[Event]:
    for member in session.data:
        thread = _Thread(member, None if member.id == session.id else member.id, context)
        if thread.agent:
            title, type = name(thread.field("title", "title")), name(thread.field("agent_name", "agentName"))
            context.facts.agents[member.id] = Agent(member.id, title, type=type)
        if not thread.agent or session.gone:
            thread.learn()
        if not thread.agent or context.focus not in ("prompts", "ending"):
            yield from thread.events()


class _Thread:
    def __init__(self, member: Member, agent: str | None, context: Context) -> None:
        self.agent, self._member, self._context = agent, member, context
        self._database = context.database(member.database) if member.database else None
        self._row = next(iter(self._select(SESSIONS)), {})
        self._record = obj(decoded(self._row.get("record_json")))
        self._model = name(obj(decoded(self._row.get("extra_data_json"))).get("effectiveModel"))

    def _select(self, table: str) -> list[dict[str, Any]]:
        return list(display.select(self._database, table, self._member.id)) if self._database else []

    def field(self, column: str, key: str) -> Any:
        """A column wins over record_json, which can be stale."""
        return self._record.get(key) if self._row.get(column) is None else self._row[column]

    def _cite(self, column: str) -> Cite:
        assert self._database
        column = "record_json" if self._row.get(column) is None else column
        return self._database.cite(SESSIONS, "session_id", self._member.id, column, self._row.get(column))

    def learn(self) -> None:
        facts, row = self._context.facts, self._row
        folders = (row.get("workspace_dir"), row.get("project_workspace_dir"), self._record.get("workspaceDir"))
        facts.cwd = facts.cwd or next(filter(None, map(name, folders)), None)
        facts.saw(epoch(self.field("created_at_ms", "createdAtMs")))
        facts.saw(epoch(self.field("updated_at_ms", "updatedAtMs")))
        if not self.agent:
            facts.title, facts.model = name(self.field("title", "title")), self._model
            facts.archived = bool(self.field("archived", "archived"))
            labels = {key: name(row.get(key)) for key in ("session_kind", "visibility")}
            facts.extra.update({k: v for k, v in labels.items() if v not in (None, "conversation", "visible")})

    def events(self) -> Iterator[Event]:
        if not self.agent and (title := self._context.facts.title):
            yield Event("title", title, None, self._cite("title"))
        shown = display.records(self._database, self._member.id, self._context) if self._database else []
        metered = list(self._metered())
        last = None
        for event in self._displayed(shown) if shown else self._from_files():
            if event.kind != "usage" or not metered:
                last = last if event.kind in ("usage", "notice", "injected", "summary") else event
                yield event
        yield from metered
        if not self.agent:
            yield from self._verdict(last)

    def _from_files(self) -> Iterator[Event]:
        for record in history.records(self._member.histories, self._context):
            yield from history.events(record, self.agent, self._context)

    def _displayed(self, shown: list[Record]) -> Iterator[Event]:
        extra = list(self._only_in_files({name(record.data.get("msg_id")) for record in shown}))
        timed = sorted((event for event in extra if event.time), key=lambda event: event.time or 0)
        yield from merge(self._rows(shown), timed, key=lambda event: event.time or 0)
        yield from (event for event in extra if not event.time)

    def _rows(self, shown: list[Record]) -> Iterator[Event]:
        running = self.field("status", "status") == "started"
        for record in shown:
            yield from display.events(record, self.agent, self._context, running and record is shown[-1])
            if usage := display.usage(record, self._model):
                yield Event(
                    "usage", "", epoch(record.data.get("timestamp")), record.cite, usage=usage, agent=self.agent
                )

    def _only_in_files(self, shown: set[str | None]) -> Iterator[Event]:
        """Summaries, injected text, and typed text that the database has lost. The rest mirrors the database."""
        for record in history.records(self._member.histories, self._context):
            message = obj(record.data.get("message"))
            known = name(record.data.get("message_id")) in shown
            typed = message.get("role") == "user" and "canonicalTextRange" in message
            if message.get("role") == "compactionSummary" or not known and (typed or message.get("role") == "custom"):
                for event in history.events(record, self.agent, self._context):
                    if event.kind == "prompt":
                        event.status, event.why = "logged", "it is only in the history file"
                    if event.kind != "compaction":
                        yield event

    def _metered(self) -> Iterator[Event]:
        """The usage table, which alone names each request's model and cost. Its output includes reasoning."""
        for row in self._select(USAGE):
            assert self._database
            input, output, read, write = (integer(row.get(column)) for column in _TOKENS)
            usage = Usage(input, output, read, write, number(row.get("cost_usd")) or None, name(row.get("model")))
            cite = self._database.cite(USAGE, "id", row.get("id"), _TOKENS[0], row.get(_TOKENS[0]))
            yield Event("usage", "", epoch(row.get("ts")), cite, usage=usage, agent=self.agent)

    def _verdict(self, last: Event | None) -> Iterator[Event]:
        status = self.field("status", "status")
        if status in ("aborted", "interrupted"):
            why = f"the session's status is {status}"
            yield Event("turn_end", "", None, self._cite("status"), status="interrupted", why=why)
        elif status == "error":
            message = name(self.field("error_message", "errorMessage")) or ""
            said = last.text if last and last.kind == "error" else ""
            ending = failure_ending(flatten([message, said, self.field("error_code", "errorCode")]))
            if message and message != said:
                yield Event("error", message, None, self._cite("error_message"), status=ending)
            else:
                yield Event("turn_end", "", None, self._cite("status"), status=ending)
