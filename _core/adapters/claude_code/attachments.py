"""Attachment records, other than queued prompts."""

from typing import Any

from ...model.events import Kind
from ..kit.values import flatten, name, obj, string

BOILERPLATE = frozenset(
    (
        "environment", "model", "date", "date_change", "session_context", "prompt_snapshot", "skill_listing",
        "agent_listing_delta", "deferred_tools_delta", "deferred_tools_record", "mcp_instructions_delta",
        "remote_session_change", "command_permissions", "silent_turn_reminder", "companion_intro", "auto_mode",
        "auto_mode_exit", "output_style", "todo_reminder", "task_reminder", "token_usage", "total_tokens_reminder",
        "budget_usd", "plan_mode", "plan_mode_exit", "plan_mode_reentry", "model_call",
    )
)  # fmt: skip
"""The harness's built-in prose and state, which would match everyday words in every session."""


def describe(attachment: dict[str, Any]) -> tuple[Kind, str, str | None]:
    """The kind, text and tool of an attachment that is not boilerplate. One of a new type is still an attachment."""
    kind = string(attachment.get("type"))
    if kind.startswith(("hook_", "async_hook")):
        fields = ("command", "content", "stdout", "stderr", "message", "blockingError", "response")
        texts = dict.fromkeys(flatten(attachment.get(field)).strip() for field in fields)
        return "hook", "\n".join(text for text in texts if text), name(attachment.get("hookName"))
    if kind == "file":
        content = string(obj(obj(attachment.get("content")).get("file")).get("content"))
        return "attachment", f"{string(attachment.get('filename'))}\n{content}", None
    return "attachment", flatten({key: value for key, value in attachment.items() if key != "type"}), None
