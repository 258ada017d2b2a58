"""From a ranker's candidates to an answer: their order, their tiers, and the rows that cards are made from."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Final, Literal, NamedTuple

from ...base.times import iso, local, zone
from ...model.answer import Answer, Row
from ...model.scope import Page
from ...model.stores import Session
from ...model.summary import SessionRow, newest_first, session_row
from ...sessions.catalog import Catalog, without_foreign_exclusions
from ...sessions.live import current_endings
from ...sessions.selection import in_project, is_called
from ..reopen import reopening
from .excerpts import Excerpt
from .hints import Period, ago

MOST: Final = "most relevant"
POSSIBLY: Final = "possibly related"


class Card(SessionRow):
    """A result of find or recall."""

    tier: Literal["most relevant", "possibly related"]
    match_via: str
    score: float
    why: str
    snippet: str | None
    where: str | None
    time: str | None
    cite: Row | None
    current_project: bool
    updated_ago: str | None
    updated_local: str | None
    resume: Row
    ending: str


class Candidate(NamedTuple):
    session: Session
    via: str
    score: float
    strong: bool
    """Whether it belongs among the most relevant."""
    why: str
    excerpt: Callable[[], Excerpt | None]
    """Called only for candidates on the page."""


Ranker = Callable[[Catalog, Sequence[Session]], list[Candidate]]
"""Gives the candidates among the selected sessions, and leaves each one's summary in the catalog."""


def answer(rank: Ranker, catalog: Catalog, page: Page, around: Period | None, project: str | None) -> Answer[Card]:
    catalog, found, notice = _gather(rank, catalog)
    summaries = catalog.summaries
    is_here = cache(partial(is_of_project, project))

    def score(candidate: Candidate) -> float:
        return round(candidate.score + (around.lift(summaries[candidate.session.ref]) if around else 0), 2)

    def order(candidate: Candidate) -> tuple[object, ...]:
        summary = summaries[candidate.session.ref]
        return (
            not candidate.strong,
            -score(candidate),
            not is_here(summary.cwd),
            newest_first(candidate.session, summary),
        )

    shown = page.cut(sorted(found, key=order))
    sessions = [candidate.session for candidate in shown]
    endings = current_endings(sessions, catalog.endings(sessions))
    rows = [
        _row(each._replace(score=score(each)), catalog, around, is_here(summaries[s.ref].cwd), endings[s.ref])
        for each, s in zip(shown, sessions, strict=True)
    ]
    return Answer(rows, len(found), catalog.coverage(), page, {"notice": notice})


def is_of_project(project: str | None, cwd: str | None) -> bool:
    """A project is given by its folder, or by its name."""
    return project is not None and cwd is not None and (in_project(cwd, project) or is_called(cwd, project))


def _gather(rank: Ranker, catalog: Catalog) -> tuple[Catalog, list[Candidate], str | None]:
    """People misremember the harness. If those named have no good candidate, that is said and the others are tried."""
    scope = catalog.scope
    widened = scope._replace(harnesses=scope.served)
    catalog.scope = without_foreign_exclusions(scope, widened)
    own = rank(catalog, catalog.select(without_asker=True))
    if not scope.harnesses or any(candidate.strong for candidate in own):
        return catalog, own, None
    wider = Catalog(widened)
    others = [
        candidate._replace(strong=False)
        for candidate in rank(wider, wider.select(without_asker=True))
        if candidate.session.store.harness.name not in scope.harnesses and (candidate.strong or not own)
    ]
    notice = f"Nothing matched{' well' * bool(own)} in {', '.join(scope.harnesses)}."
    if not others:
        return catalog, own, None if own else notice
    return wider, own + others, f"{notice} Sessions of other harnesses are included, as only possibly related."


def _row(candidate: Candidate, catalog: Catalog, around: Period | None, here: bool, ending: str) -> Card:
    session, excerpt = candidate.session, candidate.excerpt()
    summary = catalog.summaries[session.ref]
    days = around.days_from(summary) if around else None
    timing = "" if days is None else f"; {days:.1f} days from the time given" if days else "; at the time given"
    return {
        **session_row(session, summary),
        "tier": MOST if candidate.strong else POSSIBLY,
        "match_via": candidate.via,
        "score": candidate.score,
        "why": candidate.why + timing,
        "snippet": excerpt.snippet(catalog.scope.redact) if excerpt else None,
        "where": excerpt.where if excerpt else None,
        "time": iso(excerpt.time) if excerpt else None,
        "cite": excerpt.cite if excerpt else None,
        "current_project": here,
        "updated_ago": ago(summary.updated),
        "updated_local": f"{local(summary.updated)} {zone()}" if summary.updated else None,
        "resume": reopening(session, summary).as_json(),
        "ending": ending,
    }
