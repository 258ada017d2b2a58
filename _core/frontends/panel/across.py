"""The pages that look across sessions."""

from collections.abc import Sequence

from ...engines.finding import words
from ...model.answer import Answer, Row
from ...questions import health
from ...questions.find import matching
from ...questions.redaction import redacted
from ...questions.search import Query, search
from ...questions.triage import Triage, triage
from ...sessions.catalog import Catalog
from ...sessions.endings import ENDINGS
from .hits import CONTEXT, hit_name, terms_of
from .visit import Shown, Visit

_PAGE = 50
_CARDS = 4


def sessions(visit: Visit) -> Shown:
    scope, page, keyword = visit.scope(), visit.page(_PAGE), visit.text("q")
    answer: Answer = triage(scope, visit.request(Triage, refs=()))
    projects = list(dict.fromkeys(row["cwd"] for row in answer.results if row["cwd"]))[:300]
    catalog = Catalog(scope) if keyword else None
    rows = _by_keyword(catalog, keyword, answer.results) if catalog else answer.results
    answer = Answer(page.cut(rows), len(rows), answer.coverage, page, answer.extra | {"projects": projects})
    answer = redacted(answer, catalog) if catalog else answer
    return Shown("sessions", {"answer": answer, "terms": keyword.split()})


def _by_keyword(catalog: Catalog, keyword: str, rows: Sequence[Row]) -> list[Row]:
    """Ranked as by find_session.py."""
    scope, listed = catalog.scope, {row["ref"]: row for row in rows}
    found = {c.session.ref: c for c in matching(words.Query(keyword), keyword, False, catalog, catalog.select())}
    ranked = sorted((found[ref] for ref in listed if ref in found), key=lambda c: (not c.strong, -c.score))
    return [
        listed[c.session.ref] | {"weak": not c.strong, "snippet": (text := c.excerpt()) and text.snippet(scope.redact)}
        for c in ranked
    ]


def hits(visit: Visit) -> Shown:
    terms = terms_of(visit.text("q"))
    if not terms:
        return Shown("search", {"answer": None})
    query = visit.request(Query, terms=terms, refs=visit.refs(), context=CONTEXT, include_asker=True)
    answer: Answer = search(visit.scope(), query, visit.page(_PAGE))
    rows = [row | {"hit": hit_name(row["snippet"])} for row in answer.results]
    return Shown("search", {"answer": answer._replace(results=rows), "terms": terms})


def board(visit: Visit) -> Shown:
    """The newest few of each ending, or with `ending` all of that one."""
    if visit.text("ending"):
        return Shown("triage", {"answer": triage(visit.scope(), visit.request(Triage, refs=()), visit.page(_PAGE))})
    answer: Answer = triage(visit.scope())
    cards = [
        row
        for ending in sorted(ENDINGS, key=lambda ending: (ending == "done", ending != "running"))
        for row in [row for row in answer.results if row["ending"] == ending][:_CARDS]
    ]
    return Shown("triage", {"answer": answer._replace(results=cards)})


def doctor(visit: Visit) -> Shown:
    return Shown("doctor", {"answer": health.doctor(visit.bound), "soon": health.SOON_DAYS})
