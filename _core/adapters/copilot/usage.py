"""Tokens. New logs have a record for each request; older ones have running totals, written at each clean exit."""

from collections.abc import Iterator
from typing import Any

from ...model.events import Event, Usage
from ..kit.values import integer, name, obj

_KEYS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


def counted(tokens: dict[str, Any], model: str | None = None) -> Usage:
    """`inputTokens` includes the cached ones. `cost` is a multiplier of premium requests, not money."""
    total, output, read, written = (integer(tokens.get(key)) for key in _KEYS)
    fresh = None if total is None else max(total - (read or 0) - (written or 0), 0)
    return Usage(fresh, output, read, written, model=name(tokens.get("model")) or model)


class Ledger:
    """Counts each token once, from the best source that each run of the program left."""

    def __init__(self) -> None:
        self._itemised = False
        self._held: list[Event] = []
        self._totals: dict[str, list[int]] = {}

    def request(self, event: Event) -> Event:
        self._itemised = True
        self._held = [held for held in self._held if held.usage and held.usage.input is not None]
        return event

    def reply(self, event: Event) -> None:
        """A reply's output count, which matters only if its run has neither request records nor a total."""
        if not self._itemised:
            self._held.append(event)

    def compaction(self, event: Event) -> None:
        """It has no request record, but is part of the total."""
        self._held.append(event)

    def growth(self, metrics: dict[str, Any]) -> list[Usage]:
        """What a total adds. It carries over resumes and forks; one that has fallen was started afresh."""
        added = []
        for model, entry in metrics.items():
            now = [integer(obj(obj(entry).get("usage")).get(key)) or 0 for key in _KEYS]
            last, self._totals[model] = self._totals.get(model, [0] * 4), now
            grown = [after - before for after, before in zip(now, last, strict=True)]
            if any(grown) and not self._itemised:
                added.append(counted(dict(zip(_KEYS, now if min(grown) < 0 else grown, strict=True)), model))
        if added:
            self._held.clear()
        return added

    def end_run(self) -> Iterator[Event]:
        held, self._held = self._held, []
        yield from held
