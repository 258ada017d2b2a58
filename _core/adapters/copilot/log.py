"""The records of events.jsonl, as events. Sub-agents write to the same file."""

import re
from typing import Any

from ...model.events import Event, Form, Usage
from ..kit.fields import Fields, fields
from ..kit.thread import handles
from ..kit.tokens import uncached
from ..kit.values import flatten
from .backups import Backups
from .tools import Calls

_WITHOUT_OWN_TEXT = (
    "system", "model.", "assistant.turn_", "assistant.intent", "assistant.usage", "assistant.fusion_", "permission.",
    "session.mode_", "session.plan_changed", "session.compaction_start", "session.truncation", "session.usage_",
    "session.workspace_file_changed", "session.remote_steerable_changed", "session.binary_asset", "session.idle",
    "session.context_cleared", "session.session_limits_changed", "session.auto_mode_resolved", "session.canvas.",
    "session.autopilot_objective_changed", "session.completion_receipt", "session.fusion_", "session.model_deselected",
    "session.permission_recovery", "session.request_body_", "skill.context_delivered", "subagent.", "hook.start",
    "tool.execution_", "tool_search.", "user_input.", "external_tool.", "mcp.",
)  # fmt: skip
_NOTICES = ("subagent.failed", "session.handoff", "session.schedule_")
_FAILED_REQUESTS = ("query", "rate_limit", "quota", "authentication", "authorization", "policy", "context_limit")
_TOKENS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_CLOCK = r"<current_datetime>[^<]*</current_datetime>"
_EARLY_WRAPPER = rf"(?s)\A{_CLOCK}\s*|\s*<reminder>\n.*</reminder>\s*\Z"


