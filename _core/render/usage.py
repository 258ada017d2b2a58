"""Usage as a table, and as CSV."""

from collections.abc import Iterator

from ..model.answer import Answer, Row
from .table import on_terminal, table

_AMOUNTS = ("requests", "input", "output", "cache_read", "cache_write", "cost")


def usage(answer: Answer) -> Iterator[str]:
    columns, totals = _columns(answer), answer.extra["totals"]
    if totals["estimated_cost"] is not None:
        columns.insert(-1 if on_terminal() else len(columns), "estimated_cost")  # programs count columns
    rows = [*answer.results, *([{columns[0]: "TOTAL", **totals}] if answer.total > 1 else [])]
    return table(columns, ([_shown(row, column) for column in columns] for row in rows))


def usage_csv(answer: Answer) -> Iterator[str]:
    """It has no row of totals, which a sum or a pivot table would count again."""
    from .spreadsheet import csv_lines

    columns = [*_columns(answer), "estimated_cost", "unpriced_requests"]
    return csv_lines(columns, ([row[column] for column in columns] for row in answer.results))


def _columns(answer: Answer) -> list[str]:
    by = answer.extra["by"].split(",")
    labels = ["ref" if grouping == "session" else grouping for grouping in by]
    return [*labels, *_AMOUNTS, "title" if "session" in by else "sessions"]


def _shown(row: Row, column: str) -> object:
    value = row.get(column)
    if value is None or column not in ("cost", "estimated_cost"):
        return value
    return f"{value:.4f}+" if column == "estimated_cost" and row["unpriced_requests"] else f"{value:.4f}"
