"""What stored bytes must contain if they hold a match. A probe may pass too much, and never too little.

Adapters join stored text only at white space and punctuation, so each word of a term must stand in the bytes: as it
is, in another case, decomposed, or with characters written as JSON escapes. Bytes that hold such an escape, or a
character that could be part of another spelling, simply pass.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import chain, groupby
from math import log2
from unicodedata import is_normalized, normalize

from ...base.bytescan import contains, finder
from .matcher import fold

WORD_LENGTH = 64
_WORD = re.compile(r"[^\s\x00-\x2c/:-@\[-^`{-\xa0\u0307‘’“”…\ud800-\udfff\ufeff\ufffd]+")
_FOLDED_TO_ASCII = {"i": "İı", "k": "\u212a", "s": "ſ"}
_NEVER_COMPOSED = (
    (0x340, 0x390),
    (0x950, 0xFC0),
    (0x1F70, 0x2AE0),
    (0xF900, 0xFB50),
    (0x1D150, 0x1D1D0),
    (0x2F800, 0x2FA20),
)
"""The ranges that hold every character which composing replaces with others."""
_CLUSTER = 4096
_BACKSLASH = ord("\\")
_SHORT = 1500
"""Longer bytes are first tried as they are, since a common word spares putting them in lower case."""


def words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text)))


def literal(raw: bytes) -> str:
    """A pattern for these bytes, in the syntax that Python and ripgrep share."""
    return "".join(f"\\x{byte:02x}" for byte in raw)


class Probe:
    """One word."""

    def __init__(self, word: str) -> None:
        self.word = fold(word)[:WORD_LENGTH]
        self.strength: float = 4 * len(self.word.encode())
        """Roughly how many bits of a text it fixes."""
        self._bytes = self.word.encode()
        self._caseless = max(re.split(rb"[a-z]+", self._bytes), key=len)
        self._cased_beyond_ascii = any(not char.isascii() and char.upper() != char for char in self.word)
        self._allow_for(word[:WORD_LENGTH] + self.word)

    def _allow_for(self, characters: str) -> None:
        """Work out the other ways in which these characters can be stored."""
        others = "".join(_FOLDED_TO_ASCII.get(char, "") for char in characters) + _other_spellings(characters)
        self._others = sorted({char.encode() for char in others})
        units = (characters + re.sub("[^a-z]", "", characters).upper() + others).encode("utf-16-be").hex()
        blocks = groupby(sorted({units[at : at + 4] for at in range(0, len(units), 4)}), key=lambda unit: unit[:2])
        self._escapes = "|".join(f"{block}(?:{'|'.join(unit[2:] for unit in own)})" for block, own in blocks)
        """Grouped, since ripgrep is slower with more than a few dozen texts to look for."""
        if self._cased_beyond_ascii:
            self._escapes += "|00[89a-f]|0[1-9a-f]|[1-9a-f]"

    def patterns(self) -> list[str]:
        """For ripgrep: bytes that match none of these do not pass."""
        return [self._pattern(), rf"\\u(?i:{self._escapes})", *map(literal, self._others)]

    def _pattern(self) -> str:
        if self._cased_beyond_ascii:
            return "(?iu:" + "".join(f"\\x{{{ord(char):x}}}" for char in self.word) + ")"
        return f"(?i:{literal(self._bytes)})"

    def passes(self, data: bytes) -> bool:
        if self._stands_in(data) or _BACKSLASH in data and contains(data, b"\\u") and self._has_escape(data):
            return True
        return bool(self._others) and not data.isascii() and any(contains(data, raw) for raw in self._others)

    def _stands_in(self, data: bytes) -> bool:
        if self._cased_beyond_ascii:
            loose = _loose(self.word)
            return (loose.isascii() or not data.isascii()) and loose in _loose(data.decode("utf-8", "ignore"))
        if len(self._caseless) >= 3 and not contains(data, self._caseless):
            return False
        return len(data) > _SHORT and contains(data, self._bytes) or contains(data.lower(), self._bytes)

    def _has_escape(self, data: bytes) -> bool:
        """Escapes are rare, and come in clusters. The quick scan finds a cluster, and the slow pattern reads it."""
        find, at = finder(data), 0
        while at < len(data) and (at := find(data, b"\\u", at)) >= 0:
            if self._escape.search(data, at, at + _CLUSTER + len(r"\uXXXX")):
                return True
            at += _CLUSTER
        return False

    @cached_property
    def _escape(self) -> re.Pattern[bytes]:
        return re.compile(rb"\\u(?i:%s)" % self._escapes.encode())


class Shape(Probe):
    """A word of which each character is one of a set of ASCII ones, as in the regular expression [a-f]{4}-[0-9]."""

    def __init__(self, sets: Sequence[str]) -> None:
        sets = ["".join(sorted(set(characters.lower()))) for characters in sets[:WORD_LENGTH]]
        super().__init__("".join(sorted(set(chain(*sets)))))
        self.strength = sum(max(4 - log2(len(characters)) * 0.8, 0.1) for characters in sets)
        self._classes = [f"[{literal(characters.encode())}]" for characters in sets]
        first = next((at for at, characters in enumerate(sets) if len(characters) == 1), 0)
        before, rest = "".join(self._classes[: first + 1]), "".join(self._classes[first + 1 :])
        self._search = re.compile(f"{self._classes[first]}{rest}(?<={before}{rest})".encode()).search
        """It starts at a fixed character, to which `re` skips quickly."""

    def _pattern(self) -> str:
        return f"(?i:{''.join(self._classes)})"

    def _stands_in(self, data: bytes) -> bool:
        return self._search(data.lower()) is not None


def _loose(text: str) -> str:
    return fold(text).replace("ı", "i").casefold()


def _other_spellings(word: str) -> str:
    """Characters of which one must be there if a word is stored in a form other than the composed one."""
    if word.isascii():
        return ""
    parts = {part for part in normalize("NFD", word) if not part.isascii()}
    marks = (mark for char in word for mark in normalize("NFD", char)[1:])
    replaced = (char for char, decomposed in _replaced().items() if not parts.isdisjoint(decomposed))
    return "".join(chain(marks, replaced))


@cache
def _replaced() -> dict[str, str]:
    characters = (chr(code) for first, end in _NEVER_COMPOSED for code in range(first, end))
    return {char: fold(normalize("NFD", char)) for char in characters if not is_normalized("NFC", char)}


Choice = list[Probe]
"""At least one of these must pass."""


def strength(choice: Choice) -> float:
    return min(probe.strength for probe in choice)


class RecordFilter:
    """Whether some bytes could hold a match of any term. Each term is given as the choices that must all be met."""

    def __init__(self, terms: Iterable[list[Choice]]) -> None:
        self._terms = list(terms)

    def __call__(self, data: bytes) -> bool:
        for choices in self._terms:
            for choice in choices:
                for probe in choice:
                    if probe.passes(data):
                        break
                else:
                    break
            else:
                return True
        return False
