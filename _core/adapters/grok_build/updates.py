"""The records of one session or sub-agent, as events."""

import os
from collections.abc import Iterable, Iterator

from ...base import paths
from ...containers import fs
from ...model.events import Event, FileOp
from ...model.evidence import Record
from ..kit import compactions, todo_lists
from ..kit.fields import Fields, fields
from ..kit.pieces import Piece
from ..kit.thread import handles
from ..kit.tokens import uncached
from ..kit.values import flatten
from . import authorship, records
from .tools import Calls

_TICKS_TO_THE_DOLLAR = 1e10
_ENDINGS = {"end_turn": "done", "cancelled": "interrupted"}
_NOT_DETAILS = ("sessionUpdate", "_meta", "record", "envelope", "time")


class Updates(Calls):
    kind_key, time_key = "record", "time"
    ignored = (
        "available_commands_update", "current_mode_update", "config_option_update", "session_info_update", "system",
        "usage_update", "auto_compact_started", "auto_compact_cancelled", "auto_continue_completed", "hooks_changed",
        "plugins_changed", "plugin_updates_installed", "memory_flush_started", "memory_files", "model_changed",
        "relay_sync_status", "feedback_request", "session_summary_generated", "session_recap_unavailable",
        "subagent_progress", "tool_call_delta_chunk", "diff_review", "image_compressed", "background_tasks",
        "session_status", "last_turn_summary", "pending_interaction", "interaction_resolved", "response_started",
        "reasoning_completed", "response_completed",
    )  # fmt: skip

    def begin(self) -> None:
        super().begin()
        self.summary = Fields()
        self.folder: str | None = None
        self.indexed: list[tuple[int, int]] = []
        """The promptIndex of each turn that stands, and its place in `turns`."""
        self.headless = self.hosted = False
        self.kin: set[str] = self.parent.kin if self.parent else {self.session.id, *self.session.data.agents.values()}

    def read(self, records: Iterable[Record]) -> Iterator[Event]:
        return compactions.once_each(super().read(records))

    def take(self, r: Fields) -> None:
        self.folder = self.folder or os.path.dirname(self.cite.path)
        if not (self.agent and _origin(r) != self.agent and _origin(r) in self.kin):  # a sub-agent's copied context
            self.dispatch(r.get("record"), r)

    def end(self) -> None:
        self.describe(model=self.summary.name("current_model_id"))
        if self.facts.started is None:
            self.saw(self.summary.time("created_at"))
            self.saw(self.summary.time("last_active_at") or self.summary.time("updated_at"))
        if folder := self.folder:
            self.later(self.terminal_logs(folder))
            self.later(self.snapshots(os.path.join(folder, "rewind_points.jsonl")))
            if fs.exists(plan := os.path.join(folder, "plan.md")):
                self.backup(plan, plan)

    @handles(records.SUMMARY)
    def on_summary(self, r: Fields) -> None:
        self.summary = r
        self.describe(cwd=r.name("info.cwd"), branch=r.name("head_branch"))
        if not self.agent:
            self.title(r.name("generated_title") or r.name("session_summary"))
            self.facts.forked_from = r.name("parent_session_id")

    @handles(records.CONTEXT)
    def on_context(self, r: Fields) -> None:
        self.headless = r.flag("is_non_interactive")

    def is_copy(self, r: Fields) -> bool:
        if self.agent or not self.facts.forked_from:
            return False
        if origin := _origin(r):
            return origin != self.session.id
        forked_at = self.summary.time("forked_at")
        return self.time is not None and forked_at is not None and self.time < int(forked_at)

    def id(self, r: Fields) -> str | None:
        """The time is part of it because the counter in an eventId may start again when a session is resumed."""
        return f"{r.string('envelope.eventId')}@{self.time}" if _origin(r) else None

    # What is said

    @handles("user_message_chunk")
    def on_user(self, r: Fields) -> None:
        index, self.hosted = r.integer("_meta.promptIndex"), bool(r.value("_meta.hostTurn"))
        if index is not None:
            self.indexed.append((index, len(self.turns)))
        if index is not None or self.hosted or not self.indexed:
            self.new_turn(inherited=self.is_copy(r))
        self.describe(model=r.name("_meta.modelId"))
        self.pieces(authorship.of_update(r), self.id(r))

    def pieces(self, pieces: list[Piece], id: str | None = None) -> None:
        for piece in pieces:
            if piece.form is None:
                self.give(piece)
            elif self.agent:
                self.emit("task", piece.text, why="it is in a sub-agent's log")
            else:
                form = "headless" if self.headless and piece.form == "prompt" else piece.form
                self.prompt(piece.text, piece.why, form, status=piece.status, id=id)

    @handles(records.SIDE_QUESTIONS)
    def on_side_question(self, r: Fields) -> None:
        """/btw is answered beside the conversation, so it does not change how that ended."""
        self.new_turn()
        self.prompt(r.string("question"), "it is a side question, asked with /btw", status="local")
        self.notice(r.string("answer"), "the model's answer to a side question")

    @handles("agent_message_chunk")
    def on_reply(self, r: Fields) -> None:
        (self.notice if self.hosted else self.assistant)(r.string("content.text"))

    @handles("agent_thought_chunk")
    def on_thought(self, r: Fields) -> None:
        self.thinking(r.string("content.text"))

    @handles("resource")
    def on_resource(self, r: Fields) -> None:
        self.emit("attachment", r.flat("content"))

    @handles("plan")
    def on_plan(self, r: Fields) -> None:
        todos = todo_lists.from_entries(r.get("entries"))
        self.emit("notice", "\n".join(todo.text for todo in todos), todos=todos, why="plan")

    @handles("hook_execution", "hook_annotation")
    def on_hook(self, r: Fields) -> None:
        self.emit("hook", _details(r), tool=r.name("event_name"))

    @handles(
        "session_recap", "auto_compact_failed", "auto_recovery_started", "auto_recovery_exhausted", "monitor_event",
        "scheduled_task_created", "scheduled_task_fired", "scheduled_task_deleted", "memory_flush_completed",
        "memory_dream_completed", "memory_session_saved", "model_auto_switched", "image_dropped", "workflow_updated",
        "goal_updated", "subagent_finished",
    )  # fmt: skip
    def on_notice(self, r: Fields) -> None:
        self.notice(_details(r), r.name("record"))

    @handles("subagent_spawned")
    def on_agent(self, r: Fields) -> None:
        """No id links a child to its call: it is the one open call with the same description."""
        if (child := r.name("child_session_id")) and not self.is_copy(r):
            calls = [id for id in self.open if self.asked(id).arguments.get("description", "") == r.name("description")]
            self.launched(child, calls[0] if len(calls) == 1 else None, r.name("description"), r.name("subagent_type"))

    # Turns

    @handles("compaction_checkpoint", "auto_compact_completed")
    def on_compaction(self, r: Fields) -> None:
        compaction = self.emit("compaction")
        id = r.string("checkpoint_id")
        if self.folder and (file := paths.base_name(r.string("checkpoint_file") or id and f"{id}.json")):
            self.later(self.checkpoint(os.path.join(self.folder, "compaction_checkpoints", file), compaction))

    def checkpoint(self, path: str, compaction: Event) -> Iterator[Event]:
        found = self.context.document(path, ("compacted_history",))
        for item, cite in found.data.get("compacted_history", ()) if found else ():
            if authorship.SUMMARY in (text := Fields(item).text("content"))[:200]:
                yield Event("summary", text, compaction.time, cite, agent=self.agent, marks=compaction.marks)

    @handles("rewind_marker")
    def on_rewind(self, r: Fields) -> None:
        target, first = r.integer("target_prompt_index"), len(self.turns)
        while self.indexed and target is not None and self.indexed[-1][0] >= target:
            first = self.indexed.pop()[1]
        self.rewind(first, "Grok Build recorded a rewind").marks.inherited = self.is_copy(r)

    @handles("retry_state")
    def on_retry(self, r: Fields) -> None:
        self.error(r.flat("error_type", "reason", "message"), 429 if r.get("is_rate_limited") else None)

    @handles("turn_completed")
    def on_completed(self, r: Fields) -> None:
        if not self.agent or self.session.gone:  # the harness adds a sub-agent's tokens to its parent's turn
            self.count(r.at("usage"), self.id(r))
        reason = r.string("stop_reason")
        if reason in ("error", "rate_limit"):
            self.error(r.string("agent_result"), 429 if reason == "rate_limit" else None)
        elif not self.hosted:
            why = f"the turn's stop_reason is {reason or 'not recorded'}"
            self.emit("turn_end", status=_ENDINGS.get(reason, "unknown"), why=why)
        self.hosted = False

    def count(self, total: Fields, id: str | None) -> None:
        by_model = {model: fields(counts) for model, counts in total.at("modelUsage").items()}
        for model, counts in by_model.items() if len(by_model) > 1 else [(next(iter(by_model), self.model), total)]:
            keys = ("inputTokens", "outputTokens", "cachedReadTokens", "cacheCreationTokens", "costUsdTicks")
            sent, output, read, written, ticks = map(counts.integer, keys)
            cost = None if ticks is None else ticks / _TICKS_TO_THE_DOLLAR
            fresh = uncached(sent, read, written)
            self.usage(id and f"{id}/{model}", fresh, output, read, written, cost, model, is_total=True)
        if total.flag("usageIsIncomplete"):
            self.facts.extra["usage_incomplete"] = True

    def snapshots(self, path: str) -> Iterator[Event]:
        """Whole files, before and after each turn."""
        for data, cite in self.context.jsonl(path, lambda data: "prompt_index" in data) if fs.exists(path) else ():
            r = Fields(data)
            for key, stored in (*r.at("file_snapshots").items(), *r.at("after_snapshots").items()):
                snapshot = fields(stored)
                file, content = paths.join(self.cwd, snapshot.name("path") or key), snapshot.get("content", False)
                time = snapshot.time("captured_at") or r.time("created_at")
                if content is None:
                    yield Event("file", "", time, cite, files=(FileOp("absent", file),), agent=self.agent)
                elif isinstance(content, str):
                    files = (FileOp("backup", file, content.encode("utf-8", "surrogatepass")),)
                    yield Event("snapshot", content, time, cite, files=files, agent=self.agent, why=file)

    # chat_history.jsonl, the model's context. It has no times, and is read only where there is no event log.

    @handles("user")
    def on_context_user(self, r: Fields) -> None:
        self.pieces(authorship.of_context(r))

    @handles("reasoning")
    def on_context_thought(self, r: Fields) -> None:
        self.thinking(r.text("content") or r.text("summary"))

    @handles("assistant")
    def on_context_reply(self, r: Fields) -> None:
        """No result here says whether its call worked, so no write or edit is offered for recovery."""
        self.thinking(r.string("reasoning_content"))
        self.assistant(r.text("content"))
        for call in r.each("tool_calls"):
            function = call.at("function") or call
            event = self.call(call.name("id"), function.name("name"), function.get("arguments"))
            event.files = tuple(op for op in event.files if op.op == "shell")

    @handles("tool_result", "tool")
    def on_context_result(self, r: Fields) -> None:
        self.unflagged(r.name("tool_call_id"), r.text("content"))

    @handles("backend_tool_call")
    def on_context_hosted(self, r: Fields) -> None:
        self.call(r.name("kind.id"), r.name("kind.tool_type"), r.get("kind")).status = "unrecorded"


def _origin(r: Fields) -> str:
    """The session that first wrote a record. A copy gets a new sessionId, but keeps its eventId, <session>-<number>."""
    return r.string("envelope.eventId").rpartition("-")[0]


def _details(r: Fields) -> str:
    return flatten({key: value for key, value in r.items() if key not in _NOT_DETAILS})
