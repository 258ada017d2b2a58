"""How did each session end?"""

import marshal
from collections import Counter
from collections.abc import Sequence

from ..base.errors import Refusal
from ..model.answer import Answer
from ..model.scope import EVERYTHING, Page, Scope
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from ..sessions.endings import ENDINGS
from ..sessions.verdicts import as_now, current_endings, stored_endings


def triage(scope: Scope, page: Page = EVERYTHING, refs: Sequence[str] = (), endings: Sequence[str] = ()) -> Answer:
    if unknown := [ending for ending in endings if ending not in (*ENDINGS, "unfinished")]:
        raise Refusal(f"there is no ending {unknown[0]!r}; choose from: {', '.join(ENDINGS)}, unfinished")
    wanted = {*endings, *(set(ENDINGS) - {"done"} if "unfinished" in endings else ())}
    catalog = Catalog(scope)
    selected = catalog.select(refs)
    stored = stored_endings(catalog, selected)
    sessions = selected if refs else catalog.listed(selected)
    states = current_endings(sessions, stored)
    counts = Counter(states.values())
    sessions = [session for session in sessions if not wanted or states[session.ref] in wanted]
    rows = [
        session_row(s, catalog.summaries[s.ref]) | as_now(marshal.loads(stored[s.ref][1]), states[s.ref])
        for s in page.cut(sessions)
    ]
    extra = {"counts": {ending: counts[ending] for ending in ENDINGS if counts[ending]}}
    return Answer(rows, len(sessions), catalog.coverage(), page, extra)
