"""Reading a large thread without parsing the lines that a question does not need.

Nearly all bytes are in routine lines: the model's own output, and plain tool results. Those of a turn are held back
until the turn is over. Then they are parsed if the turn is wanted, and otherwise only their times are noted. A search
wants the turns whose bytes may match. An outline wants the main thread's last turn, which holds the ending.
"""

from collections.abc import Callable, Iterable, Iterator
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
Parse = Callable[[int, int, bytes], list[Record]]
"""Gives the records of a line, from its number, its offset and its bytes."""
_Held = tuple[int, int, bytes, Routine | list[Record]]

_MOST_HELD = 16 << 20


class Skimmable(Protocol):
    context: Context
    agent: str | None
    may_skip: bool

    def routine(self, line: bytes) -> Routine | None: ...
    def opens_turn(self, r: Fields) -> bool: ...
    def saw(self, time: float | None) -> None: ...


def skimmed(thread: Skimmable, lines: Iterable[bytes], parse: Parse) -> Iterator[Record]:
    """The records that the reading needs, and possibly more. Each must be handled before the next is taken."""
    routine, context = thread.routine, thread.context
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
                yield from _release(thread, held, parse, _may_match(context, held))
                held, too_long = [], False
            if not held:
                start = end
                yield from records
                continue
            held.append((number, offset, raw, records))
        if end - start > _MOST_HELD:  # whether this turn is wanted is not known yet, so it is read if it may be
            too_long = wants_ending or context.depth == "full"
            yield from _release(thread, held, parse, too_long)
            held, start = [], end
    yield from _release(thread, held, parse, wants_ending or _may_match(context, held))


def _may_match(context: Context, held: list[_Held]) -> bool:
    """One test of the whole turn is much quicker than a test of each line, and rules out most turns."""
    if context.may_match is None:
        return False
    lines = [line[2] for line in held]
    return context.may_match(b"".join(lines)) and any(map(context.may_match, lines))


def _release(thread: Skimmable, held: list[_Held], parse: Parse, wanted: bool) -> Iterator[Record]:
    with_usage = thread.context.depth == "requests"
    times = []
    request: tuple[int, int, bytes] | None = None
    request_id = None
    for number, offset, raw, found in held:
        if isinstance(found, tuple) and thread.may_skip and not wanted:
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
