"""What the readers of each kind of record share while they go through one transcript."""

from ...model.events import Event, FileOp, Marks
from ...model.evidence import Record
from ..kit.context import Context
from ..kit.pieces import Piece
from ..kit.project_sides import Spill
from .queue import Queue
from .turns import Turns


class Thread:
    def __init__(self, context: Context, own_id: str, agent: str | None) -> None:
        self.context, self.facts, self.own_id = context, context.facts, own_id
        self.spills: dict[str, Spill] = {}
        """By file name."""
        self.agent_calls: dict[str, str | None] = {}
        """The call that started each sub-agent that a result names."""
        self._agent = agent
        self._marks = Marks()
        self._turns = Turns(self.facts, own_id, self._marks, main=agent is None)
        self._queue = Queue()
        self._calls: dict[str | None, tuple[str | None, tuple[FileOp, ...]]] = {}
        self._time: float | None = None

    def _event(self, piece: Piece, record: Record, id: str | None = None) -> Event:
        return Event(
            piece.kind, piece.text, self._time, record.cite, form=piece.form, why=piece.why or None,
            status=piece.status, agent=self._agent, marks=self._marks, id=id,
        )  # fmt: skip
