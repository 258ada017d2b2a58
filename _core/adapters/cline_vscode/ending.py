"""How a task ended, by the last thing that its panel showed."""

from typing import NamedTuple

from ...model.evidence import Cite, Record
from ..kit.failures import failure_ending
from ..kit.fields import Fields, fields

CALLS = ("tool", "command", "use_mcp_server", "browser_action_launch", "browser_action", "use_subagents", "new_task")
CHECKPOINTS = ("checkpoint_created", "checkpoint_saved")
ERRORS = ("api_req_failed", "error_retry", "api_req_retry_delayed")
REWINDS = ("deleted_api_reqs", "api_req_deleted")
REOPENINGS = ("resume_task", "resume_completed_task")
_BOOKKEEPING = (*REOPENINGS, *CHECKPOINTS, *REWINDS, "task_progress", "api_req_finished")


class Shown(NamedTuple):
    """One message of the panel."""

    label: str
    r: Fields
    payload: Fields
    """The JSON that its text holds."""
    cite: Cite


def shown(record: Record) -> Shown:
    r = Fields(record.data)
    return Shown(r.string("ask" if r.get("type") == "ask" else "say"), r, fields(r.get("text")), record.cite)


def failure(request: Shown) -> str:
    """Why a request was cut short, if it was."""
    return request.payload.string("streamingFailedMessage") or request.payload.string("cancelReason")


def verdict(panel: list[Shown]) -> tuple[str, str, Shown] | None:
    """The ending, the reason and the deciding message."""
    telling = [message for message in panel if message.label not in _BOOKKEEPING]
    if len(telling) < 2:
        return None
    label, r, payload, _ = last = telling[-1]
    whole = not r.get("partial")
    if label == "user_feedback" or payload.get("selected"):
        return "unanswered", "the last prompt has no recorded reply", last
    is_plan = label == "plan_mode_respond" and not payload.get("options")
    if whole and (label == "completion_result" or is_plan or payload.get("tool") == "finishTask"):
        return "done", "the model's reply ends the last turn", last
    request = next((message for message in reversed(telling) if message.label == "api_req_started"), None)
    if request and request.payload.get("cancelReason") == "user_cancelled":
        return "interrupted", "the request's cancelReason is user_cancelled", request
    if label in ERRORS:
        return failure_ending(r.string("text")), "the last model request failed", last
    if request and failure(request):
        return failure_ending(failure(request)), "the last model request failed", request
    if label == "api_req_started":
        return "unanswered", "the last request has no recorded reply", last
    if whole and r.get("type") == "ask" and label != "command_output":
        return "awaiting_user", f"the panel is waiting for an answer to {label}", last
    if whole and (label in CALLS or label == "command_output"):
        return "stuck_on_tool", "the last tool call has no recorded end", last
    return "unknown", "the panel stops in the middle of a turn", last
