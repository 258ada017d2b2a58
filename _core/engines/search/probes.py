"""What stored bytes must contain if they hold a match. A probe may pass too much, and never too little.

Adapters join stored text only at white space and punctuation, so each word of a term must stand in the bytes: as it
is, in another case, or with characters written as JSON escapes. Bytes that hold such an escape simply pass.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from ...base.bytescan import Find, finder
from .matcher import Matcher, fold

_WORD = r"[^\s\x00-\x2c/:-@\[-^`{-\xa0\u0307\u2026\ud800-\udfff\ufeff\ufffd]+"
_LOOK_ALIKES = {"i": "İı", "k": "\u212a", "s": "ſ"}  # the only other characters that fold to ASCII
_END: list[Any] = [("END", None)]
_CLUSTER = 4096
_WORDS_TRIED = 3
_WORD_LENGTH = 64


class Probe:
    """One word."""

    def __init__(self, word: str) -> None:
        self.word = word = fold(word)[:_WORD_LENGTH]
        self.cased_beyond_ascii = any(not char.isascii() and char.upper() != char for char in word)
        self.look_alikes = "".join(_LOOK_ALIKES.get(char, "") for char in sorted(set(word)))
        units = word + (word.upper() if word.isascii() else re.sub("[^a-z]", "", word).upper()) + self.look_alikes
        encoded = units.encode("utf-16-be").hex()
        self.escapes = "|".join(sorted({encoded[at : at + 4] for at in range(0, len(encoded), 4)}))
        """A pattern for what follows \\u where a character of the word is escaped."""
        if self.cased_beyond_ascii:
            self.escapes += "|00[89a-f]|0[1-9a-f]|[1-9a-f]"
        self._bytes, self._look_alike_bytes = word.encode(), [char.encode() for char in self.look_alikes]
        self._caseless = max(re.split(rb"[a-z]+", self._bytes), key=len)

    def passes(self, data: bytes) -> bool:
        find = finder(data)
        if self.cased_beyond_ascii:
            loose = _loose(self.word)
            if (loose.isascii() or not data.isascii()) and loose in _loose(data.decode("utf-8", "ignore")):
                return True
        elif (len(self._caseless) < 3 or find(data, self._caseless, 0) >= 0) and find(
            data.lower(), self._bytes, 0
        ) >= 0:
            return True
        return self._has_escape(data, find) or any(
            find(data, raw, 0) >= 0 for raw in self._look_alike_bytes if raw[0] in data
        )

    def _has_escape(self, data: bytes, find: Find) -> bool:
        """Escapes are rare, and come in clusters. The quick scan finds a cluster, and the slow pattern reads it."""
        at = 0
        while at < len(data) and (at := find(data, b"\\u", at)) >= 0:
            if self._escape.search(data, at, at + _CLUSTER + len(r"\uXXXX")):
                return True
            at += _CLUSTER
        return False

    @cached_property
    def _escape(self) -> re.Pattern[bytes]:
        return re.compile(rb"\\u(?i:%s)" % self.escapes.encode())


def _loose(text: str) -> str:
    return fold(text).replace("ı", "i").casefold()


Choice = list[Probe]
"""At least one of these must pass."""


def required(matcher: Matcher) -> list[list[Choice]]:
    """For each term, the choices that must all be met. A term with none cannot be ruled out anywhere."""
    found = (_in_regex(term) if matcher.regex else [[word] for word in words(term)] for term in matcher.terms)
    best = (sorted(choices, key=_strength, reverse=True)[:_WORDS_TRIED] for choices in found)
    return [[[Probe(word) for word in choice] for choice in choices] for choices in best]


def words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(_WORD, text)))


def _strength(choice: list[str]) -> int:
    return min(len(word.encode()) for word in choice)


def _in_regex(pattern: str) -> list[list[str]]:
    """The words that any match must contain. It leans on re's private parser, and gives none if that has changed."""
    try:
        return list(_in_nodes(re._parser.parse(pattern)))  # type: ignore[attr-defined]
    except Exception:
        return []


def _in_nodes(nodes: Any) -> Iterator[list[str]]:
    run = ""
    for operator, value in chain(nodes, _END):
        if str(operator) == "LITERAL":
            run += chr(value)
            continue
        yield from ([word] for word in words(run))
        run = ""
        if str(operator) == "SUBPATTERN":
            yield from _in_nodes(value[-1])
        elif str(operator) in ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT") and value[0] > 0:
            yield from _in_nodes(value[2])
        elif str(operator) == "BRANCH":
            branches = [max(_in_nodes(branch), key=_strength, default=[]) for branch in value[1]]
            if all(branches):
                yield [word for branch in branches for word in branch]


class RecordFilter:
    """Whether one record's bytes could hold a match of any term."""

    def __init__(self, terms: list[list[Choice]]) -> None:
        self._terms = terms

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
