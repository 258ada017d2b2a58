"""What a session would lose if a later state of it took the place of an earlier one."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ...containers import fs
from ...model.events import Event
from ...model.stores import Session
from ...sessions.reading import Reading

_Said = tuple[Hashable, str]


class Content(NamedTuple):
    said: Counter[_Said]
    """Each event, as what it is and its text."""
    cited: set[tuple[str, str]]
    """The file, from the store's root, and the hash of each citation."""
    known: set[str]
    """Which of the title and the project are known."""
    agents: set[str]
    faulty: bool


def content(copies: Sequence[Session]) -> Content:
    found = Content(Counter(), set(), set(), set(), False)
    for copy in copies:
        reading = Reading(copy)
        for event in reading:
            found.cited.add((event.cite.path.removeprefix(copy.store.root).removesuffix(fs.KEPT), event.cite.sha256))
            found.said.update(_said(event))
        found.known.update(fact for fact in ("title", "cwd") if getattr(reading.facts, fact))
        found.agents.update(reading.facts.agents)
        found = found._replace(faulty=found.faulty or any(problem.code == "adapter" for problem in reading.problems))
    return found


def _said(event: Event) -> list[_Said]:
    """A title is replaced as a matter of course, and so is the cut end of a file that was being written."""
    if event.kind in ("title", "damaged"):
        return []
    said: list[_Said] = [(hash(op), "") for op in event.files]
    if event.text or event.kind in ("usage", "prompt"):
        said.append(((event.kind, event.agent, event.call_id), event.text))
    return said


def loses_events(earlier: Content, later: Content) -> bool:
    """A text that was still being written is not lost when its whole takes its place."""
    added = defaultdict(list)
    for what, text in (later.said - earlier.said).elements():
        added[what].append(text)
    for what, text in (earlier.said - later.said).elements():
        whole = next((other for other in added[what] if other.startswith(text)), None)
        if whole is None:
            return True
        added[what].remove(whole)
    return earlier.faulty
