"""Which recorded paths a --path means."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...base import paths
from ...base.errors import Refusal


class Selector(NamedTuple):
    """With no patterns, every path."""

    patterns: tuple[str, ...] = ()
    also: frozenset[str] = frozenset()
    """Normalised paths that are needed because a wanted file was moved from them."""

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Selector":
        return cls(tuple(pattern for text in texts for pattern in _patterns(text)))

    def wants(self, path: str) -> bool:
        if not self.patterns:
            return True
        key = paths.normalise(path)
        folded = key == key.lower() and (key[1:2] == ":" or key.startswith(("/users/", "//")))
        spellings = {key, path.lower() if folded else path}
        return any(_matches(name, p.lower() if folded else p) for p in self.patterns for name in spellings)

    def needs(self, path: str) -> bool:
        return self.wants(path) or paths.normalise(path) in self.also

    def words(self) -> list[str]:
        """Texts of which every needed file's own name holds one; none if a pattern leaves the name's end open."""
        ends = [re.split(r"[*?\]/]", text)[-1] for text in (*self.patterns, *self.also)]
        return ends if all(ends) else []


def _patterns(text: str) -> list[str]:
    """Patterns with forward slashes. One that means a folder's content ends in a slash.

    A name that is a folder here and now may have been a file's too, elsewhere or earlier.
    """
    if not text.strip():
        raise Refusal("--path is empty; give a file's name, its path or a glob such as '*.py'")
    text = os.path.expanduser(text)
    ends = ["/"] if text.endswith(("/", "\\")) else ["", "/"] if os.path.isdir(text) else [""]
    if re.match(r"\.\.?([\\/]|$)", text):
        text = os.path.abspath(text)
    text = paths.normalise(text) if paths.is_absolute(text) else text.replace("\\", "/")
    return [text.rstrip("/") + end for end in ends]


def _matches(path: str, pattern: str) -> bool:
    """A relative pattern matches from any slash on. Each is tried as plain text too, for names like [id].tsx."""
    start = "" if paths.is_absolute(pattern) else "*/"
    end = "*" * pattern.endswith("/")
    plain = re.sub(r"[*?[]", r"[\g<0>]", pattern)
    return any(fnmatchcase("/" * bool(start) + path, start + middle + end) for middle in {pattern, plain})
