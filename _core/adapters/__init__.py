"""The registry. Each family is a package whose __init__ lists its HARNESSES and imports nothing heavy."""

import importlib
from functools import cache

from ..model.stores import Harness
from .kit.adapter import Adapter

FAMILIES = (
    "claude_code",
    "codex",
    "kimi_code",
    "kimi_cli",
    "gemini_cli",
    "qwen",
    "opencode",
    "pi",
    "cline",
    "cline_vscode",
    "deepseek",
    "copilot",
    "cursor",
    "qoder",
    "grok_build",
    "buddy",
    "antigravity",
    "minimax_code",
    "kilo",
)


@cache
def harnesses() -> dict[str, Harness]:
    found = (importlib.import_module(f"{__name__}.{family}").HARNESSES for family in FAMILIES)
    return {harness.name: harness for family in found for harness in family}


@cache
def adapter_of(harness: Harness) -> Adapter:
    module, name = harness.adapter.split(":")
    adapter: Adapter = getattr(importlib.import_module(f"{__name__}.{module}"), name)()
    return adapter
