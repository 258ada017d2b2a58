"""Verdicts as a table, and what they do and do not cover."""

from collections.abc import Iterator

from ..model.answer import Answer
from .table import place, table


def verdicts(answer: Answer) -> Iterator[str]:
    rows = ((r["ref"], r["status"], r["at"], r["cite"] and place(r["cite"]), r["detail"]) for r in answer.results)
    return table(("ref", "status", "at", "cite", "detail"), rows)


def totals(answer: Answer) -> Iterator[str]:
    extra = answer.extra
    tally = ", ".join(f"{status} {number:,}" for status, number in extra["counts"].items())
    yield f"{'Passed' if extra['passed'] else 'FAILED'}: {tally}."
    if extra["checked"]:
        yield "Checked: " + ", ".join(f"{key} ({number:,})" for key, number in extra["checked"].items()) + "."
    if extra["unchecked"]:
        yield f"Not checked, in some rows or all: {', '.join(extra['unchecked'])}."
    if extra["counts"].get("unchecked"):
        yield "The unchecked rows can be checked only where their sessions' stores are."
    if extra["passed"]:
        yield "A hash shows that bytes have not changed since it was taken, not who wrote them."
