"""Which of a thread's records were copied from its parent."""

import re

from ..kit.fields import Fields
from .authorship import PASSTHROUGH

_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7[-0-9a-f]{21}\Z)").match
_PAUSE = 1.0


class Copies:
    """A fork or sub-agent that has no `history_base` starts with a copy of its parent's records, under new timestamps.

    The header may say where the copy ends. Otherwise the turn ids do, since a UUIDv7 begins with its time; and failing
    those, the first pause does, since the copy is written in one go.
    """

    def __init__(self, header: Fields) -> None:
        self._born = match[0] if (match := _UUID7(header.string("id"))) else None
        self._own_from = header.integer("subagent_history_start_ordinal")
        self._dated = False
        self._time: float | None = None
        self.inside = False
        """Whether the current record is a copy."""
        self.possible = bool(self._own_from or header.get("forked_from_id") and not header.get("history_base"))
        """Whether the next one may be."""

    def see(self, payload: Fields, ordinal: int | None, time: float | None) -> None:
        turn = _UUID7(payload.string("turn_id") or payload.string(f"{PASSTHROUGH}.turn_id"))
        paused = time is not None and self._time is not None and time - self._time > _PAUSE
        self._time = time
        if self._own_from is not None and ordinal is not None:
            self.inside = self.possible = ordinal < self._own_from
        elif turn and self._born:
            self._dated = True
            self.inside = self.possible = turn[0] < self._born
        elif paused and not self._dated:
            self.inside = self.possible = False
