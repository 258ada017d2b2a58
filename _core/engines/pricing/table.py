"""Prices from the genai-prices package, which is an extra. Only its bundled table is used, never the network."""

import calendar
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from typing import Any

import genai_prices
from genai_prices import data_snapshot, types

from .rates import KINDS, Period, Schedule, completed


def version() -> str:
    return str(genai_prices.__version__)


def latest_change() -> str | None:
    """The table states no date of its own. This is the last day on which one of its prices began to hold."""
    models = (model for provider in data_snapshot.get_snapshot().providers for model in provider.models)
    days = (getattr(constraint, "start_date", None) for model in models for constraint, _ in _conditions(model))
    return max((day.isoformat() for day in days if day and day <= date.today()), default=None)


def schedule(model: str) -> Schedule | None:
    for provider, name in _spellings(model.strip().lower()):
        try:
            _, found = data_snapshot.get_snapshot().find_provider_model(name, None, provider, None)
        except LookupError:
            continue
        return [_period(constraint, prices) for constraint, prices in _conditions(found)]
    return None


def _spellings(model: str) -> Iterator[tuple[str | None, str]]:
    """Harnesses write provider/model, or add a mark such as [1m]. Only what names the same model is tried."""
    model = re.sub(r"\[\w+\]$", "", model)
    provider, slash, name = model.partition("/")
    if slash:
        yield provider, name
    yield None, model.rpartition("/")[2]


def _conditions(model: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(model.prices, types.ModelPrice):
        return [(None, model.prices)]
    return [(each.constraint, each.prices) for each in model.prices]


def _period(constraint: Any, prices: Any) -> Period:
    given = {kind: price for kind in KINDS if (price := getattr(prices, f"{kind}_mtok", None)) is not None}
    starts = sorted({0, *(tier.start for price in given.values() for tier in getattr(price, "tiers", ()))})
    bands = [(start, completed({kind: _rate(price, start) for kind, price in given.items()})) for start in starts]
    if isinstance(constraint, types.StartDateConstraint):
        return Period(bands, since=calendar.timegm(constraint.start_date.timetuple()))
    if isinstance(constraint, types.TimeOfDateConstraint):
        return Period(bands, hours=(_seconds(constraint.start_time), _seconds(constraint.end_time)))
    return Period(bands)


def _rate(price: Any, above: int) -> float:
    if not isinstance(price, types.TieredPrices):
        return float(price)
    return float(next((tier.price for tier in reversed(price.tiers) if above >= tier.start), price.base))


def _seconds(moment: time) -> int:
    return int(datetime.combine(date(1970, 1, 1), moment, moment.tzinfo or UTC).timestamp())
