"""The recovery gate for a session's own files, where only an archive still has them."""

import os
from typing import Annotated, NamedTuple

from ..base.errors import Refusal
from ..engines.preserving import restoring
from ..model.answer import Answer, Row
from ..model.evidence import Problem
from ..model.scope import Page
from ..sessions.catalog import Catalog
from .fields import Arg, Refs
from .question import question


class SessionFiles(NamedTuple):
    refs: Refs = ()
    out: Annotated[str | None, Arg("a new folder, outside every store", metavar="DIR")] = None
    approve: Annotated[str | None, Arg("to write: the digest that the report gave", metavar="PLAN")] = None


@question(SessionFiles, limit=200)
def session_files_report(catalog: Catalog, asked: SessionFiles, page: Page) -> Answer:
    """The files of archived sessions, with their hashes and places in the harness's layout. It writes nothing."""
    rows, extra = _planned(catalog, asked)
    extra["blocked"] = None
    try:
        if extra["out"]:
            restoring.check_folder(extra["out"], catalog.found)
    except Refusal as refusal:
        extra["blocked"] = str(refusal)
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page, extra)


@question(SessionFiles, limit=200)
def write_session_files(catalog: Catalog, asked: SessionFiles, page: Page) -> Answer:
    """Work the plan out again, and write it if its digest is the approved one."""
    rows, extra = _planned(catalog, asked)
    if not extra["out"] or asked.approve != extra["plan"]:
        raise Refusal("nothing was written; run `report` with these arguments and --out, and --approve its plan")
    restoring.check_folder(extra["out"], catalog.found)
    extra["manifest"] = restoring.write(rows, extra["out"])
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page, extra)


def _planned(catalog: Catalog, asked: SessionFiles) -> tuple[list[Row], Row]:
    sessions = catalog.select(asked.refs) if asked.refs else []
    if not sessions:
        raise Refusal("--session-files needs a REF that the scope flags do not leave out; list_history.py gives them")
    ways, problems = [restoring.restoring(session, catalog.found) for session in sessions], list[Problem]()
    rows = list({row["destination"]: row for way in ways for row in restoring.planned_files(way, problems)}.values())
    catalog.report(problems)
    out = os.path.abspath(os.path.expanduser(asked.out)) if asked.out else None
    return rows, {
        "plan": restoring.digest_of(rows, out) if out else None,
        "out": out,
        "plan_files": len(rows),
        "plan_bytes": sum(row["size"] for row in rows),
        "copy_back": list(dict.fromkeys(way.copy_back(out) for way in ways)) if out else [],
    }
