"""How is a session reopened?"""

import os
from typing import NamedTuple

from ..base.errors import Refusal
from ..engines.reopen import reopening
from ..model.answer import Answer
from ..model.scope import Page
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from .fields import Ref
from .question import question


class Reopening(NamedTuple):
    ref: Ref


@question(Reopening, limit=None)
def resume_command(catalog: Catalog, request: Reopening, page: Page) -> Answer:
    """The harness's own command to reopen a session, under `resume`, or the reason that it has none. Nothing is run."""
    ref = request.ref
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
