"""What is checked before a search says that a text is not there."""

from collections.abc import Sequence
from itertools import islice

from ...model.evidence import Problem
from ...model.stores import Session
from ...sessions.catalog import Catalog
from ...sessions.unknown_text import check_unknown_files
from .logs import Logs
from .matcher import Matcher
from .prefilter import Prefilter
from .probes import RecordFilter
from .requirements import required

_PLACES_NAMED = 20


def check_skipped(catalog: Catalog, prefilter: Prefilter, sessions: Sequence[Session], matcher: Matcher) -> None:
    """Sessions that were only scanned may be damaged, or in a format or encoding in which no scan finds the text."""
    catalog.summarise(sessions)
    if not matcher.ascii_only:
        catalog.report(prefilter.not_utf8())


def check_unknown(catalog: Catalog, matcher: Matcher, every_term: bool) -> None:
    def is_enough(held: set[object]) -> bool:
        return len(held) == len(matcher.terms) or not every_term

    with matcher.guarded():
        check_unknown_files(catalog, matcher.find, is_enough, RecordFilter(required(matcher)), matcher.ascii_only)


def in_logs(catalog: Catalog, logs: Logs, matcher: Matcher, every_term: bool) -> list[Problem]:
    """A log, an index, a plan or a paste can outlive its session."""

    def holds(texts: list[str]) -> bool:
        held = {term for text in texts for term in matcher.find(text)}
        return len(held) == len(matcher.terms) if every_term else bool(held)

    searched = {session.ref for session in catalog.selected}
    left_out = {entry["ref"] for entry in catalog.coverage().excluded}
    with matcher.guarded():
        problems = logs.unaccounted(holds, RecordFilter(required(matcher)), searched, left_out)
        return list(islice(problems, _PLACES_NAMED))
