"""How did each session end?"""

import marshal
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from ..model.answer import Answer
from ..model.scope import Page
from ..model.summary import session_row
from ..sessions.catalog import Catalog
from ..sessions.endings import ENDINGS
from ..sessions.verdicts import as_now, current_endings, stored_endings
from .fields import Arg, Refs
from .question import question


class Triage(NamedTuple):
    refs: Refs = ()
    endings: Annotated[
        Sequence[str],
        Arg(
            "only these endings (unfinished is all but done)",
            "--ending",
            "A,B",
            (*ENDINGS, "unfinished"),
            query="ending",
        ),
    ] = ()


@question(Triage)
def triage(catalog: Catalog, request: Triage, page: Page) -> Answer:
    """How each session ended, with the record that decides it and the last exchange."""
    refs, endings = request
    wanted = {*endings, *(set(ENDINGS) - {"done"} if "unfinished" in endings else ())}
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
