"""Search terms in a page: reading them, marking them, and finding the event that a hit came from."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from ...engines.search.hits import snippet
from ...engines.search.matcher import Matcher, fold
from .timelines import Timeline

CONTEXT = 110


class Sought(NamedTuple):
    """An event as a link names it: its record's anchor, and what tells it from the record's other events."""

    at: str
    kind: str
    call: str
    hit: str


def terms_of(text: str) -> list[str]:
    """Words, and phrases in double quotes."""
    return [phrase or word for phrase, word in re.findall(r'(?<!\S)["“]([^"“”]+)["”](?!\S)|(\S+)', text)]


def marked(text: str, terms: Sequence[str], case_sensitive: bool = False) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is a match."""
    wanted = sorted((term if case_sensitive else fold(term) for term in terms), key=len, reverse=True)
    matches = re.finditer("|".join(map(re.escape, wanted)), text if case_sensitive else fold(text)) if wanted else ()
    pieces, at = [], 0
    for match in matches:
        pieces += [(text[at : match.start()], False), (text[match.start() : match.end()], True)]
        at = match.end()
    return [*pieces, (text[at:], False)]


def hit_name(text: str) -> str:
    """Tells a snippet from those of the other events in its record."""
    return f"{zlib.crc32(text.encode('utf-8', 'surrogatepass')):x}"


def locate(timeline: Timeline, sought: Sought, matcher: Matcher | None, redact: bool) -> int | None:
    """The number of the record's event with this call's id or this hit's snippet, or else the first of this kind."""
    (at, kind, call, hit), of_record = sought, []
    for number, entry in timeline.entries():
        if entry.anchor != at:
            continue
        of_record.append((entry.kind != kind, number))
        if kind and entry.kind != kind or call and entry.call_id != call:
            continue
        if matcher is None:
            return number
        text = timeline.shelf.row(entry)["text"]
        if (matches := matcher.find(text)) and hit_name(snippet(text, *min(matches.values()), CONTEXT, redact)) == hit:
            return number
    return min(of_record)[1] if of_record else None
