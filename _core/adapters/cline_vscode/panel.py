"""A whole task. Its two files tell one story, so each kind of event is taken from the file that tells it better.

The panel, ui_messages.json, gives what was said, with times; the model's history gives tool calls, results and injected
text. Where one file is missing or ends early, the other gives everything.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from ...base.paths import base_name
from ...base.text import brief
from ...containers.git import ObjectStore
from ...model.events import Event, Form, Kind, Usage
from ..kit import todo_lists
from ..kit.checkpoints import Checkpoint, Checkpoints
from ..kit.fields import Fields, fields
from ..kit.thread import handles
from ..kit.values import decoded, flatten
from . import ending
from .ending import CALLS, CHECKPOINTS, ERRORS, REOPENINGS, REWINDS, Shown
from .history import History

_CWD = re.compile(r"^# Current Work(?:ing|space) Directory \((?!Primary: )(.+)\) Files$", re.MULTILINE)
_SPEECH = ("text", "reasoning", "task_progress", "api_req_finished", *CHECKPOINTS)
"""What can be shown while a reply is still streaming, and so comes before its tool call."""
_NOTICES = (
    "error", "diff_error", "clineignore_error", "command_permission_denied", "info", "mistake_limit_reached",
    "auto_approval_max_req_reached", "api_req_retried", "mcp_notification", "mcp_server_request_started",
    "shell_integration_warning", "shell_integration_warning_with_suggestion", "load_mcp_documentation",
    "conditional_rules_applied", "user_feedback_diff",
)  # fmt: skip


class Panel(History):
    ignored: tuple[str, ...] = (*REOPENINGS, *CHECKPOINTS)

    def begin(self) -> None:
        super().begin()
        self._asked_for, self._reply = "", -1
        """The label of the panel's open question, and the place in the history of the current request's reply."""
        self._request: Shown | None = None
        self._errors: set[str] = set()
        self._sub_agent_texts: set[tuple[str, str]] = set()

    def events(self, panel: str | None, history: str | None, objects: list[str]) -> Iterator[Event]:
        """Each request in the panel is a pair in the history: what was sent, and what came back."""
        shown = [ending.shown(record) for record in self.document(panel)] if panel else []
        self.sent = list(self.document(history)) if history else []
        if not self.cwd and self.sent and (found := _CWD.search(Fields(self.sent[0].data).text("content"))):
            self.describe(cwd=found[1])
        self.prepare(shown)
        with ObjectStore(objects, self.context.problems) as store:
            yield from self._merged(shown, Checkpoints(store, self.context, self.cwd or ""))
        self._close_request()
        yield from self.drain()
        self.rest()
        went_on = any(event.kind in ("prompt", "assistant", "tool_call") for event in self.out)
        if not went_on and (verdict := ending.verdict(shown)):
            self._show(verdict[2])
            self.emit("turn_end", status=verdict[0], why=verdict[1])
        yield from self.drain()

    def prepare(self, shown: list[Shown]) -> None:
        """Look at the whole panel before it is read."""

    def _merged(self, shown: list[Shown], checkpoints: Checkpoints) -> Iterator[Event]:
        replies = self._replies(shown)
        ids = list(filter(None, map(self.commit, shown)))
        following = iter([*ids[1:], None])
        held: list[tuple[Checkpoint, str | None]] = []
        for message in shown:
            time = message.r.time("ts")
            if message.label == "api_req_started":
                self.through(self._reply, time)
                self._close_request()
                self._reply = next(replies)
                self.through(self._reply - 1, time)
            elif message.label not in _SPEECH:
                self.through(self._reply, time)
            if id := self.commit(message):
                held.append((Checkpoint(id, time, message.cite), next(following)))
            if message.label == "api_req_started" or not self.open_calls:  # a checkpoint follows the call's result
                yield from self._checkpoints(checkpoints, held, time)
            self._take(message)
            yield from self.drain()
        self.through(self._reply, None)
        yield from self._checkpoints(checkpoints, held, shown[-1].r.time("ts") if shown else None)

    def _replies(self, shown: list[Shown]) -> Iterator[int]:
        """For each request, the place of its reply in the history: by its own note, else by time, else by counting."""
        requests = [message.r for message in shown if message.label == "api_req_started"]
        timed = [
            (time, index)
            for index, r in enumerate(Fields(record.data) for record in self.sent)
            if r.get("role") == "assistant" and not r.flag("isSummary") and (time := r.time("ts"))
        ]
        reply = -1
        for request, following in zip(requests, [*requests[1:], Fields()], strict=False):
            if (before := request.integer("conversationHistoryIndex")) is not None or not timed:
                yield (reply := (reply if before is None else before) + 2)
            elif (at := bisect_left(timed, (request.time("ts") or 0, 0))) == len(timed):
                yield len(self.sent)
            else:
                yield timed[at][1] if timed[at][0] <= (following.time("ts") or timed[at][0]) else -1

    def commit(self, message: Shown) -> str | None:
        """The commit of the shadow repository that was made at this message."""
        return message.r.name("lastCheckpointHash")

    def _checkpoints(
        self, checkpoints: Checkpoints, held: list[tuple[Checkpoint, str | None]], time: float | None
    ) -> Iterator[Event]:
        yield from self.drain()
        while held:
            checkpoint, following = held.pop(0)
            for event in self.context.side(checkpoints.in_series(checkpoint._replace(time=time), following)):
                event.agent = self.agent
                yield event

    def _show(self, message: Shown) -> None:
        self.shown, self.time, self.cite = message, message.r.time("ts"), message.cite

    def _take(self, message: Shown) -> None:
        label, r, payload, _ = message
        if label in ("task", "user_feedback") or label == "text" and not self.began:
            self._close_request()
            label = "user_feedback"
        self._show(message)
        self.dispatch("hook" if label.startswith("hook") else label, r)
        self.began = True
        if label in ("followup", "plan_mode_respond") and (picked := payload.name("selected")):
            self.last_prompts.append(picked)
            self.prompt(picked, "it is the option marked as selected", "choice")
        if label != "task_progress" and label not in CHECKPOINTS:
            self._asked_for = label if r.get("type") == "ask" else ""

    def _close_request(self) -> None:
        """How the request was cut short, if it was, and if the panel did not show the same error."""
        request, self._request = self._request, None
        if request and (text := ending.failure(request)) and text not in self._errors:
            self._show(request)
            if request.payload.get("cancelReason") == "user_cancelled":
                self.emit("interrupt", why="the request's cancelReason is user_cancelled")
            else:
                self.error(text)

    @handles("user_feedback")
    def on_prompt(self, r: Fields) -> None:
        form: Form = "answer" if self._asked_for == "followup" else "feedback" if self._asked_for in CALLS else "prompt"
        if text := r.name("text"):
            self.last_prompts.append(text)
            self.said(text, "the panel shows it as the person's", form)

    @handles("text", "completion_result", "plan_mode_respond", "act_mode_respond")
    def on_reply(self, r: Fields) -> None:
        speaks = self.shown.label.endswith("respond") and "response" in self.shown.payload
        text = self.shown.payload.string("response") if speaks else r.string("text")
        unfinished = "the panel marks it as partial" if r.get("partial") else None
        self.assistant(text.removesuffix("HAS_CHANGES"), unfinished=unfinished)

    @handles("reasoning")
    def on_thinking(self, r: Fields) -> None:
        self.thinking(r.string("text"))

    @handles(*CALLS, "followup", "condense", "summarize_task", "report_bug", "generate_explanation")
    def on_call(self, r: Fields) -> None:
        label, payload = self.shown.label, self.shown.payload
        if not 0 <= self._reply < len(self.sent):
            if text := r.name("text"):
                use = self.use("execute_command", Fields(command=text)) if label == "command" else None
                self.call(None, payload.name("tool") or label, decoded(text), use=use).status = "unrecorded"
        elif label in CALLS and not r.get("partial"):
            self._note_decision(r)

    def _note_decision(self, r: Fields) -> None:
        """The panel asks for a call that needs approval, and only tells of one that a setting approved."""
        words = flatten(decoded(r.string("text")))
        for made in self.open_calls:
            if made.call and not made.call.approval and all(base_name(t) in words for t in made.call.targets[-1:]):
                if r.get("type") == "ask":
                    self.put_to_the_person[made.call_id] = self.cite
                    self.approval(made.call_id, allowed=None, by=None)
                elif self.asks_only_the_person:
                    self.approval(made.call_id, allowed=True, by="mode")
                return

    @handles("command_output", "mcp_server_response", "browser_action_result", "codebase_search_result")
    def on_result(self, r: Fields) -> None:
        if not 0 <= self._reply < len(self.sent) - 1 and (text := r.name("text")):
            self.emit("tool_result", flatten(decoded(text)), tool=self.shown.label)

    @handles(*ERRORS)
    def on_error(self, r: Fields) -> None:
        self._errors.add(r.string("text"))
        self.error(r.string("text"))

    @handles(*_NOTICES)
    def on_notice(self, r: Fields) -> None:
        self.notice(flatten(decoded(r.string("text"))))

    @handles("hook")
    def on_hook(self, r: Fields) -> None:
        if text := r.name("text"):
            self.emit("hook", flatten(decoded(text)), tool=self.shown.payload.name("hookName"))

    @handles("task_progress")
    def on_progress(self, r: Fields) -> None:
        self.emit("notice", todos=todo_lists.from_checklist(r.string("text")), why="the todo list")

    @handles("api_req_started", "api_req_finished", "subagent_usage", *REWINDS)
    def on_usage(self, r: Fields) -> None:
        self.describe(model=r.name("modelInfo.modelId"))
        self.mode = r.name("modelInfo.mode") or self.mode
        if self.shown.label == "api_req_started":
            self._request, self._errors, self.last_prompts = self.shown, set(), []
        usage = self.tokens(self.shown.payload)
        if any(count is not None for count in usage[:4]):
            self.usage(None, *usage[:5])
        if self.shown.label in REWINDS:
            self.emit("rewind", why="a checkpoint was restored, and the later messages were dropped")

    def tokens(self, r: Fields) -> Usage:
        input, output, read, write = map(r.integer, ("tokensIn", "tokensOut", "cacheReads", "cacheWrites"))
        return Usage(input, output, read, write, r.number("cost"))

    @handles("subagent")
    def on_sub_agents(self, r: Fields) -> None:
        """Sub-agents have no files. Their status is shown again as they advance."""
        started = (self._request or self.shown).r.integer("ts")
        parts: tuple[tuple[Kind, str], ...] = (("task", "prompt"), ("assistant", "result"), ("notice", "error"))
        for at, entry in enumerate(fields(r.get("text")).each("items"), 1):
            self.launched(id := f"{started}-{at}", None, brief(entry.string("prompt"), 100) or None)
            for kind, key in parts:
                if (text := entry.name(key)) and (id, text) not in self._sub_agent_texts:
                    self._sub_agent_texts.add((id, text))
                    self.emit(kind, text).agent = id
