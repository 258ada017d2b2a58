"""What was spent? Each request counts once, and what a store does not record stays unknown."""

import time
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from ..base.paths import normalise
from ..base.text import count
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..model.stores import Session
from ..sessions.catalog import Catalog
from ..sessions.requests import AMOUNTS, COST, MODEL, TIME, Ownership, Request, stored_requests
from .fields import Arg, Refs
from .question import question

GROUPS = ("session", "day", "project", "model", "harness")


class Spending(NamedTuple):
    by: Annotated[str, Arg("what to sum by", metavar="GROUP", choices=GROUPS)] = "session"
    refs: Refs = ()


@question(Spending)
def usage(catalog: Catalog, request: Spending, page: Page) -> Answer:
    """Recorded tokens and cost, each request once. Null means not recorded, not zero."""
    (by, refs), scope = request, catalog.scope
    selected = catalog.select(refs)
    found = catalog.run(stored_requests, selected, "usage")
    sessions = catalog.listed(selected)
    ownership = Ownership(sessions, found, catalog)
    if silent := sum(not found[session.ref].number for session in sessions):
        catalog.notes.append(f"no usage is recorded for {count(silent, 'session')}; that is unknown, not zero")
    groups: dict[str | None, _Group] = {}
    undivided = 0
    for session in sessions:
        stored = found.pop(session.ref)
        requests = ownership.own(session, stored)
        if scope.since is not None or scope.until is not None:
            requests = [request for request in requests if scope.covers(request[TIME])]
        cost = _session_cost(session, catalog, len(requests) == stored.number, by)
        if cost is None and catalog.summaries[session.ref].cost:
            undivided += all(request[COST] is None for request in requests)
        for label, part in _split(session, requests, by, catalog).items():
            key = normalise(label) if by == "project" and label else label
            groups.setdefault(key, _Group(label)).add(part, cost)
    rows = [groups.pop(key).row(by, catalog) for key in list(groups)]
    if by == "day":
        rows.sort(key=lambda row: row["day"] or "", reverse=True)
    elif by != "session":
        rows.sort(key=lambda row: -sum(row[amount] or 0 for amount in AMOUNTS[:4]))
    if any(row["cost"] is not None for row in rows):
        catalog.notes.append("cost is in US dollars, and only where the harness recorded it")
    if undivided:
        catalog.notes.append(
            f"the cost of {count(undivided, 'session')} is left out, because it is recorded only as a whole, "
            "which cannot be divided by day, model or time, nor between a fork and its parent"
        )
    totals = {amount: _total(row[amount] for row in rows) for amount in (*AMOUNTS, "requests")}
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page, {"by": by, "totals": totals})


def _split(session: Session, requests: list[Request], by: str, catalog: Catalog) -> dict[str | None, list[Request]]:
    labels = {
        "session": session.ref,
        "project": catalog.summaries[session.ref].cwd,
        "harness": session.store.harness.name,
    }
    if by in labels:
        return {labels[by]: requests}
    parts: dict[str | None, list[Request]] = {}
    for request in requests:
        day = by == "day" and request[TIME] and time.strftime("%Y-%m-%d", time.localtime(request[TIME]))
        parts.setdefault(request[MODEL] if by == "model" else day or None, []).append(request)
    return parts


def _session_cost(session: Session, catalog: Catalog, whole: bool, by: str) -> float | None:
    """The harness's own total. It cannot be divided, so it is unknown for a part of a session, and for a fork."""
    summary = catalog.summaries[session.ref]
    return summary.cost if whole and not summary.forked_from and by not in ("day", "model") else None


def _total(values: Iterable[Any]) -> Any:
    known = [value for value in values if value is not None]
    return round(sum(known), 8) if known else None


class _Group:
    __slots__ = ("_label", "_priced", "_requests", "_sums")

    def __init__(self, label: str | None) -> None:
        self._label = label
        self._sums: list[list[Any]] = []
        self._requests = self._priced = 0

    def add(self, requests: list[Request], session_cost: float | None) -> None:
        sums = [_total(column) for column in [*zip(*requests, strict=True)][: len(AMOUNTS)]] or [None] * len(AMOUNTS)
        if sums[-1] is None:
            sums[-1] = session_cost
        self._sums.append(sums)
        self._requests += len(requests)
        self._priced += sums[-1] is not None

    def row(self, by: str, catalog: Catalog) -> Row:
        row: Row = {"ref": self._label if by == "session" else None}
        if by == "session":
            summary = catalog.summaries[self._label or ""]
            row |= {"title": summary.shown_title, "cwd": summary.cwd}
        else:
            row |= {by: self._label, "sessions": len(self._sums), "sessions_with_cost": self._priced}
        row |= dict(zip(AMOUNTS, map(_total, zip(*self._sums, strict=True)), strict=True))
        return row | {"requests": self._requests}
