"""Which sessions are there?"""

from _core.answer import Answer
from _core.catalog import Catalog
from _core.scope import EVERYTHING, Page, Scope
from _core.summary import session_row


def list_sessions(scope: Scope, page: Page = EVERYTHING) -> Answer:
    catalog = Catalog(scope)
    selected = catalog.select()
    summaries = catalog.summarise(selected)
    sessions = catalog.listed(selected)
    rows = [session_row(session, summaries[session.ref]) for session in page.cut(sessions)]
    return Answer(rows, len(sessions), catalog.coverage(), page)
