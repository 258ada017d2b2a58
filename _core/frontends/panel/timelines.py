"""Sessions that are read once, in the background, and kept. A page is shown as soon as its own events are in."""

import threading
from collections.abc import Callable, Iterator

from ...base.errors import Refusal, reason
from ...model.answer import Answer, Coverage, Row
from ...model.events import Agent
from ...model.stores import Session
from ...model.summary import session_row
from ...questions.briefing import Briefing
from ...questions.read_session import KINDS, briefed, event_row
from ...sessions.catalog import Catalog
from ...sessions.reading import Reading
from .foreground import Foreground
from .nesting import nested
from .shelf import Entry, Shelf

KEPT = 6
_BATCH = 32
_POLL = 0.005
_LISTED = 200
_CHANGING = ("write", "delete", "shell")


class Timeline:
    """What `read_session` gives for every page of one session. Marks, totals and coverage are final once it is done."""

    def __init__(self, catalog: Catalog, session: Session, foreground: Foreground) -> None:
        self.stamp = catalog.fingerprint(session)[0]
        self.shelf = Shelf()
        self._order: list[int] = []
        self.dropped = False
        self.failure: str | None = None
        self._catalog, self._session, self._foreground = catalog, session, foreground
        self._reading = Reading(session)
        self._briefing = Briefing(self._reading)
        self._done = threading.Event()
        self._answers: dict[str, Answer] = {}
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            self._read(self.shelf)
            self._catalog.summarise([self._session])
            if self._catalog.copied(self._session) or self._session.misfiled:  # only other sessions' files show these
                self.shelf = self._read(Shelf())
            self._catalog.report(self._reading.problems)
            self._order = nested(self.shelf.entries, self.agents())
        except Exception as error:
            self.failure = f"reading {self._session.ref} stopped ({reason(error)}); open it again"
        finally:
            self._done.set()

    def _read(self, shelf: Shelf) -> Shelf:
        reading = self._reading = Reading(self._session, copied=self._catalog.copied(self._session))
        self._briefing = Briefing(reading, self._catalog.scope.redact, _LISTED)
        for position, event in enumerate(briefed(reading, self._briefing), 1):
            if event.kind in KINDS or event.files:
                number = len(shelf.entries) + 1 if event.kind in KINDS else 0
                row = event_row(event, number, 0, False) | {"other_copy": reading.from_other_copy}
                row["may_change_files"] = event.call is not None and event.call.action in _CHANGING
                shelf.add(row, event.time, event.marks)
            if not position % _BATCH:
                if self.dropped:
                    raise Refusal("other sessions took its place")
                self._foreground.give_way()
        return shelf

    def wait(self, seconds: float | None = None) -> bool:
        """Whether all of the session has been read, after waiting at most this long for it."""
        with self._foreground.waiting():
            done = self._done.wait(seconds)
        if self.failure:
            raise Refusal(self.failure)
        return done

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Every event in the scope's time window with its number, waiting for those that are not read yet."""
        seen, done, covers = 0, self.wait(0), self._catalog.scope.covers
        while True:
            batch = self.shelf.entries[seen:]
            yield from (pair for pair in enumerate(batch, seen + 1) if covers(pair[1].time))
            if done:
                return
            seen, done = seen + len(batch), self.wait(_POLL)

    def in_place(self) -> list[tuple[int, Entry]]:
        """The same events, once all are read, with each sub-agent's under the call that started it."""
        self.wait()
        entries, covers = self.shelf.entries, self._catalog.scope.covers
        return [(number, entries[number - 1]) for number in self._order if covers(entries[number - 1].time)]

    def agents(self) -> dict[str, Agent]:
        return self._reading.facts.agents

    def unnumbered(self, at: str) -> Entry | None:
        self.wait()
        entry = self.shelf.unnumbered.get(at)
        return entry if entry and self._catalog.scope.covers(entry.time) else None

    def session(self, done: bool) -> Row:
        summary = self._catalog.summaries[self._session.ref] if done else self._reading.summary
        return {**session_row(self._session, summary)}

    def briefing(self) -> Row:
        """Made anew each time, since a live process can end without changing a file."""
        self.wait()
        return self._briefing.as_json()

    def coverage(self, done: bool) -> Coverage:
        return self._catalog.coverage() if done else Coverage(sessions=1, inconclusive=True)

    def remembered(self, name: str, question: Callable[[], Answer]) -> Answer:
        """Another answer about this session, asked once and kept as long as the timeline is."""
        if name not in self._answers:
            self._answers[name] = question()
        return self._answers[name]


class Timelines:
    """The few that were used last."""

    def __init__(self) -> None:
        self.foreground = Foreground()
        self._kept: dict[str, Timeline] = {}
        self._lock = threading.Lock()

    def get(self, catalog: Catalog, session: Session, *, keep_stale: bool) -> tuple[Timeline, bool]:
        """A session's timeline, and whether it may be out of date. `keep_stale` lets a live session be paged."""
        stamp = catalog.fingerprint(session)[0]
        with self._lock:
            timeline = self._kept.pop(session.ref, None)
            stale = timeline is not None and (stamp is None or stamp != timeline.stamp)
            if timeline is None or timeline.failure or stale and not keep_stale and timeline.wait(0):
                timeline, stale = Timeline(catalog, session, self.foreground), False
            self._kept[session.ref] = timeline
            for ref in list(self._kept)[:-KEPT]:
                self._kept.pop(ref).dropped = True
        return timeline, stale
