"""Reading a large thread without parsing the lines that a question does not need.

Nearly all bytes are in routine lines: the model's own output, and plain tool results. Those of a turn are held back
until the turn is over. Then they are parsed if the turn is wanted, and otherwise only their times are noted. A search
wants the lines that may match, with what they depend on. An outline wants the main thread's last turn, for the ending.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Protocol

from ...base.times import epoch
from ...model.evidence import Record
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
_Held = tuple[int, int, bytes, Routine | list[Record]]

_MOST_HELD = 16 << 20
_ALL = range(1 << 62)


class Skimmable(Protocol):
    context: Context
    agent: str | None
    may_skip: bool

    def ending_lines(self, lines: Sequence[bytes]) -> Sequence[int]: ...
    def lines_for_hits(self, lines: Sequence[bytes], passing: Sequence[int]) -> Iterable[int]: ...
    def opens_turn(self, r: Fields) -> bool: ...
    def saw(self, time: float | None) -> None: ...


def skimmed(thread: Skimmable, routine: Classifier, lines: Iterable[bytes], parse: Parse) -> Iterator[Record]:
    """The records that the reading needs, and possibly more. Each must be handled before the next is taken."""
    context = thread.context
    wants_ending = context.depth != "full" and thread.agent is None
    held: list[_Held] = []
    start = end = 0
    too_long = False
    for number, raw in enumerate(lines, 1):
        offset = end
        end += len(raw)
        if (held or thread.may_skip) and not too_long and (found := routine(raw)):
            held.append((number, offset, raw, found))
        else:
            records = parse(number, offset, raw)
            if (held or too_long) and records and thread.opens_turn(Fields(records[0].data)):
                yield from _release(thread, held, parse, {*_matching(thread, held)})
                held, too_long = [], False
            if not held:
                start = end
                yield from records
                continue
            held.append((number, offset, raw, records))
        if end - start > _MOST_HELD:  # whether this turn is wanted is not known yet, so it is read if it may be
            too_long = wants_ending or context.depth == "full"
            yield from _release(thread, held, parse, _ALL if too_long else ())
            held, start = [], end
    yield from _release(thread, held, parse, _last_turn(thread, held, wants_ending))


def _last_turn(thread: Skimmable, held: list[_Held], wants_ending: bool) -> Container[int]:
    """A thread's last line is always read, for the facts that are as it leaves them."""
    if not wants_ending:
        return {*_matching(thread, held), *(line[0] for line in held[-1:])}
    routine = [line for line in held if isinstance(line[3], tuple)]
    return {routine[at][0] for at in thread.ending_lines([line[2] for line in routine])}


def _matching(thread: Skimmable, held: list[_Held]) -> list[int]:
    """One test of the whole turn is much quicker than a test of each line, and rules out most turns."""
    may_match, lines = thread.context.may_match, [line[2] for line in held]
    if may_match is None or not may_match(b"".join(lines)):
        return []
    passing = [at for at, line in enumerate(lines) if may_match(line)]
    return [held[at][0] for at in thread.lines_for_hits(lines, passing)] if passing else []


def _release(thread: Skimmable, held: list[_Held], parse: Parse, wanted: Container[int]) -> Iterator[Record]:
    """`wanted` has the numbers of the routine lines to parse."""
    with_usage = thread.context.depth == "requests"
    times = []
    request: tuple[int, int, bytes] | None = None
    request_id = None
    for number, offset, raw, found in held:
        if isinstance(found, tuple) and thread.may_skip and number not in wanted:
            time, id = found
            if time:
                times.append(time)
            if with_usage and id is not None:
                if request and (id != request_id or not id):
                    yield from parse(*request)
                request, request_id = (number, offset, raw), id
            continue
        if request:
            yield from parse(*request)
            request = None
        yield from parse(number, offset, raw) if isinstance(found, tuple) else found
    if request:
        yield from parse(*request)
    if times:
        thread.saw(epoch(min(times).decode()))
        thread.saw(epoch(max(times).decode()))
