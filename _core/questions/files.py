"""Which files can be had back, what was one file's history, and how do two of its versions differ?"""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Annotated, NamedTuple

from ..base import limits
from ..base.errors import Refusal, reason
from ..base.secrets import hide
from ..base.text import count
from ..base.typed_times import parse_moment
from ..containers import fs
from ..engines.diffs import unified
from ..engines.output_files import store_holding
from ..engines.recovery.destinations import MANIFEST
from ..engines.recovery.forms import Form, plain
from ..engines.recovery.ledger import Ledger, open_ledger
from ..engines.recovery.patches import lines_of
from ..engines.recovery.plan import Plan, Request, make_plan
from ..engines.recovery.rows import local_path, on_disk, recorded_path, step_row, version_row
from ..engines.recovery.selector import Selector
from ..engines.recovery.versions import History, Version
from ..engines.recovery.writer import check_folder, write_plan
from ..model.answer import Answer, Coverage, Row
from ..model.scope import Page
from ..sessions.catalog import Catalog
from ..sessions.masking import mask_lines
from .fields import Arg, Refs
from .question import question

DISK = "disk"
"""Stands in a diff for the file as it is now."""
_ASIDES_SHOWN = 50


Paths = Annotated[Sequence[str], Arg("only these files: a name, path, folder/ or glob", "--path", "GLOB", query="path")]
OnePath = Annotated[str, Arg("the file's name, path or a glob", metavar="GLOB")]


class Recovery(NamedTuple):
    refs: Refs = ()
    paths: Paths = ()
    at: Annotated[
        str | None,
        Arg("each file as last recorded by then, instead of its last version", metavar="TIME", one_of="when"),
    ] = None
    version: Annotated[int | None, Arg("that version of each file", one_of="when")] = None
    all_versions: Annotated[bool, Arg("every version, named NAME.vN.EXT", one_of="when")] = False
    partial: Annotated[bool, Arg("write partial versions too, named NAME.PARTIAL.EXT")] = False
    out: Annotated[
        str | None,
        Arg("the folder to recover into, outside every store and the project; a plan needs it", metavar="DIR"),
    ] = None
    approve: Annotated[str | None, Arg("to write: the digest that the report gave", metavar="PLAN", only=("cli",))] = (
        None
    )


class OneFile(NamedTuple):
    path: OnePath
    refs: Refs = ()


class Comparison(NamedTuple):
    path: OnePath
    old: Annotated[str | None, Arg("a version, or disk (default: the one before the other)", "--from", "N|disk")] = None
    new: Annotated[str | None, Arg("a version, or disk (default: the last version)", "--to", "N|disk")] = None
    refs: Refs = ()


def _planned(asked: Recovery) -> Request:
    at = None if asked.at is None else parse_moment(asked.at, end=True)
    return Request(
        tuple(asked.refs), tuple(asked.paths), at, asked.version, asked.all_versions, asked.partial, asked.out
    )


@question(Recovery, limit=200)
def recovery_report(catalog: Catalog, asked: Recovery, page: Page) -> Answer:
    """Which files can be had back from history, with each version's hash and fidelity. It writes nothing: to recover,
    run `recover_content.py write` with the same arguments and the `plan`.

    The page bounds the rows, never the plan.
    """
    request = _planned(asked)
    with _open(catalog, request.refs, request.paths) as ledger:
        plan, blocked = make_plan(ledger, request), None
        try:
            if plan.out:
                check_folder(ledger, plan, plan.out)
        except Refusal as refusal:
            blocked = str(refusal)
        extra: Row = {"blocked": blocked}
        if request.paths and not request.refs and not request.all_versions and len(ledger.histories) == 1:
            history = ledger.histories[0]
            extra["history"] = [_row(history, version) for version in history.versions[-_ASIDES_SHOWN:]]
        return _answer(ledger, plan, page, extra)


@question(Recovery, limit=200)
def recover(catalog: Catalog, asked: Recovery, page: Page) -> Answer:
    """Work the plan out again, and write it if its digest is the approved one."""
    request, approve = _planned(asked), asked.approve
    if approve is None:
        raise Refusal("give --approve with the plan that `report` prints for these arguments")
    with _open(catalog, request.refs, request.paths) as ledger:
        plan = make_plan(ledger, request)
        if plan.out is None:
            raise Refusal("give the folder to recover into with --out")
        check_folder(ledger, plan, plan.out)
        if approve != plan.digest:
            raise Refusal(
                "--approve is not the digest of this plan, so nothing was written. The arguments or the sessions "
                "differ from the report's: run `report` with these arguments, review it, and approve its plan"
            )
        if plan.items and not plan.written:
            raise Refusal("only partial versions are recorded, so nothing was written; report again with --partial")
        if plan.written:
            write_plan(ledger, plan, plan.out)
        return _answer(ledger, plan, page, {"manifest": os.path.join(plan.out, MANIFEST) if plan.written else None})


@question(OneFile, limit=200)
def file_history(catalog: Catalog, request: OneFile, page: Page) -> Answer:
    """Every version of a file, oldest first: who changed it, when, and how well it is known."""
    scope = catalog.scope
    with _open(catalog, request.refs, (request.path,)) as ledger:
        found = [(h, version) for h in ledger.histories for version in h.versions if scope.covers(version.origin.time)]
        rows = [_row(history, version) for history, version in page.cut(found)]
        return Answer(rows, len(found), _coverage(ledger), page, _unrecoverable(ledger))


