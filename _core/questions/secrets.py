"""Which sessions hold likely secrets? No answer holds one, or a hash of one."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

from ..base.detection.private_keys import content
from ..base.secrets import KINDS, Span, masked, spans
from ..base.times import iso
from ..model.answer import Answer, Row
from ..model.events import Event
from ..model.evidence import sha256
from ..model.rows import where
from ..model.scope import Page, Scope
from ..model.summary import newest_first, session_row
from ..sessions.catalog import Catalog
from ..sessions.earlier_files import EARLIER, with_earlier_files
from ..sessions.reading import Reading
from .fields import Arg, Refs
from .question import question
from .redaction import redacted

_LEAD = 48
_SESSIONS_LISTED = 50
_OTHERS_LISTED = 10
_CAVEAT = "secrets are told by their shape and name: a finding may be harmless, and a secret may have gone unseen"


class Wanted(NamedTuple):
    refs: Refs = ()
    kinds: Annotated[Sequence[str], Arg("only these kinds", "--kind", "A,B", KINDS)] = ()


@question(Wanted)
def secrets(catalog: Catalog, request: Wanted, page: Page) -> Answer:
    """Which sessions hold likely secrets. They are always masked, and equal secrets have equal numbers."""
    (refs, kinds), scope = request, catalog.scope
    read = catalog.each(partial(_held, scope, kinds), catalog.select(refs), "text")
    holders = [(session, held) for session, held in read if held]
    holders.sort(key=lambda pair: newest_first(pair[0], catalog.summaries[pair[0].ref]))
    rows, distinct = _numbered([held for _, held in holders])
    shown = page.cut(rows)
    on_page = {row["ref"] for row in shown}
    sessions = [
        {**session_row(session, catalog.summaries[session.ref]), "kinds": _by_kind(list(held.values()))}
        for position, (session, held) in enumerate(holders)
        if position < _SESSIONS_LISTED or session.ref in on_page
    ]
    catalog.notes += [_CAVEAT, *([f"only {', '.join(kinds)} was looked for"] if kinds else [])]
    extra = {"counts": _by_kind(distinct), "sessions_total": len(holders), "sessions": sessions}
    return redacted(Answer(shown, len(rows), catalog.coverage(needs_sessions=True), page, extra))


def _numbered(sessions: list[dict[str, Row]]) -> tuple[list[Row], list[Row]]:
    """Every row, and the first row of each secret. A number, unlike a hash, lets nobody test a guess at a password."""
    copies: dict[str, list[Row]] = {}
    for held in sessions:
        for digest, row in held.items():
            copies.setdefault(digest, []).append(row)
    for number, rows in enumerate(copies.values(), 1):
        for row in rows:
            others = [other["ref"] for other in rows[: _OTHERS_LISTED + 1] if other is not row][:_OTHERS_LISTED]
            row |= {"secret": number, "sessions": len(rows), "also_in": others}
    return [row for held in sessions for row in held.values()], [rows[0] for rows in copies.values()]


def _by_kind(rows: list[Row]) -> dict[str, int]:
    counts = Counter(row["kind"] for row in rows)
    return {kind: counts[kind] for kind in KINDS if counts[kind]}


def _held(scope: Scope, kinds: Sequence[str], reading: Reading) -> dict[str, Row]:
    """A session's secrets, by a digest that stays inside this module."""
    held: dict[str, Row] = {}
    for event in with_earlier_files(reading):
        found = spans(event.text) if scope.covers(event.time) else []
        for position, span in enumerate(found):
            if kinds and span.kind not in kinds:
                continue
            value = event.text[span.start : span.end]
            digest = sha256((content(value) if span.kind == "private_key" else value).encode("utf-8", "surrogatepass"))
            if digest not in held:
                near = found[max(position - _LEAD, 0) : position + 1]
                held[digest] = {"ref": reading.session.ref, **_first_sight(event, near)}
            elif event.status == EARLIER:
                continue
            row = held[digest]
            row["occurrences"] += 1
            if where(event) not in row["places"]:
                row["places"].append(where(event))
    return held


def _first_sight(event: Event, near: list[Span]) -> Row:
    """The snippet is what leads up to the last of `near` on its line, since that is what says whose secret it is."""
    text, span = event.text, near[-1]
    start = max(span.start - _LEAD, 0)
    start = max(start, text.rfind("\n", start, span.start) + 1)
    return {
        "kind": span.kind,
        "what": span.what,
        "snippet": "…" * (start > 0) + masked(text, near, start, span.end) + "…" * (span.end < len(text)),
        "where": where(event),
        "author": event.author,
        "tool": event.tool,
        "agent": event.agent,
        "time": iso(event.time),
        "occurrences": 0,
        "places": [],
        "cite": event.cite.as_json(),
    }
