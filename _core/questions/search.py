"""Where was this said?"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple

from ..base.deadline import deadline
from ..base.text import count
from ..engines.search import absence
from ..engines.search.hits import Found, Hit, LeftOut, Options, SessionSearch, Stop
from ..engines.search.logs import Logs
from ..engines.search.matcher import Matcher, unquoted
from ..engines.search.prefilter import Prefilter
from ..engines.search.probes import RecordFilter
from ..engines.search.requirements import required
from ..model.answer import Answer, Row
from ..model.evidence import Problem
from ..model.rows import WHERE
from ..model.scope import Page
from ..model.stores import Session
from ..model.summary import newest_first, session_row
from ..sessions.catalog import Catalog
from .fields import Arg
from .question import question

_SESSIONS_LISTED = 50
_LEFT_OUT: dict[LeftOut, str] = {
    "agent_prompt": "prompts that an agent wrote to a sub-agent; --agent-prompts shows them",
    "builtin": "the harness's built-in prompts; --where builtin shows them",
    "metadata": "ids, settings and other metadata; --where metadata shows them",
    "other_title": "titles that are stored apart from their sessions; find_session.py matches those",
}
_RUNAWAY = (
    "the search was stopped, because the regular expression took too long on one text; "
    "avoid a repeat inside a repeat, such as (a+)+, and a leading .*"
)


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


@question(Query)
def search(catalog: Catalog, query: Query, page: Page) -> Answer[Hit]:
    """Exact search of all stored text, with a cited result for each event. By default, a substring in any case."""
    if query.where and set(query.where) <= {"prompt", "title"}:
        catalog.cannot_hold.add("clipped")
    matcher = Matcher(query.terms if query.regex else unquoted(query.terms), query.regex, query.case_sensitive)
    with deadline(query.timeout) as limit:
        keep = page.offset + page.limit if page.limit else None
        run = _Run(
            catalog, matcher, Options(not query.any, query.where, query.agent_prompts, query.context, keep, limit.at)
        )
        run.go(catalog.select(query.refs, without_asker=not query.include_asker))
    if run.stopped == "runaway" or matcher.allowance.spent:
        catalog.report([Problem("", _RUNAWAY, code="stopped")])
    elif run.stopped or limit.expired:
        problem = f"the search was stopped by --timeout {query.timeout:g}, before all of the scope was read"
        catalog.report([Problem("", problem, code="stopped")])
    return run.answer(page)


class _Run:
    def __init__(self, catalog: Catalog, matcher: Matcher, options: Options) -> None:
        self._catalog, self._matcher, self._options = catalog, matcher, options
        self._found: list[tuple[Session, Found]] = []
        self._left_out = Counter[LeftOut]()
        self.stopped: Stop | None = None

    def go(self, sessions: list[Session]) -> None:
        catalog, matcher, scope = self._catalog, self._matcher, self._catalog.scope
        logs, terms = Logs(catalog.found.sessions.values()), required(matcher)
        may_match = None if scope.thorough else RecordFilter(terms)
        job = SessionSearch(matcher, self._options, scope, may_match)
        if catalog.skims:
            prefilter = Prefilter(catalog, sessions, logs, matcher.ascii_only)
            candidates = prefilter.candidates(terms, self._options.every_term, meanwhile=catalog.prepare)
            self._collect(catalog.each(job, candidates, "full", may_match))
            if not self._found and not self.stopped:
                absence.check_skipped(catalog, prefilter, sessions, matcher)
        else:
            self._collect(catalog.each(job, sessions))
        if not (self._found or self.stopped):
            absence.check_unknown(catalog, matcher, self._options.every_term)
        places = self._options.places
        if not (self._found or self._left_out or self.stopped) and (not places or "prompt" in places):
            logged = absence.in_logs(catalog, logs, matcher, self._options.every_term)
            narrowed = places or scope.since is not None or scope.until is not None
            if logged and not (narrowed and self._is_out_of_view(sessions)):
                catalog.report(logged)

    def _is_out_of_view(self, sessions: list[Session]) -> bool:
        """Whether the text is in another place or time than was asked for, which accounts for a log's holding it."""
        scope = self._catalog.scope._replace(since=None, until=None)
        job = SessionSearch(self._matcher, self._options._replace(places=(), keep=0), scope, None)
        return sum(found.total + found.left_out.total() for _, found in self._catalog.each(job, sessions)) > 0

    def _collect(self, outcomes: Iterable[tuple[Session, Found]]) -> None:
        for session, found in outcomes:
            self._left_out += found.left_out
            if found.total:
                self._found.append((session, found))
            if found.stopped:
                self.stopped = found.stopped
                return

    def answer(self, page: Page) -> Answer[Hit]:
        catalog, summaries = self._catalog, self._catalog.summaries
        self._found.sort(key=lambda pair: newest_first(pair[0], summaries[pair[0].ref]))
        hits = page.cut([hit for _, found in self._found for hit in found.hits])
        on_page = {hit["ref"] for hit in hits}
        sessions: list[Row] = [
            {**session_row(session, summaries[session.ref]), "hits": found.total}
            for position, (session, found) in enumerate(self._found)
            if position < _SESSIONS_LISTED or session.ref in on_page
        ]
        catalog.notes += (f"left out {count(n, 'hit')} in {_LEFT_OUT[k]}" for k, n in sorted(self._left_out.items()))
        if self._options.places:
            catalog.notes.append(f"only {', '.join(self._options.places)} was searched")
        total = sum(found.total for _, found in self._found)
        coverage = catalog.coverage()
        if self._left_out and not total:
            coverage = coverage._replace(inconclusive=True)
        extra = {
            "sessions_total": len(self._found),
            "sessions": sessions,
            "agent_prompts_left_out": self._left_out["agent_prompt"],
        }
        return Answer(hits, total, coverage, page, extra)
