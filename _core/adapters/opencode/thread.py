"""The messages of one session or sub-agent as events: who wrote each, and which were undone or copied."""

import re
from collections.abc import Iterator
from heapq import merge
from typing import Any

from ...base.times import epoch
from ...model.events import Event, FileOp, Form, Kind, Marks, Usage
from ...model.evidence import Cite, Record
from ...model.stores import Session
from ..kit.context import Context
from ..kit.values import decoded, name, obj, objects, string
from . import replies, tools
from .layout import SESSION_TABLES, Node
from .messages import Message, messages
from .second_generation import IDLE, SHELL
from .snapshots import Snapshots

_SHELL_MARKER = "The following tool was executed by the user"
_CONTINUE = "Continue if you have next steps"
_MENTION = "Called the Read tool with the following input: "
_QUOTED_ARGUMENT = re.compile(r'"((?:[^"]|(?<=\\)")*)"(?=\n|\Z)')
"""`run` quotes an argument that holds a space, and adds what was piped to it on the next line."""
_OUTCOMES = {"succeeded": "done", "interrupted": "interrupted"}


class Thread:
    def __init__(self, session: Session, node: Node, context: Context) -> None:
        self.session, self.node, self.context = session, node, context
        self.agent = None if node.id == session.id else node.id
        self.database = context.database(node.database) if node.database else None
        stored, self.table = self._row()
        self.stored_title = stored.get("title")
        self.row = {**node.row, **{column: value for column, value in stored.items() if value not in (None, "")}}
        self.created = epoch(self.row.get("time_created")) or 0
        self.messages = messages(node, self.database, context)
        early = string(self.row.get("version")).startswith(("0.", "1.0.", "1.1."))
        self._early = early and session.store.harness.name == "opencode"
        self.forked = False
        self.launches: dict[str, str] = {}
        """The call that started each sub-agent, by the sub-agent's id."""
        self.marks = Marks()
        self.snapshots: Snapshots | None = None
        self._reply: Message | None = None
        self._last_reply = self._last_of("assistant")
        self._shell = False
        self._compaction: dict[str, Any] | None = None
        """The part that began a compaction, until the next user message."""
        self._prompt: str | None = None

    def _row(self) -> tuple[dict[str, Any], str]:
        rows = [(row, table) for table in SESSION_TABLES for row in self.select(table, "id")]
        return max(reversed(rows), key=lambda found: epoch(found[0].get("time_updated")) or 0, default=({}, ""))

    def select(self, table: str, column: str = "session_id") -> list[dict[str, Any]]:
        """This session's rows of a table, which an older release may lack."""
        if not self.database or table not in self.database.tables:
            return []
        query = f"SELECT rowid AS rowid, * FROM {table} WHERE {column} = ? ORDER BY rowid"
        return list(map(dict, self.database.rows(query, [self.node.id])))

    def cite(self, table: str, row: dict[str, Any], column: str) -> Cite:
        assert self.database
        key = "id" if row.get("id") is not None else "rowid"
        return self.database.cite(table, key, row[key], column, row.get(column))

    def event(self, kind: Kind, text: str, time: float | None, cite: Cite, **more: Any) -> Event:
        return Event(kind, text, time, cite, agent=self.agent, marks=self.marks, **more)

    def _last_of(self, role: str) -> int:
        return max((index for index, m in enumerate(self.messages) if m.info.get("role") == role), default=-1)

    def events(self, snapshots: Snapshots | None) -> Iterator[Event]:
        self.snapshots = snapshots
        unsent = list(self.unsent())
        return merge(self._stored(), unsent, key=lambda event: event.time or 0) if unsent else self._stored()

    def _stored(self) -> Iterator[Event]:
        undone = self._undone()
        skimming = self.context.shortcuts and not self.context.deep
        last_turn = 0 if not skimming else len(self.messages) if self.agent else self._last_turn(undone)
        for index, message in enumerate(self.messages):
            inherited = self.forked and (message.time or self.created) < self.created
            self.marks = Marks(inherited, abandoned=index in undone)
            self.learn(message)
            yield from self._message(message, index, whole=index >= last_turn)
            if index in undone and undone.get(index + 1) is not undone[index]:
                yield Event("rewind", "", None, undone[index], agent=self.agent, why="the person undid what precedes")
        if self.snapshots:
            yield from self.snapshots.turn_ended()
        self.marks = Marks()

    def _last_turn(self, undone: dict[int, Cite]) -> int:
        """Where the last answered prompt is. A compaction, and what the harness sends after one, open no turn."""
        found = None
        for index in range(self._last_reply, -1, -1):
            message = self.messages[index]
            if message.info.get("role") == "user" and index not in undone:
                parts = [part.data for part in message.parts(())]
                if found is not None and not any(part.get("type") == "compaction" for part in parts):
                    return found
                found = index if any(self._is_prompt(part, message, index) for part in parts) else None
        return found or 0

    def _is_prompt(self, part: dict[str, Any], message: Message, index: int) -> bool:
        text = string(part.get("text")) if part.get("type") == "text" else ""
        typed = text and not text.startswith(_CONTINUE) and not self.injection(text, part, message)
        return bool(typed) and self.delivery(message, index)[1] is None

    def _undone(self) -> dict[int, Cite]:
        """The places of the messages that were undone, with the record of each undo."""
        undone = {index: message.removal for index, message in enumerate(self.messages) if message.removal}
        if revert := self._revert():
            undone = dict.fromkeys(self.reverted(revert.data, [m.id for m in self.messages]), revert.cite) | undone
        return undone

    def _revert(self) -> Record | None:
        if self.table:
            return Record(obj(decoded(self.row.get("revert"))), self.cite(self.table, self.row, "revert"))
        info = self.context.document(self.node.info) if self.node.info else None
        return info and Record(obj(info.data.get("revert")), info.cite)

    def reverted(self, revert: dict[str, Any], ids: list[str]) -> list[int]:
        """An undo deletes nothing until the next prompt."""
        if revert.get("messageID") not in ids:
            return []
        return list(range(ids.index(revert["messageID"]) + bool(revert.get("partID")), len(ids)))

    def learn(self, message: Message) -> None:
        if not self.agent:
            facts, info = self.context.facts, message.info
            facts.saw(message.time)
            facts.saw(epoch(obj(info.get("time")).get("completed")))
            facts.cwd = facts.cwd or name(obj(info.get("path")).get("cwd"))
            facts.model = replies.model(info) or facts.model

    def _message(self, message: Message, index: int, whole: bool) -> Iterator[Event]:
        role = message.info.get("role")
        after_marker, self._shell = self._shell, False
        if role == "user":
            yield from self._user(message, index)
        elif role == SHELL or role == "assistant" and after_marker:
            yield from self._shell_line(message)
        elif role == "assistant":
            self._reply = message
            yield from replies.events(self, message, whole)
        elif role == IDLE:
            if ending := _OUTCOMES.get(string(message.info.get("outcome"))):
                yield self.event("turn_end", "", message.time, message.cite, status=ending)
        else:
            for data, cite in (Record(message.info, message.cite), *message.parts(())):
                yield self.context.unknown(f"message {role}", data, cite, message.time, self.agent)

    def _user(self, message: Message, index: int) -> Iterator[Event]:
        if self.snapshots:
            yield from self.snapshots.turn_began(message, self.event)
        parts, compaction = message.parts(()), self._compaction
        if compaction and compaction.get("overflow") is True and self._repeats_prompt(parts):
            self._compaction = None
            return
        for before, part in zip([None, *parts], parts, strict=False):
            if part.data.get("type") != "text":
                yield from self.other_part(part, message)
            elif before and (files := _mentioned(before.data, part.data)):
                yield self.event("attachment", string(part.data.get("text")), message.time, part.cite, files=files)
            elif text := string(part.data.get("text")):
                yield from self._user_text(text, part, message, index)
        if self._compaction is compaction:
            self._compaction = None
        if index > self._last_reply and all(part.data.get("type") == "file" for part in parts):
            why = "the last message is the person's, holds no text, and has no reply"
            yield self.event("turn_end", "", message.time, message.cite, status="unanswered", why=why)

    def _repeats_prompt(self, parts: list[Record]) -> bool:
        """After compacting for an overflow the harness sends the message again, with notes in place of its media."""
        return self._prompt is not None and any(part.data.get("text") == self._prompt for part in parts)

    def _user_text(self, text: str, part: Record, message: Message, index: int) -> Iterator[Event]:
        if injection := self.injection(text, part.data, message):
            self._shell = self._shell or text == _SHELL_MARKER
            kind, why = injection
            yield self.event(kind, text, message.time, part.cite, why=why, skill=name(part.data.get("skill")))
        elif self.agent:
            self._prompt = text
            yield self.event("task", text, message.time, part.cite)
        else:
            form, status, why = self.delivery(message, index)
            first, self._prompt = self._prompt is None, text
            if self._headless() and ((quoted := _QUOTED_ARGUMENT.match(text)) or first):
                form, why = "headless", "the session denies questions, as one made by `run` does"
                text = quoted[1].replace('\\"', '"') + text[quoted.end() :] if quoted and " " in quoted[1] else text
            yield self.event("prompt", text, message.time, part.cite, form=form, status=status, why=why)

    def injection(self, text: str, part: dict[str, Any], message: Message) -> tuple[Kind, str] | None:
        """The kind of a text under the user's label that no person wrote, and the evidence."""
        if part.get("synthetic") or message.info.get("synthetic"):
            return "injected", "it is flagged synthetic"
        if part.get("ignored"):
            return "injected", "it is flagged ignored, as the notices of plugins are"
        by_hand = self._compaction and self._compaction.get("auto") is False
        if text.startswith(_CONTINUE) and self._reply and replies.is_summary(self._reply.info) and not by_hand:
            return "injected", "these are the harness's words after a compaction"
        return None

    def delivery(self, message: Message, index: int) -> tuple[Form, str | None, str]:
        """A prompt's form and status, and the evidence. Only times tell that it was typed during a reply."""
        info = self._reply.info if self._reply else {}
        completed = epoch(obj(info.get("time")).get("completed"))
        unanswered = index > self._last_reply
        if completed and message.time and message.time < completed:
            status = "undelivered" if unanswered and info.get("error") else None
            return "queued", status, "it was stored before the reply in progress was complete"
        if unanswered and info and not replies.is_over(info):
            return "queued", "undelivered", "it follows a reply that never ended, and no request follows it"
        return "prompt", None, "it is an unflagged text part of a user message"

    def _headless(self) -> bool:
        rules = objects(decoded(self.row.get("permission")))
        return any(rule.get("permission") == "question" and rule.get("action") == "deny" for rule in rules)

    def other_part(self, part: Record, message: Message) -> Iterator[Event]:
        """The parts that are not text, reasoning, a tool or a step."""
        data, kind, time = part.data, part.data.get("type"), message.time
        if kind == "compaction":
            self._compaction = data
            if data.get("timelineStatus") in (None, "completed"):
                yield self.event("compaction", "", time, part.cite, why="automatic" if data.get("auto") else None)
        elif kind == "file":
            source = obj(data.get("source"))
            label = string(source.get("path")) or string(data.get("filename"))
            yield self.event("attachment", label, time, part.cite)
        elif kind == "subtask":
            if command := name(data.get("command")):
                why = "it names the command that started a sub-agent"
                yield self.event("prompt", "/" + command, time, part.cite, form="command", why=why)
            yield self.event("injected", string(data.get("prompt")), time, part.cite, why="a command's template")
        elif kind == "retry":
            yield self.event("notice", replies.error_text(data.get("error")), time, part.cite, why="a retried request")
        elif kind not in ("agent", "timeline", "snapshot", "patch", "step-start", "step-finish"):
            yield self.context.unknown(f"part {kind}", data, part.cite, time, self.agent)

    def _shell_line(self, message: Message) -> Iterator[Event]:
        """A line that the person ran with `!`. It is stored as a reply, but no model was asked."""
        if self.snapshots:
            self.snapshots.after_command = True
        for data, cite in message.parts(()):
            state = obj(data.get("state"))
            if command := name(obj(state.get("input")).get("command")):
                why = "the harness ran it for the person"
                yield self.event("prompt", "!" + command, message.time, cite, form="command", status="local", why=why)
                files = (FileOp("shell", self.context.facts.cwd or "", command),)
                yield self.event("file", "", message.time, cite, files=files)
            if output := string(state.get("output")) or string(obj(state.get("metadata")).get("output")):
                yield self.event("injected", output, message.time, cite, why="the output of the person's command")

    def unsent(self) -> Iterator[Event]:
        """Input that was accepted and never became a message."""
        for row in self.select("session_input") if not self.agent else ():
            if row.get("promoted_seq") is None and (text := name(obj(decoded(row.get("prompt"))).get("text"))):
                time, cite = epoch(row.get("time_created")), self.cite("session_input", row, "prompt")
                why = "it waits in the input queue"
                yield Event("prompt", text, time, cite, form="queued", status="undelivered", why=why)

    def usage(self, data: dict[str, Any], model: str | None) -> Usage | None:
        return replies.usage(data, model, self._early)

    def spills(self, call: str | None, state: dict[str, Any]) -> list[str]:
        """The files that hold a call's whole output. Only a recorded path's last part holds in a copied store."""
        return replies.spill_paths(self.session.store, state)


def _mentioned(before: dict[str, Any], part: dict[str, Any]) -> tuple[FileOp, ...]:
    """An @ mention adds two synthetic parts: a read's arguments, then its output."""
    call = string(before.get("text"))
    if not (before.get("synthetic") and part.get("synthetic") and call.startswith(_MENTION)):
        return ()
    return tools.read(obj(decoded(call.removeprefix(_MENTION))), string(part.get("text")))
