"""The questions that write and launch nothing. Each is an MCP tool and a Python function, and loads when asked."""

import importlib
from typing import Any

from .question import Question

MODULES = {
    "list_harnesses": "harnesses",
    "list_sessions": "listing",
    "find_sessions": "find",
    "recall": "recall",
    "search": "search",
    "read_session": "read_session",
    "extract_prompts": "prompts",
    "handoff": "handoff",
    "resume_command": "resume",
    "triage": "triage",
    "usage": "usage",
    "tools": "tools",
    "timeline": "timeline",
    "audit": "audit",
    "last_tests": "last_tests",
    "secrets": "secrets",
    "recovery_report": "files",
    "blame": "blame",
    "verify": "verify",
    "doctor": "health",
}


def load(name: str) -> Question[Any, Any]:
    found: Question[Any, Any] = getattr(importlib.import_module(f".{MODULES[name]}", __package__), name)
    return found
