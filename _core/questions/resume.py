"""How is a session reopened?"""

import os

from ..base.errors import Refusal
from ..engines.reopen import reopening
from ..model.answer import Answer
from ..model.scope import Scope
from ..model.summary import session_row
from ..sessions.catalog import Catalog


def resume_command(scope: Scope, ref: str) -> Answer:
    """One result: the session's keys, and under `resume` its command or the reason that it has none."""
    catalog = Catalog(scope)
    selected = catalog.select([ref])
    if not selected:
        raise Refusal(f"the scope flags leave out {catalog.resolve(ref).ref}; drop them")
    session = selected[0]
    summary = catalog.summarise(selected)[session.ref]
    way = reopening(session, summary)
    if way.note:
        catalog.notes.append(way.note.rstrip("."))
    if way.cwd and not os.path.isdir(way.cwd):
        catalog.notes.append(f"the project folder {way.cwd} is not on this machine; restore it, or use handoff.py")
    return Answer([{**session_row(session, summary), "resume": way.as_json()}], 1, catalog.coverage())
