"""One thread's records, of any generation, as events. A kind is a record's type, then its payload's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...model.events import Event
from ...model.evidence import Record
from ..kit.fields import Fields, fields
from ..kit.skimmable import Routine
from ..kit.thread import handles
from ..kit.tokens import uncached
from ..kit.values import flatten
from . import authorship
from .conversation import IMPLEMENT, Conversation, shown_text
from .copies import Copies
from .usage import Counts, Meter, counts

_SUMMARY_LEAD = re.compile(r"\AAnother language model started to solve this problem[^\n]*\n")
_SHOWN = ("event_msg/UserMessage", "event_msg/user_message")
_BETWEEN_TWINS = (*_SHOWN, "turn_context", "event_msg/token_count")
_UI = rb'event_msg","payload":\{"type":"'
_ROUTINE = re.compile(
    rb'\{"timestamp":"(\d{4}-[-\d]{5}T[:.\d]{12}Z)",(?:"ordinal":\d+,)?"type":"'
    rb'(?:response_item","payload":\{"type":"(?:(function_call|custom_tool_call)|reasoning|function_call_output'
    rb'|custom_tool_call_output|message",(?:"id":"[^"]*",)?"role":"assistant)|(token_usage_record|' + _UI
    + rb"token_count)|" + _UI + rb"(?:agent_message|agent_reasoning|exec_command_end|patch_apply_end|mcp_tool_call_end"
    rb'|item_completed",(?:"\w+":"[^"]*",)*"item":\{"type":"'
    rb'(?:AgentMessage|Reasoning|CommandExecution|FileChange|McpToolCall)))"'
).match  # fmt: skip
_RESULT = re.compile(rb'[^[]{,100}"payload":\{"type":"\w+_call_output"').match
_REPLY = re.compile(rb'[^[]{,200}"role":"assistant","content":\[\{"type":"output_text","text":"[^"]').match
_ALWAYS_READ = re.compile(rb"spawn_agent|request_user_input").search
_IGNORED = {
    "": "state world_state inter_agent_communication_metadata retained_context",
    "response_item/": "additional_tools ghost_snapshot compaction compaction_summary context_compaction "
    "compaction_trigger",
    "projected/": "contextCompaction subAgentActivity collabAgentToolCall imageView sleep",
    "event_msg/": "session_configured item_started turn_diff plan_update context_compacted agent_reasoning "
    "agent_reasoning_raw_content agent_reasoning_section_break exited_review_mode exec_command_begin patch_apply_begin "
    "mcp_tool_call_begin web_search_begin web_search_end image_generation_end view_image_tool_call guardian_assessment "
    "dynamic_tool_call_request dynamic_tool_call_response collab_agent_interaction_end collab_waiting_end "
    "collab_close_end collab_resume_end thread_settings_applied Reasoning Plan ContextCompaction WebSearch ImageView "
    "ImageGeneration DynamicToolCall HookPrompt ExitedReviewMode Sleep",
}
"""State, built-in instructions, encrypted items, and the UI's copies of what response items hold."""


