"""The pages of recorded files. Only what sessions recorded is shown: a file on disk is never served."""

import re
from collections.abc import Iterator

from ...base.errors import Refusal
from ...model.answer import Answer
from ...model.scope import Scope
from ...questions.file_diffs import Comparison, file_diff
from ...questions.files import OneFile, Recovery, file_history, recovery_report
from ...sessions.catalog import Catalog
from .commands import report_command
from .visit import Shown, Visit

_PAGE = 100
_DIFF_LINES = 1500
_LISTED_UNASKED = 64 << 20


def listing(visit: Visit) -> Shown:
    """Listing every file parses every session, so a large scope waits to be asked."""
    scope, refs, pattern = visit.scope(), _refs(visit), visit.text("path").strip()
    if not refs and not pattern and _size(scope) > _LISTED_UNASKED:
        return Shown("files", {"answer": None})
    answer = recovery_report(scope, Recovery(refs, (pattern,) if pattern else ()), visit.page(_PAGE))
    return Shown("files", {"answer": answer})


def versions(visit: Visit) -> Shown:
    scope, refs, path = visit.scope(), _refs(visit), visit.text("path")
    answer = file_history(scope, OneFile(path, refs))
    rows = {row["version"]: row for row in answer.results if row["path"] == path}
    if not rows:
        raise Refusal(f"no version of {path!r} is recorded in this scope; choose a file from the list")
    new = visit.number("to") or max(rows)
    old = visit.number("from") or max((number for number in rows if number < new), default=new)
    if not {old, new} <= rows.keys():
        raise Refusal(f"this file's versions are numbered {min(rows)} to {max(rows)}; choose two of them")
    diff, page = None, visit.page(_DIFF_LINES)
    if old != new:
        diff = file_diff(scope, Comparison(path, str(old), str(new), refs)).results[0]
    lines = list(numbered(diff["diff"])) if diff else []
    values = {
        "answer": answer._replace(results=list(rows.values()), total=len(rows)),
        "changes": Answer(
            [{"line": line} for line in page.cut(lines)], len(lines), answer.coverage, page, answer.extra
        ),
        "command": report_command(scope, visit.text("ref"), rows[new]),
    }
    return Shown("file", values | {"diff": diff, "old": old, "new": new})


def numbered(lines: list[str]) -> Iterator[tuple[str, int | None, int | None, str]]:
    """Each line of a unified diff with its kind, and its number in the old and in the new text."""
    old = new = 0
    for line in lines:
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(hunk[1]), int(hunk[2])
        kind = {"+": "added", "-": "removed", " ": "same"}.get(line[:1], "hunk")
        in_old, in_new = kind in ("removed", "same"), kind in ("added", "same")
        yield kind, old if in_old else None, new if in_new else None, line
        old, new = old + in_old, new + in_new


def _refs(visit: Visit) -> tuple[str, ...]:
    return (visit.session()[1].ref,) if visit.text("ref") else ()


def _size(scope: Scope) -> int:
    catalog = Catalog(scope)
    return sum(map(catalog.size, catalog.select()))
