"""The pages that look across sessions."""

from collections.abc import Sequence

from ...base.errors import Refusal
from ...engines.finding import words
from ...model.answer import Answer, Row
from ...model.rows import WHERE
from ...questions import health
from ...questions.find import matching
from ...questions.redaction import redacted
from ...questions.search import Query, search
from ...questions.triage import Triage, triage
from ...questions.usage import AMOUNTS, Spending, usage
from ...sessions.catalog import Catalog
from ...sessions.endings import ENDINGS
from . import charts
from .hits import CONTEXT, hit_name, terms_of
from .visit import Shown, Visit

_PAGE = 50
_DAYS = 90
_CARDS = 4


def sessions(visit: Visit) -> Shown:
    scope, page, keyword = visit.scope(), visit.page(_PAGE), visit.text("q").strip()
    answer: Answer = triage(scope, visit.request(Triage, refs=()))
    projects = list(dict.fromkeys(row["cwd"] for row in answer.results if row["cwd"]))[:300]
    catalog = Catalog(scope) if keyword else None
    rows = _by_keyword(catalog, keyword, answer.results) if catalog else answer.results
    answer = Answer(page.cut(rows), len(rows), answer.coverage, page, answer.extra | {"projects": projects})
    answer = redacted(answer, catalog) if catalog else answer
    return Shown("sessions", {"answer": answer, "endings": ENDINGS, "terms": keyword.split()})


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
    values = {"answer": None, "terms": terms, "places": WHERE}
    if not terms:
        return Shown("search", values)
    if visit.text("ref"):
        visit.session()
    query = visit.request(Query, terms=terms, context=CONTEXT, include_asker=True)
    answer: Answer = search(visit.scope(), query, visit.page(_PAGE))
    rows = [row | {"hit": hit_name(row["snippet"])} for row in answer.results]
    return Shown("search", values | {"answer": answer._replace(results=rows)})


def board(visit: Visit) -> Shown:
    answer: Answer = triage(visit.scope())
    cards = [
        row
        for ending in sorted(ENDINGS, key=lambda ending: (ending == "done", ending != "running"))
        for row in [row for row in answer.results if row["ending"] == ending][:_CARDS]
    ]
    return Shown("triage", {"answer": answer._replace(results=cards)})


def spending(visit: Visit) -> Shown:
    by, measure = visit.text("by") or "day", visit.text("measure") or "tokens"
    if measure not in charts.MEASURES:
        raise Refusal(f"there is no measure {measure!r}; choose from: {', '.join(charts.MEASURES)}")
    answer: Answer = usage(visit.scope(), Spending(by), visit.page(_DAYS if by == "day" else _PAGE))
    amounts = charts.MEASURES[measure]
    most = max((charts.total(row, amounts) for row in answer.results), default=0)
    values = {
        "bars": [charts.stacked(row, amounts, most) for row in answer.results],
        "columns": charts.columns(answer.results, amounts, most) if by == "day" else [],
        "by": by, "measure": measure, "charted": amounts, "amounts": AMOUNTS, "most": most,
    }  # fmt: skip
    return Shown("usage", {"answer": answer, **values})


def doctor(visit: Visit) -> Shown:
    return Shown("doctor", {"answer": health.doctor(visit.bound), "soon": health.SOON_DAYS})
