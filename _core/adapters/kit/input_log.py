"""Merging an input box's log into a transcript. The log outlives it, and holds the commands that it omits."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...base.times import epoch
from ...containers.reader import Reader
from ...model.events import Event
from ...model.evidence import Record

SLASH_COMMAND = re.compile(r"/[\w:.?-]+(?:\s|$)")
SLACK = 5
"""Seconds that may lie between an entry and the transcript's record of the same input."""


class InputLog:
    """One session's entries, each with a `message` and a `timestamp`."""

    def __init__(self, entries: Sequence[Record], reader: Reader, *, bare_commands: bool = True) -> None:
        """`bare_commands` says that the log holds a ! line without its !."""
        self._bare_commands = bare_commands
        self._pending = list(entries)
        self._times = [epoch(entry.data.get("timestamp")) or 0 for entry in entries]
        self._texts = {_key(entry.data["message"]) for entry in entries}
        self._reader = reader
        self._since: float | None = None
        self._until = 0.0

    def knows(self, text: str) -> bool:
        """Whether the person typed exactly this, however much it looks like the harness's own text."""
        return bool(self._texts) and _key(text) in self._texts

    def merged(self, events: Iterable[Event]) -> Iterator[Event]:
        """A transcript's events, with the entries that it lacks among them."""
        spoke = False
        for event in events:
            self._since, self._until = self._since or event.time, max(self._until, event.time or 0)
            if event.kind == "prompt" and event.agent is None and not event.marks.inherited:
                spoke = True
                yield from self._before(event)
            yield event
        if spoke or not only_commands(self._pending):
            yield from self._take(len(self._pending))

    def _before(self, prompt: Event) -> Iterator[Event]:
        now, times = prompt.time or float("inf"), self._times[len(self._times) - len(self._pending) :]
        earlier = [(at, self._pending[at].data["message"]) for at, time in enumerate(times) if time <= now + SLACK]
        key = _key(prompt.text)
        same = [at for at, text in earlier if _key(text) == key]
        # Some releases store a prompt only with its @paths rewritten.
        same = same or [at for at, text in earlier if "@" in text and "@" in key and times[at] >= now - SLACK]
        if same:
            yield from self._take(same[0])
            del self._pending[0]
        elif prompt.form == "prompt" and prompt.time:
            yield from self._take(sum(time < now - SLACK for time in times))

    def _take(self, count: int) -> Iterator[Event]:
        taken, self._pending = self._pending[:count], self._pending[count:]
        for entry in taken:
            text, time = entry.data["message"], epoch(entry.data.get("timestamp"))
            event = Event(
                "prompt", text, time, entry.cite, form="prompt", status="logged", why="it is in the input log"
            )
            if SLASH_COMMAND.match(text) or text.startswith("!"):
                event.form = "command"
            elif self._bare_commands and self._covered(time):
                event.form = "command"
                event.why = "it is in the input log and never went to the model, as with a ! line, logged without its !"
            yield event

    def _covered(self, time: float | None) -> bool:
        """Whether an undamaged transcript would hold anything sent to the model at this time."""
        if self._since is None or time is None or not self._since - SLACK <= time <= self._until:
            return False
        return not any(problem.gap for problem in self._reader.problems)


def only_commands(logged: Iterable[Record]) -> bool:
    return all(SLASH_COMMAND.match(record.data["message"]) for record in logged)


def _key(text: str) -> str:
    return " ".join(text.split())
