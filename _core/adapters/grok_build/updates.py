"""updates.jsonl, the append-only log of one session or sub-agent, as events."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from ...base.paths import base_name
from ...model.events import Agent, Event, Kind, Marks, Usage
from ..kit import todo_lists
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.pieces import Piece
from ..kit.spans import Spans
from ..kit.values import blocks_text, flatten, integer, name, obj, string
from . import authorship, tools
from .records import CHUNKS, Update, runs
from .store import CHECKPOINTS

_UNATTENDED = ("scheduler-fired-", "plan-resume-")
_ENDINGS = {"end_turn": "done", "cancelled": "interrupted", "rate_limit": "quota"}
_TICKS_TO_THE_DOLLAR = 1e10
_BOOKKEEPING = frozenset(
    (
        "available_commands_update", "current_mode_update", "config_option_update", "session_info_update",
        "usage_update", "auto_compact_started", "auto_compact_cancelled", "auto_continue_completed", "hooks_changed",
        "plugins_changed", "plugin_updates_installed", "memory_flush_started", "memory_files", "model_changed",
        "relay_sync_status", "feedback_request", "session_summary_generated", "session_recap_unavailable",
        "subagent_progress", "tool_call_delta_chunk", "diff_review", "image_compressed",
    )
)  # fmt: skip
_NOTICES = frozenset(
    (
        "session_recap", "auto_compact_failed", "auto_recovery_started", "auto_recovery_exhausted", "task_completed",
        "task_backgrounded", "scheduled_task_created", "scheduled_task_fired", "scheduled_task_deleted",
        "memory_flush_completed", "memory_dream_completed", "memory_session_saved", "model_auto_switched",
        "image_dropped", "workflow_updated", "goal_updated", "subagent_finished", "monitor_event",
    )
)  # fmt: skip


class Updates:
    def __init__(
        self, context: Context, path: str, is_copy: Callable[[Update], bool], agent: str | None = None
    ) -> None:
        self._context, self._path, self._is_copy, self._agent = context, path, is_copy, agent
        self._spans = Spans(context, path, lambda data: "params" in data)
        self._calls: dict[str | None, tuple[str | None, dict[str, Any]]] = {}
        self._turns: list[tuple[int, Marks]] = []
        self._marks = Marks()
        self._hosted = False
        self._opening: list[Event] = []

    def events(self) -> Iterator[Event]:
        """A turn is held back until its prompt id is known, since only that shows that a scheduler wrote the prompt."""
        held: list[Event] = []
        for run in runs(self._spans):
            first, opening = run[0], self._opening
            if self._agent is None:
                self._context.facts.saw(first.time)
            elif self._is_copy(first):
                continue
            held += self._chunks(run) if first.kind in CHUNKS else self._update(first)
            completed = first.kind == "turn_completed"
            if prompt_id := name(first.data.get("prompt_id") if completed else first.meta.get("promptId")):
                for event in self._opening if prompt_id.startswith(_UNATTENDED) else ():
                    event.kind, event.form, event.why = "injected", None, f"its prompt id is {prompt_id}"
            if prompt_id or completed:
                self._opening = []
            if not self._opening:
                yield from held
                held = []
            elif opening is not self._opening:
                at = held.index(self._opening[0])
                yield from held[:at]
                held = held[at:]
        yield from held

    def _event(self, kind: Kind, text: str, update: Update, **fields: Any) -> Event:
        return Event(kind, text, update.time, update.cite, agent=self._agent, marks=self._marks, **fields)

    def _chunks(self, run: list[Update]) -> Iterator[Event]:
        written = [update for update in run if name(obj(update.data.get("content")).get("text"))] or run[:1]
        whole = written[0]._replace(cite=self._spans.cite(written[0].cite, written[-1].cite))
        text = "".join(string(obj(update.data.get("content")).get("text")) for update in written)
        if whole.kind == "user_message_chunk":
            yield from self._user(text, whole, [obj(update.data.get("content")) for update in written])
        elif text:
            kind: Kind = "thinking" if whole.kind == "agent_thought_chunk" else "assistant"
            yield self._event("notice" if self._hosted else kind, text, whole)
        for update in run:
            if obj(update.data.get("content")).get("type") in ("resource", "resource_link"):
                yield self._event("attachment", flatten(update.data["content"]), update)

    def _user(self, text: str, update: Update, blocks: list[dict[str, Any]]) -> Iterator[Event]:
        meta = obj(update.data.get("_meta"))
        index, self._hosted = integer(meta.get("promptIndex")), bool(meta.get("hostTurn"))
        if index is not None or self._hosted or not self._turns:
            self._marks = Marks(inherited=self._is_copy(update))
        if index is not None:
            self._turns.append((index, self._marks))
        if self._agent is None:
            self._context.facts.model = self._context.facts.model or name(meta.get("modelId"))
        events = []
        for piece in authorship.of_chunks(text, meta, blocks):
            if piece.kind == "prompt" and self._agent is not None:
                piece = Piece("task", piece.text, "it is in a sub-agent's log")
            events.append(self._event(piece.kind, piece.text, update, form=piece.form, why=piece.why))
            events[-1].status, events[-1].id = piece.status, _id(update) if piece.kind == "prompt" else None
        if index is not None:
            self._opening = [event for event in events if event.kind == "prompt"]
        yield from events

    def _update(self, update: Update) -> Iterator[Event]:
        kind, data = update.kind, update.data
        details = {key: value for key, value in data.items() if key not in ("sessionUpdate", "_meta")}
        if kind in ("tool_call", "tool_call_update"):
            yield from self._tool(update)
        elif kind == "turn_completed":
            yield from self._completed(update)
        elif kind == "plan":
            todos = todo_lists.from_entries(data.get("entries"))
            yield self._event("notice", "\n".join(todo.text for todo in todos), update, todos=todos, why=kind)
        elif kind == "retry_state":
            text = flatten([data.get(key) for key in ("error_type", "reason", "message")])
            yield self._event(
                "error", text, update, status="quota" if data.get("is_rate_limited") else failure_ending(text)
            )
        elif kind in ("compaction_checkpoint", "auto_compact_completed"):
            yield self._event("compaction", "", update)
            yield from self._summary(update)
        elif kind == "rewind_marker":
            target = integer(data.get("target_prompt_index"))
            while self._turns and target is not None and self._turns[-1][0] >= target:
                self._turns.pop()[1].abandoned = True
            self._marks = Marks(inherited=self._is_copy(update))
            yield self._event("rewind", "", update)
        elif kind == "subagent_spawned":
            self._spawned(update)
        elif kind in ("hook_execution", "hook_annotation"):
            yield self._event("hook", flatten(details), update, tool=name(data.get("event_name")))
        elif kind in _NOTICES:
            yield self._event("notice", flatten(details), update, why=kind)
        elif kind not in _BOOKKEEPING:
            yield self._context.unknown(kind or None, data, update.cite, update.time, self._agent)

    def _tool(self, update: Update) -> Iterator[Event]:
        """Later updates retitle the call and preview its edit. Only one with a final status is a result."""
        data, call_id = update.data, name(update.data.get("toolCallId"))
        if update.kind == "tool_call":
            tool = name(obj(obj(data.get("_meta")).get("x.ai/tool")).get("name")) or name(data.get("title"))
            self._calls[call_id] = (tool, obj(data.get("rawInput")))
            call = self._event("tool_call", flatten(data.get("rawInput")), update, tool=tool, call_id=call_id)
            yield tools.describe_call(call, obj(data.get("rawInput")))
        if data.get("status") in ("completed", "failed"):
            tool, arguments = self._calls.pop(call_id, (None, {}))
            text = tools.result_text(tool, data)
            status = "ok" if data["status"] == "completed" else tools.failure_status(text)
            files = tools.read_files(tool, arguments, text)
            yield self._event("tool_result", text, update, tool=tool, call_id=call_id, status=status, files=files)

    def _spawned(self, update: Update) -> None:
        """No id links a child to its call: it is the one open call with the same description."""
        data = update.data
        if (child := name(data.get("child_session_id"))) and not self._is_copy(update):
            description = name(data.get("description"))
            calls = [id for id, (_, given) in self._calls.items() if given.get("description", "") == description]
            call_id = calls[0] if len(calls) == 1 else None
            self._context.facts.agents[child] = Agent(child, description, call_id, name(data.get("subagent_type")))

    def _summary(self, update: Update) -> Iterator[Event]:
        id = string(update.data.get("checkpoint_id"))
        file = base_name(string(update.data.get("checkpoint_file")) or id and f"{id}.json")
        path = os.path.join(os.path.dirname(self._path), CHECKPOINTS, file)
        found = self._context.document(path, ("compacted_history",)) if file and self._context.deep else None
        for item, cite in found.data.get("compacted_history", ()) if found else ():
            if authorship.SUMMARY in (text := blocks_text(item.get("content")))[:200]:
                yield self._event("summary", text, update._replace(cite=cite))

    def _completed(self, update: Update) -> Iterator[Event]:
        data, total = update.data, obj(update.data.get("usage"))
        by_model: dict[Any, Any] = obj(total.get("modelUsage"))
        if len(by_model) < 2:
            by_model = {next(iter(by_model), self._context.facts.model): total} if total else {}
        for model, counts in by_model.items():
            id = _id(update)
            yield self._event("usage", "", update, usage=_usage(obj(counts), model), id=id and f"{id}/{model}")
        if total.get("usageIsIncomplete") is True:
            self._context.facts.extra["usage_incomplete"] = True
        reason, text = string(data.get("stop_reason")), string(data.get("agent_result"))
        if reason in ("error", "rate_limit"):
            yield self._event("error", text, update, status=_ENDINGS.get(reason) or failure_ending(text))
        elif not self._hosted:
            why = f"the turn's stop_reason is {reason or 'not recorded'}"
            yield self._event("turn_end", "", update, status=_ENDINGS.get(reason, "unknown"), why=why)
        self._hosted = False


def _id(update: Update) -> str | None:
    """The time is part of it because the counter in an eventId may start again when a session is resumed."""
    return f"{update.meta['eventId']}@{update.time}" if update.origin else None


def _usage(counts: dict[str, Any], model: str | None) -> Usage:
    keys = ("inputTokens", "outputTokens", "cachedReadTokens", "cacheCreationTokens", "costUsdTicks")
    total, output, read, written, ticks = (integer(counts.get(key)) for key in keys)
    fresh = None if total is None else max(total - (read or 0) - (written or 0), 0)
    return Usage(fresh, output, read, written, None if ticks is None else ticks / _TICKS_TO_THE_DOLLAR, model)
