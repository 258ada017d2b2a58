"""The lines under every text answer: what was cut, what was read, and what was not."""

from collections.abc import Iterator, Sequence

from ..base.text import count, unbroken
from ..model.answer import Answer, Coverage
from ..model.evidence import STANDING_CODES, Problem

_WARNINGS_SHOWN = 4
_PLACES_SHOWN = 12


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
        yield f"# {unbroken(line)}"
    codes = sorted({problem.code for problem in coverage.problems if problem.gap})
    if not answer.total and codes and set(codes) <= set(STANDING_CODES):
        yield f"# If those places cannot hold what you seek, accept them with --accept-gap {','.join(codes)}."


def verdict(coverage: Coverage) -> str:
    """What an empty answer means."""
    if coverage.looked:
        return "No sessions were found. Give another home, a store's root or an archive with --home."
    if not coverage.sessions and (coverage.filtered_out or coverage.excluded):
        return "The filters selected no session, so nothing was looked at. Widen them."
    if coverage.inconclusive:
        return "Nothing to show, but absence is not shown: see the notes."
    if coverage.complete:
        return "Nothing found, and everything in scope was read."
    return "Nothing found, but part of the scope could not be read, so absence is not shown."


def describe(coverage: Coverage) -> Iterator[str]:
    if coverage.looked:
        yield f"Looked in: {_some(coverage.looked)}"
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
    kinds = _alike(coverage.problems)
    for first, *others in kinds[:_WARNINGS_SHOWN]:
        more = f" (likewise in {count(len(others), 'other place')})" if others else ""
        yield f"{'Unread' if first.gap else 'Warning'}: {located(first)}{more}"
    if left := sum(map(len, kinds[_WARNINGS_SHOWN:])):
        yield f"{count(left, 'more warning')}: see --json or doctor.py."


def _some(places: Sequence[str]) -> str:
    more = f", and {len(places) - _PLACES_SHOWN} more that --json lists" if len(places) > _PLACES_SHOWN else ""
    return ", ".join(places[:_PLACES_SHOWN]) + more


def _alike(problems: Sequence[Problem]) -> list[list[Problem]]:
    """Problems that differ only in their place are named once."""
    groups: dict[tuple[bool, str], list[Problem]] = {}
    for problem in problems:
        groups.setdefault((problem.gap, problem.problem), []).append(problem)
    return list(groups.values())


def located(problem: Problem) -> str:
    line = f":{problem.line}" if problem.line else ""
    span = (
        f" (bytes {problem.offset}-{problem.offset + problem.length})"
        if problem.offset is not None and problem.length
        else ""
    )
    return f"{problem.path}{line}{span}: {problem.problem}" if problem.path else problem.problem
