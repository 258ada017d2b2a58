"""Which calls were risky, and who let them run? It states what was recorded, and accuses no one."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple, TypedDict

from ..base.secrets import mask
from ..base.text import count
from ..base.times import iso
from ..engines.risks.judging import Verdict, judge
from ..engines.risks.rules.rule import RISKS, SEVERITIES, Risk, Severity
from ..model.answer import Answer, Row
from ..model.events import NOT_SENT, Event
from ..model.rows import shortened
from ..model.scope import Page, Scope
from ..sessions.catalog import Catalog
from ..sessions.reading import Reading
from .calls import CallRow, Fate, Fates, Parents, Statuses, Width, asked
from .fields import Arg, Refs
from .question import question

UNSEEN = (
    "no finding is not a clean bill: the rules cannot see what a script, a build target, an alias or an MCP tool did, "
    "nor what a variable held"
)
_UNGUARDED = re.compile(
    r"bypass|yolo|danger|never|allow.?all|approve.?all|(?:auto|always).?approve|full.?access|run.?everything",
    re.IGNORECASE,
)
"""The words by which harnesses name a mode without approvals or without a sandbox."""
_SESSIONS_LISTED = 50


class Inspection(NamedTuple):
    refs: Refs = ()
    risks: Annotated[Sequence[str], Arg("only these risks", "--risk", "A,B", RISKS)] = ()
    severity: Annotated[str, Arg("only findings at least this severe", metavar="LEVEL", choices=SEVERITIES)] = "low"
    statuses: Statuses = ()
    width: Width = 200


class Quotation(TypedDict):
    text: str
    cite: Row


class RiskyCall(CallRow):
    risks: list[Risk]
    severity: Severity
    rules: list[str]
    evidence: str
    """The part of the command, or the path or address, that is risky."""
    prompt: Quotation | None
    """What the person had last typed."""


class _Audited(NamedTuple):
    rows: list[RiskyCall]
    calls: int
    half_read: int
    unguarded: Row | None


@question(Inspection, limit=10)
def audit(catalog: Catalog, request: Inspection, page: Page) -> Answer[RiskyCall]:
    """The risky calls, worst first: what was risky, whether it ran, who decided, and what the person had last asked.
    `unguarded` names the sessions that ran with approvals or the sandbox off."""
    sessions = catalog.select(request.refs)
    job = partial(_audit_session, request, catalog.scope, Parents(catalog, sessions))
    audited = [found for _, found in sorted(catalog.each(job, sessions), key=lambda pair: pair[0].ref)]
    rows = sorted((row for found in audited for row in found.rows), key=lambda row: row["time"] or "", reverse=True)
    rows.sort(key=lambda row: (SEVERITIES.index(row["severity"]), row["status"] == "rejected"))
    unguarded = [found.unguarded for found in audited if found.unguarded]
    unguarded.sort(key=lambda row: row["time"] or "", reverse=True)
    if half_read := sum(found.half_read for found in audited):
        catalog.notes.append(f"{count(half_read, 'command')} could be read only in part")
    catalog.notes.append(UNSEEN)
    risks, severities = Counter(risk for row in rows for risk in row["risks"]), Counter(r["severity"] for r in rows)
    extra = {
        "calls": sum(found.calls for found in audited),
        "counts": {risk: risks[risk] for risk in RISKS if risks[risk]},
        "severities": {severity: severities[severity] for severity in SEVERITIES if severities[severity]},
        "unguarded": unguarded[:_SESSIONS_LISTED],
        "unguarded_total": len(unguarded),
    }
    return Answer(page.cut(rows), len(rows), catalog.coverage(), page, extra)


def exceeds(answer: Answer[RiskyCall], limits: Sequence[str]) -> bool:
    """Whether any finding, on any page, has one of these risks, or at least one of these severities."""
    worst = min(map(SEVERITIES.index, answer.extra["severities"]), default=len(SEVERITIES))
    reached = {*answer.extra["counts"], *SEVERITIES[worst:], *(["any"] if answer.total else [])}
    return not reached.isdisjoint(limits)


def _audit_session(request: Inspection, scope: Scope, parents: Parents, reading: Reading) -> _Audited:
    ref, fates = reading.session.ref, Fates()
    typed: list[Event] = []
    risky: list[tuple[Event, Verdict, Fate, Event | None]] = []
    calls = half_read = 0
    unguarded: Row | None = None
    for event in reading:
        if event.kind in ("usage", "thinking"):  # most events are
            continue
        fate = fates.see(event)
        if event.kind == "prompt" and _was_heard(event):
            typed.append(event)
        if event.call is None and not _is_typed_command(event) or not scope.covers(event.time):
            continue
        verdict = _wanted(judge(event, reading.facts.cwd), request)
        calls, half_read = calls + 1, half_read + (not verdict.understood)
        if verdict.findings:
            risky.append((event, verdict, fate, _prompt_before(event, typed)))
        if event.call and (mode := event.call.permission_mode) and _UNGUARDED.search(mode):
            first = {"ref": ref, "permission_mode": mode, "time": iso(event.time), "calls": 0}
            unguarded = unguarded or first | {"cite": event.cite.as_json()}
            unguarded["calls"] += 1
    at_parent = parents.cover(reading)
    rows = [
        _row(event, verdict, fate, prompt, ref, request.width, scope.redact)
        for event, verdict, fate, prompt in risky
        if not (at_parent and fate.marks.inherited) and (not request.statuses or fate.status in request.statuses)
    ]
    return _Audited(rows, calls, half_read, unguarded)


def _was_heard(prompt: Event) -> bool:
    """Whether the person's own words reached the model."""
    return prompt.form != "choice" and prompt.status not in (*NOT_SENT, "local", "logged")


def _is_typed_command(event: Event) -> bool:
    """A line that the person ran through the harness's own shell."""
    return event.form == "command" and event.text.startswith("!") and event.status not in NOT_SENT


def _wanted(verdict: Verdict, request: Inspection) -> Verdict:
    if not verdict.findings:
        return verdict
    severe = SEVERITIES[: SEVERITIES.index(request.severity) + 1]
    findings = tuple(finding for finding in verdict.findings if finding.rule.severity in severe)
    asked_for = not request.risks or any(finding.rule.risk in request.risks for finding in findings)
    return verdict._replace(findings=findings if asked_for else ())


def _prompt_before(call: Event, typed: Sequence[Event]) -> Event | None:
    """Sub-agents' events can be read after the main thread's, so their prompt is found by its time."""
    if call.agent is None:
        return typed[-1] if typed else None
    return next((p for p in reversed(typed) if p.time and call.time and p.time <= call.time), None)


def quotation(event: Event | None, width: int, redact: bool) -> Quotation | None:
    return {"text": shortened(event.text, width, redact)["text"], "cite": event.cite.as_json()} if event else None


def _row(
    event: Event, verdict: Verdict, fate: Fate, prompt: Event | None, ref: str, width: int, redact: bool
) -> RiskyCall:
    rules, worst = [finding.rule for finding in verdict.findings], verdict.findings[0]
    evidence = mask(worst.target, worst.start, worst.end) if redact else worst.target[worst.start : worst.end]
    return {
        **asked(event, ref, width, redact),
        **fate.outcome(),
        "risks": list(dict.fromkeys(rule.risk for rule in rules)),
        "severity": worst.rule.severity,
        "rules": list(dict.fromkeys(rule.name for rule in rules)),
        "evidence": shortened(evidence, width, redact)["text"],
        "prompt": quotation(prompt, width, redact),
    }
