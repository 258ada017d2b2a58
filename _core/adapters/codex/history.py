"""Which of a thread's turns were copied from its parent, and which were taken back."""

import re
from typing import Any

from ...model.events import Marks
from ..kit.values import integer, obj, string
from .authorship import PASSTHROUGH

_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7[-0-9a-f]{21}\Z)").match
_PAUSE = 1.0


class History:
    """Gives each turn its marks.

    A fork or sub-agent that has no `history_base` starts with a copy of its parent's records, under new timestamps.
    The header may say where the copy ends. Otherwise the turn ids do, since a UUIDv7 begins with its time; and failing
    those, the first pause does, since the copy is written in one go.
    """

    def __init__(self, thread_id: str) -> None:
        self.marks = Marks()
        self._born = match[0] if (match := _UUID7(thread_id)) else None
        self._turns: list[tuple[int | None, Marks, bool]] = []
        self._derived = False
        self._own_from: int | None = None
        self._dated = False
        self._time: float | None = None

    @property
    def undecided(self) -> bool:
        """Whether the next record may still be a copy."""
        return self._derived or self.marks.inherited

    def begin(self, meta: dict[str, Any]) -> None:
        self._own_from = integer(meta.get("subagent_history_start_ordinal"))
        self._derived = bool(self._own_from or meta.get("forked_from_id") and not meta.get("history_base"))

    def copy_begins(self) -> None:
        """Another thread's header was met."""
        if not self._turns:
            self._derived = True
            self._inherit(True)

    def see(self, payload: dict[str, Any], ordinal: int | None, time: float | None) -> None:
        if not self.undecided:
            return
        turn = _UUID7(string(payload.get("turn_id")) or string(obj(payload.get(PASSTHROUGH)).get("turn_id")))
        paused = time is not None and self._time is not None and time - self._time > _PAUSE
        self._time = time
        if self._own_from is not None and ordinal is not None:
            self._inherit(ordinal < self._own_from)
        elif turn and self._born:
            self._dated = True
            self._inherit(turn[0] < self._born)
        elif paused and not self._dated:
            self._inherit(False)

    def _inherit(self, inherited: bool) -> None:
        self._derived = inherited
        if inherited != self.marks.inherited:
            self.marks = Marks(inherited)

    def open_turn(self, ordinal: int | None, counted: bool) -> None:
        """A shell line is not `counted` among the turns of a rollback."""
        self.marks = Marks(self.marks.inherited)
        self._turns.append((ordinal, self.marks, counted))

    def cut(self, start: int) -> bool:
        """Abandon the turns from an ordinal on. Gives whether there were any."""
        kept = sum(ordinal is None or ordinal < start for ordinal, _, _ in self._turns)
        return self._abandon(kept)

    def roll_back(self, turns: int) -> None:
        starts = [index for index, (_, _, counted) in enumerate(self._turns) if counted]
        if turns > 0 and starts:
            self._abandon(starts[-turns:][0])

    def _abandon(self, kept: int) -> bool:
        dropped, self._turns = self._turns[kept:], self._turns[:kept]
        for _, marks, _ in dropped:
            marks.abandoned = True
        self.marks = Marks(self.marks.inherited)
        return bool(dropped)
