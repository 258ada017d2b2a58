"""Masking a whole answer, and saying what was masked."""

from collections import Counter

from _core.answer import Answer
from _core.secrets import mask_all


def redacted(answer: Answer) -> Answer:
    """The answer with secrets masked, and a top-level `redacted` that counts the masks by kind."""
    counts: Counter[str] = Counter()
    results, extra = mask_all(answer.results, counts), mask_all(answer.extra, counts)
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items()))
    note = f"masked in this output: {kinds}" if counts else "nothing in this output looked like a secret"
    coverage = answer.coverage._replace(notes=[*answer.coverage.notes, note])
    return answer._replace(results=results, extra={**extra, "redacted": dict(counts)}, coverage=coverage)
