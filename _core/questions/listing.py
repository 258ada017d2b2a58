"""Which sessions are there?"""

from ..base.text import count
from ..model.answer import Answer
from ..model.scope import Page
from ..model.stores import INPUT_LOG
from ..model.streamed import rows_of
from ..model.summary import SessionRow, session_row
from ..sessions.catalog import Catalog
from .fields import Nothing
from .question import question


@question(Nothing)
def list_sessions(catalog: Catalog, request: Nothing, page: Page) -> Answer[SessionRow]:
    """Sessions, newest first."""
    catalog.cannot_hold.add("clipped")
    selected = catalog.select()
    summaries = catalog.summarise(selected)
    sessions = catalog.listed(selected)
    empty_logs = sum(session.id == INPUT_LOG and summaries[session.ref].empty for session in selected)
    if empty := len(selected) - len(sessions) - empty_logs:
        catalog.notes.append(f"not listed: {count(empty, 'session')} with no conversation")
    rows = rows_of(lambda session: session_row(session, summaries[session.ref]), page.cut(sessions))
    return Answer(rows, len(sessions), catalog.coverage(), page, from_digests=True)
