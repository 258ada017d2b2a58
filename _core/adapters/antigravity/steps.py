"""A conversation's steps in order, each from the best of the three places that may hold it."""

import json
import re
from typing import Any, NamedTuple

from ...model.evidence import Record
from ..kit.context import Context
from ..kit.values import integer, items, obj, objects, string
from .database import Trajectory
from .layout import CLIPPED, Conversation

_OPENING = re.compile(r"^<USER_REQUEST>\n?", re.MULTILINE)
_CLOSING = "</USER_REQUEST>"
_SPOKEN = ("USER_INPUT", "PLANNER_RESPONSE")


class Step(NamedTuple):
    place: int
    record: Record
    abandoned: bool = False


def ordered(conversation: Conversation, trajectory: Trajectory, context: Context) -> list[Step]:
    steps: list[Step] = []
    for path in conversation.transcripts:
        # The full transcript is newer than the clipped one, so in an old conversation it may start late.
        first = min((step.place for step in steps), default=None)
        if first is None or first > 1:
            steps = [step for step in _transcript(path, context) if first is None or step.place < first] + steps
    steps = [_unclipped(step, trajectory) for step in steps]
    known = {step.place for step in steps}
    last = max(known, default=-1)
    missing = (
        Step(place, record)
        for place, record in trajectory.steps.items()
        if place > last or place not in known and record.data["type"] in _SPOKEN
    )
    for step in missing:
        steps.insert(_position(steps, step.place), step)
    return steps


def first_request(conversation: Conversation, context: Context) -> str:
    """Of a transcript only the start is read, unless that is clipped. Damage is reported when its session is read."""
    stored = (record for path in conversation.transcripts for record in context.jsonl(path))
    first = next((data for data, _ in stored if data.get("type") == "USER_INPUT"), {})
    if not first or first.get("step_index") or first.get("truncated_fields"):
        found = ordered(conversation, Trajectory(conversation.database, context), context)
        first = next((step.record.data for step in found if step.record.data.get("type") == "USER_INPUT"), {})
    return unwrapped(string(first.get("content")))[0]


def unwrapped(content: str) -> tuple[str, str]:
    """The request, and what lies around it. The request may quote its own tags, and a clipped one may not close."""
    opening = _OPENING.search(content)
    if opening is None:
        return content, ""
    before, rest = content[: opening.start()], content[opening.end() :]
    ends = (rest.rfind(f"{_CLOSING}\n<ADDITIONAL_METADATA>"), rest.rfind(_CLOSING), len(rest))
    end = next(end for end in ends if end >= 0)
    return rest[:end].removesuffix("\n"), f"{before}\n{rest[end + len(_CLOSING) :]}".strip()


def _position(steps: list[Step], place: int) -> int:
    at = len(steps)
    while at and steps[at - 1].place > place:
        at -= 1
    return at


def _transcript(path: str, context: Context) -> list[Step]:
    """Lines are out of order. A step written again replaces itself; a new prompt at a used index is a rewind."""
    settled: list[Step] = []
    current: dict[int, list[Record]] = {}
    place = -1
    for record in context.jsonl(path, lambda data: "step_index" in data):
        data = record.data
        stated = integer(data.get("step_index"))
        place = max(place, 0) if stated is None else stated
        if path.endswith(CLIPPED):
            data["tool_calls"] = [_decoded_call(call) for call in objects(data.get("tool_calls"))]
        here = current.get(place, []) if stated is not None else []
        if here and _identity(here[-1].data) == _identity(data):
            here[-1] = record
            continue
        if here and data.get("type") == "USER_INPUT":
            settled += (Step(at, old, at >= place) for at in sorted(current) for old in current[at])
            settled = [step._replace(abandoned=step.abandoned or step.place >= place) for step in settled]
            current = {}
        current.setdefault(place, []).append(record)
    return settled + [Step(at, record) for at in sorted(current) for record in current[at]]


def _identity(data: dict[str, Any]) -> tuple[Any, ...]:
    return data.get("type"), data.get("created_at"), data.get("type") == "USER_INPUT" and data.get("content")


def _decoded_call(call: dict[str, Any]) -> dict[str, Any]:
    """In the clipped transcript each argument is JSON text. One that was cut may no longer parse."""
    arguments = obj(call.get("args")).copy()
    for key, value in arguments.items():
        try:
            arguments[key] = json.loads(value, strict=False)
        except (TypeError, ValueError, RecursionError):
            continue
    return {**call, "args": arguments}


def _unclipped(step: Step, trajectory: Trajectory) -> Step:
    data, whole = step.record.data, trajectory.steps.get(step.place)
    clipped = list(map(string, items(data.get("truncated_fields"))))
    if step.abandoned or not clipped or not whole or data.get("type") not in _SPOKEN:
        return step
    held = all(whole.data.get(field) for field in (*clipped, "tool_calls") if data.get(field))
    return step._replace(record=whole) if held and whole.data["type"] == data["type"] else step
