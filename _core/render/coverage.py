"""The lines under every text answer: what was cut, what was read, and what was not."""

from collections.abc import Iterator

from ..base.text import count, one_line
from ..model.answer import Answer, Coverage
from ..model.evidence import Problem

_WARNINGS_SHOWN = 6


def footer(answer: Answer) -> Iterator[str]:
    coverage = answer.coverage
    if not answer.total:
        yield f"# {verdict(coverage)}"
    elif not answer.results and answer.page.offset:
        yield f"# --offset {answer.page.offset} is past the last of {count(answer.total, 'result')}."
    elif answer.results and len(answer.results) < answer.total:
        shown = f"{answer.page.offset + 1}-{answer.page.offset + len(answer.results)} of {answer.total:,}"
        more = f"; next: --offset {answer.next_offset}; all: --limit 0" if answer.next_offset else ""
        yield f"# Showing {shown}{more}"
    for line in describe(coverage):
        yield f"# {one_line(line)}"


def verdict(coverage: Coverage) -> str:
    """What an empty answer means."""
    if coverage.looked:
        return "No sessions were found. Give another home, a store's root or an archive with --home."
    if not coverage.sessions and (coverage.filtered_out or coverage.excluded):
        return "The filters selected no session, so nothing was looked at. Widen them."
    if coverage.vacuous:
        return "Nothing to show, but absence is not shown: see the notes."
    if coverage.complete:
        return "Nothing found, and everything in scope was read."
    return "Nothing found, but part of the scope could not be read, so absence is not shown."


def describe(coverage: Coverage) -> Iterator[str]:
    if coverage.looked:
        yield f"Looked in: {', '.join(coverage.looked)}"
    elif coverage.sources:
        harnesses = list(dict.fromkeys(source["harness"] for source in coverage.sources))
        named = ", ".join(harnesses) if len(harnesses) <= 6 else f"{len(harnesses)} harnesses"
        state = "complete" if coverage.complete else "INCOMPLETE"
        stores = count(len(coverage.sources), "store")
        yield f"Coverage {state}: {count(coverage.sessions, 'session')} in scope, from {stores} ({named})."
        if coverage.skimmed:
            yield "Routine records were skimmed; --thorough checks each one for damage."
    if coverage.filters:
        yield f"Filters: {'; '.join(coverage.filters)}. They left out {count(coverage.filtered_out, 'session')}."
    for entry in coverage.excluded:
        yield f"Left out {entry['ref']}: {entry['why']}."
    for note in coverage.notes:
        yield f"Note: {note}."
    for problem in coverage.problems[:_WARNINGS_SHOWN]:
        yield f"{'Unread' if problem.gap else 'Warning'}: {located(problem)}"
    if len(coverage.problems) > _WARNINGS_SHOWN:
        yield f"{len(coverage.problems) - _WARNINGS_SHOWN} more warnings: see --json or doctor.py."


def located(problem: Problem) -> str:
    line = f":{problem.line}" if problem.line else ""
    span = (
        f" (bytes {problem.offset}-{problem.offset + problem.length})"
        if problem.offset is not None and problem.length
        else ""
    )
    return f"{problem.path}{line}{span}: {problem.problem}" if problem.path else problem.problem
