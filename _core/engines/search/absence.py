"""What is checked before a search says that a text is not there. Each finding goes to the catalog's coverage."""

from collections.abc import Sequence

from ...model.stores import Session
from ...sessions.catalog import Catalog
from .logs import Logs
from .matcher import Matcher
from .prefilter import Prefilter
from .probes import RecordFilter
from .requirements import required


def check_skipped(catalog: Catalog, prefilter: Prefilter, sessions: Sequence[Session], matcher: Matcher) -> None:
    """Sessions that were only scanned may be damaged, or in a format or encoding in which no scan finds the text."""
    catalog.summarise(sessions)
    if not matcher.ascii_only:
        catalog.report(prefilter.not_utf8())


def check_logs(catalog: Catalog, logs: Logs, matcher: Matcher, every_term: bool) -> None:
    selected = {session.ref for session in catalog.selected}
    with matcher.guarded():
        catalog.report(logs.unaccounted(matcher, RecordFilter(required(matcher)), every_term, selected))
