"""Risky calls, and last test runs, as text."""

from collections.abc import Iterator

from ..base.text import brief, count, unbroken
from ..base.times import local, zone
from ..model.answer import Answer, Row
from .quoting import bracketed, flags, quoted
from .table import place

_OUTCOMES = {
    "ok": "ran",
    "error": "failed",
    "rejected": "was refused",
    "interrupted": "was stopped",
    "unresolved": "has no recorded result",
    "unknown": "has an unrecorded outcome",
}
_DECIDERS = {"person": "the person", "rule": "a rule", "mode": "the permission mode", "hook": "a hook"}
_UNGUARDED_SHOWN = 3
_FILES_SHOWN = 8


def findings(answer: Answer) -> Iterator[str]:
    extra = answer.extra
    if answer.total:
        kinds = ", ".join(f"{number:,} {risk}" for risk, number in extra["counts"].items())
        yield f"{answer.total:,} of {count(extra['calls'], 'call')} look risky: {kinds}."
        yield f"Worst first; times in {zone()}."
    elif extra["calls"]:
        yield f"No finding in {count(extra['calls'], 'call')}."
    for row in answer.results:
        yield from ("", unbroken(f"{row['severity'].upper()} {', '.join(row['risks'])}: {_heading(row)}"))
        yield from quoted(row["evidence"])
        if row["prompt"] and row["action"]:
            yield f"  Last asked: {brief(row['prompt']['text'], 100)}"
        yield "  " + unbroken(place(row["cite"]))
    if total := extra["unguarded_total"]:
        yield from ("", f"{count(total, 'session')} ran with approvals or the sandbox off:")
        for row in extra["unguarded"][:_UNGUARDED_SHOWN]:
            yield "  " + unbroken(f"{row['ref']} {row['permission_mode']}, {count(row['calls'], 'call')}")
        if total > _UNGUARDED_SHOWN:
            yield "  --json lists more."


def _heading(row: Row) -> str:
    marks = flags(row) + ([f"sub-agent {row['agent']}"] if row["agent"] else [])
    return f"{what_happened(row)}{bracketed(marks)} ({row['ref']}, {local(row['time'])})"


def what_happened(row: Row) -> str:
    """Whether a call ran and who decided, claiming no more than is recorded."""
    if not row["action"]:
        return "the person typed this command"
    outcome = "is waiting for approval" if row["awaiting_approval"] else _OUTCOMES[row["status"]]
    code = "" if row["exit_code"] is None else f" (exit code {row['exit_code']})"
    decider = f"decided by {_DECIDERS[row['decided_by']]}" if row["decided_by"] else "who decided is not recorded"
    mode = f"; mode {row['permission_mode']}" if row["permission_mode"] else ""
    return f"{row['tool']} {outcome}{code}; {decider}{mode}"


def tests(answer: Answer) -> Iterator[str]:
    for row in answer.results:
        code = "no exit code is recorded" if row["exit_code"] is None else f"exit code {row['exit_code']}"
        yield unbroken(f"{row['ref']}: last test command at {local(row['time'])} {zone()}{bracketed(flags(row))}")
        yield from quoted(row["targets"][0])
        yield f"  It {_OUTCOMES[row['status']]}; {code}."
        if not row["own_exit_code"]:
            yield "  That is the outcome of the whole line, which can succeed although the tests fail: read the output."
        yield from quoted(row["output"]["text"] if row["output"] else "")
        yield f"  Files changed after it: {row['changed_after_total']:,}"
        for file in row["changed_after"][:_FILES_SHOWN]:
            yield "    " + unbroken(file["path"] + (" (inferred from a command)" if file["inferred"] else ""))
        yield from ("  " + unbroken(place(row["cite"])), "")
