"""A session or a sub-agent: the database's conversation, what only its files have, and the harness's verdict."""

from collections.abc import Iterator
from heapq import merge
from typing import Any, NamedTuple

from ...base.times import epoch
from ...containers.sqlite import stored_bytes
from ...model.events import Event
from ...model.evidence import Record
from ...model.stores import Session
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.fields import Fields, fields
from ..kit.values import decoded, flatten, name, objects
from .thread import Display, History

SESSIONS, ROWS, ARRAYS = "local_runtime_sessions", "local_runtime_message_rows", "local_runtime_messages"
MIGRATED, USAGE = "local_runtime_message_row_migrations", "local_runtime_token_usage"
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Member(NamedTuple):
    id: str
    database: str | None
    histories: list[str]
    """The model's context before each rewrite, then as it is now."""


class Reading:
    def __init__(self, member: Member, session: Session, context: Context) -> None:
        agent = None if member.id == session.id else member.id
        self._member, self._context = member, context
        self._display, self._history = Display(session, context, agent), History(session, context, agent)
        self._database = context.database(member.database) if member.database else None
        self._row = next(self._select(SESSIONS), Fields())
        self._record = fields(self._row.get("record_json"))

    def _select(self, table: str) -> Iterator[Fields]:
        if self._database and table in self._database.tables:
            query = f"SELECT * FROM {table} WHERE session_id = ? ORDER BY rowid"
            yield from map(Fields, self._database.rows(query, [self._member.id]))

    def _field(self, column: str, key: str) -> Any:
        """A column wins over record_json, which can be stale."""
        return self._record.get(key) if self._row.get(column) is None else self._row[column]

    def _at(self, column: str) -> Display:
        """The thread, about to cite the session's own row."""
        assert self._database
        column = "record_json" if self._row.get(column) is None else column
        cite = self._database.cite(SESSIONS, "session_id", self._member.id, column, self._row.get(column))
        self._display.cite, self._display.time = cite, None
        return self._display

    def events(self) -> Iterator[Event]:
        self._describe()
        yield from self._display.drain()
        shown, metered, last = self._shown(), list(self._select(USAGE)), None
        for event in self._displayed(shown) if shown else self._history.read(self._in_files()):
            if event.kind != "usage" or not metered:
                last = last if event.kind in ("usage", "notice", "injected", "summary") else event
                yield event
        for row in metered:  # the usage table alone names each request's model and cost
            assert self._database
            self._display.cite = self._database.cite(USAGE, "id", row.get("id"), _TOKENS[0], row.get(_TOKENS[0]))
            self._display.time, counts = row.time("ts"), list(map(row.integer, _TOKENS))
            cost, model = row.number("cost_usd") or None, row.name("model")
            self._display.usage(None, counts[0], counts[1], counts[2], counts[3], cost, model)
        self._verdict(last)
        yield from self._display.drain()

    def _describe(self) -> None:
        row, thread, facts = self._row, self._display, self._context.facts
        cwd = row.name("workspace_dir") or row.name("project_workspace_dir") or self._record.name("workspaceDir")
        for each in (thread, self._history):
            each.describe(cwd=cwd, model=fields(row.get("extra_data_json")).name("effectiveModel"))
        thread.saw(epoch(self._field("created_at_ms", "createdAtMs")))
        thread.saw(epoch(self._field("updated_at_ms", "updatedAtMs")))
        title = name(self._field("title", "title"))
        if thread.agent:
            thread.launched(thread.agent, None, title, name(self._field("agent_name", "agentName")))
            return
        if title:
            self._at("title").title(title)
        facts.archived = bool(self._field("archived", "archived"))
        labels = {key: row.name(key) for key in ("session_kind", "visibility")}
        facts.extra.update({k: v for k, v in labels.items() if v not in (None, "conversation", "visible")})

    def _shown(self) -> list[Record]:
        """The messages, with each row's columns put among its keys."""
        database, newer = self._database, []
        if not database:
            return []
        for row in self._select(ROWS):
            cell = ROWS, "id", row.get("id"), "data_json", row.get("data_json")
            if record := database.record(*cell):
                record.data.update((key, row[key]) for key in ("role", "source", "msg_id") if row.get(key))
                record.data.setdefault("timestamp", row.get("created_at_ms"))
                newer.append(record)
            else:
                self._context.unparsed.append((database.cite(*cell), stored_bytes(cell[-1])))
        moved, older = {name(record.data.get("msg_id")) for record in newer} - {None}, []
        for row in () if list(self._select(MIGRATED)) else self._select(ARRAYS):
            raw = stored_bytes(row.get("display_messages_json"))
            cite = database.cite(ARRAYS, "session_id", self._member.id, "display_messages_json", raw)
            messages = decoded(raw.decode("utf-8", "replace"))
            if raw and not isinstance(messages, list):
                self._context.gap(cite, f"{ARRAYS} row {self._member.id} is not a JSON array", "damaged")
                self._context.unparsed.append((cite, raw))
            older += [Record(each, cite) for each in objects(messages) if name(each.get("msg_id")) not in moved]
        return older + newer

    def _in_files(self) -> Iterator[Record]:
        """Each message once, in its oldest form: a rewrite may trim a tool's result."""
        seen: set[str] = set()
        for path in self._member.histories:
            for record in self._context.jsonl(path, lambda data: "message_id" in data and "message" in data):
                if (id := name(record.data.get("message_id")) or record.cite.sha256) not in seen:
                    seen.add(id)
                    yield record

    def _displayed(self, shown: list[Record]) -> Iterator[Event]:
        """The rows, and from the files the summaries, injected text and typed text that the database lacks."""
        known = {name(record.data.get("msg_id")) for record in shown}
        lacking = (record for record in self._in_files() if _adds(Fields(record.data), known))
        extra = [event for event in self._history.read(lacking) if event.kind != "compaction"]
        for event in extra:
            if event.kind == "prompt":
                event.status, event.why = "logged", "it is only in the history file"
        if self._field("status", "status") == "started":
            self._display.cut_off = shown[-1].data
        timed = sorted((event for event in extra if event.time), key=lambda event: event.time or 0)
        yield from merge(self._display.read(shown), timed, key=lambda event: event.time or 0)
        yield from (event for event in extra if not event.time)

    def _verdict(self, last: Event | None) -> None:
        status = self._field("status", "status")
        if status in ("aborted", "interrupted"):
            self._at("status").emit("turn_end", status="interrupted", why=f"the session's status is {status}")
        elif status == "error":
            message = name(self._field("error_message", "errorMessage")) or ""
            said = last.text if last and last.kind == "error" else ""
            ending = failure_ending(flatten([message, said, self._field("error_code", "errorCode")]))
            if message and message != said:
                self._at("error_message").emit("error", message, status=ending)
            else:
                self._at("status").emit("turn_end", status=ending)


def _adds(record: Fields, shown: set[str | None]) -> bool:
    role = record.value("message.role")
    typed = role == "user" and "canonicalTextRange" in record.at("message")
    return role == "compactionSummary" or record.name("message_id") not in shown and (typed or role == "custom")
