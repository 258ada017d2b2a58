"""Masking a whole answer, and saying what was masked."""

from collections import Counter

from ..base.secrets import mask_all
from ..model.answer import Answer, Coverage


def redacted(answer: Answer) -> Answer:
    """The answer with secrets masked, and a top-level `redacted` that counts the masks by kind."""
    counts: Counter[str] = Counter()
    extra = {key: value for key, value in answer.extra.items() if key != "redacted"}
    results, extra = mask_all(answer.results, counts), mask_all(extra, counts)
    coverage = _masked(answer.coverage, counts)
    if "redacted" not in answer.extra:
        coverage = coverage._replace(notes=[*coverage.notes, _note(counts)])
    return answer._replace(results=results, extra={**extra, "redacted": dict(counts)}, coverage=coverage)


def _masked(coverage: Coverage, counts: Counter[str]) -> Coverage:
    """A warning or a note can quote a record, or the error that it caused."""
    problems = [problem._replace(problem=mask_all(problem.problem, counts)) for problem in coverage.problems]
    return coverage._replace(problems=problems, notes=mask_all(list(coverage.notes), counts))


def _note(counts: Counter[str]) -> str:
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items()))
    return f"masked in this output: {kinds}" if counts else "nothing in this output looked like a secret"
