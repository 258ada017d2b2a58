"""Every string in a JSON value, with its path. `Adapter.excluded` describes the paths."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

Role = Literal["value", "structure", "json"]
"""A string; the name of a key, or a number; or a string that holds JSON, whose own strings are given too."""
Leaf = tuple[str, str, str, Role]
"""The path, the key that the text is stored under, the text, and what it is."""

_NAME = re.compile(r"[\w$@/.:-]{1,60}", re.ASCII).fullmatch
_WORDS = re.compile(r"[^!-~]").search


def type_of(data: dict[str, Any], type_keys: Sequence[str]) -> str | None:
    for key in type_keys:
        if isinstance(name := data.get(key), str) and _NAME(name):
            return name
    return None


def leaves(value: Any, root: str, type_keys: Sequence[str]) -> Iterator[Leaf]:
    """In stored order. The type of the outermost object is left out of the paths: `root` stands for it."""
    pending: list[tuple[str, str, Any]] = [(root, "", value)]
    while pending:
        path, key, item = pending.pop()
        if isinstance(item, str):
            inner = _json_in(item) if item[:1] in "{[" else None
            yield path, key, item, "value" if inner is None else "json"
            if inner is not None:
                pending.append((path, key, inner))
        elif isinstance(item, dict):
            if item is not value and (kind := type_of(item, type_keys)):
                path = f"{path}[{kind}]"
            for name, member in reversed(item.items()):
                is_name = name.isidentifier() and name.isascii() or not _WORDS(name)
                below = f"{path}.{name}" if is_name else path + ".{key}"
                pending.append((below, name, member))
                yield below, "", name, "structure" if is_name else "value"
        elif isinstance(item, list):
            pending += ((path, key, entry) for entry in reversed(item))
        elif item is not None and not isinstance(item, bool):
            yield path, key, str(item), "structure"


def _json_in(text: str) -> dict[str, Any] | list[Any] | None:
    if not text.rstrip().endswith(("}", "]")):
        return None
    try:
        return json.loads(text, strict=False) or None
    except (ValueError, RecursionError):
        return None
