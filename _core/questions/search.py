"""Where was this said?"""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from ..base.deadline import deadline
from ..base.secrets import mask
from ..base.text import count
from ..base.times import iso
from ..engines.search.matcher import Matcher
from ..engines.search.prefilter import Prefilter
from ..engines.search.probes import RecordFilter, required
from ..model.answer import Answer, Row
from ..model.events import LENT, Event, Marks
from ..model.evidence import Problem
from ..model.rows import WHERE, WHERE_OF_KIND, where
from ..model.scope import Page, Scope
from ..model.stores import Session
from ..model.summary import newest_first, session_row
from ..sessions.catalog import Catalog
from ..sessions.earlier_files import EARLIER, with_earlier_files
from ..sessions.reading import Reading
from .fields import Arg
from .question import question

_SESSIONS_LISTED = 50
_MATCH_SHOWN = 400
_LEFT_OUT = {
    "task": "prompts that an agent wrote to a sub-agent; --agent-prompts shows them",
    "title": "titles that are stored apart from their sessions; find_session.py matches those",
}
_KEYS = ("where", "kind", "author", "snippet", "terms", "time", "tool", "agent", "cite", "inherited", "abandoned")
_Hit = tuple[tuple[Any, ...], Marks]
"""The values for _KEYS but the last two, which later records can still change."""


class Query(NamedTuple):
    terms: Annotated[Sequence[str], Arg("texts to find; a session must hold them all, in any of its events", "TERM")]
    any: Annotated[bool, Arg("one of the terms is enough")] = False
    regex: Annotated[bool, Arg("the terms are Python regular expressions", only=("cli", "mcp", "python"))] = False
    case_sensitive: Annotated[bool, Arg("do not ignore case", query="case")] = False
    where: Annotated[Sequence[str], Arg("only in these places", metavar="A,B", choices=WHERE)] = ()
    agent_prompts: Annotated[bool, Arg("also in prompts that an agent wrote to a sub-agent", query="tasks")] = False
    context: Annotated[int, Arg("characters on each side of a match")] = 80
    timeout: Annotated[
        float | None,
        Arg("seconds after which to give what was found, marked incomplete", served_default=45),
    ] = None
    refs: Annotated[Sequence[str], Arg("only in these sessions", "--session", "REF", query="ref")] = ()
    include_asker: Annotated[
        bool, Arg("also in the session that is asking", "--include-current", only=("cli", "python"))
    ] = False


class _Found(NamedTuple):
    """One session's outcome."""

    total: int
    hits: list[tuple[Any, ...]]
    """The first of them, as values for _KEYS."""
    left_out: list[str]
    """The kind of each event that matched and is not a result."""
    finished: bool


@question(Query)
def search(catalog: Catalog, query: Query, page: Page) -> Answer:
    """Exact search of every event, one cited result for each. By default, a substring test that ignores case."""
    matcher = Matcher(query.terms, query.regex, query.case_sensitive)
    run = _Run(catalog, matcher, query, page)
    with deadline(query.timeout) as limit:
        run.go(catalog.select(query.refs, without_asker=not query.include_asker), limit.at)
    if limit.expired or not run.finished:
        problem = f"the search was stopped by --timeout {query.timeout:g}, before all of the scope was read"
        catalog.report([Problem("", problem, code="limit")])
    return run.answer()


