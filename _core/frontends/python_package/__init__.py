"""Read-only, cited answers from the session stores of coding agents: `session_forensics.search(terms=["x"])`.

This folder is the top of the installed package, and the skill is under `skill/` in it. Nothing loads until it is used,
because the command-line scripts import the library under a name of their own.
"""

import importlib
from typing import Any


def _api() -> Any:
    return importlib.import_module(".skill._core.frontends.api", __name__)


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return list(_api().NAMES)
    if name.startswith("_") or name == "skill" or name not in _api().NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _api().offered(name)


def __dir__() -> list[str]:
    return list(_api().NAMES)
