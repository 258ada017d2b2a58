"""One agent's wire as events. The context log is read; the journal adds only text that an interrupt cut off."""

import os
import re
from collections.abc import Iterator
from typing import Any

from ...base import paths
from ...containers import fs
from ...model.events import Event, FileOp, Form
from ...model.evidence import Record
from ..kimi_cli.conversation import Conversation
from ..kit.fields import Fields
from ..kit.thread import handles
from . import authorship, calls
from .authorship import Copies, Copy

_BOOKKEEPING = re.compile(
    r"context\.(?:undone|clear|update_token_count|mark_last_user_prompt_blocked)|agent\.(?:switched|turn\.\w+)"
    r"|(?:runtime|permission|llm|token_counting|plugin|prompt|subagent|full_compaction|micro_compaction|tools|mcp|task"
    r"|plan|plan_mode|swarm_mode|tower_mode|goal|cron|interruptionReminder|staleGuard)\.\w+"
)
"""State, built-in instructions, and mirror copies of what other records hold."""
_COUNTS = ("usage.inputOther", "usage.output", "usage.inputCacheRead", "usage.inputCacheCreation")


class Wire(Conversation):
    """`turn.ended` decides how a turn ends. Older protocols, and a kill, leave only the signs before it."""

    time_key = "time"
    tools = calls.TOOLS
    ignored = ("step.begin",)

    def begin(self) -> None:
        self.given: set[str] = self.parent.given if self.parent else set()
        """The backups whose text was given."""
        self._state = Fields()
        for agent in filter(None, self.session.data.wires) if self.agent is None else ():
            self.launched(agent)
        self._copies = Copies()
        self._standing: list[int] = []
        """Where in `turns` each turn is that the person began and has not undone. Only those count in an undo."""
        self._steers: dict[str, list[Event]] = {}
        self._dropped: set[str | None] = set()
        self._decided: set[str | None] = set()
        self._requests: dict[str, Record] = {}
        self._sign: Event | None = None
        self._streamed: list[str] = []
        self._headless = self._prompted = self._running = self._cancelled = False

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "type" in data and "time" in data

    def unknown(self, label: str, data: Any) -> None:
        if not _BOOKKEEPING.fullmatch(label):
            super().unknown(label, data)

    def metadata(self, r: Fields) -> None:
        """state.json. Any title but a custom one, a generated one or a fork's is the first prompt."""
        facts, self._state = self.facts, r
        self.describe(cwd=r.name("cwd") or r.name("workDir") or r.name("custom.cwd"))
        facts.archived, facts.forked_from = r.flag("archived"), r.name("forkedFrom")
        if r.get("titleKind") in ("custom", "generated") or r.flag("isCustomTitle") or facts.forked_from:
            self.title(r.name("title"))
        if r.value("custom.imported_from_kimi_cli"):
            facts.extra["imported_from"] = f"kimi-cli:{r.string('custom.kimi_cli_session_id')}"
        self._headless = r.get("version") == 2 and "lastPrompt" not in r and "imported_from" not in facts.extra
        for agent in filter(None, self.session.data.wires):
            self.launched(agent, type=r.at("agents").at(agent).name("labels.profileName"))
        if self.session.gone and (last := r.name("lastPrompt")):
            self.prompt(last, "state.json keeps it as the last prompt, possibly shortened", status="logged")

    def conclude(self, indexed_cwd: str | None) -> None:
        self.describe(cwd=indexed_cwd)
        for key in ("createdAt", "updatedAt") if self.facts.started is None else ():
            self.facts.saw(self._state.time(key))

    def end(self) -> None:
        """Close a turn: steers that it never took in, and how it ended if no record says so."""
        for id, events in self._steers.items():
            self._dropped.add(id)
            self.out += events
        for request in self._requests.values():
            self._unanswered(request)
        if self._sign:
            self.out.append(self._sign)
        self._steers, self._requests, self._sign = {}, {}, None

    def _unanswered(self, request: Record) -> None:
        """A call is written only once it is decided, so until then its request stands for it."""
        now = self.time, self.cite
        r = self.at(request)
        call_id, approval = r.name("toolCallId"), r["kind"] == "approval"
        if approval and not self.asked(call_id).tool:
            self.call(call_id, r.name("request.toolName"), r.at("request.display")).files = ()
        why = f"the request for the person's {'approval' if approval else 'answer'} is open"
        self.emit("turn_end", status="awaiting_user", why=why)
        self.time, self.cite = now

    # Settings and history

    @handles("metadata")
    def on_header(self, r: Fields) -> None:
        self.saw(r.time("created_at"))

    @handles("profile.bind", "config.update", "llm.request")
    def on_settings(self, r: Fields) -> None:
        cwd = self.cwd or r.name("environmentDisclosure.cwd") or r.name("cwd")
        self.describe(cwd=cwd, model=r.name("model") or r.name("modelAlias"))

    @handles("permission.set_mode")
    def on_mode(self, r: Fields) -> None:
        self.mode = r.name("mode")

    @handles("subagent.spawned")
    def on_spawn(self, r: Fields) -> None:
        if (id := r.string("subagentId")) in self.facts.agents:
            self.launched(id, r.name("parentToolCallId"), r.name("description"), r.name("subagentName"))

    @handles("context.apply_compaction")
    def on_compaction(self, r: Fields) -> None:
        self.compaction(r.string("summary") or r.text("summary.content") or r.string("contextSummary"))

    @handles("context.undo")
    def on_undo(self, r: Fields) -> None:
        self.end()
        kept = max(len(self._standing) - max(r.integer("count") or 0, 0), 0)
        self.rewind(next(iter(self._standing[kept:]), len(self.turns)), "Kimi Code recorded an undo")
        del self._standing[kept:]

    @handles("forked")
    def on_fork(self, r: Fields) -> None:
        self.end()
        self.inherit()
        self.forked_at = self.time
        self.new_turn()

    @handles("usage.record")
    def on_usage(self, r: Fields) -> None:
        """A request has no id, but a fork's copy keeps its time."""
        counts = tuple(map(r.integer, _COUNTS))
        id = None if self.time is None else f"{self.agent}/{self.time}/{counts}"
        self.usage(id, counts[0], counts[1], counts[2], counts[3], model=r.name("model"))

    @handles("file_history.tracked", "file_history.checkpoint")
    def on_backups(self, r: Fields) -> None:
        entries = Fields({r["path"]: r.get("entry")}) if r.name("path") else r.at("entries")
        for path, entry in entries.items():
            if isinstance(entry, dict):
                self.later(self._backup(paths.join(self.facts.cwd, path), Fields(entry)))

    def _backup(self, path: str, entry: Fields) -> Iterator[Event]:
        """A byte-exact copy from before a turn's first change to a file, or from the turn's end."""
        context, file = self.context, paths.base_name(entry.string("key"))
        stored = os.path.join(os.path.dirname(self.session.data.wires[self.agent]), "file-history", file)
        if entry.get("key", "") is None and not entry.get("oversize"):
            self.emit("file", files=(FileOp("absent", path),))
            yield self.out.pop()
        elif file and not fs.exists(stored):
            context.note(self.cite, f"the backup of {path} that this record names is no longer stored")
        elif file:
            for event in context.backup(stored, path, self.time, self.marks, self.agent):
                if (entry.name("contentHash") or event.cite.sha256) != event.cite.sha256:
                    context.note(event.cite.path, f"this backup of {path} differs from its recorded hash", "damaged")
                    event.files = ()
                if stored in self.given:  # the file still held these bytes later
                    event.kind, event.text = "file", ""
                self.given.add(stored)
                yield event

    # Input

    @handles("prompt.steered")
    def on_steer(self, r: Fields) -> None:
        id, first = r.name("messageId") or next(iter(r.strings("promptIds")), None), len(self.out)
        authorship.undelivered(self, r.get("content"), id)
        self._steers[id or ""], self.out[first:] = self.out[first:], []

    @handles("turn.prompt", "turn.steer")
    def on_input(self, r: Fields) -> None:
        self._input(r["type"], r.name("promptId") or r.name("messageId"), r.get("input"), r)

    @handles("context.append_message")
    def on_message(self, r: Fields) -> None:
        """Replies and results are whole messages only in an imported session."""
        message, role = r.at("message"), r.value("message.role")
        if self.agent is not None and not self._prompted:
            return  # a sub-agent that starts with its parent's context
        if role == "assistant" and message.value("origin.kind") != "compaction_summary":
            for part in message.blocks("content"):
                self._part(part)
            for call in message.each("toolCalls"):
                given = call.at("function") or call
                self.call(call.name("id"), given.name("name"), given.get("arguments"))
        elif role == "tool" and "imported_from" in self.facts.extra:
            self.tool_message(message.name("toolCallId"), message.text("content"))
        elif role == "tool":
            calls.returned(self, message.name("toolCallId"), Fields(message, output=message.get("content")))
        elif role != "system":
            self._input(r["type"], message.name("id"), message.get("content"), message)

    def _input(self, record: str, id: str | None, content: Any, r: Fields) -> None:
        origin, parts, ids = r.at("origin"), authorship.texts(content), (id, *r.strings("promptIds"))
        due = [key for key, events in self._steers.items() if key in ids or any(e.text in parts for e in events)]
        steers = [event for key in due for event in self._steers.pop(key) if event.kind == "prompt"]
        second = self._copies.is_second(Copy(record, id, "\n".join(parts), origin.string("kind")))
        if second or id in self._dropped and not steers:
            return
        steered = bool(steers) or record == "turn.steer" or origin.flag("inTurn")
        form: Form = "queued" if steered else "headless" if self._headless else "prompt"
        first = len(self.out)
        authorship.judge(self, content, origin, form, id)
        events, self.out[first:] = self.out[first:], []
        by_person = origin.get("kind") == "user" or any(event.kind == "prompt" and not event.status for event in events)
        typed = by_person and not origin.flag("inTurn")
        if record == "turn.prompt" or typed and not steered:
            self.end()
            self._prompted, self._running, self._cancelled, self._streamed = True, True, False, []
        if record == "turn.prompt" or typed:
            self.new_turn()
        if typed:
            self._standing.append(len(self.turns) - 1)
        for event in events:
            event.marks = self.marks
        if len(steers) > 1 and origin.get("kind") == "user":  # several steers were merged into one message
            for event in steers:
                event.status = None
            events = steers + [event for event in events if event.kind != "prompt"]
        self.out += events

    # The model and its tools

    @handles("context.append_loop_event")
    def on_loop(self, r: Fields) -> None:
        self.dispatch(r.value("event.type"), r.at("event"))

    @handles("content.part")
    def on_part(self, step: Fields) -> None:
        self._part(step.at("part"))

    @handles("agent.message.appended")
    def on_journal(self, r: Fields) -> None:
        for part in r.each("message.message.content") if r.value("message.meta.source") == "salvaged" else ():
            self._part(part, salvaged=True)

    def _part(self, part: Fields, salvaged: bool = False) -> None:
        text = part.string("text") or part.string("think")
        if salvaged and text.strip() in "".join(self._streamed):
            return
        self._streamed.append(text)
        if part.get("type") == "think":
            self.thinking(text)
        else:
            self.assistant(text, unfinished="the turn was cancelled" if salvaged or self._cancelled else None)

    @handles("tool.call")
    def on_call(self, step: Fields) -> None:
        event = self.call(step.name("toolCallId"), step.name("name"), step.get("args"))
        if cwd := step.name("display.cwd"):
            event.files = tuple(op._replace(path=cwd) if op.op == "shell" else op for op in event.files)

    @handles("tool.result")
    def on_result(self, step: Fields) -> None:
        id = step.name("toolCallId")
        self._requests = {key: record for key, record in self._requests.items() if record.data.get("toolCallId") != id}
        calls.returned(self, id, step.at("result"))

    @handles("interaction.request")
    def on_request(self, r: Fields) -> None:
        if r.get("kind") in ("approval", "question"):
            self._requests[r.string("id")] = Record(r, self.cite)
        if r.get("kind") == "approval":
            self.approval(r.name("toolCallId"), allowed=None, by=None)

    @handles("interaction.resolved", "permission.record_approval_result")
    def on_decision(self, r: Fields) -> None:
        """Both record it. Only a request shows that a person was asked: with no interface, all is approved."""
        request = self._requests.pop(r.string("id"), None)
        id = Fields(request.data if request else r).name("toolCallId")
        decision = r.name("response.decision") or r.name("result.decision")
        if decision and (request or id not in self._decided):
            self._decided.add(id)
            by_person = decision == "rejected" or decision == "approved" and request
            self.approval(id, allowed=decision == "approved", by="person" if by_person else None)

    # Endings

    @handles("step.end")
    def on_step_end(self, step: Fields) -> None:
        self._running = step.get("finishReason") != "end_turn"

    @handles("turn.cancel")
    def on_cancel(self, r: Fields) -> None:
        if self._running and r.get("target") != "queued":
            self.emit("interrupt", why="the turn was cancelled")
            self._cancelled, self._sign = True, self.out.pop()

    @handles("turn.step.interrupted")
    def on_step_failure(self, r: Fields) -> None:
        if r.get("reason") == "error":
            self.error(r.string("message"))
            self._sign = self.out.pop()

    @handles("turn.step.retrying")
    def on_retry(self, r: Fields) -> None:
        why = "a model request failed and was to be retried"
        self.error(r.string("errorMessage"), r.integer("statusCode"), code=r.string("errorName"), why=why)

    @handles("turn.ended")
    def on_turn_end(self, r: Fields) -> None:
        self._running, self._sign, self._requests = False, None, {}
        reason, code = r.string("reason"), r.string("error.code")
        if reason == "cancelled":
            self.emit("interrupt", why="Kimi Code recorded the turn as cancelled")
        elif reason == "failed" and not code.startswith("loop."):
            status = r.integer("error.details.statusCode")
            self.error(r.string("error.message"), status, code=f"{code} {r.string('error.name')}")
        else:
            why = f"Kimi Code recorded the turn as {reason or 'ended'} {code}".rstrip()
            self.emit("turn_end", status="done" if reason == "completed" else "unknown", why=why)
