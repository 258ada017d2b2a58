"""The geometry of the usage charts, in percent, so that they stretch with the page."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from ...model.answer import Row

MEASURES = {
    "tokens": ("input", "output", "cache_read", "cache_write"),
    "uncached": ("input", "output"),
    "cost": ("cost",),
}
_WIDEST, _FEWEST_DAYS = 0.7, 14


class Segment(NamedTuple):
    amount: str
    start: float
    size: float


class Column(NamedTuple):
    row: Row
    x: float
    width: float
    segments: list[Segment]


def total(row: Row, amounts: Sequence[str]) -> float:
    return float(sum(row[amount] or 0 for amount in amounts))


def stacked(row: Row, amounts: Sequence[str], most: float) -> list[Segment]:
    """An amount that is not recorded gets no segment."""
    segments, start = [], 0.0
    for amount in amounts:
        if most and (row[amount] or 0) > 0:
            size = row[amount] / most * 100
            segments.append(Segment(amount, round(start, 3), round(size, 3)))
            start += size
    return segments


def columns(rows: Sequence[Row], amounts: Sequence[str], most: float) -> list[Column]:
    """Days on a true axis, oldest first: a day without use leaves a gap."""
    days = {date.fromisoformat(row["day"]).toordinal(): row for row in rows if row["day"]}
    if not days:
        return []
    first, span = min(days), max(days) - min(days) + 1
    slot = 100 / span
    width = max(min(slot, 100 / _FEWEST_DAYS) * _WIDEST, 0.4)
    return [
        Column(row, round((day - first + 0.5) * slot - width / 2, 3), round(width, 3), stacked(row, amounts, most))
        for day, row in sorted(days.items())
    ]
