"""What an adapter is given to read one session: a reader, how much is wanted, and a place for facts."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Literal, TypeVar

from ...containers.reader import Reader
from ...model.events import UNMARKED, Event, Facts, FileOp, Marks
from ...model.evidence import Cite
from .values import flatten

T = TypeVar("T")
Depth = Literal["outline", "ending", "requests", "full"]
"""How much of a session a question needs. Each reads every thread, and fills `facts` in the same way.

outline   every prompt, title and compaction
ending    those, and the ending of the main thread's last turn
requests  those, and every usage event
full      every event, those of side files too
"""


class Count:
    """Hits that are only counted, and give no event. Most of the time of a search for a common word is saved so."""

    def __init__(self) -> None:
        self.is_hit: Callable[[str], object] | None = None
        """A search for one term sets it, once it has all the hits that it will show."""
        self.number = 0
        self.texts: set[int] = set()
        """The hashes of the texts of all hits, counted or not."""


class Context(Reader):
    def __init__(
        self,
        tables: Collection[str] = (),
        depth: Depth = "full",
        skim: bool = False,
        may_match: Callable[[bytes], bool] | None = None,
        count: Count | None = None,
    ) -> None:
        super().__init__(tables)
        self.depth = depth
        self.skim = skim
        """Whether routine lines that the depth does not need may go unparsed."""
        self.may_match = may_match
        """In a search, false for stored bytes that cannot hold a hit."""
        self.count = count or Count()
        self.may_hold: dict[str, list[tuple[int, int, int]]] = {}
        """For each file that a search has skimmed: the number, start and end of each line that it did not rule out."""
        self.skipped_too_much = False
        """Whether a line that was skipped may have mattered after all. The session is then read again, whole."""
        self.facts = Facts()
        self.spills: dict[str, tuple[float | None, str | None, str | None]] = {}
        """By a spill file's name: the time, call and agent of the result that it completes."""
        self.unknown_types: dict[tuple[str, str], list[int]] = {}

    def unknown(self, label: Any, data: Any, cite: Cite, time: float | None = None, agent: str | None = None) -> Event:
        """Count a record or block of an unknown type, and give the event that keeps its text searchable."""
        self.unknown_types.setdefault((cite.path, str(label)[:60]), [cite.line, 0])[1] += 1
        return Event("unknown", flatten(data), time, cite, agent=agent, why=f"unknown type {str(label)[:60]}")

    def side(self, events: Iterable[T]) -> Iterable[T]:
        """The events, or the paths, of side files. Give a generator: only a full reading runs it."""
        return events if self.depth == "full" else ()

    def spill(
        self, path: str, time: float | None = None, call_id: str | None = None, agent: str | None = None
    ) -> Iterator[Event]:
        """The events for a file of tool output. An image or other binary file has none."""
        if self.depth == "full" and not path.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")):
            for text, cite in self.text(path):
                yield Event("spill", text, time, cite, call_id=call_id, agent=agent)

    def backup(
        self, stored_at: str, of: str | None, time: float | None, marks: Marks = UNMARKED, agent: str | None = None
    ) -> Iterator[Event]:
        """The event for a byte-exact copy of the file `of`; None where no record says which file that is."""
        if self.depth == "full" and (found := self.blob(stored_at)):
            raw, cite = found
            files = (FileOp("backup", of or "", raw),)
            text = raw.decode("utf-8", "replace")
            yield Event("snapshot", text, time, cite, files=files, marks=marks, agent=agent, why=of)
