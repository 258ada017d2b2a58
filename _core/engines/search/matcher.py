"""What a search term matches. This is the definition; every shortcut must agree with it."""

import re
from collections.abc import Sequence

from ...base.errors import Refusal


def fold(text: str) -> str:
    """Lower case, character for character, so that a position in the result is a position in the text."""
    if text.isascii():
        return text.lower()
    return text.replace("İ", "i").lower().replace("ς", "σ")


class Matcher:
    def __init__(self, terms: Sequence[str], regex: bool = False, case_sensitive: bool = False) -> None:
        if not terms or not all(terms):
            raise Refusal("an empty term matches everything; give the text to look for")
        self.terms = list(dict.fromkeys(terms))
        self.regex, self.case_sensitive = regex, case_sensitive
        self._plain = self.terms if case_sensitive else [fold(term) for term in self.terms]
        self.patterns = [self._compile(term) for term in self.terms] if regex else []

    def _compile(self, term: str) -> re.Pattern[str]:
        try:
            return re.compile(term, re.MULTILINE | (0 if self.case_sensitive else re.IGNORECASE))
        except (re.error, RecursionError, OverflowError) as error:
            raise Refusal(f"{term!r} is not a regular expression ({error}); fix it, or drop --regex") from None

    def find(self, text: str) -> list[tuple[int, int, int]]:
        """(start, end, index of the term) for the first match of each term that has one."""
        if self.regex:
            return [(*m.span(), index) for index, pattern in enumerate(self.patterns) if (m := pattern.search(text))]
        if not self.case_sensitive:
            text = fold(text)
        return [(at, at + len(term), index) for index, term in enumerate(self._plain) if (at := text.find(term)) >= 0]
