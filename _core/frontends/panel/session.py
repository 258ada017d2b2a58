"""The pages of one session."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

from ...base.errors import Refusal
from ...engines.search.matcher import Matcher
from ...model.answer import Answer, Row
from ...model.rows import shortened
from ...model.scope import Page
from ...questions.handoff import Continuing, handoff
from ...questions.prompts import Selection, extract_prompts
from ...questions.read_session import View
from ...questions.redaction import redacted
from ...questions.resume import Reopening, resume_command
from ...render.handoff import HEADINGS, digest
from .hits import locate, terms_of
from .records import raw_record
from .shelf import Entry
from .timelines import Timeline
from .visit import Redirect, Shown, Visit, link

PAGE = 100
GRACE = 0.04
"""Seconds to wait for the rest of a session, so that a short one is never shown half read."""
SHOWS = {
    "conversation": ("prompt", "assistant"),
    "human": ("prompt",),
    "tools": ("tool_call", "tool_result", "spill"),
    "turning points": ("error", "interrupt", "compaction", "summary", "rewind", "damaged"),
}
_WIDTH, _WHOLE = 6000, 2_000_000
_PROMPTS = 25
_BUDGET = 2500


class Opened:
    """The session that an address names, and the heading that all of its pages share."""

    def __init__(self, visit: Visit, *, keep_stale: bool = False) -> None:
        catalog, self.session = visit.session()
        self._catalog = catalog
        self.scope, self.ref = catalog.scope, self.session.ref
        keep_stale = keep_stale and not visit.text("fresh") or bool(visit.text("settle"))
        self.timeline, self.stale = visit.timelines.get(catalog, self.session, keep_stale=keep_stale)

    def shown(self, template: str, answer: Answer, *, done: bool = True, **values: Any) -> Shown:
        timeline = self.timeline
        extra: Row = {"session": timeline.session(done and timeline.wait()), "briefing": None, "resume": None}
        if done:
            resume = timeline.remembered("resume", lambda: resume_command(self.scope, Reopening(self.ref)))
            extra |= {"briefing": timeline.briefing(), "resume": resume.results[0]["resume"]}
        answer = redacted(answer._replace(extra=answer.extra | extra), self._catalog)
        return Shown(template, {"answer": answer, "done": done, "stale": self.stale, **values})


def events(visit: Visit) -> Shown:
    """With `n`, the page that holds that event."""
    target, show = visit.number("n"), visit.text("show")
    if show and show not in SHOWS:
        raise Refusal(f"there is no choice {show!r} of events; choose from: {', '.join(SHOWS)}")
    opened = Opened(visit, keep_stale=bool(visit.text("offset")))
    timeline, view = opened.timeline, View(opened.ref, SHOWS.get(show, ()), agent=visit.text("agent"))
    page = visit.page(PAGE)
    if target:
        _entry(timeline, target)
        before = sum(1 for _ in takewhile(lambda number: number < target, _numbers(timeline, view)))
        page = Page(PAGE, before - before % PAGE)
    ahead = list(islice(_numbers(timeline, view), page.offset, page.offset + PAGE + 1))
    done = timeline.wait(None if visit.text("settle") or len(ahead) <= PAGE else GRACE)
    total = sum(1 for _ in _numbers(timeline, view)) if done else page.offset + len(ahead)
    rows = [_row(opened, timeline.shelf.entries[n - 1], _WHOLE if n == target else _WIDTH) for n in ahead[:PAGE]]
    answer = Answer(rows, total, timeline.coverage(done), page)
    return opened.shown("timeline", answer, done=done, target=target, shows=SHOWS, terms=terms_of(visit.text("q")))


def _numbers(timeline: Timeline, view: View) -> Iterator[int]:
    return (number for number, entry in timeline.entries() if view.admits(entry.kind, entry.agent))


def _entry(timeline: Timeline, wanted: int) -> Entry:
    for number, entry in timeline.entries():
        if number == wanted:
            return entry
    raise Refusal(f"this session has no event {wanted} in the panel's scope; choose one from its timeline")


def _row(opened: Opened, entry: Entry, width: int) -> Row:
    row = opened.timeline.shelf.row(entry)
    return row | shortened(row["text"], width, opened.scope.redact)


def go(visit: Visit) -> Redirect:
    """From a citation or a search hit to its event. A stored string that no event shows is in the raw record."""
    opened, query, case = Opened(visit), visit.text("q"), visit.text("case")
    matcher = Matcher(terms_of(query), case_sensitive=bool(case)) if query else None
    where = visit.text("at"), visit.text("kind"), visit.text("hit")
    number = locate(opened.timeline, *where, matcher, opened.scope.redact)
    if number is None and visit.text("stored") and not opened.timeline.unnumbered(visit.text("at")):
        return Redirect(link("session", ref=opened.ref))
    if number is None or visit.text("stored"):
        return Redirect(link("record", ref=opened.ref, n=number, at=visit.text("at")))
    return Redirect(f"{link('session', ref=opened.ref, n=number, q=query, case=case)}#e{number}")


def record(visit: Visit) -> Shown:
    """`at` guards against a number that has moved since the timeline was shown."""
    opened, number = Opened(visit, keep_stale=True), visit.number("n")
    entry = _entry(opened.timeline, number) if number else opened.timeline.unnumbered(visit.text("at"))
    if entry is None or visit.text("at") not in ("", entry.anchor):
        raise Refusal("that record is outside the panel's scope, or the session has changed; open the session again")
    row = _row(opened, entry, _WHOLE)
    raw = raw_record(opened.session, row["cite"], opened.scope)
    done = opened.timeline.wait(0)
    return opened.shown("record", Answer([row], 1, opened.timeline.coverage(done)), done=done, raw=raw)


def overview(visit: Visit) -> Shown:
    opened = Opened(visit)
    return opened.shown("overview", Answer([], 1, opened.timeline.coverage(opened.timeline.wait())))


def prompts(visit: Visit) -> Shown:
    opened, page = Opened(visit, keep_stale=bool(visit.text("offset"))), visit.page(_PROMPTS)
    answer = opened.timeline.remembered("prompts", lambda: extract_prompts(opened.scope, Selection([opened.ref])))
    return opened.shown("prompts", answer._replace(results=page.cut(answer.results), page=page))


def handing_off(visit: Visit) -> Shown:
    opened = Opened(visit)
    answer = handoff(opened.scope, Continuing(opened.ref, _BUDGET))
    return opened.shown("handoff", answer, headings=HEADINGS, text="\n".join(digest(answer)))
