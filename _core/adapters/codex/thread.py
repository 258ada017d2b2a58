"""One thread's records, of any generation, as events."""

import re
from collections.abc import Iterator
from typing import Any

from ...base.times import epoch
from ...model.events import Event, Kind, Usage
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import blocks_text, flatten, integer, name, obj, string
from . import skim
from .conversation import Conversation, Place
from .history import History
from .layout import Rollout
from .tools import Tools
from .usage import Meter
from .vocabulary import CALLS, DELEGATION, HOSTED_CALLS, IGNORED, NOTICES, RESULTS

_CWD = re.compile(r"<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", re.DOTALL)
_SUMMARY_LEAD = re.compile(r"\AAnother language model started to solve this problem[^\n]*\n")


class Thread:
    """Reads the main thread, or with `agent` a sub-agent's."""

    _place: Place
    _rollout: Rollout

    def __init__(self, context: Context, id: str, agent: str | None = None) -> None:
        self._context, self._facts, self._id, self._agent = context, context.facts, id, agent
        self._history = History(id)
        self._talk = Conversation(self._history, agent)
        self._tools = Tools(context, self._event, agent is None)
        self._meter = Meter()
        self._cwd: str | None = None
        self._model: str | None = None
        self._started = False
        """Whether the model has spoken in this file."""
        self._spoke = self._failed = False
        """Whether, in this turn, the model has spoken and a request has failed."""

    def events(self, rollouts: list[Rollout]) -> Iterator[Event]:
        return _with_summaries(self._events(rollouts))

    def _events(self, rollouts: list[Rollout]) -> Iterator[Event]:
        for rollout, until in zip(rollouts, skim.skippable(rollouts, self._context), strict=True):
            self._rollout, self._started = rollout, False
            self._meter.forget()
            for record in skim.records(rollout.path, self._context, until, self._careful, self._agent is None):
                yield from self._record(record)
            yield from self._talk.settle()
            yield from self._close_turn()

    def _careful(self) -> bool:
        return not self._started or self._history.undecided or self._talk.waiting or bool(self._tools.followed)

    def _event(self, kind: Kind, text: str, why: str | None = None, status: str | None = None) -> Event:
        return self._talk.event(kind, text, self._place, why, status)

    def _record(self, record: Record) -> Iterator[Event]:
        data = record.data
        kind, payload = string(data.get("type")), obj(data.get("payload"))
        if "payload" not in data:  # before the envelope: a bare header, state markers and bare response items
            header = not kind and "id" in data
            kind, payload = "session_meta" if header else "state" if "record_type" in data else "response_item", data
        if kind == "event_msg" and payload.get("type") == "item_completed":
            kind, item = "item", obj(payload.get("item"))
        else:
            item = payload
        label = string(item.get("type")) if kind in ("item", "event_msg", "response_item") else kind
        if label not in ("UserMessage", "user_message", "turn_context", "token_count"):
            yield from self._talk.settle()
        place = Place(record.cite, epoch(data.get("timestamp")), integer(data.get("ordinal")), "payload" in data)
        self._place = place
        self._history.see(payload, place.ordinal, place.time)
        if self._agent is None:
            self._facts.saw(place.time)
        if kind == "response_item":
            yield from self._response(label, item, obj(data.get("metadata")))
        elif kind in ("item", "event_msg"):
            yield from self._ui(label, item)
        else:
            yield from self._state(label, item)

    def _other(self, family: str, label: str, item: dict[str, Any]) -> Iterator[Event]:
        if label not in IGNORED:
            yield self._context.unknown(f"{family}/{label}", item, self._place.cite, self._place.time, self._agent)

    def _state(self, label: str, item: dict[str, Any]) -> Iterator[Event]:
        if label == "session_meta":
            yield from self._header(item)
        elif label == "turn_context":
            self._cwd, self._model = name(item.get("cwd")) or self._cwd, name(item.get("model")) or self._model
            if self._agent is None:
                self._facts.cwd, self._facts.model = self._facts.cwd or self._cwd, self._facts.model or self._model
        elif label == "token_usage_record":
            usage = self._meter.request(item, name(item.get("model")) or self._model)
            yield from self._usage(usage, name(item.get("response_id")))
        elif label == "compacted":
            if summary := _SUMMARY_LEAD.sub("", string(item.get("message"))):
                yield self._event("summary", summary)
            yield self._event("compaction", "")
        elif label == "inter_agent_communication":
            yield self._talk.between_agents(item, self._place)
        elif item.get("type") != "verified_answer":  # which repeats the result of a question
            yield from self._other("record", label, item)

    def _header(self, meta: dict[str, Any]) -> Iterator[Event]:
        facts, rollout, id = self._facts, self._rollout, name(meta.get("id"))
        if id not in (None, self._id):
            self._history.copy_begins()
            if self._agent is None and self._history.marks.inherited:
                facts.forked_from = facts.forked_from or id
            return
        if rollout.segment and rollout.start is not None and not self._started and self._history.cut(rollout.start):
            yield self._event("rewind", "", f"this file takes over from the history before record {rollout.start}")
        if not self._started:
            self._history.begin(meta)
        self._cwd = name(meta.get("cwd")) or self._cwd
        self._talk.headless = meta.get("source") == "exec" or meta.get("originator") == "codex_exec"
        self._talk.delegated |= "subagent" in obj(meta.get("source"))
        facts.cwd = facts.cwd or self._cwd
        if self._agent is None:
            facts.version = facts.version or name(meta.get("cli_version"))
            facts.branch = facts.branch or name(obj(meta.get("git")).get("branch"))
            facts.forked_from = facts.forked_from or rollout.forked_from
            if originator := name(meta.get("originator")):
                facts.extra.setdefault("originator", originator)
            if rollout.forked_from and rollout.start and not rollout.segment:
                facts.extra["earlier_history"] = f"the first {rollout.start} records of codex:{rollout.forked_from}"

    def _response(self, label: str, item: dict[str, Any], metadata: dict[str, Any]) -> Iterator[Event]:
        role = item.get("role") if label in ("message", "") else None
        if role == "assistant" or label == "reasoning" or label in CALLS or label in HOSTED_CALLS:
            self._started, self._spoke = True, self._spoke or not metadata.get("compaction_output")
            self._talk.answered()
            yield from self._output(label, item, metadata)
        elif role == "user":
            if not self._cwd and (match := _CWD.match(blocks_text(item.get("content")))):
                self._cwd = match[1]
                self._facts.cwd = self._facts.cwd or self._cwd
            yield from self._talk.sent(item, self._place)
        elif role in ("developer", "system"):
            yield from self._talk.instructions(item, self._place)
        elif label in RESULTS:
            yield from self._tools.result(item)
        elif label == "agent_message":
            yield self._talk.between_agents(item, self._place)
        else:
            yield from self._other("response_item", label, item)

    def _output(self, label: str, item: dict[str, Any], metadata: dict[str, Any]) -> Iterator[Event]:
        if label == "reasoning":
            if text := "\n".join(filter(None, (blocks_text(item.get(key)) for key in ("summary", "content")))):
                yield self._event("thinking", text)
        elif label in CALLS:
            yield from self._talk.lone_reply()
            yield self._tools.call(item, self._cwd, itemised=self._place.ordinal is not None)
        elif label in HOSTED_CALLS:
            yield from self._tools.hosted(item)
        else:
            for event in self._talk.replied(item, self._place):
                if metadata.get("compaction_output"):
                    event.kind, event.status = "summary", None
                yield event

    def _ui(self, label: str, item: dict[str, Any]) -> Iterator[Event]:
        if label in ("UserMessage", "user_message"):
            if item.get("kind") not in ("environment_context", "user_instructions"):
                yield from self._talk.shown(blocks_text(item.get("message", item.get("content"))), self._place)
        elif label in ("AgentMessage", "agent_message"):
            yield from self._talk.reply_shown(blocks_text(item.get("message", item.get("content"))), item, self._place)
        elif label in ("CommandExecution", "exec_command_end"):
            yield from self._tools.ran(item, self._cwd)
        elif label in ("FileChange", "patch_apply_end"):
            yield from self._tools.changed(item)
        elif label in ("McpToolCall", "mcp_tool_call_end"):
            yield from self._tools.answered(item)
        elif label in DELEGATION:
            self._tools.delegated(item)
        elif label == "token_count":
            yield from self._count(item)
        elif label == "thread_name_updated":
            if self._agent is None and item.get("thread_id", self._id) == self._id:
                self._facts.title = name(item.get("thread_name"))
        elif label in NOTICES:
            yield self._event("notice", flatten([item.get(key) for key in NOTICES[label]]), label)
        else:
            yield from self._turn(label, item)

    def _count(self, item: dict[str, Any]) -> Iterator[Event]:
        rollout = self._rollout
        seeded = bool(rollout.forked_from or rollout.segment or rollout.parent or self._history.undecided)
        if seeded and not self._started:
            self._meter.rebase(item)
        else:
            yield from self._usage(self._meter.step(item, self._model, seeded), None)

    def _usage(self, usage: Usage | None, id: str | None) -> Iterator[Event]:
        if usage:
            event = self._event("usage", "")
            event.usage, event.id = usage, id
            yield event

    def _turn(self, label: str, item: dict[str, Any]) -> Iterator[Event]:
        if label in ("task_started", "turn_started"):
            yield from self._close_turn()
            self._talk.busy = False
            if trigger := name(obj(item.get("turn_attribution")).get("turn_trigger")):
                self._talk.headless = trigger == "exec"
        elif label in ("task_complete", "turn_complete"):
            answered = name(item.get("last_agent_message")) or self._spoke and self._place.ordinal is not None
            done = answered and not self._failed
            yield from self._close_turn()
            if item.get("error"):
                yield self._error(item["error"])
            elif done:
                yield self._event("turn_end", "", "Codex recorded the turn as complete, with no error", "done")
        elif label == "turn_aborted":
            yield from self._close_turn()
            if item.get("reason") in (None, "interrupted"):
                yield self._event("interrupt", "", "Codex recorded the turn as interrupted")
            else:
                yield self._event("turn_end", "", f"Codex aborted the turn: {flatten(item['reason'])}", "interrupted")
        elif label in ("error", "stream_error"):
            self._failed |= label == "error"
            yield self._error(item)
        elif label == "thread_rolled_back":
            self._history.roll_back(integer(item.get("num_turns")) or 0)
            yield self._event("rewind", "", "Codex recorded a rollback")
        else:
            yield from self._other("event_msg", label, item)

    def _close_turn(self) -> Iterator[Event]:
        yield from self._talk.lone_reply()
        yield from self._tools.close_turn()
        self._talk.answered()
        self._talk.busy, self._spoke, self._failed = None, False, False

    def _error(self, error: Any) -> Event:
        text, info = string(obj(error).get("message")) or flatten(error), obj(error).get("codex_error_info")
        codes = (integer(obj(detail).get("http_status_code")) for detail in obj(info).values())
        return self._event("error", text, status=failure_ending(f"{string(info)} {text}", next(codes, None)))


def _with_summaries(events: Iterator[Event]) -> Iterator[Event]:
    """A compaction's summary is stored first as a reply, which older releases do not mark. It is given once."""
    held: list[Event] = []
    for event in events:
        if held and event.kind == "usage":
            held.append(event)
            continue
        repeated = bool(held) and event.kind == "summary" and event.text.strip() == held[0].text.strip()
        if repeated:
            held[0].kind, held[0].status, held[0].why = "summary", None, None
        yield from held
        held = [event] if event.kind in ("assistant", "summary") and not repeated else []
        if not held and not repeated:
            yield event
    yield from held
