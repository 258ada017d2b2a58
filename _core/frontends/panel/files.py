"""The pages of recorded files: the list, one file's versions, and the files as they were before a session."""

import glob
import os
import re
from collections.abc import Iterator
from typing import Any

from ...base.errors import Refusal
from ...engines.recovery.rows import VersionRow
from ...model.answer import Answer
from ...questions.blame import Lines, blame
from ...questions.file_diffs import Comparison, file_diff
from ...questions.file_text import OneVersion, file_text
from ...questions.files import OneFile, Recovery, file_history, recovery_report
from .commands import patch_command, undo_command, version_command
from .visit import Shown, Visit

VIEWS = ("changes", "text", "blame")
_PAGE = 100
_LINES = 1500


def listing(visit: Visit) -> Shown:
    """Listing every file parses every session, so a large scope waits to be asked."""
    if visit.text("undo"):
        return _undo(visit)
    refs, typed = visit.refs(), os.path.expanduser(visit.text("path")).replace("\\", "/")
    if not refs and not typed and visit.is_large():
        return Shown("files", {"answer": None})

    def report(*patterns: str) -> Answer[VersionRow]:
        return recovery_report(visit.scope(), Recovery(refs, patterns), visit.page(_PAGE))

    if not typed:
        return Shown("files", {"answer": report()})
    if not re.search(r"^[^*?]*\.\w+$", typed):
        return Shown("files", {"answer": report(_loose(typed))})
    answer = report(glob.escape(typed))  # a whole name is found without parsing the sessions that lack it
    if not answer.total and not answer.extra["unrecoverable"]:
        loose = report(_loose(typed))
        answer = loose._replace(extra=loose.extra | {"near": answer.extra.get("near", [])})
    return Shown("files", {"answer": answer})


def _loose(typed: str) -> str:
    """A glob that ignores case, and takes brackets as typed. Without * or ?, it matches anywhere in a path."""
    cases = ({char, char.lower()[0], char.upper()[0]} for char in typed.removeprefix("./"))
    pattern = "".join(f"[{''.join(sorted(case))}]" if len(case) > 1 or "[" in case else min(case) for case in cases)
    return pattern if re.search(r"[*?]", typed) else f"*{pattern}*"


def _undo(visit: Visit) -> Shown:
    """Other sessions in scope are read too, for the files of which this one holds no copy."""
    scope, ref, event = visit.scope(), visit.session()[1].ref, visit.number("event") or None
    answer = recovery_report(scope, Recovery(before=ref, event=event), visit.page(_PAGE))
    commands = {"command": undo_command(scope, ref, event), "patch": patch_command(scope, ref, event)}
    return Shown("undo", {"answer": answer, "event": event, **commands})


def versions(visit: Visit) -> Shown:
    """`sha256` names a version whatever its number is in this scope."""
    scope, path = visit.scope(), visit.params.get("path", "")
    answer = file_history(scope, OneFile(glob.escape(path), visit.refs())) if path.strip() else None
    rows = {row["version"]: row for row in answer.results if row["path"] == path} if answer else {}
    if not answer or not rows:
        raise Refusal(f"no version of {path!r} is recorded in this scope; choose a file from the list")
    by_hash = {row["sha256"]: number for number, row in rows.items()}
    new = visit.number("to") or by_hash.get(visit.text("sha256")) or max(rows)
    old = visit.number("from") or max((number for number in rows if number < new), default=new)
    if not {old, new} <= rows.keys():
        raise Refusal(f"this file's versions are numbered {min(rows)} to {max(rows)}; choose two of them")
    view = visit.choice("view", VIEWS) or ("text" if old == new else "changes")
    values: dict[str, Any] = {"view": view, "old": old, "new": new, "diff": None}
    if view == "text":
        values["lines"] = file_text(scope, OneVersion(glob.escape(path), new, visit.refs()), visit.page(_LINES))
    elif view == "blame":
        values["lines"] = lines = blame(scope, Lines(path), visit.page(_LINES))
        answer = answer._replace(coverage=lines.coverage)
    else:
        values |= _changes(visit, answer, Comparison(glob.escape(path), str(old), str(new), visit.refs()))
    values["answer"] = answer._replace(results=list(rows.values()), total=len(rows))
    return Shown("file", values | {"command": version_command(scope, visit.refs(), rows[new])})


def _changes(visit: Visit, history: Answer[VersionRow], comparison: Comparison) -> dict[str, Any]:
    diff = file_diff(visit.scope(), comparison).results[0] if comparison.old != comparison.new else None
    lines, page = list(numbered(diff["diff"])) if diff else [], visit.page(_LINES)
    return {"diff": diff, "lines": Answer(page.cut(lines), len(lines), history.coverage, page)}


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
