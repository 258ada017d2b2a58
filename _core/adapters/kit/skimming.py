"""Reading a large thread without parsing the lines that a question does not need.

Nearly all bytes are in routine lines: the model's own output, and plain tool results. Those of a turn are held back
until the turn is over. Then they are parsed if the turn is wanted, and otherwise only their times are noted. A search
wants the lines that may match, with what they depend on. An ending wants the main thread's last turn.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import accumulate, compress
from operator import itemgetter
from typing import cast

from ...base.bytescan import text_finder
from ...base.times import epoch
from ...model.evidence import Cite, Record
from .fields import Fields
from .skimmable import Classifier, Plain, Routine, Skimmable

Parse = Callable[[int, int, bytes], list[Record]]
"""Gives the records of a line, from its number, its offset and its bytes."""

_MOST_HELD = 16 << 20
_BACKSLASH = ord("\\")
_AFTER_THE_FIRST_BYTE = itemgetter(slice(1, None))


def skimmed(
    thread: Skimmable, routine: Classifier, batches: Iterable[list[bytes]], parse: Parse, path: str
) -> Iterator[Record]:
    """The records that the reading needs, and possibly more. Each must be handled before the next is taken."""
    turn = _Turn(thread, parse, path)
    held, found = turn.lines, turn.found
    end, limit = 0, _MOST_HELD
    too_long = False
    for lines in batches:
        at, shown = 0, [*_classified(lines, routine, thread.opening), None]
        while at < len(lines):
            if shown[at] and (held or thread.may_skip and not too_long):
                stop = shown.index(None, at)
                held += (run := lines[at:stop])
                found += cast("list[Routine]", shown[at:stop])
                at, end = stop, end + sum(map(len, run))
            else:
                raw, start = lines[at], end
                at, end = at + 1, end + len(raw)
                records = parse(turn.number + len(held), start, raw)
                if (held or too_long) and records and thread.opens_turn(Fields(records[0].data)):
                    yield from turn.release(turn.matching(), start)
                    too_long = False
                if held:
                    held.append(raw)
                    found.append(records)
                    turn.has_records = True
                else:
                    if turn.may_match and turn.may_match(raw):
                        turn.may_hold.append((turn.number, start, end))
                    turn.number, turn.offset, limit = turn.number + 1, end, end + _MOST_HELD
                    yield from records
            if end > limit:  # whether this turn is wanted is not known yet, so it is read if it may be
                too_long = turn.may_end or thread.context.depth == "full"
                yield from turn.release(turn.whole() if too_long else (), end)
                limit = end + _MOST_HELD
    yield from turn.release(turn.last(), end)
    for time in turn.span:
        thread.saw(epoch(time.decode()))
    thread.context.skipped_too_much |= thread.pairing_in_doubt
    if turn.may_match:
        thread.context.may_hold[path] = turn.may_hold


def _classified(lines: list[bytes], routine: Classifier, opening: bytes | None) -> list[Routine | None]:
    found = routine(lines)
    if _are_whole(compress(lines, found), opening):
        return found
    return [shown if _are_whole([line], opening) else None for line, shown in zip(lines, found, strict=True)]


def _are_whole(lines: Iterable[bytes], opening: bytes | None) -> bool:
    """A crash leaves NUL bytes in a line, or the start of the next record. Testing many lines at once is quicker."""
    inside = b"".join(map(_AFTER_THE_FIRST_BYTE, lines))
    return 0 not in inside and not (opening and text_finder()(inside, opening, 0) >= 0)


class _Turn:
    """The lines that are held back, from a turn's first routine line on. Each is known by its position in `lines`."""

    def __init__(self, thread: Skimmable, parse: Parse, path: str) -> None:
        self.lines: list[bytes] = []
        self.found: list[Routine | list[Record]] = []
        self.has_records = False
        self.number, self.offset = 1, 0
        """Where the first one is."""
        self.span: tuple[bytes, ...] = ()
        """The earliest and latest times of all the lines that were skipped."""
        self.may_end = thread.context.depth == "ending" and thread.agent is None
        self.may_match = thread.context.may_match
        self.may_hold: list[tuple[int, int, int]] = []
        self._plain: dict[int, Plain] = {}
        """The lines that may match, and that need no other line and no handler."""
        self._passed: list[int] = []
        """The lines that may match, less those that were counted as hits."""
        self._passed_last = False
        self._is_hit: Callable[[str], object] | None = None
        """As the count had it when `_plain` was filled."""
        self._path = path
        self._thread, self._parse, self._with_usage = thread, parse, thread.context.depth == "requests"

    def _passing(self) -> list[int]:
        """The lines that may match. One test of the whole turn is quicker, and rules out most turns for most words."""
        lines, may_match = self.lines, self.may_match
        if may_match is None or not self._passed_last and not may_match(b"".join(lines)):
            return []
        self._passed = list(compress(range(len(lines)), map(may_match, lines)))
        self._passed_last = bool(self._passed)
        return self._passed

    def whole(self) -> Collection[int]:
        self._passing()  # for `may_hold`
        return range(len(self.lines))

    def matching(self) -> Collection[int]:
        """What the handlers must be given for a search."""
        if not (passing := self._passing()):
            return ()
        routine = [line if type(shown) is tuple else b"" for line, shown in zip(self.lines, self.found, strict=True)]
        thread, others, line_at = self._thread, [], routine.__getitem__
        self._is_hit = is_hit = thread.context.count.is_hit
        for at in passing:
            line, earlier = routine[at], map(line_at, range(at - 1, -1, -1))
            if line and (plain := is_hit and thread.bare(line) or thread.plain(line, earlier)):
                self._plain[at] = plain
            else:
                others.append(at)
        return {*others, *self._thread.lines_for_hits(self.lines, others)} if others else ()

    def last(self) -> Collection[int]:
        """What is wanted of a thread's last turn. Its last dated line always is, for the facts as it leaves them."""
        routine = {at: found[0] for at, found in enumerate(self.found) if isinstance(found, tuple)}
        dated = [at for at, time in routine.items() if time]
        if not self.may_end:
            return {*self.matching(), *dated[-1:]}
        if self._thread.drops_repeats and self._may_have_a_repeat([routine[at] for at in dated]):
            self._thread.context.skipped_too_much = True
        positions = list(routine)
        return {positions[at] for at in self._thread.ending_lines([self.lines[at] for at in positions])}

    def _may_have_a_repeat(self, times: list[bytes]) -> bool:
        """A record that is stored again keeps its time, so the turn's times go back."""
        return times != sorted(times) or bool(times and self.span and times[0] <= self.span[-1])

    def release(self, wanted: Collection[int], end: int) -> Iterator[Record]:
        """The records of the lines that are `wanted`, and of those that are not routine. `end` is their end offset."""
        times = list(self.span)
        if wanted or self._passed or self._with_usage or self.has_records or not self._thread.may_skip:
            yield from self._records(wanted, times)
        else:  # as most turns are
            times += map(itemgetter(0), self.found)
        if times := sorted(filter(None, times)):
            self.span = times[0], times[-1]
        self.number, self.offset, self.has_records = self.number + len(self.lines), end, False
        self.lines.clear()
        self.found.clear()
        self._plain.clear()
        self._passed = []

    def _records(self, wanted: Collection[int], skipped_times: list[bytes]) -> Iterator[Record]:
        thread, parse, lines, first, plain = self._thread, self._parse, self.lines, self.number, self._plain
        offsets = list(accumulate(map(len, lines), initial=self.offset))
        for at, found in enumerate(self.found):
            if isinstance(found, list):
                yield from found
            elif (at in wanted or not thread.may_skip) and (at not in plain or plain[at].kind != "tool_result"):
                yield from parse(first + at, offsets[at], lines[at])  # a plain result's call may have been skipped
            else:
                time, request = found
                skipped_times.append(time)
                if at in plain:
                    self._take_plain(at, offsets[at], time)
                elif self._with_usage and request is not None:
                    following = self.found[at + 1] if at + 1 < len(lines) else None
                    if not (request and isinstance(following, tuple) and following[1] == request):
                        self._take_usage(at, offsets[at], time, request)
        self.may_hold += [(first + at, offsets[at], offsets[at + 1]) for at in self._passed]

    def _take_plain(self, at: int, offset: int, time: bytes) -> None:
        thread, plain = self._thread, self._plain[at]
        if not thread.admits(plain):
            return
        if self._is_hit is None:
            self._stand_at(at, offset, time)
            thread.emit(plain.kind, plain.text, tool=plain.tool)
        elif self._is_hit(plain.text):
            count = thread.context.count
            count.number += 1
            count.texts.add(hash(plain.text))
            self._passed.remove(at)

    def _stand_at(self, at: int, offset: int, time: bytes) -> None:
        self._thread.time = epoch(time.decode())
        self._thread.cite = Cite(self._path, self.number + at, offset, self.lines[at].rstrip(b"\r\n"))

    def _take_usage(self, at: int, offset: int, time: bytes, request: bytes) -> None:
        thread, line = self._thread, self.lines[at]
        if request and _BACKSLASH not in request:
            self._stand_at(at, offset, time)
            if thread.take_usage_from(line, request.decode("utf-8", "replace")):
                return
        for record in self._parse(self.number + at, offset, line):
            thread.take_usage(thread.at(record))
