"""Looking for a query's words in all stored text. Like the exact search, it skips bytes that cannot hold them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...model.events import OTHER_SESSION
from ...model.rows import where
from ...model.stores import Session
from ...sessions.catalog import Catalog
from ...sessions.reading import Reading
from ...sessions.stored_text import Wanted, matches
from ...sessions.unknown_text import check_unknown_files
from ..search.absence import check_skipped
from ..search.logs import Logs
from ..search.matcher import Matcher
from ..search.prefilter import Prefilter
from ..search.probes import RecordFilter
from ..search.requirements import required
from .excerpts import Excerpt
from .ranking import SOME, Clues
from .words import Match, Query, Term, comparable

_MOST_SCANS = 8  # beyond this, one parse of everything is quicker than a scan for each needle


class _Seen(NamedTuple):
    found: set[Term]
    best: tuple[float, Excerpt] | None
    excluded: set[Term]
    """What built-in prompts and metadata hold."""


def look_everywhere(query: Query, catalog: Catalog, clues: Sequence[Clues]) -> bool:
    """Add what the sessions' other text holds to their clues. Tells whether excluded text would match."""
    by_ref = {each.session.ref: each for each in clues}
    matcher = _matcher(query)
    sessions, may_match = _worth_reading(query, matcher, catalog, clues)
    wanted = Wanted(
        partial(_terms_in, query), everything=query.terms, may_match=may_match, ascii_only=matcher.ascii_only
    )
    in_excluded = False
    for session, seen in catalog.each(partial(_look, wanted, catalog.scope.redact), sessions, "full", may_match):
        by_ref[session.ref].add(seen.found, seen.best)
        in_excluded |= bool(seen.excluded) and query.share(seen.excluded | by_ref[session.ref].found) == 1
    return in_excluded


def check_unknown(query: Query, catalog: Catalog) -> None:
    """For a query with no candidate: a file that no adapter reads may hold enough of it to have been one."""
    matcher = _matcher(query)
    find, may_match = partial(_terms_in, query), RecordFilter(required(matcher))
    check_unknown_files(catalog, find, lambda found: query.share(found) >= SOME, may_match, matcher.ascii_only)


def _matcher(query: Query) -> Matcher:
    return Matcher([needle for term in query.terms for needle in term.needles])


def _worth_reading(
    query: Query, matcher: Matcher, catalog: Catalog, clues: Sequence[Clues]
) -> tuple[list[Session], RecordFilter | None]:
    sessions = [each.session for each in clues]
    if not catalog.skims or len(matcher.terms) > _MOST_SCANS:
        return sessions, None
    prefilter = Prefilter(catalog, sessions, Logs(catalog.found.sessions.values()), matcher.ascii_only)
    probes = required(matcher)
    holders = {
        needle: {session.ref for session in prefilter.candidates([choices])}
        for needle, choices in zip(matcher.terms, probes, strict=True)
    }

    def could_match(each: Clues) -> bool:
        possible = {term for term in query.terms if any(each.session.ref in holders[needle] for needle in term.needles)}
        return query.share(possible | each.found) >= SOME

    chosen = [each.session for each in clues if could_match(each)]
    if not chosen:
        check_skipped(catalog, prefilter, sessions, matcher)
    return chosen, RecordFilter(probes)


def _terms_in(query: Query, text: str) -> dict[Term, Match]:
    match = query.match(comparable(text))
    return dict.fromkeys(match.found, match) if match else {}


def _look(wanted: Wanted[Term, Match], redact: bool, reading: Reading) -> _Seen:
    found, excluded = set[Term](), set[Term]()
    best: tuple[float, Excerpt] | None = None
    for event, terms, start in matches(reading, wanted):
        if event.kind in ("builtin", "metadata"):
            excluded.update(terms)
        elif event.status != OTHER_SESSION:
            found.update(terms)
            match = next(iter(terms.values()))
            if event.kind != "prompt" and (best is None or match.strength > best[0]):
                whole = Excerpt(where(event), event.text, event.time, event.cite.as_json(), start + match.at)
                best = match.strength, whole._replace(text=whole.snippet(redact), at=None)
    return _Seen(found, best, excluded)
