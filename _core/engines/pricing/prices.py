"""The prices of the models in one answer."""

import os
from collections.abc import Collection

from ...model.answer import Row
from ...sessions.parts import Tally
from . import rates
from .lookups import Lookups, look_up
from .own_file import OwnPrices, default_path


class Prices:
    def __init__(self, own_file: str | None, may_cache: bool) -> None:
        if own_file is None and os.path.lexists(default_path()):
            own_file = default_path()
        self._own = None if own_file is None else OwnPrices(own_file)
        self._may_cache = may_cache
        self._table: Lookups | None = None
        self._schedules: dict[str | None, rates.Schedule | None] = {}

    def look_up(self, models: Collection[str | None]) -> None:
        names = sorted(filter(None, models))
        self._table = look_up(names, self._may_cache)
        for name in names:
            own = self._own.schedule(name) if self._own else None
            self._schedules[name] = own or (self._table.schedule(name) if self._table else None)

    def is_flat(self, tally: Tally) -> bool:
        schedule = self._schedules.get(tally.model)
        return not schedule or rates.is_flat(schedule, tally)

    def cost(self, tally: Tally) -> float | None:
        """None if the model has no price, or no tokens are recorded."""
        schedule = self._schedules.get(tally.model)
        counted = tally.input is not None or tally.output is not None
        return rates.cost(schedule, tally) if schedule and counted else None

    @property
    def any_source(self) -> bool:
        return bool(self._own or self._table)

    def sources(self) -> Row:
        table = self._table
        return {
            "table": table and f"genai-prices {table.version}",
            "date": table and table.date,
            "file": self._own and self._own.path,
        }

    def described(self) -> str:
        parts = [self._own.path] if self._own else []
        if table := self._table:
            parts.append(f"genai-prices {table.version}" + (f" (last price change {table.date})" if table.date else ""))
        return ", and then of ".join(parts)
