"""What a family can tell the kit so that lines go unparsed. skimming.py does the rest. All of it is optional."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...model.events import Kind
from ...model.evidence import Record
from .emitter import Emitter
from .fields import Fields

Routine = tuple[bytes, bytes | None]
"""What a routine line's bytes show: its time, spelled so that later ones sort last (b"" if it has none), and its usage.

The second is None for a line without usage. Otherwise it is the request's id, or b"" if that does not show. Of several
lines in a row with one id, only the last is read for its usage.
"""
Classifier = Callable[[list[bytes]], list[Routine | None]]


class Plain(NamedTuple):
    """All that a search needs of an event."""

    kind: Kind
    text: str
    tool: str | None
    id: str | None
    """The record's own."""


class Skimmable(Emitter):
    """A part of Thread."""

    rollback: bytes | None = None
    """Bytes that show a record which undoes turns and opens no new one. A file that has them is not skimmed."""
    opening: bytes | None = None
    """How every record starts. A line that has it again, after a write that was cut off, is never routine."""

    may_skip = True
    """Clear it while routine lines matter to more than their own events: a fork, a queue or a question is open."""

    def at(self, record: Record) -> Fields:
        raise NotImplementedError

    def take(self, r: Fields) -> None:
        raise NotImplementedError

    def routine(self, line: bytes) -> Routine | None:
        """Tell from its bytes that a line is a routine record, and is closed. In any doubt give None, and it is parsed.

        A routine record holds no prompt, title or compaction, and its handler leaves nothing that those, `facts`, usage
        or a later turn's events depend on. A family that has this needs `opens_turn` too.
        """
        return None

    def classifier(self) -> Classifier | None:
        """`routine` for several lines. A family's own can be quicker, and None turns skimming off."""
        return None if type(self).routine is Skimmable.routine else lambda lines: list(map(self.routine, lines))

    def take_usage(self, r: Fields) -> None:
        """Handle a routine record of which only the usage is wanted. Override it if that is much quicker."""
        self.take(r)

    def take_usage_from(self, line: bytes, request: str) -> bool:
        """Take a routine line's usage from its bytes, which is quicker still. With False, the line is parsed."""
        return False

    def ending_lines(self, lines: Sequence[bytes]) -> Sequence[int]:
        """Which of the last turn's routine lines the ending and the last reply depend on, by position."""
        return range(len(lines))

    def lines_for_hits(self, lines: Sequence[bytes], passing: Sequence[int]) -> Iterable[int]:
        """Which other lines of a turn a search needs, by position, if those in `passing` may match. By default, all."""
        return range(len(lines))

    def plain(self, line: bytes, earlier: Iterable[bytes]) -> Plain | None:
        """For a search: a routine line's one event, if it has no other text, and none of a file before an edit.

        `earlier` has the routine lines of its turn, from the one before it backwards. With None it goes to `take`.
        """
        return None

    def bare(self, line: bytes) -> Plain | None:
        """The same for a hit that is only counted. The tool is not needed, and the rest of the line need not parse."""
        return None

    def admits(self, plain: Plain) -> bool:
        """Stands in for `take`. It gives False for a record that is dropped."""
        return True

    def opens_turn(self, r: Fields) -> bool:
        """Whether a record is certainly a new prompt to the model. Missing one only makes a turn longer."""
        return False
