"""The citations in a saved result, each with what the result says about it. The result is untrusted."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from ...model.answer import Row

QUOTES = ("text", "snippet", "input", "command", "detail")
Status = Literal["holds", "changed", "missing", "unchecked"]
"""Unchecked is for a row of a bundle that cannot be checked without its store."""


class Claim(NamedTuple):
    at: str
    """Where in the file the citation is, as in results[3].last_prompt.cite."""
    cite: Any
    """None for token counts, which cite nothing."""
    ref: str | None
    row: Row
    """The object that holds it; empty if that says nothing about the cited record."""
    role: str
    """The key under which that object stands."""


class Verdict(NamedTuple):
    status: Status
    detail: str | None = None
    checked: tuple[str, ...] = ()
    found_in: str | None = None


NOT_IN_SCOPE = Verdict(
    "missing", "its session is not in scope; if its store was moved or archived, give it with --home"
)


def claims(saved: Any) -> Iterator[Claim]:
    return _walk(saved, "", "", None)


def _ref(value: Any, otherwise: str | None) -> str | None:
    return str(value["ref"]) if isinstance(value, dict) and value.get("ref") is not None else otherwise


def _walk(value: Any, at: str, role: str, ref: str | None) -> Iterator[Claim]:
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _walk(item, f"{at}[{position}]", role, ref)
    elif isinstance(value, dict) and "cite" not in value and is_citation(value):
        yield Claim(at, value, ref, {}, role)
    elif isinstance(value, dict):
        ref = _ref(value, _ref(value.get("session"), ref))
        for key, item in value.items():
            place = f"{at}.{key}" if at else key
            if key == "cite" and item is not None:
                yield Claim(place, item, ref, value, role)
            elif key.endswith("_cite") and item is not None:
                yield Claim(place, item, ref, {}, role)
            else:
                yield from _walk(item, place, key, ref)


def uncited(saved: Any) -> int:
    """How many results quote something and cite nothing."""
    rows = saved.get("results") if isinstance(saved, dict) else saved
    objects = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
    return sum(
        not row.get("cite") and any(row.get(key) and isinstance(row[key], str) for key in QUOTES) for row in objects
    )


def is_citation(cite: Any) -> bool:
    if not isinstance(cite, dict) or not isinstance(cite.get("path"), str) or "\0" in cite["path"]:
        return False
    if "table" in cite:
        placed = isinstance(cite["table"], str) and isinstance(cite.get("key"), str | int | float)
    else:
        placed = all(type(cite.get(key)) is int and 0 <= cite[key] < 1 << 62 for key in ("line", "offset", "length"))
    return placed and isinstance(cite.get("sha256"), str) and bool(re.fullmatch("[0-9a-f]{64}", cite["sha256"]))
