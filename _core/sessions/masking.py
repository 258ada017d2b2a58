"""Masking a session's texts, so that a value which any place in the session gives away is masked in all of them.

Judging a whole session costs more than reading it. So its bytes are scanned only if a text holds a clue, and only the
places of the clues are judged.
"""

import codecs
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..adapters import adapter_of
from ..base import bytescan
from ..base.clues import clues
from ..base.secrets import given_away, masked_forms, spans
from ..model.stores import Session

_CHUNK = 1 << 18
_LEAD = 600
"""Bytes before a value in which its name can stand, and after a clue in which the value can end."""
_LONGEST_WORD = 8000
_MOST_CLUES = 128
"""With more, one judgement of all the bytes is quicker than a scan for each."""
_ESCAPES = ((b"\\\\", b"\1"), (b"\\n", b"\n"), (b'\\"', b'"'), (b"\\t", b"\t"), (b"\\r", b"\r"), (b"\\/", b"/"))
"""An escaped backslash is set aside first, so that it does not start another escape."""
_SHORT_MEMBER = rb',"(?!value")\w+":"[^"\\]{1,200}"'
"""A JSON member that is judged by its own name and text alone."""
_CODE_POINTS = r"\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*"


class _NotVerbatim(Exception):
    """The session's words cannot be told from the bytes of its files."""


def mask_texts(session: Session, texts: Sequence[str]) -> list[str]:
    forms = masked_forms(texts, known_values(session, texts))
    return [forms.get(text, text) for text in texts]


def mask_lines(sessions: Iterable[Session], texts: Sequence[str]) -> list[str]:
    """Whole files that these sessions recorded, masked so that each line keeps its number."""
    known = given_away("\0".join(texts))
    for session in sessions:
        known |= known_values(session, texts)
    return [_in_place(text, known) for text in texts]


def _in_place(text: str, known: dict[str, str]) -> str:
    parts: list[str] = []
    at = 0
    for span in spans(text, known):
        parts += (text[at : span.start], span.label, "\n" * text.count("\n", span.start, span.end))
        at = span.end
    return "".join(parts) + text[at:]


def known_values(session: Session, texts: Iterable[str]) -> dict[str, str]:
    """The secrets of a session that could stand in these texts, each with its kind."""
    joined = "\0".join(texts)
    wanted = clues(joined)
    if not wanted:
        return {}
    try:
        found = [given_away(text) for text in _stored_places(session, wanted)]
    except _NotVerbatim:
        found = _read(session, wanted)
    return {value: kind for known in (given_away(joined), *reversed(found)) for value, kind in known.items()}


def _read(session: Session, wanted: Collection[str]) -> list[dict[str, str]]:
    """What each event and each other stored string gives away."""
    from .reading import Reading
    from .stored_text import Wanted, matches

    def find(text: str) -> dict[str, str]:
        return given_away(text) if len(wanted) > _MOST_CLUES or any(clue in text for clue in wanted) else {}

    return [dict(match.found) for match in matches(Reading(session), Wanted(find, with_keys=True))]


def _stored_places(session: Session, wanted: Collection[str]) -> Iterator[str]:
    needles = [clue.encode() for clue in wanted]
    for copy in (session, *session.copies):
        markers = adapter_of(copy.store.harness).join_markers
        for chunk in _stored_bytes(copy):
            if any(bytescan.contains(chunk, marker) for marker in markers):
                raise _NotVerbatim
            if places := chunk if len(needles) > _MOST_CLUES else b"\0".join(_windows(chunk, needles)):
                yield _unescaped(places)


def _stored_bytes(copy: Session) -> Iterator[bytes]:
    """A session's files and rows. A project's snapshots are left out: the rows hold the diffs of those it changed."""
    from ..containers.reader import Reader
    from .stored_records import cells, format_of

    adapter = adapter_of(copy.store.harness)
    reader = Reader(adapter.tables)
    sources = () if adapter.verbatim(copy) else adapter.sources(copy, reader)
    if sources is None:
        raise _NotVerbatim
    for path in (*copy.files, *copy.hosts, *adapter.side_files(copy, reader)):
        if format_of(path) != "database":
            yield from _chunks(path)
    yield from cells(list(adapter.rows(copy, reader)), reader)
    for source in sources:
        if copy.ref in source.name:  # one that sessions share is not named after any of them
            yield from source.read(reader)


def _chunks(path: str) -> Iterator[bytes]:
    """A file in whole lines, each piece after the end of the one before. What cannot be read is not shown either."""
    from ..containers import fs
    from ..containers.streams import open_stream

    try:
        with open_stream(fs.stored(path), []) as stream:
            if (chunk := stream.read(_CHUNK)).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise _NotVerbatim
            while chunk:
                chunk += stream.readline(_CHUNK * 16)
                yield chunk
                following = stream.read(_CHUNK)
                chunk = following and chunk[-_LONGEST_WORD:] + following
    except OSError:
        return


def _windows(data: bytes, needles: Iterable[bytes]) -> Iterator[bytes]:
    """The surroundings of each place of a needle, cut between words, and joined where they overlap."""
    ranges = []
    for at in _places(data, needles):
        earliest, latest = max(at - _LONGEST_WORD, 0), min(at + _LEAD + _LONGEST_WORD, len(data))
        end = data.find(b" ", at + _LEAD, latest)
        ranges.append((max(data.rfind(b" ", earliest, at), earliest) - _LEAD, latest if end < 0 else end))
    first = last = 0
    for start, end in sorted(ranges):
        if start > last:
            yield data[first:last]
            first = start
        last = max(last, end)
    if last:
        yield data[first:last]


def _places(data: bytes, needles: Iterable[bytes]) -> Iterator[int]:
    """Where the needles are. A member that every record repeats, such as its folder, is given once."""
    find, member_at, seen = bytescan.finder(data), re.compile(_SHORT_MEMBER).match, set()
    for needle in needles:
        at = find(data, needle, 0)
        while at >= 0:
            member = member_at(data, max(data.rfind(b',"', max(at - _LEAD, 0), at), 0))
            whole = member[0] if member and member.end() > at else None
            if whole is None or whole not in seen:
                seen.add(whole)
                yield at
            at = find(data, needle, at + len(needle) if whole else min(at + _LEAD // 2, len(data)))


def _unescaped(data: bytes) -> str:
    """JSON with the escapes of its strings undone, and its own quotes left in place."""
    whole = data.replace(b"\0", b" ")  # a NUL would rule out the quickest scan
    for escape, character in _ESCAPES:
        if bytescan.contains(whole, escape):
            data = data.replace(escape, character)
    text = re.sub(_CODE_POINTS, lambda match: json.loads(f'"{match[0]}"'), data.decode("utf-8", "replace"))
    return text.replace("\1", "\\")
