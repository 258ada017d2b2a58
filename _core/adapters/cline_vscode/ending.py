"""How a task ended, by the last thing that its panel showed."""

from collections.abc import Iterator

from ...base.times import epoch
from ...model.events import Event
from ...model.evidence import Record
from ..kit.failures import failure_ending
from ..kit.values import string
from .panel import BOOKKEEPING, CALLS, ERRORS, cancellation, label_of, payload_of


def verdict(shown: list[Record]) -> Iterator[Event]:
    telling = [record for record in shown if label_of(record) not in (*BOOKKEEPING, "deleted_api_reqs")]
    if len(telling) > 1:
        ending, why, record = _judge(telling)
        yield Event("turn_end", "", epoch(record.data.get("ts")), record.cite, status=ending, why=why)


def _judge(telling: list[Record]) -> tuple[str, str, Record]:
    last = telling[-1]
    label, whole, payload = label_of(last), not last.data.get("partial"), payload_of(last)
    if label == "user_feedback" or payload.get("selected"):
        return "unanswered", "the last prompt has no recorded reply", last
    if whole and (label == "completion_result" or label == "plan_mode_respond" and not payload.get("options")):
        return "done", "the model's reply ends the last turn", last
    request = next((record for record in reversed(telling) if label_of(record) == "api_req_started"), None)
    cut = cancellation(request) if request else None
    if request and cut and (cut.kind == "interrupt" or label not in ERRORS):
        return cut.status or "interrupted", cut.why or "the last model request failed", request
    if label in ERRORS:
        return failure_ending(string(last.data.get("text"))), "the last model request failed", last
    if label == "api_req_started":
        return "unanswered", "the last request has no recorded reply", last
    if whole and last.data.get("type") == "ask" and label != "command_output":
        return "awaiting_user", f"the panel is waiting for an answer to {label}", last
    if whole and (label in CALLS or label == "command_output"):
        return "stuck_on_tool", "the last tool call has no recorded end", last
    return "unknown", "the panel stops in the middle of a turn", last
