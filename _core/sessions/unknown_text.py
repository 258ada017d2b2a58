"""Before a miss is called a true one: could a file that no adapter reads hold the text? Nothing in it is shown."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ..base.errors import reason
from ..base.media import is_media, without_media
from ..base.text import count
from ..containers.reader import Reader
from ..containers.streams import is_compressed
from ..containers.strings import leaves
from ..model.evidence import Problem
from .catalog import Catalog
from .stored_records import MayMatch, Records, format_of, unsearchable
from .unknown_files import UnknownFile, described, unknown_files

Found = TypeVar("Found")

MOST_FILES, MOST_BYTES = 20_000, 256 << 20
_LONGEST_KEY = 64
"""A binary cell up to this size is taken for a hash or an id, and not for compressed text."""
_LONGEST_VALUE = 1000


def check_unknown_files(
    catalog: Catalog,
    find: Callable[[str], Iterable[Found]],
    is_enough: Callable[[set[Found]], object] = bool,
    may_match: MayMatch | None = None,
    ascii_only: bool = True,
) -> None:
    """Report a gap for each such file in which enough is found, or that cannot be scanned, and a note for the rest.

    Anything is enough in a file of a session, because its events may hold the remainder.
    """
    problems: list[Problem] = []
    selected = {session.ref for session in catalog.selected}
    files = unknown_files(catalog.found, problems) if selected else []
    files = [file for file in files if (file.ref in selected if file.ref else not catalog.by_name)]
    clear, budget = [], MOST_BYTES
    for position, file in enumerate(sorted(files, key=lambda file: file.size)):
        budget -= file.size
        if budget < 0 or position >= MOST_FILES:
            rest = f"it and {count(len(files) - position - 1, 'other')} are too much to scan"
            problems.append(_gap(file, rest))
            break
        records = Records(file.store, may_match, ascii_only=ascii_only)
        found = {item for text in _texts(file.path, records, may_match or bool, ascii_only) for item in find(text)}
        if found and (file.ref or is_enough(found)):
            problems.append(_gap(file, "it holds what was looked for; open it yourself")._replace(code="index"))
        elif doubts := [p for p in records.reader.problems if p.gap and not _was_scanned(p)]:
            problems.append(_gap(file, doubts[0].problem))
        else:
            clear.append(file.path)
    catalog.report(problems)
    if clear:
        catalog.notes.append(f"also scanned, with no match: {described(clear)}")


def _gap(file: UnknownFile, why: str) -> Problem:
    return Problem(file.path, f"no adapter reads this file, and {why}", code="unknown_file")


def _was_scanned(problem: Problem) -> bool:
    """What is not JSON is scanned as text. What a damaged compressed stream hides is not."""
    return problem.code in ("damaged", "tail") and not is_compressed(problem.path)


def _texts(path: str, records: Records, may_match: MayMatch, ascii_only: bool) -> Iterator[str]:
    start = next(Reader().pieces(path), (b"",))[0]
    if start.startswith(b"SQLite format 3\0"):
        values: Iterable[object] = _cells(path, records.reader, may_match)
    else:
        if format_of(path) in ("json", "jsonl") and (why := unsearchable(start, ascii_only)):
            records.reader.gap(path, why, "encoding")
        values = (stored.value for stored in records.of_file(path))
    for value in values:
        for _, key, text, _ in leaves(value, "", ()):
            yield without_media(text)
            if key and len(text) < _LONGEST_VALUE:  # some secrets are told only by their names
                yield f"{key}: {text}"


def _cells(path: str, reader: Reader, may_match: MayMatch) -> Iterator[str]:
    from ..containers.sqlite_cells import every_cell

    try:
        for cell in every_cell(path):
            if len(cell) > _LONGEST_KEY and not is_media(cell) and unsearchable(cell, ascii_only=False):
                raise OSError("some of its cells are binary")
            if may_match(cell):
                yield cell.decode("utf-8", "replace")
    except OSError as error:
        reader.gap(path, f"it is a database that cannot be scanned: {reason(error)}")
