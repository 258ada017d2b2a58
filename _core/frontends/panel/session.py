"""The pages of one session."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ...base.errors import Refusal
from ...engines.search.hits import snippet
from ...engines.search.matcher import Matcher
from ...model.answer import Answer, Row
from ...model.rows import shortened
from ...model.scope import Page
from ...questions.conversation import Conversations, conversations
from ...questions.handoff import Continuing, handoff
from ...questions.prompts import Selection, extract_prompts
from ...questions.read_session import View
from ...questions.redaction import redacted
from ...questions.resume import Reopening, resume_command
from ...render import conversation
from ...render.handoff import HEADINGS, digest
from .hits import Sought, locate, terms_of
from .records import raw_record
from .shelf import Entry
from .timelines import Timeline
from .visit import Download, Redirect, Shown, Visit, link

PAGE = 100
GRACE = 0.04
"""Seconds to wait for the rest of a session, so that a short one is never shown half read."""
SHOWS = {
    "conversation": ("prompt", "assistant"),
    "human": ("prompt",),
    "tools": ("tool_call", "tool_result", "spill"),
    "turning points": ("error", "interrupt", "compaction", "summary", "rewind", "damaged"),
}
_WIDTH, _WHOLE, _AROUND_A_HIT = 6000, 2_000_000, 20_000
_PROMPTS = 25
_BUDGET = 2500
_EXPORTS = {"html": ("text/html", conversation.html), "md": ("text/markdown", conversation.markdown)}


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
            notes = [note for note in resume.coverage.notes if note not in timeline.coverage(done).notes]
            extra |= {"briefing": timeline.briefing(), "resume": resume.results[0]["resume"] | {"notes": notes}}
        answer = redacted(answer._replace(extra=answer.extra | extra), self._catalog)
        return Shown(template, {"answer": answer, "done": done, "stale": self.stale, **values})


def events(visit: Visit) -> Shown:
    """With `n`, the page that holds that event. Until all is read, events stand in their stored order."""
    target, terms = visit.number("n"), terms_of(visit.text("q"))
    view = View(visit.text("ref"), SHOWS.get(visit.choice("show", SHOWS), ()), agent=visit.text("agent"))
    opened = Opened(visit, keep_stale=bool(visit.text("offset")))
    timeline = opened.timeline
    if target:
        _entry(timeline, target)
    page, ahead = _page(_admitted(timeline.entries(), view), target, visit.page(PAGE))
    total = page.offset + len(ahead)
    if done := timeline.wait(None if visit.text("settle") or len(ahead) <= PAGE else GRACE):
        numbers = list(_admitted(timeline.in_place(), view))
        (page, ahead), total = _page(numbers, target, visit.page(PAGE)), len(numbers)
    matcher, entries = _matcher(visit), timeline.shelf.entries
    rows = [
        _whole_row(opened, entries[n - 1], matcher) if n == target else _row(opened, entries[n - 1], _WIDTH)
        for n in ahead[:PAGE]
    ]
    if done:
        started: dict[str | None, list[Row]] = {}
        for agent in timeline.agents().values():
            started.setdefault(agent.call_id or "", []).append(agent._asdict())
        rows = [
            row | {"started": started.get(row["call_id"], [])} if row["kind"] == "tool_call" else row for row in rows
        ]
    answer = Answer(rows, total, timeline.coverage(done), page)
    return opened.shown("timeline", answer, done=done, target=target, terms=terms)


def _admitted(entries: Iterable[tuple[int, Entry]], view: View) -> Iterator[int]:
    return (number for number, entry in entries if view.admits(entry.kind, entry.agent))


def _page(numbers: Iterable[int], target: int, asked: Page) -> tuple[Page, list[int]]:
    """The target's page or else the one asked for, with its numbers and the next. It waits for no more."""
    rest = iter(numbers)
    if not target:
        return asked, list(islice(rest, asked.offset, asked.offset + PAGE + 1))
    offset, held = 0, list(islice(rest, PAGE + 1))
    while len(held) > PAGE and target not in held[:PAGE]:
        offset, held = offset + PAGE, [held[-1], *islice(rest, PAGE)]
    return Page(PAGE, offset), held


def _entry(timeline: Timeline, wanted: int) -> Entry:
    for number, entry in timeline.entries():
        if number == wanted:
            return entry
    raise Refusal(f"this session has no event {wanted} in the panel's scope; choose one from its timeline")


def _row(opened: Opened, entry: Entry, width: int) -> Row:
    row = opened.timeline.shelf.row(entry)
    return row | shortened(row["text"], width, opened.scope.redact)


def _whole_row(opened: Opened, entry: Entry, matcher: Matcher | None) -> Row:
    """Of a text that is too long for a page, the part around the hit is kept."""
    row = opened.timeline.shelf.row(entry)
    if matcher and row["chars"] > _WHOLE and (matches := matcher.find(row["text"])):
        around = snippet(row["text"], *min(matches.values()), _AROUND_A_HIT, opened.scope.redact)
        return row | {"text": around, "cut": True}
    return row | shortened(row["text"], _WHOLE, opened.scope.redact)


def _matcher(visit: Visit) -> Matcher | None:
    terms = terms_of(visit.text("q"))
    return Matcher(terms, case_sensitive=bool(visit.text("case"))) if terms else None


def go(visit: Visit) -> Redirect:
    """From a citation or a search hit to its event. A stored string that no event shows is in the raw record."""
    opened, query, case = Opened(visit), visit.text("q"), visit.text("case")
    sought = Sought(*map(visit.text, Sought._fields))
    number = locate(opened.timeline, sought, _matcher(visit), opened.scope.redact)
    if number is None and visit.text("stored") and not opened.timeline.unnumbered(sought.at):
        return Redirect(link("session", ref=opened.ref))
    if number is None or visit.text("stored"):
        return Redirect(link("record", ref=opened.ref, n=number, at=sought.at))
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
    others = sum(row["kind"] in ("command", "choice") for row in answer.results)  # which listings do not count
    return opened.shown("prompts", answer._replace(results=page.cut(answer.results), page=page), others=others)


def handing_off(visit: Visit) -> Shown:
    opened = Opened(visit)
    answer = handoff(opened.scope, Continuing(opened.ref, _BUDGET))
    return opened.shown("handoff", answer, headings=HEADINGS, text="\n".join(digest(answer)))


def export(visit: Visit) -> Download:
    ending, (catalog, session) = visit.choice("format", _EXPORTS) or "html", visit.session()
    media, render = _EXPORTS[ending]
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", session.ref)[:100]
    return Download(f"{name}.{ending}", media, render(conversations(catalog.scope, Conversations([session.ref]))))
