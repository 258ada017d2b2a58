"""What lifts a candidate without filtering any out: the current project, and a remembered time."""

import os
import time
from typing import NamedTuple

from ...base.text import count
from ...base.typed_times import parse_moment
from ...model.summary import Summary

_DAY = 86400
_MOST_LIFT, _HALF_LIFT_DAYS = 25, 2


class Period(NamedTuple):
    start: float
    end: float

    def days_from(self, summary: Summary) -> float | None:
        """0 for a session that overlaps the period; None for one whose times are unknown."""
        if summary.started is None or summary.updated is None:
            return None
        return max(summary.started - self.end, self.start - summary.updated, 0) / _DAY

    def lift(self, summary: Summary) -> float:
        """Points on a score: all of them inside the period, and fewer the further off."""
        days = self.days_from(summary)
        return 0 if days is None else _MOST_LIFT / (1 + days / _HALF_LIFT_DAYS)


def period(text: str | None) -> Period | None:
    """Any time that --since takes. A day or a month is taken whole."""
    return None if text is None else Period(parse_moment(text), parse_moment(text, end=True))


def current_project() -> str | None:
    """The repository that holds the working directory, or else that directory. A home is no repository's root."""
    try:
        here = folder = os.getcwd()
    except OSError:
        return None
    home = os.path.realpath(os.path.expanduser("~"))
    while folder not in (home, os.path.dirname(folder)):
        if os.path.lexists(os.path.join(folder, ".git")):
            return folder
        folder = os.path.dirname(folder)
    return here


def ago(moment: float | None) -> str | None:
    """How long ago a time was, in its largest whole unit."""
    if moment is None:
        return None
    seconds = time.time() - moment
    for unit, size in (("year", 365 * _DAY), ("month", 30 * _DAY), ("day", _DAY), ("hour", 3600), ("minute", 60)):
        if abs(seconds) >= size:
            return f"{count(int(abs(seconds) // size), unit)} {'ago' if seconds > 0 else 'ahead of this clock'}"
    return "just now"
