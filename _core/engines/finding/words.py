"""The words of a query, in languages with spaces and without."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from ..search.matcher import canonical, fold

CJK = (("\u3040", "\u9fff"), ("\uac00", "\ud7af"), ("\uf900", "\ufaff"), ("\U00020000", "\U000323af"))
"""The ranges of kana, Han characters and Hangul."""
PHRASE = 2.0
"""The strength of a text that holds the query as it was typed."""

_STOP_WORDS = (
    "a about an and any are as at be been but by chat conversation did do does find for from had has have how i in "
    "into is it its me my of on one or our s session sessions so some something t that the their them then there "
    "they thing this to us was we were what when where which while who why with yesterday you your"
)
_STOP = frozenset(_STOP_WORDS.split())
_FILLER = "(?:帮我|找一下|找到|一下|那个|那次|这个|上次|之前|昨天|关于|我们|会话|对话|(?<!目)的|(?<!为)了(?!解))"
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_WORD = 6  # the weight of one word, which two or three characters can share without rounding
_ENDINGS = ("ing", "ies", "ed", "es", "s", "e", "y")


def comparable(text: str) -> str:
    """The form in which queries and texts are compared."""
    return fold(canonical(text))


def is_cjk(word: str) -> bool:
    """Whether a word starts with a Chinese, Japanese or Korean character."""
    return word >= CJK[0][0] and any(first <= word[0] <= last for first, last in CJK)


def split(folded: str) -> list[str]:
    """Runs of letters, digits and marks, with CJK runs apart from the rest."""
    if folded.isascii():
        return re.findall(r"[a-z0-9]+", folded)
    return ["".join(chars) for script, chars in groupby(folded, _script) if script]


@cache
def _script(char: str) -> str | None:
    import unicodedata

    return None if unicodedata.category(char)[0] not in "LNM" else "cjk" if is_cjk(char) else "other"


def _keywords(text: str) -> list[str]:
    """The words that say what a query is about, each once. If all are filler, all are kept."""
    words = split(comparable(text))
    kept: list[str] = []
    for word in words:
        parts = re.split(_FILLER, word) if is_cjk(word) else [word]
        kept += (part for part in parts if part not in _STOP and (len(part) > 1 or len(parts) == 1))
    return list(dict.fromkeys(kept or words))


def pairs(run: str) -> list[str]:
    """A CJK run's overlapping pairs of characters. They stand in for its words, which no space marks."""
    return [run[at : at + 2] for at in range(len(run) - 1)] or [run]


def locate(needle: str, folded: str) -> int:
    """Where a needle is, or -1. A short one must start a word, and a very short one must be the whole word."""
    at = folded.find(needle)
    if len(needle) > 4 or not needle.isascii() or not needle.isalnum():
        return at
    while at >= 0 and (_is_letter(folded, at - 1) or len(needle) < 3 and _is_letter(folded, at + len(needle))):
        at = folded.find(needle, at + 1)
    return at


def _is_letter(text: str, at: int) -> bool:
    return 0 <= at < len(text) and text[at].isalnum() and not is_cjk(text[at])


class Term(NamedTuple):
    """One thing that a text may hold: a word, or one character of a CJK run beside either of its neighbours."""

    text: str
    needles: tuple[str, ...]
    weight: int

    def place_in(self, folded: str) -> int:
        for needle in self.needles:
            if (at := locate(needle, folded)) >= 0:
                return at
        return -1


class Match(NamedTuple):
    """What one text holds of a query."""

    found: set[Term]
    strength: float
    """The share of the query that it holds, or PHRASE."""
    at: int


class Query:
    def __init__(self, text: str) -> None:
        self.text = " ".join(_QUOTED.sub(r"\1", text).split())
        self.phrase = comparable(self.text)
        self.words = _keywords(text)
        self.terms_of = {word: _terms(word) for word in self.words}
        self.terms = list(dict.fromkeys(term for terms in self.terms_of.values() for term in terms))
        if self.phrase and not self.terms:
            self.terms = [Term(self.phrase, (self.phrase,), _WORD)]
        self._weight = sum(term.weight for term in self.terms)

    def match(self, folded: str) -> Match | None:
        places = {term: at for term in self.terms if (at := term.place_in(folded)) >= 0}
        if not places:
            return None
        if len(places) == len(self.terms) and (at := locate(self.phrase, folded)) >= 0:
            return Match(set(places), PHRASE, at)
        return Match(set(places), self.share(places), places[max(places, key=lambda term: len(term.text))])

    def share(self, found: Iterable[Term]) -> float:
        """How much of the query these terms are, from 0 to 1."""
        return sum(term.weight for term in found) / self._weight if self._weight else 0

    def spell(self, terms: set[Term]) -> str:
        """Terms as the words that they came from, in the query's order."""
        spelled = ("".join(term.text if term in terms else " " for term in word) for word in self.terms_of.values())
        return ", ".join(" ".join(spelled).split())


def _terms(word: str) -> Sequence[Term]:
    if not is_cjk(word):
        return [Term(word, (_stem(word),), _WORD)]
    both = pairs(word)
    weight = _WORD // (3 if len(word) == 3 else 2)  # three characters are most often one word, and four are two
    return [Term(char, tuple(both[max(at - 1, 0) : at + 1]), weight) for at, char in enumerate(word)]


def _stem(word: str) -> str:
    """The part that an English word shares with its other forms: cach for cache, cached and caching."""
    for ending in _ENDINGS if word.isascii() and word.isalpha() else ():
        stem = word.removesuffix(ending)
        if stem != word and len(stem) >= (3 if ending == "s" else 4) and not word.endswith("ss"):
            doubled = ending in ("ing", "ed") and stem[-1] == stem[-2] and stem[-1] not in "ls"
            return stem[:-1] if doubled else stem
    return word
