"""Which sessions a question is about, and which part of its answer is wanted."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Scope(NamedTuple):
    """Everything by default; each field narrows it."""

    harnesses: tuple[str, ...] = ()
    homes: tuple[str, ...] = ()
    """Users' homes, store roots or archives. If any is given, they are the whole scope."""
    history_sources: str | None = None
    cwd: str | None = None
    project: str | None = None
    """The name of the folder in which sessions were started, as listings show it."""
    since: float | None = None
    until: float | None = None
    archived: bool = True
    exclude: tuple[str, ...] = ()
    cache: bool = True
    thorough: bool = False
    """Parse every record, however large the input."""
    accepted_gaps: tuple[str, ...] = ()
    """The codes of gaps that do not keep a miss from being a true one."""
    redact: bool = True
    masks: tuple[str, ...] = ()
    """Further texts to hide."""
    served: tuple[str, ...] = ()
    """The harnesses that a server was started with, if it names any. No question may look beyond them."""
    served_folder: str | None = None
    """The `cwd` that a server was started with. No `cwd` then stands for a project above it."""
    strays: bool = True
    """Without `homes`, a ref may be the path of a transcript that lies in no store in scope."""

    def covers(self, time: float | None) -> bool:
        """Whether an event's time is in the window. An unknown time cannot be ruled out."""
        return time is None or (self.since is None or time >= self.since) and (self.until is None or time <= self.until)


class Page(NamedTuple):
    limit: int = 0
    """0 is everything."""
    offset: int = 0

    def cut(self, rows: Sequence[T]) -> list[T]:
        return list(rows[self.offset : self.offset + self.limit if self.limit else None])

    def holds(self, position: int) -> bool:
        return position >= self.offset and (not self.limit or position < self.offset + self.limit)


EVERYTHING = Page()
