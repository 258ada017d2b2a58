"""What every question returns: one page of results, and what was and was not read to get them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from .evidence import Problem
from .scope import EVERYTHING, Page

SCHEMA = 1
FOUND, NOT_FOUND, REFUSED, NOT_SHOWN = 0, 1, 2, 3
_WARNINGS_SHOWN = 200

Row = dict[str, Any]

if TYPE_CHECKING:
    import typing_extensions

    Result = typing_extensions.TypeVar("Result", default=Any)
else:
    Result = TypeVar("Result")


class Coverage(NamedTuple):
    sessions: int = 0
    """How many were in scope."""
    sources: Sequence[Row] = ()
    problems: Sequence[Problem] = ()
    filtered_out: int = 0
    filters: Sequence[str] = ()
    excluded: Sequence[Row] = ()
    """Sessions left out by name, each with the reason."""
    looked: Sequence[str] = ()
    """Every place that was tried, given when no session was found in any."""
    notes: Sequence[str] = ()
    """What else the question left out or assumed."""
    inconclusive: bool = False
    """Nothing was in scope, so an empty answer says nothing."""
    skimmed: bool = False
    """Routine lines were scanned and not parsed, so damage inside one of them may have gone unnoticed."""

    @property
    def complete(self) -> bool:
        return not self.inconclusive and not any(problem.gap for problem in self.problems)

    @property
    def warnings(self) -> Sequence[Problem]:
        """The problems, by the name that they have in JSON."""
        return self.problems

    def as_json(self) -> Row:
        return {
            "complete": self.complete,
            "skimmed": self.skimmed,
            "sessions": self.sessions,
            "sources": list(self.sources),
            "warnings": [problem.as_json() for problem in self.problems[:_WARNINGS_SHOWN]],
            "warnings_total": len(self.problems),
            "filters": list(self.filters),
            "filtered_out": self.filtered_out,
            "excluded": list(self.excluded),
            "looked": list(self.looked),
            "notes": list(self.notes),
        }


class Answer(NamedTuple, Generic[Result]):
    results: Sequence[Result]
    """The page that was asked for: a list, or for a long one perhaps a Streamed."""
    total: int
    coverage: Coverage
    page: Page = EVERYTHING
    extra: Row = {}
    """Further top-level keys."""
    from_digests: bool = False
    """All that it quotes of a session comes from digests, whose secrets were masked when they were made."""

    @property
    def exit_code(self) -> int:
        return FOUND if self.total else NOT_FOUND if self.coverage.complete else NOT_SHOWN

    @property
    def next_offset(self) -> int | None:
        end = self.page.offset + len(self.results)
        return end if self.results and end < self.total else None

    def as_json(self) -> Row:
        return {**self.streaming_json(), "results": list(self.results)}

    def streaming_json(self) -> Row:
        """`as_json`, for a writer that takes the results one at a time."""
        return {
            "schema": SCHEMA,
            "total": self.total,
            "offset": self.page.offset,
            "next_offset": self.next_offset,
            **self.extra,
            "results": self.results,
            "coverage": self.coverage.as_json(),
        }
