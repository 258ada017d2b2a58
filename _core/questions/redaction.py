"""Masking a whole answer, and saying what was masked."""

import re
from collections import Counter
from typing import Any

from ..base.secrets import MASK, mask
from ..model.answer import Answer, Coverage

_HANDLES = frozenset(("cite", "todos_cite", "ref", "id", "forked_from"))


def redacted(answer: Answer) -> Answer:
    """The answer with secrets masked, and a top-level `redacted` that counts the masks by kind."""
    counts: Counter[str] = Counter()
    extra = {key: value for key, value in answer.extra.items() if key != "redacted"}
    results, extra = mask_all(answer.results, counts), mask_all(extra, counts)
    coverage = _masked(answer.coverage, counts)
    if counts and "redacted" not in answer.extra:
        coverage = coverage._replace(notes=[*coverage.notes, _note(counts)])
    return answer._replace(results=results, extra={**extra, "redacted": dict(counts)}, coverage=coverage)


def _masked(coverage: Coverage, counts: Counter[str]) -> Coverage:
    """A warning or a note can quote a record, or the error that it caused."""
    problems = [problem._replace(problem=mask_all(problem.problem, counts)) for problem in coverage.problems]
    return coverage._replace(problems=problems, notes=mask_all(list(coverage.notes), counts))


def _note(counts: Counter[str]) -> str:
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(counts.items()))
    return f"masked in this output: {kinds}" if counts else "nothing in this output looked like a secret"


def mask_all(value: Any, counts: Counter[str]) -> Any:
    """A JSON value with every string masked, refs and citations aside. `counts` gains each mask in the result."""
    if isinstance(value, str):
        shown = mask(value)
        if "[REDACTED:" in shown:
            counts.update(re.findall(MASK, shown))
        return shown
    if isinstance(value, list | tuple):
        return [mask_all(item, counts) for item in value]
    if isinstance(value, dict):
        return {_key(key): item if key in _HANDLES else mask_all(item, counts) for key, item in value.items()}
    return value


def _key(key: Any) -> Any:
    """A key can be stored text too, such as the name of an unknown type. The keys of our own rows are all short."""
    return mask(key) if isinstance(key, str) and len(key) >= 20 else key
