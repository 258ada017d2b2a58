"""How is a session reopened?"""

import os
import re
import sys
from typing import NamedTuple

from ..base import paths
from ..base.errors import Refusal
from ..engines.reopen import command_line, reopening
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..model.stores import Session
from ..model.summary import SessionRow, Summary, session_row
from ..sessions.catalog import Catalog
from .fields import Ref
from .question import question


class Reopening(NamedTuple):
    ref: Ref


class Reopenable(SessionRow):
    resume: Row
    """Its `command`, or the `reason` that it has none."""
    restore: Row | None
    """For a session that only an archive holds, how to copy it back."""


@question(Reopening, limit=None)
def resume_command(catalog: Catalog, request: Reopening, page: Page) -> Answer[Reopenable]:
    """The harness's own command to reopen a session, under `resume`, or the reason that it has none. Nothing is run."""
    ref = request.ref
    selected = catalog.select([ref])
    if not selected:
        raise Refusal(f"the scope flags leave out {catalog.resolve(ref).ref}; drop them")
    session = selected[0]
    summary = catalog.summarise(selected)[session.ref]
    way = reopening(session, summary)
    restore = _restore(catalog, session, summary) if session.store.archive and not session.gone else None
    if way.note:
        catalog.notes.append(way.note.rstrip("."))
    if way.cwd and not os.path.isdir(way.cwd):
        catalog.notes.append(f"the project folder {way.cwd} is not on this machine; restore it, or use handoff.py")
    return Answer(
        [{**session_row(session, summary), "resume": way.as_json(), "restore": restore}], 1, catalog.coverage()
    )


def _restore(catalog: Catalog, session: Session, summary: Summary) -> Row:
    """The commands that bring back a session which only an archive holds, or the reason that there are none."""
    from ..engines.preserving.restoring import restoring

    try:
        way = restoring(session, catalog.found)
    except Refusal as refusal:
        return {"report": None, "copy_back": None, "command": None, "reason": str(refusal)}
    scope, name = catalog.scope, re.sub(r"[^\w-]", "_", session.id[-12:])
    out = os.path.join(os.path.expanduser("~"), f"restored-session-{name}")
    words = [*paths.script("recover_content"), "report", session.ref, "--session-files", f"--out={out}"]
    words += (f"--home={os.path.abspath(os.path.expanduser(home))}" for home in scope.homes)
    if scope.history_sources:
        words.append(f"--history-sources={os.path.abspath(os.path.expanduser(scope.history_sources))}")
    afterwards = reopening(way.put_back(), summary)
    return {
        "report": command_line(words, {}, None, windows=sys.platform == "win32"),
        "copy_back": way.copy_back(out),
        "command": afterwards.command,
        "reason": afterwards.reason,
    }