class _Run:
    def __init__(self, catalog: Catalog, matcher: Matcher, query: Query, page: Page) -> None:
        self._catalog, self._matcher, self._query, self._page = catalog, matcher, query, page
        self._keep = page.offset + page.limit if page.limit else None
        self._found: list[tuple[Session, _Found]] = []
        self._held, self._left_out = 0, Counter[str]()
        self.finished = True

    def go(self, sessions: list[Session], until: float | None) -> None:
        prefilter = Prefilter(sessions)
        if not self._catalog.pays_for_shortcuts(prefilter.size):
            self._read(sessions, None, until)
            return
        terms = required(self._matcher)
        candidates = prefilter.candidates(terms, not self._query.any)
        self._read(candidates, RecordFilter(terms), until)
        if not self._found and self.finished:  # before absence is claimed, look for damage in the rest
            read = {session.ref for session in candidates}
            self._read(prefilter.misframed(session for session in sessions if session.ref not in read), None, until)

    def _read(self, sessions: list[Session], may_match: RecordFilter | None, until: float | None) -> None:
        job = partial(_search_session, self._matcher, self._query, self._catalog.scope, self._keep, until)
        for session, found in self._catalog.each(job, sessions, "text", may_match):
            self._left_out.update(found.left_out)
            if found.total:
                self._found.append((session, found))
                self._held += len(found.hits)
            if self._keep and self._held > self._keep + 20_000:
                self._order()
            if not found.finished:
                self.finished = False
                return

    def _order(self) -> None:
        """Sort the sessions, and let go of the hits that can no longer be on the page."""
        summaries = self._catalog.summaries
        self._found.sort(key=lambda pair: newest_first(pair[0], summaries[pair[0].ref]))
        self._held = 0
        for _, found in self._found if self._keep else ():
            del found.hits[max((self._keep or 0) - self._held, 0) :]
            self._held += len(found.hits)

    def answer(self) -> Answer:
        self._order()
        catalog = self._catalog
        hits = self._page.cut([(session.ref, hit) for session, found in self._found for hit in found.hits])
        rows = [{"ref": ref, **dict(zip(_KEYS, hit, strict=True))} for ref, hit in hits]
        on_page = {ref for ref, _ in hits}
        titled_elsewhere = [s for s, _ in self._found if s.ref in on_page and catalog.summaries[s.ref].anchors]
        catalog.summarise(titled_elsewhere)
        sessions: list[Row] = [
            {**session_row(session, catalog.summaries[session.ref]), "hits": found.total}
            for position, (session, found) in enumerate(self._found)
            if position < _SESSIONS_LISTED or session.ref in on_page
        ]
        catalog.notes += (
            f"left out {count(n, 'hit')} in {_LEFT_OUT[kind]}" for kind, n in sorted(self._left_out.items())
        )
        if self._query.where:
            catalog.notes.append(f"only {', '.join(self._query.where)} was searched")
        total = sum(found.total for _, found in self._found)
        coverage = catalog.coverage(needs_sessions=True)
        coverage = coverage._replace(vacuous=coverage.vacuous or not total and bool(self._left_out))
        extra = {
            "sessions_total": len(self._found),
            "sessions": sessions,
            "agent_prompts_left_out": self._left_out["task"],
        }
        return Answer(rows, total, coverage, self._page, extra)


def _search_session(
    matcher: Matcher, query: Query, scope: Scope, keep: int | None, until: float | None, reading: Reading
) -> _Found:
    hits: list[_Hit] = []
    earlier: list[tuple[set[int], _Hit]] = []
    seen: set[int] = set()
    total, left_out = 0, list[str]()
    finished, tasks_wanted = True, query.agent_prompts or "agent_prompt" in query.where
    for event in with_earlier_files(reading):
        if until is not None and time.time() > until:
            finished = False
            break
        matches = matcher.find(event.text) if event.text else None
        if not matches or not scope.covers(event.time) or query.where and not _is_in(event, query.where):
            continue
        held = {index for _, _, index in matches}
        if event.kind == "task" and not tasks_wanted or event.status == LENT:
            left_out.append(event.kind)
        elif event.status != EARLIER:
            total += 1
            seen |= held
            if keep is None or len(hits) < keep:
                hits.append(_hit(event, matches, matcher, query.context, scope.redact))
        elif not held <= seen:
            earlier.append((held, _hit(event, matches, matcher, query.context, scope.redact)))
    if not query.any and len(seen.union(*(held for held, _ in earlier))) < len(matcher.terms):
        return _Found(0, [], left_out, finished)
    only_there = [hit for held, hit in earlier if not held <= seen]
    rows = [(*values, marks.inherited, marks.abandoned) for values, marks in (hits + only_there)[:keep]]
    return _Found(total + len(only_there), rows, left_out, finished)


def _hit(event: Event, matches: list[tuple[int, int, int]], matcher: Matcher, context: int, redact: bool) -> _Hit:
    start, end, _ = min(matches)
    text, terms = snippet(event.text, start, end, context, redact), [matcher.terms[index] for _, _, index in matches]
    values = where(event), event.kind, event.author, text, terms, iso(event.time), event.tool, event.agent
    return (*values, event.cite.as_json()), event.marks


def _is_in(event: Event, places: Sequence[str]) -> bool:
    """A sub-agent's event is in "subagent", and also in the place that it would have on the main thread."""
    return WHERE_OF_KIND.get(event.kind, "notice") in places or event.agent is not None and "subagent" in places


def snippet(text: str, start: int, end: int, context: int, redact: bool) -> str:
    """The stored text around a match, verbatim, with an ellipsis where it was cut."""
    first, last = max(start - context, 0), min(min(end, start + _MATCH_SHOWN) + context, len(text))
    return "…" * (first > 0) + (mask(text, first, last) if redact else text[first:last]) + "…" * (last < len(text))
