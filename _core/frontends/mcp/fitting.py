"""An answer as a tool's result: within a number of characters, saying what was cut and how to get it."""

import json
import re
from typing import Any

from ...base.errors import Refusal
from ...model.answer import FOUND, NOT_FOUND, NOT_SHOWN, Answer, Row

OUTCOMES = {FOUND: "found", NOT_FOUND: "not_found", NOT_SHOWN: "absence_not_shown"}
_ADVICE = 700  # room for `more` and `shortened`
_STEPS = ((20, 2000), (10, 600), (5, 300), (2, 200), (1, 120), (0, 80))
"""How many items of a list, and characters of a string, are kept at each attempt."""
_WHOLE = ("cite", "todos_cite", "ref", "id", "path", "plan", "destination", "resume", "notes", "redacted")
_LATEST_LAST = ("unresolved_calls", "undelivered_prompts", "subagents", "files", "open_todos", "history")


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def encodable(value: Any) -> Any:
    """UTF-8 cannot carry a lone surrogate, so it is spelled out, as `\\ud800`."""
    text = re.sub("[\ud800-\udfff]", lambda match: f"\\\\u{ord(match[0]):04x}", dumps(value))
    return json.loads(text)


def fitted(answer: Answer, most: int, text_offset: int | None = None) -> Row:
    """`text_offset`, where a tool has it, skips the start of the first result's text: a long one is read in parts."""
    whole = encodable(answer.as_json())
    rows, shortened = whole["results"], set[str]()
    if rows and text_offset:
        rows[0] |= {"text": rows[0]["text"][text_offset:], "text_offset": text_offset}
    frame = {"outcome": OUTCOMES[answer.exit_code], **whole, "results": []}
    frame = _within(frame, max(most // 2, most - _ADVICE - len(dumps(rows))), "", shortened)
    kept = _rows(rows, most - _ADVICE - len(dumps(frame)), text_offset is not None, shortened)
    next_offset = answer._replace(results=kept).next_offset
    more = [f"repeat the call with offset={next_offset} for the next results"] if next_offset else []
    if kept and (rest := kept[0].get("next_text_offset")):
        more.insert(0, f"the text is cut: repeat the call with offset={answer.page.offset} and text_offset={rest}")
    if shortened:
        more.append("a larger max_chars gives more of what `shortened` names")
    advice = {"more": "; ".join(more) or None, "shortened": sorted(shortened)[:12]}
    result = {**frame, "next_offset": next_offset, "results": kept, **advice}
    if (size := len(dumps(result))) > most:
        raise Refusal(f"even one result does not fit in max_chars={most}; give {size + _ADVICE} or more")
    return result


def _rows(rows: list[Row], room: int, in_parts: bool, shortened: set[str]) -> list[Row]:
    """As many whole rows as fit. If not even the first does, it alone, cut down."""
    used = 0
    for position, row in enumerate(rows):
        used += len(dumps(row)) + 1
        if used > room:
            return rows[:position] or [_first_part(row, room) if in_parts else _within(row, room, "results", shortened)]
    return rows


def _first_part(row: Row, room: int) -> Row:
    text = row["text"]
    room -= len(dumps({**row, "text": "", "cut": True, "next_text_offset": 10**9}))
    end = max(min(room, len(text)), 1)
    while end > 1 and (size := len(dumps(text[:end]))) > room:
        end = max(min(end * room // size, end - 1), 1)
    rest = row.get("text_offset", 0) + end if end < len(text) else None
    return {**row, "text": text[:end], "cut": True, "next_text_offset": rest}


def _within(value: Row, room: int, place: str, shortened: set[str]) -> Row:
    smaller, cuts = value, set[str]()
    for items, characters in _STEPS:
        if len(dumps(smaller)) <= room:
            break
        cuts = set()
        smaller = _smaller(value, items, characters, place, cuts)
    shortened |= cuts
    return smaller


def _smaller(value: Any, items: int, characters: int, place: str, cuts: set[str]) -> Any:
    name = place.rpartition(".")[2]
    if name in _WHOLE:
        return value
    if isinstance(value, dict):
        return {k: _smaller(item, items, characters, f"{place}.{k}".lstrip("."), cuts) for k, item in value.items()}
    if isinstance(value, list):
        if len(value) > items:
            cuts.add(place)
            value = value[len(value) - items :] if name in _LATEST_LAST else value[:items]
        return [_smaller(item, items, characters, place, cuts) for item in value]
    if isinstance(value, str) and len(value) > characters:
        cuts.add(place)
        return value[:characters] + "…"
    return value
