"""What OpenClaw adds to pi's entries."""

from __future__ import annotations

import heapq
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...base.times import epoch
from ...containers.streams import unpacked
from ...model.events import Event
from ...model.evidence import Record
from ..kit.fields import Fields, fields
from ..kit.thread import handles
from ..kit.tools import Delegate, Shell, Use, Web
from ..pi.transcript import Transcript

if TYPE_CHECKING:
    from ...containers.sqlite import Database

WINDOWS, NODES, EVENTS = "session_windows", "session_nodes", "transcript_events"
COLD, RUNS = "session_transcript_cold_archives", "trajectory_runtime_events"
RUN_ENDED = """instr(substr(event_json, 1, 400), '"type":"session.ended"')"""
"""The rows of RUNS that are read. The others trace each request, and repeat the transcript."""
_OWN_WORDS = (
    r"\[OpenClaw [a-z ]+\]|\[cron:|\[Inter-session message\]|\[Subagent Context\]|Pre-compaction memory flush"
    r"|A new session was started via /new or /reset|Follow the heartbeat monitor|Run the following periodic tasks"
)
_CONTEXT = (
    r"(?s)(?:[^\n]*⟦openclaw:ctx⟧\n```json\n.*?\n```\n*|\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]]*\] *"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\n*)+"
)
"""What the harness puts before a message: who sent it and where, the time, and its own state."""


class Claw(Transcript):
    tools = {
        **Transcript.tools, "exec": Shell(), "web_fetch": Web("url"), "sessions_spawn": Delegate(),
        "sessions_send": Delegate(),
    }  # fmt: skip

    def from_database(self, path: str, id: str) -> Iterator[Event]:
        if database := self.context.database(path):
            query = f"SELECT session_key, label, display_name FROM {NODES} WHERE current_session_id = ?"
            for row in map(Fields, database.rows(query, [id])):
                for column in ("display_name", "label"):
                    self.cite = database.cite(NODES, "session_key", row["session_key"], column, row[column])
                    self.title(row.name(column), rank=2)
            records = heapq.merge(self._stored(database, id), self._ends(database, id), key=_written)
            yield from self.read(records)

    def _ends(self, database: Database, id: str) -> Iterator[Record]:
        query = f"SELECT rowid, event_json FROM {RUNS} WHERE session_id = ? AND {RUN_ENDED} ORDER BY seq"
        for row, stored in database.rows(query, [id]) if RUNS in database.tables else ():
            if record := database.record(RUNS, "rowid", row, "event_json", stored):
                yield record

    def _stored(self, database: Database, id: str) -> Iterator[Record]:
        query = f"SELECT archive_name, storage FROM {COLD} WHERE session_id = ?"
        for name, storage in database.rows(query, [id]) if COLD in database.tables else ():
            if storage != "file":
                self.context.gap(database.path, f"the transcript of {id} is packed into a backup, and was not read")
                continue
            agent = os.path.dirname(os.path.dirname(database.path))
            for data, cite in self.context.jsonl(os.path.join(agent, "sessions", "cold", os.path.basename(str(name)))):
                if data.get("kind") == "event":
                    yield Record(fields(Fields(data).value("row.event_json")), cite)
        query = f"SELECT rowid AS row, * FROM {EVENTS} WHERE session_id = ? ORDER BY seq"
        for row in map(Fields, database.rows(query, [id])):
            if packed := row.get("event_zstd"):
                cite = database.cite(EVENTS, "rowid", row["row"], "event_zstd", packed)
                yield Record(
                    fields(unpacked(cite.raw, database.path, self.context.problems).decode("utf-8", "replace")), cite
                )
            elif record := database.record(EVENTS, "rowid", row["row"], "event_json", row.get("event_json")):
                yield record

    def begin(self) -> None:
        super().begin()
        self._open = False
        """Whether the transcript has yet to say how the turn ended."""

    def take(self, r: Fields) -> None:
        if r.get("type") == "session.ended":
            self._run_ended(r)
            return
        if r.get("type") == "leaf":  # it moves the end of the conversation to an earlier entry
            r["parentId"] = r.get("targetId")
        elif r.get("type") == "message" and not _is_fallback(r.at("message")):
            self._open = r.value("message.stopReason") in (None, "toolUse")
        super().take(r)

    def _run_ended(self, r: Fields) -> None:
        """A run that is stopped, or that fails, may leave no reply in the transcript."""
        self.time, said = r.time("ts"), r.string("data.promptError")
        if self._open and r.flag("data.externalAbort") and not r.flag("data.timedOut"):
            self.emit("interrupt", said)
        elif self._open and (r.value("data.status") == "error" or r.flag("data.timedOut")):
            self.error(said)

    def use(self, tool: str, arguments: Fields) -> Use:
        """Most tools are reached through tool_call, by an id that ends in their name."""
        if tool == "tool_call":
            return super().use(arguments.string("id").rpartition(":")[2], arguments.at("args"))
        return super().use(tool, arguments)

    @handles("custom")
    def on_custom_entry(self, r: Fields) -> None:
        if r.get("customType") not in ("model-snapshot", "openclaw.cache-ttl"):
            self.on_note(r)

    @handles("leaf", "reset")
    def on_marker(self, r: Fields) -> None:
        """Neither has anything to show."""

    @handles("message/assistant")
    def on_reply(self, m: Fields) -> None:
        if _is_fallback(m):
            self.notice(m.text("content"), "the harness wrote it in place of a reply")
        else:  # its copy of a message that it delivered names no real model
            super().on_reply(Fields(m, model=None) if m.get("provider") == "openclaw" else m)

    @handles("message/user")
    def on_user(self, m: Fields) -> None:
        text, origin = m.text("content"), m.name("provenance.kind")
        context = re.match(_CONTEXT, text)
        said = text[context.end() :] if context else text
        if self.agent:
            self.emit("task", text)
        elif origin not in (None, "external_user") or re.match(_OWN_WORDS, said):
            why = f"its provenance is {origin}" if origin else "it has the harness's fixed wording"
            self.injected(text, why, status="opens_turn")
        else:
            if context:
                self.injected(context[0].strip(), "the harness put it before the message")
            if said or not context:
                super().on_user(Fields(m, content=said))


def _is_fallback(message: Fields) -> bool:
    return message.string("idempotencyKey").endswith(":settled-finalization-fallback")


def _written(record: Record) -> float:
    return epoch(record.data.get("timestamp") or record.data.get("ts")) or 0
