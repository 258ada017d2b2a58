"""The registry. Each family is a package whose __init__ lists its HARNESSES and imports nothing heavy."""

import importlib
from functools import cache

from ..model.stores import Harness
from . import plugins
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
    "hermes",
    "vibe",
    "openhands",
    "openclaw",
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
    "crush",
    "zed",
    "continue_dev",
    "goose",
    "aider",
    "vscode_copilot",
    "amp",
    "kiro",
    "droid",
)


@cache
def harnesses() -> dict[str, Harness]:
    return _built_in() | {harness.name: harness for harness in added().harnesses}


@cache
def added() -> plugins.Plugins:
    return plugins.load(taken=_built_in())


@cache
def _built_in() -> dict[str, Harness]:
    found = (importlib.import_module(f"{__name__}.{family}").HARNESSES for family in FAMILIES)
    return {harness.name: harness for family in found for harness in family}


@cache
def adapter_of(harness: Harness) -> Adapter:
    name, kind = harness.adapter.split(":")
    if name.partition(".")[0] in FAMILIES:
        module = importlib.import_module(f"{__name__}.{name}")
    else:
        module = plugins.import_plugin(name)
    adapter: Adapter = getattr(module, kind)()
    return adapter
