"""A model's prices as plain values, and the arithmetic on them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...sessions.parts import Tally

DAY = 86400
KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_MILLION = 1_000_000

Rates = Sequence[float]
"""US dollars for a million tokens of each of KINDS."""


class Period(NamedTuple):
    """The prices that hold from some moment on, or for some hours of each day."""

    bands: Sequence[tuple[int, Rates]]
    """Each band's rates hold for a request that sends more than its number of tokens. The first band's is 0."""
    since: float | None = None
    hours: tuple[int, int] | None = None
    """A start and an end, in seconds after midnight in UTC."""

    def holds_at(self, moment: float) -> bool:
        if self.hours:
            start, end = self.hours
            return (moment - start) % DAY < (end - start) % DAY
        return self.since is None or moment >= self.since


Schedule = Sequence[Period]
"""A later period overrides an earlier one."""


def completed(given: Mapping[str, float]) -> Rates:
    """Cached tokens that have no rate of their own cost what others do."""
    fresh = given.get("input", 0)
    written = given.get("cache_write", fresh)
    return fresh, given.get("output", 0), given.get("cache_read", fresh), written, given.get("cache_write_1h", written)


def _period_at(schedule: Schedule, moment: float | None) -> Period:
    """A request without a time is given the latest prices, at no special hour."""
    for period in reversed(schedule):
        if not period.hours if moment is None else period.holds_at(moment):
            return period
    return schedule[0]


def is_flat(schedule: Schedule, tally: Tally) -> bool:
    """Whether one set of rates holds for all of these requests, so that their sum can be priced."""
    period = _period_at(schedule, tally.first)
    if any(each.hours for each in schedule) or period is not _period_at(schedule, tally.last):
        return False
    return len(period.bands) == 1 or tally.longest <= period.bands[1][0]


def cost(schedule: Schedule, tally: Tally) -> float:
    """Of one request, or of several for which `is_flat` holds. A long request pays its band's rates on every token."""
    bands = _period_at(schedule, tally.first).bands
    rates = next((rates for above, rates in reversed(bands) if tally.longest > above), bands[0][1])
    fresh, output, read, written, written_1h = rates
    hourly = min(tally.cache_write_1h or 0, tally.cache_write or 0)
    dollars = (tally.input or 0) * fresh + (tally.output or 0) * output + (tally.cache_read or 0) * read
    return (dollars + ((tally.cache_write or 0) - hourly) * written + hourly * written_1h) / _MILLION
