"""The two forms in which harnesses store a todo list."""

import re
from typing import Any

from ...model.events import Todo
from .values import objects, string

_CHECKBOX = re.compile(r"^[ \t]*[-*] `?\[([ xX/])\]`? (.+)", re.MULTILINE)


def from_entries(entries: Any, keys: tuple[str, ...] = ("content",), done: str = "completed") -> tuple[Todo, ...]:
    """Objects with a `status`, and their text under one of `keys`. Cancelled items are left out."""
    todos = []
    for entry in objects(entries):
        texts, status = (string(entry.get(key)) for key in keys), string(entry.get("status")).lower()
        if status != "cancelled":
            todos.append(Todo(next(filter(None, texts), ""), status == done))
    return tuple(todos)


def from_checklist(text: str) -> tuple[Todo, ...]:
    """Markdown's `- [x] text` lines. `[/]` marks an item in progress."""
    return tuple(Todo(words.strip(), box in "xX") for box, words in _CHECKBOX.findall(text) if words.strip())
