"""Reading JSON of which any field may be missing, null or of another type."""

import json
from typing import Any

from ...base.media import without_media

_LARGEST = 1 << 62


def obj(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def name(value: Any) -> str | None:
    """A string that is not empty, else None."""
    return value if value and isinstance(value, str) else None


def integer(value: Any) -> int | None:
    if type(value) is int:
        return value if -_LARGEST < value < _LARGEST else None
    return integer(int(value)) if type(value) is float and value.is_integer() else None


def number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 1e18 else None


def decoded(value: Any) -> Any:
    """The object or list that a string holds as JSON; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return value
    return value


def flatten(value: Any) -> str:
    """Any JSON value as searchable text: a "key: value" line for each leaf, strings unescaped, media left out."""
    lines: list[str] = []
    pending: list[tuple[str, Any]] = [("", value)]
    while pending:
        key, item = pending.pop()
        if isinstance(item, dict):
            pending += reversed(item.items())
        elif isinstance(item, list):
            pending += ((key, entry) for entry in reversed(item))
        elif item is not None and item != "":
            text = without_media(item) if isinstance(item, str) else json.dumps(item)
            lines.append(f"{key}: {text}" if key else text)
    return "\n".join(lines)


def blocks_text(content: Any) -> str:
    """The text of a message's content: a string, or a list of strings and blocks that have `text`."""
    if isinstance(content, str):
        return content
    parts = (item if isinstance(item, str) else string(obj(item).get("text")) for item in items(content))
    return "\n".join(part for part in parts if part)
