"""Looking for a query's words in every event, with the exact search's way of skipping bytes that cannot hold them."""

from collections.abc import Sequence
from functools import partial

from ...model.events import LENT
from ...model.rows import where
from ...model.stores import Session
from ...sessions.catalog import Catalog
from ...sessions.earlier_files import with_earlier_files
from ...sessions.reading import Reading
from ..search.matcher import Matcher, fold
from ..search.prefilter import Prefilter
from ..search.probes import RecordFilter, required
from .excerpts import Excerpt
from .ranking import SOME, Clues
from .words import Query, Term

_MOST_SCANS = 8  # beyond this, one parse of everything is quicker than a scan for each needle


def look_everywhere(query: Query, catalog: Catalog, clues: Sequence[Clues]) -> None:
    """Add what the sessions' other events hold to their clues."""
    by_ref = {each.session.ref: each for each in clues}
    sessions, may_match = _worth_reading(query, catalog, clues)
    for session, (found, best) in catalog.each(
        partial(_look, query, catalog.scope.redact), sessions, "text", may_match
    ):
        by_ref[session.ref].add(found, best)


def _worth_reading(query: Query, catalog: Catalog, clues: Sequence[Clues]) -> tuple[list[Session], RecordFilter | None]:
    sessions = [each.session for each in clues]
    prefilter = Prefilter(sessions)
    matcher = Matcher([needle for term in query.terms for needle in term.needles])
    if not catalog.pays_for_shortcuts(prefilter.size) or len(matcher.terms) > _MOST_SCANS:
        return sessions, None
    probes = required(matcher)
    holders = {
        needle: {session.ref for session in prefilter.candidates([choices])}
        for needle, choices in zip(matcher.terms, probes, strict=True)
    }

    def could_match(each: Clues) -> bool:
        possible = {term for term in query.terms if any(each.session.ref in holders[needle] for needle in term.needles)}
        return query.share(possible | each.found) >= SOME

    chosen = {each.session.ref: each.session for each in clues if could_match(each)}
    if not chosen:  # before absence is claimed, look for damage
        return prefilter.misframed(sessions), None
    return list(chosen.values()), RecordFilter(probes)


def _look(query: Query, redact: bool, reading: Reading) -> tuple[set[Term], tuple[float, Excerpt] | None]:
    found: set[Term] = set()
    best: tuple[float, Excerpt] | None = None
    for event in with_earlier_files(reading):
        if event.text and event.kind != "prompt" and event.status != LENT and (match := query.match(fold(event.text))):
            found |= match.found
            if best is None or match.strength > best[0]:
                whole = Excerpt(where(event), event.text, event.time, event.cite.as_json(), match.at)
                best = match.strength, whole._replace(text=whole.snippet(redact), at=None)
    return found, best
