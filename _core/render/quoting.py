"""Stored text inside a text answer. Every line of it is indented, so that it cannot pass for the answer's own."""

from collections.abc import Iterator, Mapping
from typing import Any


def quoted(text: str, indent: str = "    ") -> Iterator[str]:
    for line in text.replace("\r\n", "\n").split("\n") if text else ():
        yield indent + line


def flags(row: Mapping[str, Any]) -> list[str]:
    """What sets an event or a prompt apart."""
    marks = {
        "copied from the parent session": row.get("inherited"),
        "rewound": row.get("abandoned"),
        "never delivered": row.get("delivered") is False,
        "transcript gone": row.get("transcript_gone"),
        "only in another copy": row.get("other_copy"),
    }
    return [mark for mark, applies in marks.items() if applies]


def bracketed(marks: list[str]) -> str:
    return f" [{', '.join(marks)}]" if marks else ""
