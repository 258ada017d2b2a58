"""The piece of a stored text that shows why a session matched."""

from collections.abc import Iterable
from typing import NamedTuple

from ...base.text import one_line
from ...model.answer import Row
from ..search.matcher import stored_span
from .words import Query, comparable

_BEFORE, _WIDTH, _LONG_WORD = 40, 200, 30


class Excerpt(NamedTuple):
    """A whole stored text, and the place in it to show."""

    where: str
    text: str
    time: float | None = None
    cite: Row | None = None
    at: int | None = 0
    """In its comparable form. None once `text` has been cut down to its snippet."""

    def snippet(self, redact: bool) -> str:
        if self.at is None:
            return self.text
        at, _ = stored_span(self.text, self.at, self.at)
        start = _between_words(self.text, max(at - _BEFORE, 0))
        end = _between_words(self.text, min(start + _WIDTH, len(self.text)))
        if redact:
            from ...base.secrets import mask

            piece = mask(self.text, start, end)
        else:
            piece = self.text[start:end]
        return "…" * (start > 0) + one_line(piece) + "…" * (end < len(self.text))


def _between_words(text: str, at: int) -> int:
    """A place at or just before `at` that splits no ASCII word, if there is one."""
    for place in range(at, at - _LONG_WORD, -1):
        if place in (0, len(text)) or not ("!" <= text[place - 1] <= "~" and "!" <= text[place] <= "~"):
            return place
    return at


def best(query: Query, excerpts: Iterable[Excerpt]) -> Excerpt | None:
    """The earliest text that holds most of the query, placed at the match. None if no text holds any of it."""
    chosen, most = None, 0.0
    for excerpt in excerpts:
        if (match := query.match(comparable(excerpt.text))) and match.strength > most:
            chosen, most = excerpt._replace(at=match.at), match.strength
    return chosen
