"""Which sessions hold likely secrets? No answer holds one, or a hash of one."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple, TypedDict, cast

from ..base.errors import Refusal
from ..base.secrets import KINDS, spans
from ..engines.exposure import Entries, Held, held_in, places_in, shared_entries, unclaimed
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..model.summary import newest_first, session_row
from ..sessions.catalog import Catalog
from ..sessions.unknown_text import check_unknown_files
from .fields import Arg, Refs
from .question import question

_SESSIONS_LISTED = 50
_OTHERS_LISTED = 10
_CAVEAT = "secrets are told by their shape and name: a finding may be harmless, and a secret may have gone unseen"


class Wanted(NamedTuple):
    refs: Refs = ()
    kinds: Annotated[Sequence[str], Arg("only these kinds", "--kind", "A,B", KINDS)] = ()
    secret: Annotated[
        int | None, Arg("list every place of the secret that has this number in the same scope", metavar="N", least=1)
    ] = None


class Sighting(TypedDict):
    ref: str
    snippet: str
    where: str
    author: str
    tool: str | None
    agent: str | None
    time: str | None
    cite: Row


class Secret(Sighting, total=False):
    """A secret at its first place in a session. When one secret's places are asked for, each has only `call` more."""

    kind: str
    what: str
    secret: int
    occurrences: int
    places: list[str]
    sessions: int
    also_in: list[str]
    call: Row | None


@question(Wanted)
def secrets(catalog: Catalog, request: Wanted, page: Page) -> Answer[Secret]:
    """Which sessions hold likely secrets. They are always masked, and equal secrets have equal numbers."""
    catalog.scope = catalog.scope._replace(redact=True)
    sessions = catalog.select(request.refs)
    entries = shared_entries(catalog.found)
    read = catalog.each(partial(held_in, catalog.scope, request.kinds, entries), sessions)
    holders = [(session, held) for session, held in read if held]
    holders.sort(key=lambda pair: newest_first(pair[0], catalog.summaries[pair[0].ref]))
    copies = _numbered([held for _, held in holders])
    if not request.refs:
        catalog.report(unclaimed(entries, {same[0].value for same in copies}, request.kinds))
    check_unknown_files(catalog, lambda text: {s.kind for s in spans(text) if s.kind in (request.kinds or KINDS)})
    catalog.notes.append(_CAVEAT)
    if request.kinds:
        catalog.notes.append(f"only {', '.join(request.kinds)} was looked for")
    if request.secret:
        return _places(catalog, entries, copies, request.secret, page)
    rows = [cast(Secret, found.row) for _, held in holders for found in held.values()]
    on_page = {row["ref"] for row in page.cut(rows)}
    listed = [
        {**session_row(session, catalog.summaries[session.ref]), "kinds": _by_kind(list(held.values()))}
        for position, (session, held) in enumerate(holders)
        if position < _SESSIONS_LISTED or session.ref in on_page
    ]
    extra = {"counts": _by_kind([same[0] for same in copies]), "sessions_total": len(holders), "sessions": listed}
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page, extra)


def _places(catalog: Catalog, entries: Entries, copies: list[list[Held]], number: int, page: Page) -> Answer:
    """Every place of one secret, oldest first, also in sessions where nothing beside it shows what it is."""
    if number > len(copies):
        raise Refusal(f"there is no secret {number}; this scope has {len(copies)}. Keep the flags that numbered it")
    first = copies[number - 1][0]
    read = catalog.each(partial(places_in, catalog.scope, first, entries), catalog.selected)
    rows: list[Row] = [row for _, places in sorted(read, key=lambda pair: pair[0].ref) for row in places]
    rows.sort(key=lambda row: (row["time"] is None, row["time"] or ""))
    extra = {
        "secret": number,
        "kind": first.row["kind"],
        "what": first.row["what"],
        "sessions_total": len({row["ref"] for row in rows}),
        "first": rows[0] if rows else None,
    }
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page, extra)


def _numbered(sessions: list[dict[str, Held]]) -> list[list[Held]]:
    """Each secret's findings, in the order of their numbers. A number, unlike a hash, lets nobody test a guess."""
    copies: dict[str, list[Held]] = {}
    for held in sessions:
        for value, found in held.items():
            copies.setdefault(value, []).append(found)
    for number, same in enumerate(copies.values(), 1):
        for found in same:
            others = [other.row["ref"] for other in same[: _OTHERS_LISTED + 1] if other is not found]
            found.row.update(secret=number, sessions=len(same), also_in=others[:_OTHERS_LISTED])
    return list(copies.values())


def _by_kind(findings: list[Held]) -> dict[str, int]:
    counts = Counter(found.row["kind"] for found in findings)
    return {kind: counts[kind] for kind in KINDS if counts[kind]}
