"""What was spent? Each request counts once, and what a store does not record stays unknown."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict, cast

from ..base.errors import Refusal
from ..base.paths import normalise
from ..base.text import count
from ..engines.pricing import Prices
from ..model.answer import Answer, Row
from ..model.scope import Page
from ..model.stores import Session
from ..model.summary import Summary
from ..sessions.catalog import Catalog
from ..sessions.parts import Requests, Tally, total
from ..sessions.requests import Ownership
from .fields import Arg, Refs
from .question import question

PERIODS = ("day", "week", "month")
GROUPS = ("session", *PERIODS, "project", "model", "harness")
TOKENS = ("input", "output", "cache_read", "cache_write")
AMOUNTS = (*TOKENS, "cost")
_MODELS_NAMED = 10

Obstacle = Literal["fork", "part", "period", "model"]
_OBSTACLES: dict[Obstacle, str] = {
    "fork": "which for a fork can include its parent's",
    "part": "and only some of the requests count here",
    "period": "which spans more than one period",
    "model": "and not by model",
}
Labels = tuple[str | None, ...]
"""One for each grouping."""


class Spending(NamedTuple):
    by: Annotated[
        Sequence[str],
        Arg("what to sum by, such as day or month,model (default session)", metavar="A,B", choices=GROUPS),
    ] = ()
    refs: Refs = ()
    prices: Annotated[
        str | None, Arg("your own prices, which override the table's", metavar="FILE", reads_path=True)
    ] = None


class UsageRow(TypedDict):
    """It has a key for each grouping. A session's is `ref`, with its title and cwd."""

    ref: str | None
    title: NotRequired[str | None]
    cwd: NotRequired[str | None]
    day: NotRequired[str | None]
    week: NotRequired[str | None]
    """The date of its Monday."""
    month: NotRequired[str | None]
    project: NotRequired[str | None]
    model: NotRequired[str | None]
    harness: NotRequired[str]
    sessions: NotRequired[int]
    sessions_with_cost: NotRequired[int]
    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None
    cost: float | None
    """As the harness recorded it."""
    estimated_cost: float | None
    """From a price table, for the requests whose model has a price."""
    requests: int
    unpriced_requests: int


@question(Spending)
def usage(catalog: Catalog, request: Spending, page: Page) -> Answer[UsageRow]:
    """Recorded tokens and cost, each request once, and an estimate from list prices. Null is not recorded, not zero."""
    catalog.cannot_hold.add("clipped")
    by = tuple(dict.fromkeys(request.by)) or ("session",)
    if len(by) > 2:
        raise Refusal(f"--by takes one grouping or two, and {len(by)} were given")
    prices = Prices(request.prices, catalog.may_cache)
    selected = catalog.select(request.refs)
    found = catalog.requests(selected)
    sessions = catalog.listed(selected)
    prices.look_up({Tally._make(fields).model for session in sessions for fields in found[session.ref].sums})
    sums = _Sums(by, catalog, prices, Ownership(sessions, found, catalog))
    for session in sessions:
        sums.add(session, found[session.ref])
    groups = _ordered(list(sums.groups.values()), by)
    totals = _amounts([part for group in groups for part in group.parts])
    if silent := sum(not found[session.ref].number for session in sessions):
        catalog.notes.append(f"no usage is recorded for {count(silent, 'session')}; that is unknown, not zero")
    catalog.notes += _cost_notes(totals, sums, prices)
    rows = [_row(group, by, catalog) for group in page.cut(groups)]
    unpriced = sorted(sums.unpriced, key=str)
    extra = {"by": ",".join(by), "totals": totals, "prices": {**prices.sources(), "unpriced_models": unpriced}}
    return Answer(rows, len(groups), catalog.coverage(), page, extra, from_digests=True)


class _Part(NamedTuple):
    """What one session adds to one group."""

    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None
    cost: float | None
    estimated_cost: float | None
    requests: int
    unpriced_requests: int


class _Group(NamedTuple):
    labels: Labels
    parts: list[_Part]


