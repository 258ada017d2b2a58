"""The events of one transcript, the main one or a sub-agent's."""

import os
import re
from collections import Counter
from typing import Any

from ...model.events import Event, Form, Usage
from ...model.evidence import Cite, Record
from ..gemini_cli import parts
from ..gemini_cli.conversation import Conversation
from ..gemini_cli.store import settings
from ..kit.failures import failure_ending
from ..kit.fields import Fields
from ..kit.file_history import Backups
from ..kit.thread import handles
from ..kit.values import flatten

_TELEMETRY_COUNTS = (
    "input_token_count", "output_token_count", "cached_content_token_count", "thoughts_token_count",
    "total_token_count",
)  # fmt: skip
_REPLY_COUNTS = (
    "promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "thoughtsTokenCount", "totalTokenCount",
)  # fmt: skip
_TYPED_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")
_AGENT_PROMPT_ID = re.compile(r"[^#]+#([^#]+)#\d+")
_CUT_SHORT = "inferred: the reply has neither token counts nor a logged response, as when Esc stops the stream"
_EXPANSION_SECONDS = 30


class Transcript(Conversation):
    """A system record's kind is its subtype, and its handler is given the payload."""

    ignored = (
        "attribution_snapshot", "branch_checkpoint", "session_model", "session_sources_snapshot", "goal_turn_end",
        "session_artifact_event", "session_artifact_snapshot", "user_text_elements", "agent_bootstrap", "agent_retry",
    )  # fmt: skip

    def begin(self) -> None:
        super().begin()
        parent = self.parent
        self.backups: Backups = parent.backups if parent else Backups(self.session, self.session.data.home)
        self._unpaired: Counter[tuple[int, ...]] = parent._unpaired if parent else Counter()
        self._own = self.agent
        self._id: str | None = None
        self._turns_before: dict[str | None, int] = {None: 1}
        """For each record's uuid, how many turns had begun with it."""
        self._has_telemetry = self._responded = False
        self._awaiting_model = False
        """A request that fails at any other time is a side request."""
        self._failure: Event | None = None
        self._command: Event | None = None
        """One that goes to the model is held until the user record shows whether it was expanded."""
        self._mention: tuple[str, Cite] | None = None
        self._not_typed: str | None = None
        """Why the next prompt is not the person's."""

    @staticmethod
    def is_record(data: dict[str, Any]) -> bool:
        return "uuid" in data and "type" in data

    def take(self, r: Fields) -> None:
        kind, subtype, parent = r.get("type"), r.get("subtype"), r.name("forkedFrom.sessionId")
        self._id, self.agent = r.name("uuid"), self._own
        if self.agent is None and r.flag("isSidechain"):
            self.agent = r.name("agentId") or "sidechain"
        self.describe(cwd=r.name("cwd"), model=r.name("model"), branch=r.name("gitBranch"), version=r.name("version"))
        if parent and self.agent is None:
            self.facts.forked_from = parent
        if kind == "user" or subtype == "slash_command" or self.marks.inherited != bool(parent):
            self.new_turn(inherited=bool(parent))
        if subtype == "rewind":
            self.rewind(self._turns_before.get(r.name("parentUuid"), len(self.turns)), "Qwen Code recorded a rewind")
            self.marks.inherited = bool(parent)
        elif kind == "system":
            self.dispatch(subtype, r.at("systemPayload"))
        else:
            self.dispatch(kind, r)
            self.unknown_parts(r.value("message.parts"))
        self._turns_before[self._id or ""] = len(self.turns)

    def end(self) -> None:
        if self._command:
            self.out.append(self._command)
        self._command = None

    # Who wrote a user record. What the person typed may stand in a system record just before it.

    @handles("at_command")
    def on_mention(self, payload: Fields) -> None:
        self._mention = (text, self.cite) if (text := payload.name("userText")) else None

    @handles("slash_command")
    def on_command(self, payload: Fields) -> None:
        if payload.get("phase") == "result":
            for item in payload.each("outputHistoryItems"):
                self.notice(item.string("text"))
            return
        self.end()
        if text := payload.name("rawCommand"):
            sent = payload.flag("sentToModel")
            self.prompt(text, "it is a slash_command record", "command", id=self._id, status=None if sent else "local")
            self._command = self.out.pop() if sent else None

    @handles("parent_session")
    def on_parent(self, payload: Fields) -> None:
        self._not_typed = "another session started this one with it"

    @handles("session_source")
    def on_source(self, payload: Fields) -> None:
        if payload.get("sourceType") == "scheduled_task":
            self._not_typed = "a scheduled task started this session with it"

    @handles("user")
    def on_user(self, r: Fields) -> None:
        self._awaiting_model, self._responded, self._failure = True, False, None
        content, subtype, provenance = r.value("message.parts"), r.name("subtype"), r.name("provenance")
        whole = parts.texts(content)
        if provenance not in ("real_user", None) or provenance is None and subtype not in _TYPED_SUBTYPES:
            if whole:
                self.injected("\n".join(whole), f"it is marked as {subtype or provenance}")
            return
        sent, blocks, files = parts.user_text(content, lambda text: len(whole) == 1 or self.log.knows(text))
        if self.agent or self._not_typed and not self.log.knows(sent):
            self.emit("task", sent, why=self._not_typed)
        else:
            self._typed(r, sent)
        self._not_typed = None
        self.added(blocks, files)

    def _typed(self, r: Fields, sent: str) -> None:
        mention, self._mention = self._mention, None
        if self._command and self._command.text == sent:
            self._command = None
        expanded = self._command is not None and (self.time or 0) - (self._command.time or 0) < _EXPANSION_SECONDS
        self.end()
        text, cite = r.name("systemPayload.displayText") or sent, self.cite
        if mention and text != mention[0] and "@" in text:  # the copy sent to the model has its paths rewritten
            text, cite = mention
        if expanded and not self.log.knows(sent):
            self.injected(sent, "it is what the command before it expanded to")
        elif text.strip():
            form: Form = "queued" if r.get("subtype") == "mid_turn_user_message" else "prompt"
            why = "its provenance is real_user" if r.get("provenance") else "it is a user record of the main thread"
            self.prompt(text, why, form, id=self._id).cite = cite

    # The model and its tools

    @handles("assistant")
    def on_reply(self, r: Fields) -> None:
        self.end()
        content = r.value("message.parts")
        calls = parts.members(content, "functionCall")
        finished = self._responded or calls or r.get("usageMetadata") or r.get("subtype") or self.agent
        partial = not finished and (self._has_telemetry or "provenance" in r)
        self.model_text(content, _CUT_SHORT if partial else None)
        self._request(parts.usage(r.at("usageMetadata"), _REPLY_COUNTS, r.name("model")), -1)
        for call in calls:
            self.function_call(call)
        if partial and self._failure and (self.time or 0) - (self._failure.time or 0) < 1:
            self.emit("turn_end", status=self._failure.status, why="the request failed in mid-reply")
        elif partial:
            self.emit("interrupt", why=_CUT_SHORT)
        self._awaiting_model, self._responded, self._failure = partial, False, None

    def _request(self, usage: Usage, side: int) -> None:
        """Telemetry and the reply both record a request, and either may be missing. Equal counts pair off.

        The parent's telemetry covers its sub-agents, and holds zeros where the provider reported nothing.
        """
        if any(counts := tuple(count or 0 for count in usage[:3])):
            self._unpaired[counts] += side
            if self._unpaired[counts] * side > 0:
                self.emit("usage", usage=usage, id=self._id)

    @handles("tool_result")
    def on_results(self, r: Fields) -> None:
        self._awaiting_model, self._responded, self._failure = True, False, None
        content, outcome = r.value("message.parts"), r.at("toolCallResult")
        for response in parts.members(content, "functionResponse"):
            own = not outcome.get("callId") or response.get("id") in (outcome["callId"], None)
            self.function_response(response, outcome if own else Fields())
        for text in parts.texts(content):
            self.injected(text, "it came with a tool's result")

    @handles("ui_telemetry")
    def on_telemetry(self, payload: Fields) -> None:
        """It repeats replies and calls, but alone records failed requests, decisions and a compaction's tokens."""
        self._has_telemetry, event = True, payload.at("uiEvent")
        what, prompt_id = str(event.get("event.name")).rpartition(".")[2], event.string("prompt_id")
        by_agent = _AGENT_PROMPT_ID.fullmatch(prompt_id)
        agent = event.name("subagent_id") or event.name("subagent_name") or (by_agent[1] if by_agent else None)
        own = not agent and not prompt_id.startswith(("compress", "side-query"))
        self.agent = agent or self.agent
        if what == "api_response":
            self._responded = self._responded or own
            self._request(parts.usage(event, _TELEMETRY_COUNTS, event.name("model")), 1)
        elif what == "tool_call":
            self._decision(event)
        elif what == "api_error":
            text, cause = event.string("error_message") or event.string("error"), event.string("error_type")
            if not agent and not (own and self._awaiting_model):
                self.notice(text)
            elif "Abort" in cause:
                self.emit("interrupt", text)
            else:
                failure = self.error(text, event.integer("status_code"), code=cause)
                self._failure = self._failure if agent else failure

    def _decision(self, event: Fields) -> None:
        """`auto_accept` is a mode, a rule or "always allow". A PermissionRequest hook can `accept` too."""
        decision, id = event.get("decision"), event.name("call_id")
        if decision == "auto_accept":
            self.approval(id, allowed=True, by=None)
        elif decision in ("accept", "modify"):
            path = os.path.join(self.session.data.home or self.session.store.root, "settings.json")
            hooked = settings(path).value("hooks.PermissionRequest")
            self.approval(id, allowed=True, by=None if hooked else "person")

    # Other system records

    @handles("file_history_snapshot")
    def on_snapshots(self, payload: Fields) -> None:
        for snapshot in payload.each("snapshots"):
            self.backups.note(Record({"snapshot": snapshot}, self.cite), self.marks)

    @handles("custom_title")
    def on_title(self, payload: Fields) -> None:
        self.title(payload.name("customTitle"))

    @handles("agent_launch_prompt")
    def on_task(self, payload: Fields) -> None:
        self.emit("task", payload.string("displayText"))

    @handles("background_task_completed", "goal_state", "omni_recall")
    def on_notice(self, payload: Fields) -> None:
        self.notice(flatten(payload))

    @handles("chat_compression")
    def on_compaction(self, payload: Fields) -> None:
        """The new history is a summary, a canned reply, then kept turns. One with no such reply was only trimmed."""
        history = [parts.texts(turn.get("parts")) for turn in payload.each("compressedHistory")]
        canned = next((at for at, texts in enumerate(history) if texts[:1] == [parts.CANNED_REPLIES[0]]), 0)
        summary = "\n".join(history[max(canned - 1, 0)]) if history else ""
        self.compaction(summary if canned or "<state_snapshot>" in summary else "")

    @handles("turn_result")
    def on_verdict(self, payload: Fields) -> None:
        state, error = payload.get("state"), payload.flat("error")
        if state == "error":
            self.emit("turn_end", error, status=failure_ending(error))
        elif state in ("completed", "cancelled"):
            self.emit("turn_end", status="done" if state == "completed" else "interrupted")
