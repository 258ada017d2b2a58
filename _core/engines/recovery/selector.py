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
    names: frozenset[str] = frozenset()
    """In lower case. The name of every file that is needed holds one of these; with none, every file is needed.

    That is more than the patterns match, since a wanted file may have come from another folder or another name.
    """

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Selector":
        patterns = tuple(pattern for text in texts for pattern in _patterns(text))
        ends = frozenset(re.split(r"[*?\]/]", pattern)[-1].lower() for pattern in patterns)
        return cls(patterns, ends if all(ends) else frozenset())

    def wants(self, path: str) -> bool:
        if not self.patterns:
            return True
        key = paths.normalise(path)
        folded = key == key.lower() and (key[1:2] == ":" or key.startswith(("/users/", "//")))
        spellings = {paths.composed(name) for name in (key, path.lower() if folded else path)}
        return any(_matches(name, p.lower() if folded else p) for p in self.patterns for name in spellings)

    def needs(self, path: str) -> bool:
        name = own_name(path)
        return not self.names or name in self.names or any(part in name for part in self.names)


def own_name(path: str) -> str:
    return paths.composed(paths.base_name(paths.normalise(path))).lower()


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
    return [paths.composed(text).rstrip("/") + end for end in ends]


def _matches(path: str, pattern: str) -> bool:
    """A relative pattern matches from any slash on. Each is tried as plain text too, for names like [id].tsx."""
    start = "" if paths.is_absolute(pattern) else "*/"
    end = "*" if pattern.endswith("/") else ""
    plain = re.sub(r"[*?[]", r"[\g<0>]", pattern)
    return any(fnmatchcase(f"/{path}" if start else path, start + middle + end) for middle in {pattern, plain})
