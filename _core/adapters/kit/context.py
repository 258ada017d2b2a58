"""What an adapter is given to read one session: a reader, the question's focus, and a place for facts."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal

from ...containers.reader import Reader
from ...model.events import UNMARKED, Event, Facts, FileOp, Marks
from ...model.evidence import Cite
from .values import flatten

Focus = Literal["prompts", "ending", "usage", "text", "all"]
"""What a question needs. An adapter may yield more, and must fill `facts` in the same way for each.

prompts  the main thread's prompts and compactions
ending   those, and everything in the main thread's last turn
usage    those of `prompts`, and every usage event, the sub-agents' too
text     every event with text, from side files too
all      everything, with file operations
"""


class Context(Reader):
    def __init__(
        self,
        tables: Collection[str] = (),
        focus: Focus = "all",
        shortcuts: bool = False,
        may_match: Callable[[bytes], bool] | None = None,
    ) -> None:
        super().__init__(tables)
        self.focus = focus
        self.deep = focus in ("text", "all")
        """Whether spilled output, backups and other side files are wanted."""
        self.shortcuts = shortcuts
        """Whether the input is large enough to leave unparsed the records that the focus does not need."""
        self.may_match = may_match
        """In a search, false for stored bytes that cannot hold a hit."""
        self.facts = Facts()
        self.unknown_types: dict[tuple[str, str], list[int]] = {}

    def unknown(self, label: Any, data: Any, cite: Cite, time: float | None = None, agent: str | None = None) -> Event:
        """Count a record or block of an unknown type, and give the event that keeps its text searchable."""
        self.unknown_types.setdefault((cite.path, str(label)[:60]), [cite.line, 0])[1] += 1
        return Event("unknown", flatten(data), time, cite, agent=agent, why=f"unknown type {str(label)[:60]}")

    def spill(
        self, path: str, time: float | None = None, call_id: str | None = None, agent: str | None = None
    ) -> Iterator[Event]:
        """The events for a file of tool output. An image or other binary file has none."""
        if self.deep and not path.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")):
            for text, cite in self.text(path):
                yield Event("spill", text, time, cite, call_id=call_id, agent=agent)

    def backup(
        self, stored_at: str, of: str | None, time: float | None, marks: Marks = UNMARKED, agent: str | None = None
    ) -> Iterator[Event]:
        """The event for a byte-exact copy of the file `of`; None where no record says which file that is."""
        if self.deep and (found := self.blob(stored_at)):
            raw, cite = found
            files = (FileOp("backup", of or "", raw),)
            text = raw.decode("utf-8", "replace")
            yield Event("snapshot", text, time, cite, files=files, marks=marks, agent=agent, why=of)
