"""How did each session end?"""

import marshal
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypedDict, cast

from ..model.answer import Answer
from ..model.scope import Page
from ..model.stores import Session
from ..model.streamed import rows_of
from ..model.summary import SessionRow, session_row
from ..sessions.catalog import Catalog
from ..sessions.endings import ENDINGS
from ..sessions.live import as_now, current_endings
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


class Quote(TypedDict):
    text: str
    time: str | None
    cite: dict[str, Any]


class EndingRow(SessionRow):
    ending: str
    reason: str
    detail: str | None
    time: str | None
    cite: dict[str, Any] | None
    last_prompt: Quote | None
    last_reply: Quote | None
    continued_by: list[str]
    """For an unfinished session, the refs of those that resumed or forked it and went on later, newest first."""


@question(Triage)
def triage(catalog: Catalog, request: Triage, page: Page) -> Answer[EndingRow]:
    """How each session ended, with the record that decides it and the last exchange."""
    catalog.cannot_hold.add("clipped")
    refs, endings = request
    wanted = {*endings, *(set(ENDINGS) - {"done"} if "unfinished" in endings else ())}
    selected = catalog.select(refs)
    stored = catalog.endings(selected)
    sessions = selected if refs else catalog.listed(selected)
    states = current_endings(sessions, stored)
    counts = Counter(states.values())
    sessions = [session for session in sessions if not wanted or states[session.ref] in wanted]
    shown = page.cut(sessions)
    later = _continuations([session for session in shown if states[session.ref] != "done"], catalog)

    def row(session: Session) -> EndingRow:
        ref = session.ref
        ending = as_now(marshal.loads(stored[ref].packed), states[ref])
        return cast(
            EndingRow, {**session_row(session, catalog.summaries[ref]), **ending, "continued_by": later.get(ref, [])}
        )

    extra = {"counts": {ending: counts[ending] for ending in ENDINGS if counts[ending]}}
    return Answer(rows_of(row, shown), len(sessions), catalog.coverage(), page, extra, from_digests=True)


def _continuations(unfinished: Sequence[Session], catalog: Catalog) -> dict[str, list[str]]:
    """By ref, the forks that were updated later than the session itself, whether or not they are in scope."""
    harnesses = {session.store.harness.name for session in unfinished}
    others = [session for session in catalog.found.sessions.values() if session.store.harness.name in harnesses]
    summaries = catalog.summarise([session for session in others if session.ref not in catalog.summaries])
    later: dict[str, list[str]] = {session.ref: [] for session in unfinished}
    for fork in catalog.listed(session for session in others if summaries[session.ref].forked_from):
        parent = f"{fork.store.harness.name}:{summaries[fork.ref].forked_from}"
        if parent in later and (summaries[fork.ref].updated or 0) > (summaries[parent].updated or 0):
            later[parent].append(fork.ref)
    return later
