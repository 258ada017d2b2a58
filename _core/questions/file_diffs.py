"""How do two versions of a file differ, and what did a whole session do to the files?"""

import re
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from ..base import limits, paths
from ..base.errors import Refusal, reason
from ..base.secrets import hide
from ..base.text import count
from ..containers import fs
from ..engines.diffs import unified
from ..engines.output_files import store_holding
from ..engines.recovery.forms import Form, plain
from ..engines.recovery.ledger import Ledger, open_ledger
from ..engines.recovery.patches import lines_of
from ..engines.recovery.rows import has_changed_since, local_path, recorded_path, undo_row
from ..engines.recovery.selector import Selector
from ..engines.recovery.undo import reason as why_not
from ..engines.recovery.undo import sort_out
from ..engines.recovery.versions import Crossing, History, Version
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..sessions.catalog import Catalog
from ..sessions.masking import mask_lines
from .fields import Arg, Refs
from .files import Before, FromEvent, answer_with_hints, row_of, undo_of
from .question import question

DISK = "disk"
"""Stands in a diff for the file as it is now."""
_Key = tuple[str | None, str, int]


class Comparison(NamedTuple):
    path: Annotated[str | None, Arg("the file's name, path or a glob", metavar="GLOB")] = None
    old: Annotated[str | None, Arg("a version, or disk (default: the one before the other)", "--from", "N|disk")] = None
    new: Annotated[str | None, Arg("a version, or disk (default: the last version)", "--to", "N|disk")] = None
    refs: Refs = ()
    before: Before = None
    event: FromEvent = None


@question(Comparison, limit=400)
def file_diff(catalog: Catalog, request: Comparison, page: Page) -> Answer[Row]:
    """Compare two versions of one file, or one with the file on disk; or give a session's whole effect as a patch.

    For one file there is one result, whose `diff` is a page of the lines of a unified diff. A patch has a result for
    each file, and is never cut.
    """
    undo = undo_of(catalog, request.before, request.event)
    if undo and (request.old or request.new):
        raise Refusal("--before chooses both sides, so give neither --from nor --to")
    if not undo and request.path is None:
        raise Refusal("give the file with --path, or a session with --before")
    patterns = [] if request.path is None else [request.path]
    with open_ledger(catalog, request.refs, Selector.of(patterns), undo) as ledger:
        if undo:
            return _patch(ledger, catalog.summaries[undo.ref].cwd)
        if histories := [history for history in ledger.histories if history.versions]:
            row = _compared(ledger, only_one(histories, patterns[0]), _number(request.old), _number(request.new), page)
            return Answer([row], 1, catalog.coverage())
        return answer_with_hints(ledger, Answer([], 0, catalog.coverage()), patterns, request.refs)


def _number(side: str | None) -> int | str | None:
    digits = (side or "").lower().removeprefix("v")
    return int(digits) if digits.isdecimal() and len(digits) < 12 else side and side.lower()


def only_one(histories: list[History], pattern: str) -> History:
    if len(histories) > 1:
        names = [h.path.lstrip("\0") + (f" (on {h.machine}: add --home)" if h.machine else "") for h in histories[:20]]
        raise Refusal("\n  ".join([f"{pattern!r} matches {count(len(histories), 'file')}; give one, such as:", *names]))
    return histories[0]


def _compared(ledger: Ledger, history: History, old: int | str | None, new: int | str | None, page: Page) -> Row:
    new = len(history.versions) if new is None else new
    if old is None:
        old = max(new - 1, 1) if isinstance(new, int) else len(history.versions)
    (before, old_row), (after, new_row) = _side(ledger, history, old), _side(ledger, history, new)
    binary = is_binary(before) or is_binary(after)
    lines, masked = ([], False) if binary else _diff([plain(before), plain(after)], ledger.catalog, history)
    shown = page.cut(lines)
    end, cited = page.offset + len(shown), new_row if new != DISK else old_row
    return {
        "ref": cited.get("ref"), "path": recorded_path(history), "from": old_row, "to": new_row,
        "same": before == after, "binary": binary, "form_differs": Form.of(before) != Form.of(after), "diff": shown,
        "diff_lines": len(lines), "masked": masked, "next_line_offset": end if end < len(lines) else None,
        "cite": cited.get("cite"),
    }  # fmt: skip


def _side(ledger: Ledger, history: History, which: int | str) -> tuple[bytes, Row]:
    if which == DISK:
        if (path := local_path(history)) is None:
            raise Refusal("the file has no path on this machine; compare two recorded versions")
        return read_disk(ledger.catalog, path), {"version": DISK}
    if not isinstance(which, int) or not 1 <= which <= len(history.versions):
        raise Refusal(f"there is no version {which}; give a number from 1 to {len(history.versions)}, or {DISK}")
    version = history.versions[which - 1]
    return _contents(ledger, [(history, version)])[_key(history, version)], dict(row_of(history, version))


def _key(history: History, version: Version) -> _Key:
    return history.machine, history.key, version.number


def _contents(ledger: Ledger, versions: Sequence[tuple[History, Version]]) -> dict[_Key, bytes]:
    found = {_key(*pair): b"" for pair in versions}

    def keep(history: History, version: Version, data: bytes) -> None:
        if _key(history, version) in found:
            found[_key(history, version)] = data

    ledger.contents([history for history, _ in versions], keep)
    return found


