"""Every string in a JSON value, with its path. `Adapter.excluded` describes the paths."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

Role = Literal["value", "structure", "json"]
"""A string; the name of a key, or a number; or a string that holds JSON, whose own strings are given too."""


class Leaf(NamedTuple):
    path: str
    key: str
    """What the text is stored under; empty if it is a key itself."""
    text: str
    role: Role


_NAME = re.compile(r"[\w$@/.:-]{1,60}", re.ASCII).fullmatch
_SHORT = 200
_WORDS = re.compile(r"[^!-~]").search


def type_of(data: dict[str, Any], type_keys: Sequence[str]) -> str | None:
    for key in type_keys:
        if isinstance(name := data.get(key), str) and _NAME(name):
            return name
    return None


def _all(*_: str) -> bool:
    return True


def leaves(
    value: Any,
    root: str,
    type_keys: Sequence[str],
    keeps: Callable[[str, str], object] = _all,
    keeps_structure: Callable[[str], object] = _all,
) -> Iterator[Leaf]:
    """The strings that `keeps` wants, given key and text, and the names and numbers that `keeps_structure` wants.

    The type of the outermost object is left out of the paths: `root` stands for it.
    """
    pending: deque[tuple[str, str, Any]] = deque([(root, "", value)])
    while pending:
        path, key, item = pending.popleft()
        if isinstance(item, str):
            inner = _json_in(item) if item[:1] in "{[" else None
            if keeps(key, item):
                yield Leaf(path, key, item, "value" if inner is None else "json")
            if inner is not None:
                pending.append((path, key, inner))
        elif isinstance(item, dict):
            if item is not value and (kind := type_of(item, type_keys)):
                path = f"{path}[{kind}]"
            for name, member in item.items():
                is_name = name.isidentifier() and name.isascii() or not _WORDS(name)
                is_kept = keeps_structure(name) if is_name else keeps("", name)
                is_short = type(member) is str and len(member) < _SHORT and member[:1] not in "{["
                if is_kept or not is_short or keeps(name, member):  # most are ruled out before they have a path
                    below = f"{path}.{name}" if is_name else path + ".{key}"
                    if is_kept:
                        yield Leaf(below, "", name, "structure" if is_name else "value")
                    pending.append((below, name, member))
        elif isinstance(item, list):
            pending += ((path, key, entry) for entry in item)
        elif item is not None and not isinstance(item, bool) and keeps_structure(str(item)):
            yield Leaf(path, key, str(item), "structure")


def _json_in(text: str) -> dict[str, Any] | list[Any] | None:
    if not text.rstrip().endswith(("}", "]")):
        return None
    try:
        return json.loads(text, strict=False) or None
    except (ValueError, RecursionError):
        return None
