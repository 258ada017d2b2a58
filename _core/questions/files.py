"""Which files can be had back, and what was one file's history?"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, NamedTuple, TypeVar

from ..base.errors import Refusal
from ..base.text import count
from ..base.typed_times import parse_moment
from ..engines.recovery import hints, undo
from ..engines.recovery.destinations import MANIFEST
from ..engines.recovery.gather import Undo
from ..engines.recovery.ledger import Ledger, open_ledger
from ..engines.recovery.plan import Plan, Request, make_plan
from ..engines.recovery.rows import (
    VersionRow,
    command_row,
    has_changed_since,
    on_disk,
    planned_row,
    step_row,
    version_row,
)
from ..engines.recovery.selector import Selector
from ..engines.recovery.versions import History, Version
from ..engines.recovery.writer import check_folder, write_plan
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..sessions.catalog import Catalog
from .fields import Arg, Refs
from .question import question

_ASIDES_SHOWN = 50
Result = TypeVar("Result")

Paths = Annotated[Sequence[str], Arg("only these files: a name, path, folder/ or glob", "--path", "GLOB", query="path")]
Before = Annotated[
    str | None, Arg("undo this session: each file that it changed, as it was before", metavar="REF", one_of="when")
]
FromEvent = Annotated[int | None, Arg("with --before: go back only to just before the call of this number", least=1)]


class Recovery(NamedTuple):
    refs: Refs = ()
    paths: Paths = ()
    at: Annotated[
        str | None,
        Arg("each file as last recorded by then, instead of its last version", metavar="TIME", one_of="when"),
    ] = None
    before: Before = None
    event: FromEvent = None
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
    path: Annotated[str, Arg("the file's name, path or a glob", metavar="GLOB")]
    refs: Refs = ()


@question(Recovery, limit=200)
def recovery_report(catalog: Catalog, asked: Recovery, page: Page) -> Answer[VersionRow]:
    """Which files can be had back from history, with each version's hash and fidelity; with `before`, the files as
    they were before a session changed them. It writes nothing: to recover, run `recover_content.py write` with the
    same arguments and the `plan`.

    The page bounds the rows, never the plan.
    """
    with _planned(catalog, asked) as (ledger, plan):
        extra: Row = {"blocked": None}
        try:
            if plan.out:
                check_folder(ledger, plan, plan.out)
        except Refusal as refusal:
            extra["blocked"] = str(refusal)
        if asked.paths and not (asked.refs or asked.all_versions or asked.before) and len(ledger.histories) == 1:
            history = ledger.histories[0]
            extra["history"] = [row_of(history, version) for version in history.versions[-_ASIDES_SHOWN:]]
        return _answer(ledger, plan, asked, page, extra)


@question(Recovery, limit=200)
def recover(catalog: Catalog, asked: Recovery, page: Page) -> Answer[VersionRow]:
    """Work the plan out again, and write it if its digest is the approved one."""
    if asked.approve is None:
        raise Refusal("give --approve with the plan that `report` prints for these arguments")
    with _planned(catalog, asked) as (ledger, plan):
        if plan.out is None:
            raise Refusal("give the folder to recover into with --out")
        check_folder(ledger, plan, plan.out)
        if asked.approve != plan.digest:
            raise Refusal(
                "--approve is not the digest of this plan, so nothing was written. The arguments or the sessions "
                "differ from the report's: run `report` with these arguments, review it, and approve its plan"
            )
        if plan.items and not plan.written:
            raise Refusal("only partial versions are recorded, so nothing was written; report again with --partial")
        if plan.written:
            write_plan(ledger, plan, plan.out)
        manifest = os.path.join(plan.out, MANIFEST) if plan.written else None
        return _answer(ledger, plan, asked, page, {"manifest": manifest})


@question(OneFile, limit=200)
def file_history(catalog: Catalog, request: OneFile, page: Page) -> Answer[VersionRow]:
    """Every version of a file, oldest first: who changed it, when, and how well it is known."""
    covers = catalog.scope.covers
    with open_ledger(catalog, request.refs, Selector.of([request.path])) as ledger:
        found = [(h, version) for h in ledger.histories for version in h.versions if covers(version.origin.time)]
        rows = [row_of(history, version) for history, version in page.cut(found)]
        return answer_with_hints(
            ledger, Answer(rows, len(found), catalog.coverage(), page), [request.path], request.refs
        )


def undo_of(catalog: Catalog, before: str | None, event: int | None) -> Undo | None:
    if before is None and event is not None:
        raise Refusal("--event counts within one session; name that with --before REF")
    return None if before is None else Undo(catalog.resolve(before).ref, event)


def row_of(history: History, version: Version) -> VersionRow:
    return {**version_row(history, version), "on_disk": on_disk(history, version)}


@contextmanager
def _planned(catalog: Catalog, asked: Recovery) -> Iterator[tuple[Ledger, Plan]]:
    at = None if asked.at is None else parse_moment(asked.at, end=True)
    undone = undo_of(catalog, asked.before, asked.event)
    with open_ledger(catalog, asked.refs, Selector.of(asked.paths), undone) as ledger:
        yield (
            ledger,
            make_plan(ledger, Request(at, asked.version, asked.all_versions, asked.partial, asked.out, undone)),
        )


def _answer(ledger: Ledger, plan: Plan, asked: Recovery, page: Page, extra: Row) -> Answer[VersionRow]:
    rows: list[VersionRow] = [
        {**planned_row(item, plan.request), "on_disk": on_disk(item.history, item.version)}
        for item in page.cut(plan.items)
    ]
    written = plan.written
    extra = {
        "plan": plan.digest,
        "out": plan.out,
        "plan_files": len(written),
        "plan_bytes": sum(item.version.size for item in written),
        "partial_withheld": len(plan.items) - len(written),
        **extra,
    }
    if plan.request.at is not None:
        extra["already_deleted"] = [history.path for history in plan.already_deleted[:_ASIDES_SHOWN]]
    if not plan.request.undo:
        if stale := sum(version is history.versions[-1] and bool(version.stop) for history, version, _ in plan.items):
            ledger.catalog.notes.append(f"{count(stale, 'file')} changed again after the last version that is recorded")
        answer = Answer(rows, len(plan.items), ledger.catalog.coverage(), page, extra)
        return answer_with_hints(ledger, answer, asked.paths, asked.refs)
    extra |= _undone(ledger)
    unknown = not plan.items and bool(extra["unrecoverable"] or extra["wide_commands"])
    if unknown:
        ledger.catalog.notes.append("the session changed files, or may have, whose earlier content is not recorded")
    return Answer(rows, len(plan.items), ledger.catalog.coverage()._replace(inconclusive=unknown), page, extra)


def _undone(ledger: Ledger) -> Row:
    undone = undo.sort_out(ledger.histories)
    lost = [
        {"path": history.path, "obstacle": obstacle, "why": undo.reason(obstacle), **step_row(crossing.step)}
        for history, crossing, obstacle in undone.unrestorable[:_ASIDES_SHOWN]
    ]
    changed = [(history, crossing) for history, crossing, _ in undone.restored] + undone.created
    commands = {step.command: step for step in ledger.undone_commands}
    return {
        "created": [history.path for history, _ in undone.created],
        "created_inferred": [history.path for history, crossing in undone.created if not crossing.before.absent],
        "transient": [history.path for history in undone.transient[:_ASIDES_SHOWN]],
        "unrecoverable": lost,
        "unrecoverable_total": len(undone.unrestorable),
        "changed_since": [history.path for history, crossing in changed if has_changed_since(history, crossing)],
        "wide_commands": [command_row(step) for step in list(commands.values())[:_ASIDES_SHOWN]],
    }


def answer_with_hints(
    ledger: Ledger, answer: Answer[Result], patterns: Sequence[str], refs: Sequence[str]
) -> Answer[Result]:
    """Adds the files that were changed but of which no state is recorded, and where else to look."""
    catalog = ledger.catalog
    coverage = catalog.coverage()
    if ledger.unnamed and not ledger.histories:  # the file may be among the backups that have lost their names
        coverage = coverage._replace(inconclusive=True)
    unknown = [history for history in ledger.histories if not history.versions]
    folders = undo.folders_of(ledger.histories)
    lost = [(history, history.baseless) for history in unknown if history.baseless and history.key not in folders]
    shown = lost[:_ASIDES_SHOWN]
    extra: Row = {
        "unrecoverable": [{"path": h.path, "why": undo.reason("not_recorded"), **step_row(step)} for h, step in shown],
        "unrecoverable_total": len(lost),
    }
    if refs and shown:
        with_folders = not answer.total and any(step.reach != "file" for _, step in shown)
        found = hints.elsewhere(catalog, [history for history, _ in shown], with_folders=with_folders)
        extra["elsewhere"] = found[:_ASIDES_SHOWN]
    elif patterns and not any(history.versions for history in ledger.histories):
        extra["near"] = hints.near(catalog, patterns)
    return answer._replace(coverage=coverage, extra=answer.extra | extra)
