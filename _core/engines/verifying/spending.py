"""Checking saved token counts. They cite no record, so each session's requests are summed again."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from ...model.answer import Row
from ...sessions.catalog import Catalog
from ...sessions.parts import Tally
from ...sessions.requests import Ownership
from .claims import NOT_IN_SCOPE, Claim, Verdict

_COUNTS = ("input", "output", "cache_read", "cache_write", "requests")
_OTHER_GROUPINGS = ("day", "week", "month", "project", "model", "harness")


def usage_claims(saved: Any) -> list[Claim]:
    """The rows of a saved `usage --by session`."""
    rows = saved.get("results") if isinstance(saved, dict) else None
    return [
        Claim(f"results[{at}]", None, row["ref"], row, "usage")
        for at, row in enumerate(rows if isinstance(rows, list) else ())
        if isinstance(row, dict) and isinstance(row.get("ref"), str) and row.keys() >= {*_COUNTS}
        if row.keys().isdisjoint(_OTHER_GROUPINGS)
    ]


def check_usage(saved: Row, found: Sequence[Claim], catalog: Catalog) -> Iterator[Verdict]:
    """A request that several sessions hold counts at the oldest in scope, so a row may be of either scope."""
    known = catalog.found.sessions
    harnesses = {known[claim.ref].store.harness for claim in found if claim.ref in known}
    sessions = [session for session in known.values() if session.store.harness in harnesses]
    requests = catalog.requests(sessions)
    together = Ownership(catalog.listed(sessions), requests, catalog)
    coverage = saved.get("coverage")
    filters = coverage.get("filters") if isinstance(coverage, dict) else None
    for claim in found:
        if (session := known.get(claim.ref or "")) is None:
            yield NOT_IN_SCOPE
            continue
        owners = (together, Ownership([session], requests, catalog))
        counted = [sorted(owner.own(session, requests[session.ref]), key=lambda t: t.first or 0) for owner in owners]
        whole_cost = catalog.summaries[session.ref].cost
        verdicts = [_verdict(claim.row, own, whole_cost, bool(filters)) for own in counted]
        yield min(verdicts, key=lambda verdict: (verdict.status != "holds", verdict.detail is not None))


def _verdict(row: Row, requests: list[Tally], whole_cost: float | None, filtered: bool) -> Verdict:
    """The counts must be those of all requests, of the first ones, or under a time filter of consecutive ones."""
    claimed, number = tuple(row[key] or 0 for key in _COUNTS), row["requests"]
    counts = ([getattr(request, key) or 0 for request in requests] for key in _COUNTS)
    sums = list(zip(*(accumulate(column, initial=0) for column in counts), strict=True))
    starts = range(len(requests) - number + 1) if type(number) is int and number >= 0 else range(0)
    for start in starts if filtered else starts[:1]:
        if claimed != tuple(last - first for first, last in zip(sums[start], sums[start + number], strict=True)):
            continue
        if number < len(requests):
            return Verdict(
                "holds", f"these are the counts of {number} of its {len(requests)} requests", ("ref", *_COUNTS)
            )
        costs = [request.cost for request in requests if request.cost is not None]
        recorded, cost = sum(costs) if costs else whole_cost, row.get("cost")
        if cost is not None and not (
            isinstance(cost, int | float) and recorded is not None and abs(cost - recorded) < 1e-6
        ):
            return Verdict("changed", "the session's records do not bear out the row's cost")
        return Verdict("holds", None, ("ref", *_COUNTS, "cost"))
    return Verdict("changed", "the session's requests do not add up to the row's token counts")


def check_totals(saved: Row, found: Sequence[Claim]) -> Iterator[tuple[Claim, Verdict]]:
    """Where the saved page has every row, the totals must be their sums."""
    totals = saved.get("totals")
    if not isinstance(totals, dict) or saved.get("total") != len(found):
        return
    columns = {key: [claim.row[key] for claim in found if isinstance(claim.row[key], int)] for key in _COUNTS}
    if wrong := [key for key, column in columns.items() if sum(column) != (totals.get(key) or 0)]:
        yield (
            Claim("totals", None, None, {}, ""),
            Verdict("changed", f"the rows do not add up to its {', '.join(wrong)}"),
        )
