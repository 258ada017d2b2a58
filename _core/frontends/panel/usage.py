"""The page of what was spent."""

from ...model.answer import Answer, Row
from ...questions.usage import PERIODS, TOKENS, Spending, usage
from . import charts
from .visit import Shown, Visit

GROUPS = (*PERIODS, "project", "model", "harness", "session")
COLUMNS = ("requests", *TOKENS, "total", "cost", "estimated_cost")
_PAGE = 50


def spending(visit: Visit) -> Shown:
    """Every row is sorted and scaled before the page is cut, so that a bar means the same on each page."""
    by, measure = visit.choice("by", GROUPS) or "day", visit.choice("measure", charts.MEASURES) or "tokens"
    order = visit.choice("sort", COLUMNS)
    answer: Answer = usage(visit.scope(), Spending([by]))
    page, amounts = visit.page(_PAGE), charts.MEASURES[measure]
    rows = [_with_total(row) for row in answer.results]
    if order:
        rows = _sorted(rows, order, rising=bool(visit.text("rising")))
    most = max((charts.total(row, amounts) for row in rows), default=0)
    extra = answer.extra | {"totals": _with_total(answer.extra["totals"])}
    values = {
        "answer": answer._replace(results=page.cut(rows), page=page, extra=extra),
        "bars": [charts.stacked(row, amounts, most) for row in page.cut(rows)],
        "columns": charts.columns(rows, by, amounts, most) if by in PERIODS else [],
    }
    return Shown("usage", values | {"by": by, "measure": measure, "charted": amounts, "most": most})


def _with_total(row: Row) -> Row:
    known = [row[amount] for amount in TOKENS if row[amount] is not None]
    return row | {"total": sum(known) if known else None}


def _sorted(rows: list[Row], column: str, *, rising: bool) -> list[Row]:
    """What is not recorded goes last either way."""
    known = sorted((row for row in rows if row[column] is not None), key=lambda row: row[column], reverse=not rising)
    return known + [row for row in rows if row[column] is None]