@question(Comparison, limit=400)
def file_diff(catalog: Catalog, request: Comparison, page: Page) -> Answer:
    """Compare two versions of one file, or one with the file on disk.

    There is one result, whose `diff` is a page of the lines of a unified diff.
    """
    path, old, new = request.path, _number(request.old), _number(request.new)
    with _open(catalog, request.refs, (path,)) as ledger:
        histories = [history for history in ledger.histories if history.versions]
        if not histories:
            return Answer([], 0, _coverage(ledger), extra=_unrecoverable(ledger))
        history = _only(histories, path)
        new = len(history.versions) if new is None else new
        if old is None:
            old = max(new - 1, 1) if isinstance(new, int) else len(history.versions)
        (before, old_row), (after, new_row) = _side(ledger, history, old), _side(ledger, history, new)
        lines, masked = _diff(before, after, ledger.catalog, history)
        shown = page.cut(lines)
        end = page.offset + len(shown)
        cited = new_row if new != DISK else old_row
        row = {
            "ref": cited.get("ref"), "path": recorded_path(history), "from": old_row, "to": new_row,
            "same": before == after, "binary": _is_binary(before) or _is_binary(after),
            "form_differs": Form.of(before) != Form.of(after), "diff": shown, "diff_lines": len(lines),
            "masked": masked,
            "next_line_offset": end if end < len(lines) else None, "cite": cited.get("cite"),
        }  # fmt: skip
        return Answer([row], 1, ledger.catalog.coverage())


def _coverage(ledger: Ledger) -> Coverage:
    """A file that was not found may yet be among what could not be looked for by name."""
    coverage = ledger.catalog.coverage(needs_sessions=True)
    return coverage._replace(vacuous=True) if ledger.unnamed and not ledger.histories else coverage


def _number(side: str | None) -> int | str | None:
    digits = (side or "").lower().removeprefix("v")
    return int(digits) if digits.isdecimal() and len(digits) < 12 else side and side.lower()


def _open(catalog: Catalog, refs: Sequence[str], patterns: Sequence[str]) -> AbstractContextManager[Ledger]:
    return open_ledger(catalog, refs, Selector.of(patterns))


def _row(history: History, version: Version, at: float | None = None) -> Row:
    return {**version_row(history, version, at), "on_disk": on_disk(history, version)}


def _answer(ledger: Ledger, plan: Plan, page: Page, extra: Row) -> Answer:
    rows = [{**_row(h, version, plan.request.at), "destination": to} for h, version, to in page.cut(plan.items)]
    written = plan.written
    totals = {
        "plan": plan.digest,
        "out": plan.out,
        "plan_files": len(written),
        "plan_bytes": sum(item.version.size for item in written),
        "partial_withheld": len(plan.items) - len(written),
    }
    return Answer(rows, len(plan.items), _coverage(ledger), page, totals | extra | _unrecoverable(ledger))


def _unrecoverable(ledger: Ledger) -> Row:
    """Files that were changed, but of which no state is recorded."""
    lost = [(h.path, h.baseless) for h in ledger.histories if h.baseless and not h.versions]
    rows = [{"path": path, **step_row(step)} for path, step in lost[:_ASIDES_SHOWN]]
    return {"unrecoverable": rows, "unrecoverable_total": len(lost)}


def _only(histories: list[History], pattern: str) -> History:
    if len(histories) > 1:
        names = [history.path.lstrip("\0") for history in histories[:20]]
        raise Refusal("\n  ".join([f"{pattern!r} matches {count(len(histories), 'file')}; give one, such as:", *names]))
    return histories[0]


def _side(ledger: Ledger, history: History, which: int | str) -> tuple[bytes, Row]:
    if which == DISK:
        return _read_disk(ledger, history), {"version": DISK}
    if not isinstance(which, int) or not 1 <= which <= len(history.versions):
        raise Refusal(f"there is no version {which}; give a number from 1 to {len(history.versions)}, or {DISK}")
    found: list[bytes] = []
    ledger.contents(
        [history], lambda h, version, data: found.extend([data] * ((h.key, version.number) == (history.key, which)))
    )
    return found[0], _row(history, history.versions[which - 1])


def _read_disk(ledger: Ledger, history: History) -> bytes:
    if (path := local_path(history)) is None:
        raise Refusal("the file has no path on this machine; compare two recorded versions")
    if store := store_holding(path, ledger.catalog.found.stores):
        raise Refusal(f"{path} is inside the {store.harness.name} store, which may hold credentials; it is not shown")
    try:
        with open(fs.open_regular(path), "rb") as stream:
            data = stream.read(limits.RECORD_BYTES + 1)
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot read {path}: {reason(error)}; compare two recorded versions") from None
    if len(data) > limits.RECORD_BYTES:
        raise Refusal(f"{path} is too large to compare here; recover the version, and use diff")
    return data


def _is_binary(data: bytes) -> bool:
    return "\0" in plain(data[:8192])


def _diff(before: bytes, after: bytes, catalog: Catalog, history: History) -> tuple[list[str], bool]:
    """The lines, and whether masking changed any. Whole files are masked: one line of a key is not known for one."""
    if _is_binary(before) or _is_binary(after):
        return [], False
    scope, texts = catalog.scope, [plain(before), plain(after)]
    sessions = {catalog.found.sessions[version.origin.ref] for version in history.versions}
    shown = mask_lines(sessions, texts) if scope.redact else texts
    (old, new), (shown_old, shown_new) = map(lines_of, texts), map(lines_of, shown)
    lines = [hide(line, scope.masks) for line in unified(old, new, shown_old, shown_new)]
    masked = (shown != texts or bool(scope.masks)) and lines != unified(old, new, old, new)
    if masked:
        catalog.notes.append("masking changed this diff, so it will not apply as a patch; a recovery keeps every byte")
    return lines, masked
