"""The records and files that Claude Code writes for itself, and that hold no conversation."""

import os

from ...containers import fs
from ...containers.reader import Reader

BOILERPLATE = frozenset(
    (
        "environment", "model", "date", "date_change", "session_context", "prompt_snapshot", "skill_listing",
        "agent_listing_delta", "deferred_tools_delta", "deferred_tools_record", "mcp_instructions_delta",
        "remote_session_change", "command_permissions", "silent_turn_reminder", "companion_intro", "auto_mode",
        "auto_mode_exit", "output_style", "todo_reminder", "task_reminder", "token_usage", "total_tokens_reminder",
        "budget_usd", "plan_mode", "plan_mode_exit", "plan_mode_reentry", "critical_system_reminder",
    )
)  # fmt: skip
"""Attachments of the harness's built-in prose and state, which would match everyday words in every session."""
STATE = (
    "api-request", "api-request-route", "agent-color", "agent-setting", "mode", "tools-used", "atis-latch", "tag",
    "pr-link", "worktree-state", "attribution-snapshot", "bridge-session",
)  # fmt: skip
COPIES = (
    "api-request-blob", "call-started", "declined-call", "agent-name", "last-prompt", "progress", "content-replacement",
)  # fmt: skip
"""Types of record that hold only settings, and those that only repeat others."""


def is_warm_up(path: str, reader: Reader) -> bool:
    """Release 2.0 starts sub-agents with no task at each launch. Their files hold one reply, or "Warmup" and one."""
    if os.sep + "subagents" + os.sep in path:
        return False
    lines = reader.lines(fs.stored(path))
    first, second = next(lines, b""), next(lines, None)
    lone_reply = second is None and b'"type":"assistant"' in first and b'"type":"tool_use"' not in first
    return lone_reply or b'"content":"Warmup"' in first
