"""What an adapter in another package is built from: `from session_forensics.kit import FileAdapter`."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    return getattr(importlib.import_module(".skill._core.adapters.kit.offered", __package__), name)
