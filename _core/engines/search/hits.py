"""Searching one session."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from ...base.secrets import mask
from ...base.times import iso
from ...model.answer import Row
from ...model.events import OTHER_SESSION, Author, Event, Kind, Marks
from ...model.rows import WHERE_OF_KIND, where
from ...model.scope import Scope
from ...model.summary import newest_first
from ...sessions.reading import Reading
from ...sessions.stored_records import MayMatch
from ...sessions.stored_text import STORED_STRING, Match, Wanted, matches
from .matcher import Matcher, Span

LeftOut = Literal["agent_prompt", "builtin", "metadata", "other_title"]
Stop = Literal["timeout", "runaway"]

_MATCH_SHOWN = 400
_MOST_WAITING = 200
_CROWDED = 20
"""Once so many sessions have had hits, the next one is unlikely to be among the newest."""
_PLACES_OF_STRINGS = frozenset(("unknown", "builtin", "metadata", "snapshot", "spilled_output", "subagent"))
"""Every other place holds events alone."""
_ON_REQUEST: dict[Kind, LeftOut] = {"task": "agent_prompt", "builtin": "builtin", "metadata": "metadata"}


class Hit(TypedDict):
    ref: str
    where: str
    kind: Kind
    author: Author
    snippet: str
    terms: list[str]
    time: str | None
    tool: str | None
    agent: str | None
    field: str | None
    """The path of a stored string that no event shows."""
    cite: Row
    inherited: bool
    abandoned: bool


class Options(NamedTuple):
    every_term: bool = True
    places: Sequence[str] = ()
    """The values of `where` that are wanted; by default, all but those that are shown only on request."""
    agent_prompts: bool = False
    context: int = 80
    keep: int | None = None
    """How many hits are needed. The rest are only counted."""
    until: float | None = None
    """When to stop."""


class Found(NamedTuple):
    total: int
    hits: list[Hit]
    left_out: Counter[LeftOut]
    stopped: Stop | None


class _OutOfTime(Exception):
    pass


class SessionSearch:
    """A job for `Catalog.each`."""

    def __init__(self, matcher: Matcher, options: Options, scope: Scope, may_match: MayMatch | None) -> None:
        self._matcher, self._options, self._scope = matcher, options, scope
        self._newest: dict[tuple[Any, ...], int] = {}
        """The number of hits of each session that could be on the page when it was read, by its place in the order."""
        self._with_hits = 0
        takes_all = not options.places and scope.since is None and scope.until is None
        self._may_count = takes_all and options.keep is not None and len(matcher.terms) == 1
        self._wanted = Wanted(
            matcher.find if options.until is None else self._find_in_time,
            everything=range(len(matcher.terms)),
            may_match=may_match,
            shown=self._is_in_view,
            ascii_only=matcher.ascii_only,
        )

    def __call__(self, reading: Reading) -> Found:
        matcher, options, ref = self._matcher, self._options, reading.session.ref
        hits: list[tuple[Hit, Marks]] = []
        waiting: list[Match[int, Span]] = []
        total, left_out, shown, held = 0, Counter[LeftOut](), set[int](), set[int]()
        enough = 1 if self._with_hits >= _CROWDED else options.keep or 1  # later hits are only counted
        for match in self._matches(reading):
            held.update(match.found)
            if why := self._why_left_out(match.event):
                left_out[why] += 1
                continue
            total += 1
            shown.update(match.found)
            if options.keep is None or total <= options.keep:
                waiting.append(match)
            if total == enough and self._may_count:
                reading.count.is_hit = matcher.holds
            if len(waiting) > _MOST_WAITING:
                hits += ((self._hit(ref, match), match.event.marks) for match in waiting)
                waiting.clear()
        if not total or options.every_term and len(shown) < len(matcher.terms):
            could_match = not options.every_term or len(held) == len(matcher.terms)
            return Found(0, [], left_out if could_match else Counter(), self._stop())
        self._with_hits += 1
        total += reading.count.number
        if not self._could_be_on_page(reading, total):
            return Found(total, [], left_out, self._stop())
        if reading.count.number and enough < (options.keep or 0):  # it is among the newest after all
            reading.skipped_too_much = True
        hits += ((self._hit(ref, match), match.event.marks) for match in waiting)
        for hit, marks in hits:  # later records can change the marks
            hit["inherited"], hit["abandoned"] = marks.inherited, marks.abandoned
        return Found(total, [hit for hit, _ in hits], left_out, self._stop())

    def _matches(self, reading: Reading) -> Iterator[Match[int, Span]]:
        with self._matcher.guarded(), contextlib.suppress(_OutOfTime):
            if not self._stop():
                yield from (match for match in self._unfiltered(reading) if self._is_in_view(match.event))

    def _unfiltered(self, reading: Reading) -> Iterator[Match[int, Span]]:
        if not self._options.places or not _PLACES_OF_STRINGS.isdisjoint(self._options.places):
            return matches(reading, self._wanted)
        return (Match(event, found) for event in reading if (found := self._wanted.find(event.text)))

    def _find_in_time(self, text: str) -> dict[int, Span]:
        if self._stop():
            raise _OutOfTime
        return self._matcher.find(text)

    def _could_be_on_page(self, reading: Reading, total: int) -> bool:
        """Not if this process has already found enough hits in newer sessions. Making a hit is the costly part."""
        order, keep = newest_first(reading.session, reading.summary), self._options.keep
        if keep is not None:
            if sum(hits for other, hits in self._newest.items() if other < order) >= keep:
                return False
            self._newest[order] = total
        return True

    def _stop(self) -> Stop | None:
        if self._options.until is not None and time.time() > self._options.until:
            return "timeout"
        return "runaway" if self._matcher.allowance.spent else None

    def _is_in_view(self, event: Event) -> bool:
        """A sub-agent's event is in "subagent", and also in the place that it would have on the main thread."""
        places = self._options.places
        if not self._scope.covers(event.time):
            return False
        if not places or WHERE_OF_KIND.get(event.kind, "notice") in places:
            return True
        return event.agent is not None and "subagent" in places

    def _why_left_out(self, event: Event) -> LeftOut | None:
        if event.status == OTHER_SESSION:
            return "other_title"
        place = _ON_REQUEST.get(event.kind)
        return None if place in self._options.places or event.kind == "task" and self._options.agent_prompts else place

    def _hit(self, ref: str, match: Match[int, Span]) -> Hit:
        event, (start, end) = match.event, min(match.found.values())
        return Hit(
            ref=ref,
            where=where(event),
            kind=event.kind,
            author=event.author,
            snippet=snippet(
                event.text, match.start + start, match.start + end, self._options.context, self._scope.redact
            ),
            terms=[self._matcher.terms[index] for index in sorted(match.found)],
            time=iso(event.time),
            tool=event.tool,
            agent=event.agent,
            field=event.why if event.status == STORED_STRING else None,
            cite=event.cite.as_json(),
            inherited=False,
            abandoned=False,
        )


def snippet(text: str, start: int, end: int, context: int, redact: bool) -> str:
    """The stored text around a match, verbatim, with an ellipsis where it was cut."""
    first, last = max(start - context, 0), min(min(end, start + _MATCH_SHOWN) + context, len(text))
    shown = mask(text, first, last) if redact else text[first:last]
    return ("…" if first else "") + shown + ("…" if last < len(text) else "")
