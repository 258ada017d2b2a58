"""Relating stored records to the events that cite them, by their places in files and tables."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable
from itertools import accumulate
from typing import NamedTuple

from ..model.events import UNMARKED, Event, Marks
from ..model.evidence import Cite, RowCite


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
        self._marked: dict[Hashable, list[tuple[int, int, Marks]]] = defaultdict(list)

    def see(self, event: Event, place: Place) -> None:
        container, start, end = place
        first = self.first.get(container)
        if first is None:
            cite = Cite(event.cite.path, 0, 0, b"")
            self.first[container] = Event(event.kind, "", event.time, cite, agent=event.agent, call_id=event.call_id)
        elif first.agent != event.agent:
            first.agent = None
        if event.marks is not UNMARKED:
            runs = self._marked[container]
            if runs and runs[-1][2] is event.marks and runs[-1][0] <= start:
                start, end = runs[-1][0], max(runs.pop()[1], end)
            runs.append((start, end, event.marks))

    def marks(self, place: Place) -> Marks:
        runs = self._marked.get(place.container, [])
        at = bisect_right(runs, place.start, key=lambda run: run[0])
        return runs[at - 1][2] if at and place.end <= runs[at - 1][1] else UNMARKED