class _Sums:
    def __init__(self, by: tuple[str, ...], catalog: Catalog, prices: Prices, ownership: Ownership) -> None:
        self._by, self._catalog, self._prices, self._ownership = by, catalog, prices, ownership
        self._periods = [grouping for grouping in by if grouping in PERIODS]
        self._divides = bool(self._periods) or "model" in by
        self._folder = cache(normalise)
        self.groups: dict[Labels, _Group] = {}
        self.unpriced: set[str | None] = set()
        self.undivided: Counter[Obstacle] = Counter()
        """How many sessions' recorded cost is left out, by cause."""

    def add(self, session: Session, stored: Requests) -> None:
        summary, tallies = self._catalog.summaries[session.ref], self._tallies(session, stored)
        split: dict[Labels, list[Tally]] = {} if self._divides else {self._labels(session, None, None): []}
        for tally in tallies:
            split.setdefault(self._labels(session, tally.model, tally.first), []).append(tally)
        costs: dict[Labels, float] = {}
        if summary.cost is not None and all(tally.cost is None for tally in tallies):
            obstacle = self._obstacle(summary, stored, tallies)
            if not obstacle:
                shares: Iterable[tuple[str | None, float]]
                shares = stored.model_costs.items() if "model" in self._by else [(None, summary.cost)]
                costs = {self._labels(session, model, summary.updated): cost for model, cost in shares}
            elif summary.cost:
                self.undivided[obstacle] += 1
        for labels in dict.fromkeys((*split, *costs)):
            key = tuple(self._folder(x) if x and by == "project" else x for by, x in zip(self._by, labels, strict=True))
            part = self._part(split.get(labels, []), costs.get(labels))
            self.groups.setdefault(key, _Group(labels, [])).parts.append(part)

    def _obstacle(self, summary: Summary, stored: Requests, tallies: list[Tally]) -> Obstacle | None:
        """Why a cost that is recorded for the session as a whole cannot be given to the rows, if it cannot."""
        if summary.forked_from:
            return "fork"
        if sum(tally.requests for tally in tallies) < stored.number:
            return "part"
        if not self._in_one_period(*(summary.reach or (None, None))):
            return "period"
        return "model" if "model" in self._by and not stored.model_costs else None

    def _labels(self, session: Session, model: str | None, moment: float | None) -> Labels:
        cwd = self._catalog.summaries[session.ref].cwd
        labels = {"session": session.ref, "project": cwd, "harness": session.store.harness.name, "model": model}
        return tuple([labels[by] if by in labels else _period(by, moment) for by in self._by])

    def _in_one_period(self, first: float | None, last: float | None) -> bool:
        return not self._periods or all(_period(by, first) == _period(by, last) for by in self._periods)

    def _tallies(self, session: Session, stored: Requests) -> list[Tally]:
        """The session's own requests in the time window: as their stored sums if those will do, or else one by one."""
        sums, covers = list(map(Tally._make, stored.sums)), self._catalog.scope.covers
        if self._ownership.owns_all(session, stored) and all(map(self._is_uniform, sums)):
            return sums
        return [tally for tally in self._ownership.own(session, stored) if covers(tally.first)]

    def _is_uniform(self, tally: Tally) -> bool:
        """Whether all of its requests are in the time window, in one period, and at one price."""
        covers = self._catalog.scope.covers
        in_window = covers(tally.first) and covers(tally.last)
        return in_window and self._in_one_period(tally.first, tally.last) and self._prices.is_flat(tally)

    def _part(self, tallies: list[Tally], whole_cost: float | None) -> _Part:
        rows = []
        for tally in tallies:
            estimate = self._prices.cost(tally)
            unpriced = tally.requests if estimate is None else 0
            if unpriced:
                self.unpriced.add(tally.model)
            rows.append(_Part._make((*tally[: len(AMOUNTS)], estimate, tally.requests, unpriced)))
        part = _summed(rows)
        return part if whole_cost is None else part._replace(cost=whole_cost)


def _period(period: str, moment: float | None) -> str | None:
    if moment is None:
        return None
    day = time.localtime(moment)
    if period == "week":
        day = time.localtime(time.mktime((day.tm_year, day.tm_mon, day.tm_mday - day.tm_wday, 12, 0, 0, 0, 0, -1)))
    return time.strftime("%Y-%m" if period == "month" else "%Y-%m-%d", day)


def _summed(parts: list[_Part]) -> _Part:
    if len(parts) == 1:
        return parts[0]
    return (
        _Part._make(map(total, zip(*parts, strict=True))) if parts else _Part(None, None, None, None, None, None, 0, 0)
    )


def _amounts(parts: list[_Part]) -> Row:
    amounts: dict[str, Any] = _summed(parts)._asdict()
    return {name: round(value, 8) if isinstance(value, float) else value for name, value in amounts.items()}


def _ordered(groups: list[_Group], by: tuple[str, ...]) -> list[_Group]:
    """By the first grouping and then the second. Sessions and periods go newest first, and others largest first."""
    if by == ("session",):
        return groups
    ranks = [_ranks(groups, position, grouping) for position, grouping in enumerate(by)]
    return sorted(groups, key=lambda group: [rank[label] for rank, label in zip(ranks, group.labels, strict=True)])


def _ranks(groups: list[_Group], position: int, grouping: str) -> dict[str | None, int]:
    sizes: dict[str | None, int] = {}
    for group in groups:
        tokens = sum(amount or 0 for part in group.parts for amount in part[: len(TOKENS)])
        sizes[group.labels[position]] = sizes.get(group.labels[position], 0) + int(tokens)
    labels = list(sizes)
    if grouping in PERIODS:
        labels.sort(key=lambda label: label or "", reverse=True)
    elif grouping != "session":
        labels.sort(key=lambda label: -sizes[label])
    return {label: rank for rank, label in enumerate(labels)}


def _row(group: _Group, by: tuple[str, ...], catalog: Catalog) -> UsageRow:
    labels = dict(zip(by, group.labels, strict=True))
    row: Row = {"ref": labels.pop("session", None), **labels}
    if row["ref"]:
        summary = catalog.summaries[row["ref"]]
        row |= {"title": summary.shown_title, "cwd": summary.cwd}
    else:
        priced = sum(part.cost is not None for part in group.parts)
        row |= {"sessions": len(group.parts), "sessions_with_cost": priced}
    return cast(UsageRow, row | _amounts(group.parts))


def _cost_notes(totals: Row, sums: _Sums, prices: Prices) -> Iterable[str]:
    if totals["cost"] is not None:
        yield "cost is in US dollars, and only where the harness recorded it"
    for obstacle, number in sorted(sums.undivided.items()):
        yield f"the cost of {count(number, 'session')} is left out: it is recorded as a whole, {_OBSTACLES[obstacle]}"
    if totals["estimated_cost"] is not None:
        yield f"estimated_cost is in US dollars, at the prices of {prices.described()}; it is not a bill"
    if sums.unpriced and prices.any_source:
        names = sorted(model or "an unrecorded model" for model in sums.unpriced)
        named = ", ".join(names[:_MODELS_NAMED]) + (", and more" if len(names) > _MODELS_NAMED else "")
        requests = count(totals["unpriced_requests"], "request")
        yield f"estimated_cost leaves out {requests}, since no price is known for {named}; --prices FILE gives yours"
    elif sums.unpriced:
        yield "estimated_cost needs a price table: pip install genai-prices, or give your own with --prices FILE"
