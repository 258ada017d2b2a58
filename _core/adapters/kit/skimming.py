"""Reading a large thread without parsing the lines that a question does not need.

Nearly all bytes are in routine lines: the model's own output, and plain tool results. Those of a turn are held back
until the turn is over. Then they are parsed if the turn is wanted, and otherwise only their times are noted. A search
wants the lines that may match, with what they depend on. An outline wants the main thread's last turn, for the ending.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Protocol

from ...base.times import epoch
from ...model.evidence import Cite, Record
from .context import Context
from .fields import Fields

Routine = tuple[bytes, bytes | None]
"""What a routine line's bytes show: its time, spelled so that later ones sort last (b"" if it has none), and its usage.

The second is None for a line without usage. Otherwise it is the request's id, or b"" if that does not show. Of several
lines in a row with one id, only the last is read for its usage.
"""
Classifier = Callable[[bytes], Routine | None]
Parse = Callable[[int, int, bytes], list[Record]]
"""Gives the records of a line, from its number, its offset and its bytes."""

_MOST_HELD = 16 << 20
_BACKSLASH = ord("\\")


class Skimmable(Protocol):
    context: Context
    agent: str | None
    may_skip: bool
    time: float | None
    cite: Cite

    def at(self, record: Record) -> Fields: ...
    def ending_lines(self, lines: Sequence[bytes]) -> Sequence[int]: ...
    def lines_for_hits(self, lines: Sequence[bytes], passing: Sequence[int]) -> Iterable[int]: ...
    def opens_turn(self, r: Fields) -> bool: ...
    def saw(self, time: float | None) -> None: ...
    def take_usage(self, r: Fields) -> None: ...
    def take_usage_from(self, line: bytes, request: str) -> bool: ...


def skimmed(
    thread: Skimmable, routine: Classifier, lines: Iterable[bytes], parse: Parse, path: str | None = None
) -> Iterator[Record]:
    """The records that the reading needs, and possibly more. Each must be handled before the next is taken.

    `path` is given if the lines are those of a file.
    """
    turn = _Turn(thread, parse, path)
    held, found = turn.lines, turn.found
    end, limit = 0, _MOST_HELD
    too_long = False
    for raw in lines:
        end += len(raw)
        if (held or thread.may_skip and not too_long) and (shown := routine(raw)):
            held.append(raw)
            found.append(shown)
        else:
            records = parse(turn.number + len(held), end - len(raw), raw)
            if (held or too_long) and records and thread.opens_turn(Fields(records[0].data)):
                yield from turn.release(turn.matching(), end - len(raw))
                too_long = False
            if held:
                held.append(raw)
                found.append(records)
            else:
                turn.number, turn.offset, limit = turn.number + 1, end, end + _MOST_HELD
                yield from records
        if end > limit:  # whether this turn is wanted is not known yet, so it is read if it may be
            too_long = turn.may_end or thread.context.depth == "full"
            yield from turn.release(range(len(held)) if too_long else (), end)
            limit = end + _MOST_HELD
    yield from turn.release(turn.last(), end)
    for time in turn.span:
        thread.saw(epoch(time.decode()))


class _Turn:
    """The lines that are held back, from a turn's first routine line on. Each is known by its position in `lines`."""

    def __init__(self, thread: Skimmable, parse: Parse, path: str | None) -> None:
        self.lines: list[bytes] = []
        self.found: list[Routine | list[Record]] = []
        self.number, self.offset = 1, 0
        """Where the first one is."""
        self.span: tuple[bytes, ...] = ()
        """The earliest and latest times of all the lines that were skipped."""
        self._path = path
        self.may_end = thread.context.depth == "outline" and thread.agent is None
        self._thread, self._parse, self._with_usage = thread, parse, thread.context.depth == "requests"

    def matching(self) -> Collection[int]:
        """One test of the whole turn is much quicker than a test of each line, and rules out most turns."""
        may_match = self._thread.context.may_match
        if may_match is None or not may_match(b"".join(self.lines)):
            return ()
        passing = [at for at, line in enumerate(self.lines) if may_match(line)]
        return set(self._thread.lines_for_hits(self.lines, passing)) if passing else ()

    def last(self) -> Collection[int]:
        """What is wanted of a thread's last turn. Its last line always is, for the facts that are as it leaves them."""
        if not self.may_end:
            return {*self.matching(), len(self.lines) - 1}
        routine = [at for at, found in enumerate(self.found) if isinstance(found, tuple)]
        return {routine[at] for at in self._thread.ending_lines([self.lines[at] for at in routine])}

    def release(self, wanted: Collection[int], end: int) -> Iterator[Record]:
        """The records of the lines that are `wanted`, and of those that are not routine. `end` is their end offset."""
        thread, times = self._thread, list(self.span)
        if wanted or self._with_usage or not thread.may_skip or list in map(type, self.found):
            yield from self._records(wanted, times)
        else:  # as most turns are
            times += map(itemgetter(0), self.found)
        if times := sorted(filter(None, times)):
            self.span = times[0], times[-1]
        self.number, self.offset = self.number + len(self.lines), end
        self.lines.clear()
        self.found.clear()

    def _records(self, wanted: Collection[int], skipped_times: list[bytes]) -> Iterator[Record]:
        thread, parse, lines, first = self._thread, self._parse, self.lines, self.number
        offsets = accumulate(map(len, lines), initial=self.offset)
        for at, (found, following, offset) in enumerate(zip(self.found, [*self.found[1:], []], offsets, strict=False)):
            if isinstance(found, list):
                yield from found
            elif at in wanted or not thread.may_skip:
                yield from parse(first + at, offset, lines[at])
            else:
                time, request = found
                skipped_times.append(time)
                if request is None or not self._with_usage:
                    continue
                if not (request and isinstance(following, tuple) and following[1] == request):
                    self._take_usage(first + at, offset, lines[at], time, request)

    def _take_usage(self, number: int, offset: int, line: bytes, time: bytes, request: bytes) -> None:
        thread = self._thread
        if request and self._path and _BACKSLASH not in request:
            thread.time, thread.cite = epoch(time.decode()), Cite(self._path, number, offset, line.rstrip(b"\r\n"))
            if thread.take_usage_from(line, request.decode("utf-8", "replace")):
                return
        for record in self._parse(number, offset, line):
            thread.take_usage(thread.at(record))
