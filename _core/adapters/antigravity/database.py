"""conversations/<id>.db: protobuf with no published schema. Its steps are given the transcript's shape."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...base import paths
from ...base.times import epoch
from ...containers.protobuf import Message, strings
from ...model.events import Usage
from ...model.evidence import Cite, Record
from ..kit.context import Context
from ..kit.values import decoded, integer

BARE = "$bare"
"""Set on a step from the database, whose prompt has no wrapper."""
_TYPES = {
    14: "USER_INPUT",
    15: "PLANNER_RESPONSE",
    23: "CHECKPOINT",
    90: "EPHEMERAL_MESSAGE",
    98: "CONVERSATION_HISTORY",
}
_METADATA, _DONE, _BY_THE_USER = 5, 3, 4


class Request(NamedTuple):
    usage: Usage
    id: str | None
    time: float | None
    cite: Cite


class Trajectory:
    """What one database holds. It is empty if there is none, or it cannot be read."""

    def __init__(self, path: str | None, context: Context) -> None:
        self.steps: dict[int, Record] = {}
        self.requests: dict[str, Request] = {}
        self.cwd: str | None = None
        self.model: str | None = None
        self._context = context
        database = context.database(path) if path else None
        if database is None:
            return
        if not {"idx", "step_type", "status", "step_payload"} <= database.columns("steps"):
            context.gap(database.path, "it has no steps table of a known shape")
            return
        for row in database.rows("SELECT idx, step_type, status, step_payload FROM steps ORDER BY idx"):
            cite = database.cite("steps", "idx", row["idx"], "step_payload", row["step_payload"])
            self._step(dict(row), cite)
        for row in database.rows("SELECT idx, data FROM gen_metadata") if "gen_metadata" in database.tables else ():
            cite = database.cite("gen_metadata", "idx", row["idx"], "data", row["data"])
            generation = self._message(row["data"], cite).message(1)
            self.model = generation.text(19) or generation.text(21) or self.model
            self._request(generation.message(4), self.model, epoch(generation.integer(9, 4, 1)), cite)
        if "trajectory_metadata_blob" in database.tables:
            for (raw,) in database.rows("SELECT data FROM trajectory_metadata_blob"):
                self.cwd = self.cwd or paths.from_uri(Message(raw if isinstance(raw, bytes) else b"").text(1, 1))

    def _message(self, raw: Any, cite: Cite) -> Message:
        message = Message(raw if isinstance(raw, bytes) else b"")
        if not message.whole or not isinstance(raw, bytes):
            self._context.gap(cite, "a row is not a whole protobuf message", "damaged")
        return message

    def _step(self, row: dict[str, Any], cite: Cite) -> None:
        payload = self._message(row["step_payload"], cite)
        time, kind = epoch(payload.integer(_METADATA, 1, 1)), _TYPES.get(row["step_type"], f"step {row['step_type']!r}")
        self._request(payload.message(_METADATA, 9), None, time, cite)
        step: dict[str, Any] = {
            "type": kind,
            "created_at": time,
            "status": "DONE" if row["status"] == _DONE else "UNFINISHED",
            BARE: True,
        }
        if kind == "USER_INPUT":
            step["source"] = "USER_EXPLICIT" if payload.integer(_METADATA, 3) in (_BY_THE_USER, None) else "SYSTEM"
            step["content"] = payload.text(19, 2)
        elif kind == "PLANNER_RESPONSE":
            step.update(content=payload.text(20, 1), thinking=payload.text(20, 3), tool_calls=list(_calls(payload)))
        elif kind == "CHECKPOINT":
            step["title"] = payload.text(30, 4)
        else:
            bodies = (value for field, value in payload.fields if field != _METADATA and isinstance(value, bytes))
            step["content"] = "\n".join(dict.fromkeys(text for body in bodies for text in strings(body)))
        if (index := integer(row["idx"])) is not None:
            self.steps[index] = Record(step, cite)

    def _request(self, counts: Message, model: str | None, time: float | None, cite: Cite) -> None:
        """A step repeats its request's counts. A checkpoint's are only in its step, and no step names the model."""
        tokens = [counts.integer(field) or 0 for field in (2, 3, 5, 4)]  # a zero is left out on the wire
        if any(tokens):
            id = counts.text(11) or None
            usage = Usage(tokens[0], tokens[1], tokens[2], tokens[3], model=model)
            self.requests[id or str(tokens)] = Request(usage, id, time, cite)


def _calls(payload: Message) -> Iterator[dict[str, Any]]:
    """The field that holds calls is not confirmed, so a call is known by its shape: an id, a name, JSON arguments."""
    for _, value in payload.message(20).fields:
        call = Message(value if isinstance(value, bytes) else b"")
        if call.whole and call.text(2).isidentifier() and isinstance(arguments := decoded(call.text(3)), dict):
            yield {"name": call.text(2), "args": arguments}