def read_disk(catalog: Catalog, path: str) -> bytes:
    if store := store_holding(path, catalog.found.stores):
        raise Refusal(f"{path} is inside the {store.harness.name} store, which may hold credentials; it is not shown")
    try:
        with open(fs.open_regular(path), "rb") as stream:
            data = stream.read(limits.RECORD_BYTES + 1)
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot read {path}: {reason(error)}; recover_content.py history lists its versions") from None
    if len(data) > limits.RECORD_BYTES:
        raise Refusal(f"{path} is over {limits.RECORD_BYTES >> 20} MiB; recover a version, and compare it with diff")
    return data


def is_binary(data: bytes) -> bool:
    return "\0" in plain(data[:8192])


def _diff(texts: list[str], catalog: Catalog, history: History) -> tuple[list[str], bool]:
    """The lines, and whether masking changed any. Whole files are masked: one line of a key is not known for one."""
    scope, sessions = catalog.scope, {catalog.found.sessions[version.origin.ref] for version in history.versions}
    shown = mask_lines(sessions, texts) if scope.redact else texts
    (old, new), (shown_old, shown_new) = map(lines_of, texts), map(lines_of, shown)
    lines = [hide(line, scope.masks) for line in unified(old, new, shown_old, shown_new)]
    masked = (shown != texts or bool(scope.masks)) and lines != unified(old, new, old, new)
    note = "masking changed this diff, so it will not apply as a patch; a recovery keeps every byte"
    if masked and note not in catalog.notes:
        catalog.notes.append(note)
    return lines, masked


def _patch(ledger: Ledger, project: str | None) -> Answer[Row]:
    undone = sort_out(ledger.histories)
    left_out = [(history, why_not(obstacle)) for history, _, obstacle in undone.unrestorable]
    changed = sorted([*(each[:2] for each in undone.restored), *undone.created], key=lambda pair: pair[0].key)
    sides = [(h, state.version) for h, each in changed for state in (each.before, each.after) if state.version]
    contents, rows = _contents(ledger, sides), []
    for history, crossing in changed:
        data = [contents[_key(history, s.version)] if s.version else None for s in (crossing.before, crossing.after)]
        if why := _unfit(history, crossing, data, project):
            left_out.append((history, why))
        elif data[0] != data[1] and project:
            rows.append(_file_patch(ledger.catalog, history, crossing, data, project))
    notes = ledger.catalog.notes
    notes += (f"not in the patch: {history.path}: {why}" for history, why in left_out)
    notes += (
        f"{row['path']} has changed again since, or may have, so the patch may not apply"
        for row in rows
        if row["changed_since"]
    )
    coverage = ledger.catalog.coverage()
    extra = {"project": project, "left_out": [{"path": history.path, "why": why} for history, why in left_out]}
    return Answer(
        rows, len(rows), coverage._replace(inconclusive=True) if left_out and not rows else coverage, extra=extra
    )


def _unfit(history: History, crossing: Crossing, data: list[bytes | None], project: str | None) -> str | None:
    """Why a file's change cannot be given as a patch."""
    before, after = crossing.before, crossing.after
    if before.version and not before.whole:
        return "its earlier content is recorded only in part"
    if not after.whole or after.doubts and after.version is before.version:
        return "what the session left in it is not recorded; `report --before` gives it as it was"
    if not project or not paths.within(history.path, project):
        return "it lies outside the project"
    return "it is not text" if any(side and b"\0" in side for side in data) else None


def _file_patch(catalog: Catalog, history: History, crossing: Crossing, data: list[bytes | None], project: str) -> Row:
    """Line ends, marks and bytes that are not UTF-8 are kept, since git compares bytes."""
    depth = history.key.count("/") - paths.normalise(project).rstrip("/").count("/")
    name = "/".join(re.split(r"[\\/]" if paths.is_windows(history.path) else "/", history.path)[-depth:])
    old, new = (_quoted(f"{side}/{name}") for side in "ab")
    lines, masked = _diff([(side or b"").decode("utf-8", "surrogateescape") for side in data], catalog, history)
    header = [f"diff --git {old} {new}"]
    if None in data:
        header.append(f"{'new' if data[0] is None else 'deleted'} file mode 100644")
    if lines:
        header += f"--- {'/dev/null' if data[0] is None else old}", f"+++ {'/dev/null' if data[1] is None else new}"
    sides = [row_of(history, s.version) if s.version else None for s in (crossing.before, crossing.after)]
    undoes = undo_row(crossing)
    return {
        "ref": undoes["ref"], "path": history.path, "from": sides[0], "to": sides[1], "diff": header + lines,
        "masked": masked, "changed_since": has_changed_since(history, crossing) or crossing.after.doubts > 0,
        "undoes": undoes, "cite": undoes["cite"],
    }  # fmt: skip


def _quoted(name: str) -> str:
    """As git writes a name that holds a space, a quote or a control character."""
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda match: f"\\{ord(match[0]):03o}", name)
    return f'"{escaped}"' if escaped != name or " " in name else name