class Rollout(Conversation):
    ignored = frozenset(family + kind for family, kinds in _IGNORED.items() for kind in kinds.split())
    list_key = "items"
    opening = b'{"timestamp":"'
    rollback = b'"thread_rolled_back"'

    def begin(self) -> None:
        super().begin()
        self.id: str | None = None
        self.copies, self.meter = Copies(Fields()), Meter()
        self.segment = ""
        self.itemised = self.seeded = self.imported = self.planning = self.compacting = False
        self.started = False
        """Whether the model has spoken in this file."""
        self.spoke = self.failed = False
        """Whether, in this turn, the model has spoken and a request has failed."""
        self.may_skip = False

    # Reading

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "payload" in data and "type" in data or "record_type" in data

    def routine(self, line: bytes) -> Routine | None:
        """Each line names its type in its first bytes. It must also be closed."""
        head = _ROUTINE(line)
        if not head or head[2] and _ALWAYS_READ(line):
            return None
        return (head[1], b"" if head[3] else None) if line.endswith(b"}}\n") else None

    def ending_lines(self, lines: Sequence[bytes]) -> Sequence[int]:
        """Nothing before the result that the last reply follows can bear on the ending."""
        replied = False
        for at in reversed(range(len(lines))):
            if replied and _RESULT(lines[at]):
                return range(at + 1, len(lines))
            replied = replied or _REPLY(lines[at]) is not None
        return range(len(lines))

    def opens_turn(self, r: Fields) -> bool:
        kind, item = _unwrapped(r)
        if kind not in _SHOWN or "kind" in item or shown_text(item) == IMPLEMENT:
            return False
        return next(authorship.unwrap(shown_text(item), "")).form == "prompt"

    def files(self, files: list[tuple[str, str]]) -> Iterator[Record]:
        """The records of the thread's files, each given with its segment. A later one can undo any turn before it."""
        for path, self.segment in files:
            self.started, self.meter, self.may_skip = False, Meter(), False
            if path.endswith(".json"):  # the first, TypeScript, releases wrote one document: {session, items}
                yield from self.document(path)
            else:
                yield from self.jsonl(path) if path == files[-1][0] else self.context.jsonl(path, self.is_record)
            self.end()

    def read(self, records: Iterable[Record]) -> Iterator[Event]:
        return _with_summaries(super().read(records))

    def take(self, r: Fields) -> None:
        kind, item = _unwrapped(r)
        if self.sent and kind not in _BETWEEN_TWINS:
            self.settle()
        self.ordinal, self.enveloped = r.integer("ordinal"), "payload" in r
        self.compacting = "metadata" in r and bool(r.value("metadata.compaction_output"))
        if self.copies.possible:
            self.copies.see(r.at("payload") or r, self.ordinal, self.time)
            self.mark()
        self.dispatch(kind, item)
        waiting = self.sent or self.shown is not None or self.followed
        self.may_skip = self.started and not self.copies.possible and not waiting

    def mark(self) -> None:
        if (inherited := self.copies.inside or self.imported) != self.marks.inherited:
            self.new_turn(inherited=inherited)

    def end(self) -> None:
        self.settle()
        unfinished = self.commentary and not self.open
        self.close_turn()
        if unfinished:
            self.emit("turn_end", why="the last text is commentary, not an answer", status="unknown")

    # The thread

    def metadata(self, r: Fields) -> None:
        self.saw(r.time("session.timestamp"))
        self.on_header(r.at("session"))

    @handles("session_meta")
    def on_header(self, r: Fields) -> None:
        self.id = self.id or r.name("id")
        if r.name("id") not in (None, self.id):  # the parent's header, at the start of a copy
            if not self.starts:
                self.copies.inside = self.copies.possible = True
                self.mark()
                self.forked(r.name("id"))
            return
        start = r.integer("history_base.end_ordinal_exclusive")
        start = self.ordinal if start is None else start
        if not self.started:
            self.copies = Copies(r)
            if self.segment and start is not None:
                self.take_back(
                    sum(ordinal is not None and ordinal >= start for _, ordinal, _ in self.starts), "segment"
                )
        self.headless = r.get("source") == "exec" or r.get("originator") == "codex_exec"
        self.delegated |= "subagent" in r.at("source")
        self.seeded = bool(self.segment or self.delegated or r.name("forked_from_id"))
        self.describe(cwd=r.name("cwd"), branch=r.name("git.branch"), version=r.name("cli_version"))
        self.forked(r.name("forked_from_id"))
        if self.agent:
            spawn = r.at("source.subagent.thread_spawn")
            role = spawn.name("agent_role") or r.name("source.subagent") or r.name("source.subagent.other")
            self.launched(self.agent, None, spawn.name("agent_path") or spawn.name("agent_nickname"), role)
            return
        if originator := r.name("originator"):
            self.facts.extra.setdefault("originator", originator)
        if r.name("forked_from_id") and start and not self.segment:
            self.facts.extra["earlier_history"] = f"the first {start} records of codex:{r['forked_from_id']}"

    def forked(self, parent: str | None) -> None:
        if self.agent is None:
            self.facts.forked_from = self.facts.forked_from or parent

    @handles("turn_context")
    def on_settings(self, r: Fields) -> None:
        self.describe(cwd=r.name("cwd"), model=r.name("model"))
        asks = r.name("approval_policy") or next(iter(r.at("approval_policy")), None)
        sandbox = r.name("sandbox_policy.type") or r.name("sandbox_policy.mode")
        self.mode = "/".join(filter(None, (asks, sandbox))) or None

    @handles("event_msg/thread_name_updated")
    def on_title(self, r: Fields) -> None:
        if r.get("thread_id", self.id) == self.id:
            self.title(r.name("thread_name"))

    @handles(
        *(
            f"event_msg/{kind}"
            for kind in ("warning", "background_event", "undo_completed", "entered_review_mode", "EnteredReviewMode")
        )
    )
    def on_notice(self, r: Fields) -> None:
        self.notice(r.flat("message", "user_facing_hint", "target", "prompt"), r.name("type"))

    # What the model saw and said

    @handles("response_item/message", "response_item/")
    def on_message(self, r: Fields) -> None:
        role = r.get("role")
        if role == "user":
            self.user_message(r)
        elif role in ("developer", "system"):
            self.developer_message(r)
        elif role == "assistant":
            self.on_reply(r)
        else:
            self.unknown("response_item/message", r)

    @handles("projected/agentMessage", "projected/plan")
    def on_reply(self, r: Fields) -> None:
        self.answered()
        self.unsent_reply, self.last_reply = None, r.text("content") or r.string("text")
        if self.last_reply and self.compacting:
            self.emit("summary", self.last_reply)
        elif self.last_reply:
            self.reply(r, self.last_reply)

    @handles("response_item/reasoning", "projected/reasoning")
    def on_reasoning(self, r: Fields) -> None:
        self.answered()
        self.thinking("\n".join(filter(None, (r.text("summary"), r.text("content")))))

    @handles(*(f"response_item/{kind}_call" for kind in ("function", "custom_tool", "local_shell", "tool_search")))
    def on_call(self, r: Fields) -> None:
        self.answered()
        self.lone_reply()
        self.called(r)

    @handles("response_item/web_search_call", "response_item/image_generation_call")
    def on_hosted_call(self, r: Fields) -> None:
        self.answered()
        self.hosted(r)

    def answered(self) -> None:
        self.started, self.spoke, self.shown = True, self.spoke or not self.compacting, None
        self.commentary = False

    @handles("compacted")
    def on_compacted(self, r: Fields) -> None:
        if summary := _SUMMARY_LEAD.sub("", r.string("message")):
            self.emit("summary", summary)
        self.emit("compaction")

    # Tokens

    @handles("token_usage_record")
    def on_request(self, r: Fields) -> None:
        self.itemised = True
        self.count(counts(r.at("usage")), r.name("response_id"), r.name("model"))

    @handles("event_msg/token_count")
    def on_total(self, r: Fields) -> None:
        """A total that comes before the model has spoken in a fork or a sub-agent is where its count starts."""
        if not self.itemised:
            seeded = self.seeded or self.copies.possible
            step = self.meter.step(r, seeded)
            if self.started or not seeded:
                self.count(step)

    def count(self, tokens: Counts, id: str | None = None, model: str | None = None) -> None:
        if any(tokens):
            sent, read, written, output = tokens
            self.usage(id, uncached(sent, read, written), output, read, written, model=model)

    # Turns

    @handles("event_msg/task_started", "event_msg/turn_started")
    def on_turn_start(self, r: Fields) -> None:
        self.close_turn()
        self.busy, self.imported = False, r.string("turn_id").startswith("external-import-turn-")
        self.planned, self.planning = self.planning, r.get("collaboration_mode_kind") == "plan"
        self.mark()
        if trigger := r.name("turn_attribution.turn_trigger"):
            self.headless = trigger == "exec"

    @handles("event_msg/task_complete", "event_msg/turn_complete")
    def on_turn_end(self, r: Fields) -> None:
        answered = r.name("last_agent_message") or self.spoke and self.ordinal is not None
        done = answered and not self.failed
        self.close_turn()
        if error := r.get("error"):
            self.request_failed(fields(error), flatten(error))
        elif done:
            self.emit("turn_end", why="Codex recorded the turn as complete, with no error", status="done")

    @handles("event_msg/turn_aborted")
    def on_abort(self, r: Fields) -> None:
        self.close_turn()
        if r.get("reason") in (None, "interrupted"):
            self.emit("interrupt", why="Codex recorded the turn as interrupted")
        else:
            self.emit("turn_end", why=f"Codex aborted the turn: {r.flat('reason')}", status="interrupted")

    @handles("event_msg/error", "event_msg/stream_error")
    def on_error(self, r: Fields) -> None:
        self.failed |= r.get("type") == "error"
        self.request_failed(r, flatten(r))

    def request_failed(self, error: Fields, otherwise: str) -> None:
        details = map(fields, error.at("codex_error_info").values())
        status = next((detail.integer("http_status_code") for detail in details), None)
        code = error.string("codex_error_info") or error.string("codexErrorInfo")
        self.error(error.string("message") or otherwise, status, code=code)

    @handles("event_msg/thread_rolled_back")
    def on_rollback(self, r: Fields) -> None:
        """A shell line or a goal is not among the turns that it counts."""
        counted, turns = [at for at, (_, _, counts) in enumerate(self.starts) if counts], r.integer("num_turns") or 0
        self.take_back(len(self.starts) - counted[-turns:][0] if turns > 0 and counted else 0, "rollback")

    def take_back(self, turns: int, record: str) -> None:
        if turns:
            first = self.starts[-turns][0]
            del self.starts[-turns:]
            self.rewind(first, f"Codex recorded a {record} that undoes {turns} of the turns before it")
            self.marks.inherited = self.copies.inside

    def close_turn(self) -> None:
        self.lone_reply()
        self.followed.clear()
        self.flush(everything=True)
        self.shown = self.busy = None
        self.spoke = self.failed = self.commentary = False


def _unwrapped(r: Fields) -> tuple[str, Fields]:
    """A record's kind, and what it carries."""
    kind = r.string("type")
    if "payload" not in r:  # before the envelope: a bare header, state markers and bare response items
        return (
            "session_meta" if not kind and "id" in r else "state" if "record_type" in r else f"response_item/{kind}",
            r,
        )
    item = r.at("payload")
    if kind not in ("event_msg", "response_item", "projected"):
        return kind, item
    if item.get("type") == "item_completed":
        item = item.at("item")
    return f"{kind}/{item.string('type')}", item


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
