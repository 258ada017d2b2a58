"""Relating stored records to the events that cite them, by their places in files and tables."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from ..model.events import UNMARKED, Event, Marks
from ..model.evidence import Cite, RowCite

_START = itemgetter(0)


class Place(NamedTuple):
    """A range of a file, or a whole row."""

    container: Hashable
    start: int
    end: int


def place_of(cite: Cite) -> Place:
    if isinstance(cite, RowCite):
        return Place((cite.path, cite.table, cite.key), 0, 0)
    return Place(cite.path, cite.offset, cite.offset + cite.length)


class Ranges:
    """Ranges of one container. All are added before the first question."""

    def __init__(self) -> None:
        self.ranges: list[tuple[int, int]] = []
        self._starts: list[int] = []
        self._reach: list[int] = []

    def cover(self, start: int, end: int) -> bool:
        if not self._starts:
            self.ranges.sort()
            self._starts = [first for first, _ in self.ranges]
            self._reach = list(accumulate((last for _, last in self.ranges), max))
        at = bisect_right(self._starts, start)
        return at > 0 and self._reach[at - 1] >= end


class Origins:
    """What the events say of the places that they cite, for a stored string there to take over."""

    def __init__(self) -> None:
        self.first: dict[Hashable, Event] = {}
        """Of each container, without its text."""
        self._turns: dict[Hashable, list[tuple[int, Marks]]] = defaultdict(list)
        self._last_marks = UNMARKED

    def see(self, event: Event, place: Place) -> None:
        container, start, _ = place
        first = self.first.get(container)
        if first is None:
            self._last_marks = UNMARKED
            cite = Cite(event.cite.path, 0, 0, b"")
            self.first[container] = Event(event.kind, "", event.time, cite, agent=event.agent, call_id=event.call_id)
        elif first.agent != event.agent:
            first.agent = None
        if event.marks is not UNMARKED and event.marks is not self._last_marks:
            self._last_marks = event.marks
            insort(self._turns[container], (start, event.marks), key=_START)

    def marks(self, place: Place) -> Marks:
        """Those of the last turn that starts at or before the place."""
        turns = self._turns.get(place.container, [])
        at = bisect_right(turns, place.start, key=_START)
        return turns[at - 1][1] if at else UNMARKED
