"""Which sessions are there?"""

from ..base.text import count
from ..model.answer import Answer
from ..model.scope import EVERYTHING, Page, Scope
from ..model.summary import session_row
from ..sessions.catalog import Catalog


def list_sessions(scope: Scope, page: Page = EVERYTHING) -> Answer:
    catalog = Catalog(scope)
    selected = catalog.select()
    summaries = catalog.summarise(selected)
    sessions = catalog.listed(selected)
    if empty := len(selected) - len(sessions):
        catalog.notes.append(f"not listed: {count(empty, 'session')} with no conversation")
    rows = [session_row(session, summaries[session.ref]) for session in page.cut(sessions)]
    return Answer(rows, len(sessions), catalog.coverage(), page)
