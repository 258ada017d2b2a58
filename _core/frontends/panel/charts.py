"""The geometry of the usage charts, in percent, so that they stretch with the page."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from ...model.answer import Row

MEASURES = {
    "tokens": ("input", "output", "cache_read", "cache_write"),
    "uncached": ("input", "output"),
    "cost": ("cost",),
    "estimated_cost": ("estimated_cost",),
}
_WIDEST, _FEWEST_SLOTS = 0.7, 14
_LABEL_ROOM = 18
"""What a date under a column takes of a phone's width."""


class Segment(NamedTuple):
    amount: str
    start: float
    size: float


class Column(NamedTuple):
    row: Row
    x: float
    width: float
    segments: list[Segment]
    label: str
    """Empty where it would run into the one before."""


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


def columns(rows: Sequence[Row], period: str, amounts: Sequence[str], most: float) -> list[Column]:
    """Periods on a true axis, oldest first: one without use leaves a gap."""
    slots = {_position(period, row[period]): row for row in rows if row[period]}
    if not slots:
        return []
    first, slot = min(slots), 100 / (max(slots) - min(slots) + 1)
    width = max(min(slot, 100 / _FEWEST_SLOTS) * _WIDEST, 0.2)
    found, free = [], 0.0
    for position, row in sorted(slots.items()):
        middle, label = (position - first + 0.5) * slot, ""
        if middle >= free:
            label, free = row[period] if period == "month" else row[period][5:], middle + _LABEL_ROOM
        found.append(Column(row, round(middle - width / 2, 3), round(width, 3), stacked(row, amounts, most), label))
    return found


def _position(period: str, label: str) -> int:
    if period == "month":
        return int(label[:4]) * 12 + int(label[5:])
    return date.fromisoformat(label).toordinal() // (7 if period == "week" else 1)
