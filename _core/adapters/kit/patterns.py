"""Patterns of paths, relative to a folder and written with / on every system.

*               any part of one name
{id}, {agent}   the same, but not empty, and captured
{a,b}           either text, which may hold a *
**              any number of folders, or at the end every file below
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from ...containers import fs
from ...containers.reader import Reader

Captured = dict[str, str]
_WILDCARD = r"(\*\*/?|\*|\{[^}]*\})"


class Finder:
    """Finds files by pattern, and lists no folder twice."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._listings: dict[str, fs.Listing] = {}

    def listing(self, folder: str) -> fs.Listing:
        if folder not in self._listings:
            self._listings[folder] = self._reader.listing(folder)
        return self._listings[folder]

    def find(self, folder: str, pattern: str, *, folders: bool = False) -> Iterator[tuple[str, Captured]]:
        """The path of each file (or folder) that matches, with what it captured, in the order of their names."""
        first, _, rest = pattern.partition("/")
        if first == "**":
            below = _regex(pattern).fullmatch
            for path in self._reader.walk(folder):
                if match := below(path[len(folder) :].replace(os.sep, "/").lstrip("/")):
                    yield path, match.groupdict()
        elif not rest and not folders and _is_plain(first) and folder not in self._listings:
            if fs.exists(path := os.path.join(folder, first)):
                yield path, {}
        elif not rest:
            listing = self.listing(folder)
            yield from _named(folder, listing.folders if folders else listing.files, first)
        elif _is_plain(first):
            yield from self.find(os.path.join(folder, first), rest, folders=folders)
        else:
            for inner, outer in _named(folder, self.listing(folder).folders, first):
                found = self.find(inner, rest, folders=folders)
                yield from ((path, outer | captured) for path, captured in found) if outer else found


def covering(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether some pattern matches a relative path, or a folder that it lies in."""
    match = re.compile(f"(?:{'|'.join(map(_source, patterns))})(?:/|$)", re.DOTALL).match
    return lambda relative: match(relative.replace(os.sep, "/")) is not None


def captured_by(pattern: str, path: str) -> Captured:
    """What the pattern of one name captures from the last name in a path."""
    match = _regex(pattern).fullmatch(os.path.basename(path))
    return match.groupdict() if match else {}


def _is_plain(name: str) -> bool:
    return "*" not in name and "{" not in name


def _named(folder: str, names: list[str], pattern: str) -> list[tuple[str, Captured]]:
    prefix = os.path.join(folder, "")
    if _longest_text(pattern) not in "/".join(names):
        return []
    return [(prefix + match[0], match.groupdict()) for match in map(_regex(pattern).fullmatch, names) if match]


@cache
def _longest_text(pattern: str) -> str:
    """What each name that matches holds. Most patterns match nothing in a folder, and this shows it at once."""
    return max(re.split(_WILDCARD, pattern)[::2], key=len)


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    source = _source(pattern)
    if len(re.findall(_WILDCARD, pattern)) == 1:  # it can match in one way only, and a greedy repeat is quicker
        source = source.replace("[^/]+?", "[^/]+")
    return re.compile(source, re.DOTALL)


def _source(pattern: str) -> str:
    return "".join(map(_translated, re.split(_WILDCARD, pattern)))


def _translated(part: str) -> str:
    if part.startswith("*"):
        return {"**/": "(?:.*/)?", "**": ".+", "*": "[^/]*?"}[part]
    if not part.startswith("{"):
        return re.escape(part)
    if "," in part:
        return f"(?:{'|'.join(map(_source, part[1:-1].split(',')))})"
    return f"(?P<{part[1:-1]}>[^/]+?)"
