"""Finding the whole records in a line that is not one JSON object."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

IsRecord = Callable[[dict[str, Any]], bool]


def _integer(digits: str) -> int | str:
    """Python refuses to convert thousands of digits. They stay text, so that one number does not cost its record."""
    try:
        return int(digits)
    except ValueError:
        return digits


DECODER = json.JSONDecoder(strict=False, parse_int=_integer)
FILLER = re.compile(r"[\s,\ufeff]*")
_START = re.compile(r'\{\s*"')
_BOUNDARY = re.compile(r"\s*(?:$|,\s*$|[\0{])")
_ATTEMPTS = 200  # each failed attempt can cost a pass over the line


def pieces(raw: bytes, is_record: IsRecord | None) -> Iterator[tuple[int, bytes, dict[str, Any] | None]]:
    """Split a line into (offset, bytes, record), where the record is None for bytes that hold no whole one."""
    text = raw.decode("utf-8", "surrogateescape")
    at = offset = 0
    for start, end in [*_records(text, is_record), (len(text), len(text))]:
        between, found = (part.encode("utf-8", "surrogateescape") for part in (text[at:start], text[start:end]))
        if not FILLER.fullmatch(text, at, start):
            yield offset, between, None
        if found:
            yield offset + len(between), found, DECODER.decode(found.decode("utf-8", "replace"))
        at, offset = end, offset + len(between) + len(found)


def _records(text: str, is_record: IsRecord | None) -> Iterator[tuple[int, int]]:
    """The spans of whole records.

    An object inside a broken record must not pass for a record. So after a break, one counts only if nothing of an
    enclosing record follows it, and it either satisfies `is_record` or starts where the broken one stopped parsing.
    """
    at, clean, failures = 0, True, 0
    while failures < _ATTEMPTS and (match := _START.search(text, at)):
        start = match.start()
        clean = clean and FILLER.fullmatch(text, at, start) is not None
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = start + 1 if is_record else max(start + 1, error.pos - 2)
            clean, failures = False, failures + 1
            continue
        if clean or _BOUNDARY.match(text, end) and (is_record is None or is_record(value)):
            yield start, end
            clean = True
        at = end
