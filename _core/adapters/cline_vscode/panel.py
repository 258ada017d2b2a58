"""ui_messages.json: what the person saw and typed."""

from collections.abc import Iterator
from typing import Any

from ...base.text import brief
from ...base.times import epoch
from ...model.events import Agent, Event, Form, Kind, Usage
from ...model.evidence import Record
from ..kit import todo_lists
from ..kit.context import Context
from ..kit.failures import failure_ending
from ..kit.values import decoded, flatten, integer, name, number, obj, objects, string

SPEECH = ("text", "reasoning", "task_progress", "checkpoint_created", "api_req_finished")
"""What can be shown while a reply is still streaming, and so comes before its tool call."""
CALLS = ("tool", "command", "use_mcp_server", "browser_action_launch", "browser_action", "use_subagents", "new_task")
BOOKKEEPING = ("resume_task", "resume_completed_task", "task_progress", "checkpoint_created", "api_req_finished")
ERRORS = ("api_req_failed", "error_retry")
_OTHER_CALLS = ("followup", "condense", "summarize_task", "report_bug", "generate_explanation")
_RESULTS = ("command_output", "mcp_server_response", "browser_action_result")
_USAGE = ("api_req_started", "api_req_finished", "deleted_api_reqs", "subagent_usage")
_NOTICES = (
    "error", "diff_error", "clineignore_error", "command_permission_denied", "info", "mistake_limit_reached",
    "auto_approval_max_req_reached", "api_req_retried", "mcp_notification", "mcp_server_request_started",
    "shell_integration_warning", "shell_integration_warning_with_suggestion", "load_mcp_documentation",
    "conditional_rules_applied", "user_feedback_diff",
)  # fmt: skip


def label_of(record: Record) -> str:
    return string(record.data.get("ask" if record.data.get("type") == "ask" else "say"))


def payload_of(record: Record) -> dict[str, Any]:
    return obj(decoded(record.data.get("text")))


def cancellation(request: Record) -> Event | None:
    """The event for a request that was cut short."""
    payload, time = payload_of(request), epoch(request.data.get("ts"))
    if payload.get("cancelReason") == "user_cancelled":
        return Event("interrupt", "", time, request.cite, why="the request's cancelReason is user_cancelled")
    if text := string(payload.get("streamingFailedMessage")) or string(payload.get("cancelReason")):
        return Event("error", text, time, request.cite, status=failure_ending(text))
    return None


class Panel:
    def __init__(self, context: Context) -> None:
        self.last_prompts: list[str] = []
        """What was typed since the last request."""
        self._context = context
        self._first = True
        self._asked = ""
        self._request: Record | None = None
        self._errors: set[str] = set()
        self._sub_agent_texts: set[tuple[str, str]] = set()

    def close_request(self) -> Iterator[Event]:
        """How the request was cut short, if it was, and if the panel did not show the same error."""
        event = cancellation(self._request) if self._request else None
        self._request = None
        if event and event.text not in self._errors:
            yield event

    def events(self, record: Record, has_call: bool, has_result: bool) -> Iterator[Event]:
        """The flags say whether the history holds this request's tool call, and its result."""
        label, text, first = label_of(record), string(record.data.get("text")), self._first
        self._first = False
        if label in ("task", "user_feedback") or first and label == "text":
            yield from self.close_request()
            yield from self._prompt(text, record)
        elif label in _USAGE:
            yield from self._usage(label, record)
        elif label in ERRORS:
            self._errors.add(text)
            yield _event("error", text, record, status=failure_ending(text))
        elif label in CALLS or label in _OTHER_CALLS:
            if not has_call and text:
                tool = name(payload_of(record).get("tool")) or label
                yield _event("tool_call", flatten(decoded(text)), record, tool=tool, status="unrecorded")
        elif label in _RESULTS:
            if not has_result and text:
                yield _event("tool_result", flatten(decoded(text)), record, tool=label)
        else:
            yield from self._shown(label, text, record)
        if label in ("followup", "plan_mode_respond") and (picked := name(payload_of(record).get("selected"))):
            self.last_prompts.append(picked)
            yield _event("prompt", picked, record, form="choice", why="it is the option marked as selected")
        if label not in ("task_progress", "checkpoint_created"):
            self._asked = label if record.data.get("type") == "ask" else ""

    def _prompt(self, text: str, record: Record) -> Iterator[Event]:
        form: Form = "answer" if self._asked == "followup" else "feedback" if self._asked in CALLS else "prompt"
        if text:
            self.last_prompts.append(text)
            yield _event("prompt", text, record, form=form, why="the panel shows it as the person's")

    def _shown(self, label: str, text: str, record: Record) -> Iterator[Event]:
        if label in ("text", "completion_result", "plan_mode_respond", "act_mode_respond"):
            text = string(payload_of(record).get("response", text)) if label.endswith("respond") else text
            if text := text.removesuffix("HAS_CHANGES"):
                yield _event("assistant", text, record, status="partial" if record.data.get("partial") else None)
        elif label == "subagent":
            yield from self._sub_agents(record)
        elif label == "task_progress":
            yield _event("notice", "", record, todos=todo_lists.from_checklist(text), why="the todo list")
        elif label == "reasoning" or label in _NOTICES or label.startswith("hook"):
            kind: Kind = "thinking" if label == "reasoning" else "notice" if label in _NOTICES else "hook"
            if text:
                yield _event(kind, text if kind == "thinking" else flatten(decoded(text)), record)
        elif label not in BOOKKEEPING:
            yield self._context.unknown(label or None, record.data, record.cite, epoch(record.data.get("ts")))

    def _usage(self, label: str, record: Record) -> Iterator[Event]:
        facts, payload = self._context.facts, payload_of(record)
        facts.model = name(obj(record.data.get("modelInfo")).get("modelId")) or facts.model
        if label == "api_req_started":
            self._request, self._errors, self.last_prompts = record, set(), []
        counts = [integer(payload.get(key)) for key in ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")]
        if any(count is not None for count in counts):
            usage = Usage(counts[0], counts[1], counts[2], counts[3], number(payload.get("cost")), facts.model)
            yield _event("usage", "", record, usage=usage)
        if label == "deleted_api_reqs":
            yield _event("rewind", "", record, why="a checkpoint was restored, and the later messages were dropped")

    def _sub_agents(self, record: Record) -> Iterator[Event]:
        """Sub-agents have no files. Their status is shown again as they advance."""
        started = integer((self._request or record).data.get("ts"))
        for at, entry in enumerate(objects(payload_of(record).get("items")), 1):
            id, task = f"{started}-{at}", string(entry.get("prompt"))
            self._context.facts.agents[id] = Agent(id, brief(task, 100) or None)
            parts: tuple[tuple[Kind, str], ...] = (("task", "prompt"), ("assistant", "result"), ("notice", "error"))
            for kind, key in parts:
                if (text := string(entry.get(key))) and (id, text) not in self._sub_agent_texts:
                    self._sub_agent_texts.add((id, text))
                    yield _event(kind, text, record, agent=id)


def _event(kind: Kind, text: str, record: Record, **fields: Any) -> Event:
    return Event(kind, text, epoch(record.data.get("ts")), record.cite, **fields)
