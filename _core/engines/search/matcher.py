"""What a search term matches. This is the definition; every shortcut must agree with it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from unicodedata import normalize

from ...base.errors import Refusal
from .allowance import Allowance

Span = tuple[int, int]

_CURLY = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_NAMES_A_CHARACTER = re.compile(r"\\[uUxN]")


def fold(text: str) -> str:
    """Lower case, character for character, so that a position in the result is a position in the text."""
    if text.isascii():
        return text.lower()
    return text.replace("İ", "i").lower().replace("ς", "σ")


def canonical(text: str) -> str:
    """One spelling for texts that read the same: accents composed, and quotes straight."""
    if text.isascii():
        return text
    for curly, straight in _CURLY.items():
        text = text.replace(curly, straight)
    return normalize("NFC", text)


def stored_span(text: str, start: int, end: int) -> Span:
    """Where a span of the canonical form of a text lies in the text itself."""
    if text.isascii() or normalize("NFC", text) == text:
        return start, end

    def length(cut: int) -> int:
        return len(normalize("NFC", text[:cut]))

    cuts = range(len(text) + 1)
    return max(bisect_left(cuts, start + 1, key=length) - 1, 0), bisect_right(cuts, end, key=length) - 1


def unquoted(terms: Sequence[str]) -> list[str]:
    """A shell takes curly quotes for letters, and splits “rate limit” in two. Such a phrase is put together again."""
    result, rest = [], list(terms)
    while rest:
        last = next((at for at, term in enumerate(rest) if term.endswith("”")), None)
        phrase = " ".join(rest[: last + 1]) if last is not None else ""
        if last is not None and re.fullmatch("“[^“”]+”", phrase):
            result.append(phrase[1:-1])
            del rest[: last + 1]
        else:
            result.append(rest.pop(0))
    return result


class Matcher:
    def __init__(self, terms: Sequence[str], regex: bool = False, case_sensitive: bool = False) -> None:
        if not terms or not all(terms):
            raise Refusal("an empty term matches everything; give the text to look for")
        self.terms = list(dict.fromkeys(terms))
        self.regex, self.case_sensitive = regex, case_sensitive
        self.ascii_only = all(t.isascii() and not (regex and _NAMES_A_CHARACTER.search(t)) for t in self.terms)
        self.allowance = Allowance()
        """The time that regular expressions may take."""
        self._as_typed = {index: self._prepared(term) for index, term in enumerate(self.terms)}
        self._canonical = {
            index: self._prepared(canonical(term))
            for index, term in enumerate(self.terms)
            if not term.isascii() or "'" in term or '"' in term
        }
        """The terms that a text can hold in another spelling."""

    def _prepared(self, term: str) -> str | re.Pattern[str]:
        if not self.regex:
            return term if self.case_sensitive else fold(term)
        try:
            return re.compile(term, re.MULTILINE | (0 if self.case_sensitive else re.IGNORECASE))
        except (re.error, RecursionError, OverflowError) as error:
            raise Refusal(f"{term!r} is not a regular expression ({error}); fix it, or drop --regex") from None

    def guarded(self) -> AbstractContextManager[None]:
        """Around calls of `find`. A regular expression that runs away ends the block, and spends the allowance."""
        return self.allowance.enforced() if self.regex else nullcontext()

    def find(self, text: str) -> dict[int, Span]:
        """The first match of each term that has one, by the term's index."""
        found = self._spans(self._as_typed, text) if text else {}
        if self._canonical and text and len(found) < len(self.terms):
            for index, span in self._spans(self._canonical, canonical(text)).items():
                if index not in found:
                    found[index] = stored_span(text, *span)
        return found

    def holds(self, text: str) -> bool:
        """Whether `find` finds anything. A text that has the first term as it stands need not be put in lower case."""
        return isinstance(term := self._as_typed[0], str) and term in text or bool(self.find(text))

    def _spans(self, terms: dict[int, str | re.Pattern[str]], text: str) -> dict[int, Span]:
        found = {}
        if not self.regex and not self.case_sensitive:
            text = fold(text)
        for index, term in terms.items():
            if isinstance(term, str):
                if (at := text.find(term)) >= 0:
                    found[index] = at, at + len(term)
            elif span := self.allowance.search(term, text):
                found[index] = span
        return found
