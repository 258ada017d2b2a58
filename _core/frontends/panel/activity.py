"""The pages of what ran: every session on one clock, and the risky calls."""

from typing import get_args

from ...engines.risks.rules.rule import RISKS, SEVERITIES
from ...questions.audit import Inspection, audit
from ...questions.calls import ACTIONS, STATUSES
from ...questions.timeline import Kind, Stretch, timeline
from .visit import Shown, Visit

CHOICES = {"kinds": get_args(Kind), "actions": ACTIONS, "statuses": STATUSES, "risks": RISKS, "severity": SEVERITIES}
_ENTRIES, _FINDINGS = 100, 25
_WIDTH = 400


def happenings(visit: Visit) -> Shown:
    if _waits(visit):
        return Shown("activity", {"answer": None})
    request = visit.request(Stretch, refs=visit.refs(), order=visit.text("order") or "newest", width=_WIDTH)
    return Shown("activity", {"answer": timeline(visit.scope(), request, visit.page(_ENTRIES))})


def findings(visit: Visit) -> Shown:
    if _waits(visit):
        return Shown("audit", {"answer": None})
    request = visit.request(Inspection, refs=visit.refs(), width=_WIDTH)
    return Shown("audit", {"answer": audit(visit.scope(), request, visit.page(_FINDINGS))})


def _waits(visit: Visit) -> bool:
    """Both pages parse every session in scope, so a large history waits for a time window."""
    return not any(map(visit.text, ("ref", "since", "until", "all"))) and visit.is_large()