class Log(Calls):
    list_key = "chatMessages"

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "type" in data and "data" in data and "id" in data

    def begin(self) -> None:
        super().begin()
        self.backups = Backups(self.context)
        self.prompts: dict[str | None, int] = {}
        """The turn that each prompt opens, by the id of its record."""
        self.last_work: float | None = None
        self.thoughts: dict[str | None, str] = {}
        self.requested: list[str | None] = []
        self.itemised = False
        self.held: list[Event] = []
        """Usage that counts only if this run of the program leaves no total."""
        self.totals: dict[str, list[int]] = {}

    def take(self, r: Fields) -> None:
        kind, data = r.name("type") or r.string("role"), r if "role" in r else r.at("data")
        self.id, self.agent = r.name("id"), r.name("agentId") or data.name("parentToolCallId")
        if kind.startswith(("assistant.", "tool.execution")):
            self.last_work = self.time
        if kind.startswith(_NOTICES):
            self.notice(flatten(data), kind)
        elif kind in self._handlers or not kind.startswith(_WITHOUT_OWN_TEXT):
            self.dispatch(kind, data)

    def end(self) -> None:
        self.agent = None
        self.out += self.held
        self.later(self.backups.after_turn(self.last_work))

    # The session

    @handles("session.start", "session.resume", "session.shutdown")
    def on_run(self, r: Fields) -> None:
        """The start or the end of one run of the program. Its flags, and so its mode, are its own."""
        self.on_place(r.at("context"))
        self.describe(model=r.name("selectedModel"), version=r.name("copilotVersion"))
        self.add_totals(r.at("modelMetrics"))
        self.out += self.held
        self.held, self.mode = [], None

    @handles("session.context_changed", "session.model_change")
    def on_place(self, r: Fields) -> None:
        if not self.agent:
            self.describe(cwd=r.name("cwd"), branch=r.name("branch"), model=r.name("newModel"))

    @handles("session.permissions_changed")
    def on_mode(self, r: Fields) -> None:
        self.mode = r.name("mode") or ("allow-all" if r.flag("allowAllPermissions") else "manual")

    @handles("session.title_changed")
    def on_title(self, r: Fields) -> None:
        self.title(r.name("title"))

    @handles("session.info", "session.warning")
    def on_info(self, r: Fields) -> None:
        """A sentence is a fork's only link. A fork of a fork holds two, and all before the last is a copy."""
        self.notice(sentence := r.string("message"))
        if r.get("infoType") == "fork" and sentence.startswith("Forked from"):
            ids = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", sentence)
            bracketed = [id for id in ids if f"({id})" in sentence] or ids
            self.facts.forked_from = next((id for id in bracketed if id != self.session.id), None)
            self.inherit()
            self.new_turn()

    @handles("session.snapshot_rewind")
    def on_rewind(self, r: Fields) -> None:
        removed = r.strings("eventIds") or [r.string("upToEventId")]
        first = min((self.prompts[id] for id in removed if id in self.prompts), default=len(self.turns))
        self.rewind(first, "Copilot recorded a rewind")

    @handles("subagent.started")
    def on_agent(self, r: Fields) -> None:
        if id := self.agent or r.name("toolCallId"):
            self.launched(id, r.name("toolCallId"), r.name("agentDescription"), r.name("agentName"))

    # What is said

    @handles("user.message")
    def on_user(self, r: Fields) -> None:
        text, source, steering = r.string("content"), r.name("source"), r.get("delivery") == "steering"
        if self.agent:
            self.emit("injected" if (source or "").startswith("skill") else "task", text)
        elif source not in (None, "user") or r.flag("isAutopilotContinuation"):
            self.injected(text, f"its source is {source or 'the autopilot'}")
        else:
            self.prompts[self.id] = len(self.turns)
            self.new_turn()
            form: Form = "queued" if steering or r.get("delivery") == "queued" else "prompt"
            self.prompt(text, "it is a user message with no other source", form, id=self.id)
        for attachment in r.each("attachments"):
            self.emit("attachment", flatten(attachment))
        if added := re.sub(_CLOCK, "", r.string("transformedContent"), count=1).replace(text, "", 1).strip():
            self.injected(added, "the harness added it to the prompt")
        if not self.agent:
            self.later(self.backups.at_prompt(self.id, self.time, self.marks, self.last_work, steering))

    @handles("system.notification")
    def on_notification(self, r: Fields) -> None:
        self.injected(r.string("content"), "it is a system notification")

    @handles("skill.invoked", "skill.invoked_ref")
    def on_skill(self, r: Fields) -> None:
        skill = r.name("name")
        counted = skill in self.skills  # by the call to the skill tool
        self.skills.discard(skill)
        self.injected(r.string("content"), "it is a skill's body", skill=None if counted else skill)

    @handles("hook.end")
    def on_hook(self, r: Fields) -> None:
        self.emit("hook", r.flat("output", "error"), tool=r.name("hookType"))

    @handles("assistant.reasoning")
    def on_reasoning(self, r: Fields, key: str = "content") -> None:
        """Some releases store it both as a record of its own and on the message."""
        if (text := r.string(key)) and self.thoughts.pop(self.agent, None) != text:
            self.thoughts[self.agent] = text
            self.thinking(text)

    @handles("assistant.message")
    def on_reply(self, r: Fields) -> None:
        text, requests = r.string("content"), r.each("toolRequests")
        self.on_place(Fields(newModel=r.get("model")))
        self.on_reasoning(r, "reasoningText")
        self.assistant(text)
        lost_result = not self.agent and any(self.asked(id).tool for id in self.requested)
        if not requests and (not text or lost_result):
            self.emit("turn_end", status="done", why="the model's last message asks for no tool")
        for request in requests:
            self.called(
                request.name("toolCallId"),
                request.name("name"),
                request.get("arguments"),
                request.name("mcpServerName"),
            )
        if not self.agent:
            self.requested = [request.name("toolCallId") for request in requests]
        if r.integer("outputTokens") and not self.itemised:
            self.held.append(self.counted(r))

    @handles("session.compaction_complete")
    def on_compaction(self, r: Fields) -> None:
        if r.get("success") is False:
            self.notice(r.string("error"), "a compaction failed")
        else:
            self.compaction(r.string("summaryContent"))
        if r.integer("compactionTokensUsed.inputTokens") is not None:  # it has no usage record, but is in the total
            self.held.append(self.counted(r.at("compactionTokensUsed")))

    # Endings

    @handles("session.task_complete")
    def on_complete(self, r: Fields) -> None:
        if r.get("success") is False:
            self.notice(flatten(r), "session.task_complete")
        else:
            self.emit("turn_end", status="done", why="the agent declared its task complete")

    @handles("abort")
    def on_abort(self, r: Fields) -> None:
        if (reason := r.string("reason")) == "autopilot_credit_limit":
            self.emit("turn_end", reason, status="quota", why="the autopilot reached its credit limit")
        else:
            self.emit("interrupt", reason)

    @handles("session.error")
    def on_error(self, r: Fields) -> None:
        text, kind, status = r.string("message"), r.string("errorType"), r.integer("statusCode")
        if status or kind in _FAILED_REQUESTS or "from the AI model" in text:
            self.error(text, status, code=kind)
        else:
            self.notice(text, f"an error of type {kind}, outside a model request")

    # Tokens. New logs have a record for each request. Older ones have totals, written at each clean exit.

    def counted(self, tokens: Fields, suffix: str = "") -> Event:
        """`cost` is a multiplier of premium requests, not money. Only a run's totals have a suffix, their model."""
        total, output, read, written = map(tokens.integer, _TOKENS)
        model = tokens.name("model") or self.model
        usage = Usage(uncached(total, read, written), output, read, written, model=model, is_total=bool(suffix))
        id = self.id and self.id + suffix
        return Event("usage", "", self.time, self.cite, usage=usage, id=id, agent=self.agent, marks=self.marks)

    @handles("session.usage_record")
    def on_usage(self, r: Fields) -> None:
        self.itemised = True
        self.held = [held for held in self.held if held.usage and held.usage.input is not None]
        self.out.append(self.counted(r.at("usage")))

    def add_totals(self, metrics: Fields) -> None:
        """Some releases carry totals over a resume. Those grow by at least the output of this run's replies."""
        now = {
            model: [fields(entry).integer(f"usage.{key}") or 0 for key in _TOKENS] for model, entry in metrics.items()
        }
        grown = {
            model: [after - before for after, before in zip(counts, self.totals.get(model, [0] * 4), strict=True)]
            for model, counts in now.items()
        }
        replied = sum(held.usage.output or 0 for held in self.held if held.usage)
        fallen = any(min(counts) < 0 for counts in grown.values())
        if now and (fallen or sum(counts[1] for counts in grown.values()) < replied):
            grown, self.totals = now, {}
        self.totals.update(now)
        for model, counts in grown.items():
            if any(counts) and not self.itemised:
                self.out.append(self.counted(Fields(zip(_TOKENS, counts, strict=True), model=model), f"/{model}"))
                self.held = []

    # The first generation: one document of chat-completions messages, with no times but the session's start

    def metadata(self, r: Fields) -> None:
        self.saw(r.time("startTime"))

    @handles("user")
    def on_early_user(self, r: Fields) -> None:
        self.prompt(re.sub(_EARLY_WRAPPER, "", r.text("content")), "it is a user message")

    @handles("assistant")
    def on_early_reply(self, r: Fields) -> None:
        self.assistant(r.text("content"))
        for call in r.each("tool_calls"):
            self.called(call.name("id"), call.name("function.name"), call.value("function.arguments"))
