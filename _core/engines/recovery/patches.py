"""Replaying unified diffs, and the hunks of an apply_patch "Update File" section."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from .edits import Misfit

_RANGES = re.compile(r"^@@ -(\d{1,12})(?:,(\d{1,12}))? \+\d+(?:,(\d{1,12}))? @@.*\n?", re.MULTILINE)
_HEADER = re.compile(r"^@", re.MULTILINE)
_PUNCTUATION = str.maketrans("‐‑‒–—―−‘’‚‛“”„‟\u00a0", "-------''''\"\"\"\" ")
_LIKENESSES: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda s: s.translate(_PUNCTUATION).strip(),
)


def lines_of(text: str) -> list[str]:
    """Lines with their ends, split on LF alone."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def apply_patch(text: str, patch: str) -> str:
    return _apply_unified(text, patch) if _RANGES.search(patch) else _apply_sections(text, patch)


def creates(patch: str) -> bool:
    """Whether the patch starts from nothing."""
    return [ranges[:2] for ranges in _RANGES.findall(patch)] == [("0", "0")]


def _apply_unified(text: str, patch: str) -> str:
    """Each hunk must fit at its own line: a tool computed it, so any shift shows that the file was not this text."""
    if text and creates(patch):
        raise Misfit("it creates the file, which already had content")
    if len(_RANGES.findall(patch)) != len(_HEADER.findall(patch)):
        raise Misfit("one of its hunks is not recorded whole")
    lines, result, done = lines_of(text), [], 0
    for header in _RANGES.finditer(patch):
        old, new = _unified_hunk(patch, header)
        start = int(header[1]) - bool(old)
        if not done <= start <= len(lines) or lines[start : start + len(old)] != old:
            raise Misfit(f"its hunk for line {header[1]} does not match")
        result += lines[done:start] + new
        done = start + len(old)
    return "".join(result + lines[done:])


def _unified_hunk(patch: str, header: re.Match[str]) -> tuple[list[str], list[str]]:
    sizes = int(header[2] or 1), int(header[3] or 1)
    old: list[str] = []
    new: list[str] = []
    sides: tuple[list[str], ...] = ()
    end = patch.find("\n@@ ", header.end() - 1)
    for line in lines_of(patch[header.end() : None if end < 0 else end + 1]):
        if line.startswith("\\"):
            for side in sides:
                side[-1] = side[-1].removesuffix("\n")
            continue
        sides = {" ": (old, new), "\n": (old, new), "-": (old,), "+": (new,)}.get(line[0], ())
        if not sides or (len(old), len(new)) == sizes:
            break
        for side in sides:
            side.append(line[1:].removesuffix("\n") + "\n")
    if (len(old), len(new)) != sizes:
        raise Misfit(f"its hunk for line {header[1]} is not recorded whole")
    return old, new


class _Section(NamedTuple):
    anchors: list[str]
    old: list[str]
    new: list[str]
    at_end: bool = False


def _apply_sections(text: str, patch: str) -> str:
    """As apply_patch does: each hunk at its first match after the one before, and a final newline in any case."""
    lines = text.removesuffix("\n").split("\n") if text else []
    changes, position, seek = [], 0, _Finder(lines).seek
    for anchors, old, new, at_end in _sections(patch):
        for anchor in anchors:
            position = seek([anchor], position, False) + 1
        if not old:
            changes.append((len(lines), 0, new))
            continue
        try:
            start = seek(old, position, at_end)
        except Misfit:
            if old[-1] or len(old) == 1:
                raise
            old, new = old[:-1], new[:-1] if new[-1:] == [""] else new
            start = seek(old, position, at_end)
        changes.append((start, len(old), new))
        position = start + len(old)
    if not changes:
        raise Misfit("the change itself is not recorded")
    for start, length, new in sorted(changes, key=lambda change: change[0])[::-1]:
        lines[start : start + length] = new
    return "\n".join(lines if lines[-1:] == [""] else [*lines, ""])


def _sections(patch: str) -> Iterator[_Section]:
    section = _Section([], [], [])
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        if line.startswith("@@"):
            if section.old or section.new:
                yield section
                section = _Section([], [], [])
            section.anchors.extend([line[3:]] if line[3:].strip() else [])
        elif line.startswith("***"):
            section = section._replace(at_end=section.at_end or line.strip() == "*** End of File")
        elif line[:1] in " -+":
            for side in {"-": [section.old], "+": [section.new]}.get(line[:1], [section.old, section.new]):
                side.append(line[1:])
        else:
            raise Misfit("it is not in a known patch format")
    if section.old or section.new:
        yield section


class _Finder:
    """Finds runs of lines, by the strictest likeness that has a match. Each likeness of the text is made once."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._views: dict[Callable[[str], str], tuple[set[str], str, list[int]]] = {}

    def seek(self, wanted: list[str], start: int, at_end: bool) -> int:
        start = max(start, len(self._lines) - len(wanted)) if at_end else start
        for likeness in _LIKENESSES:
            if likeness not in self._views:
                lines = list(map(likeness, self._lines))
                offsets = list(accumulate((len(line) + 1 for line in lines), initial=0))
                self._views[likeness] = set(lines), _framed(lines), offsets
            (known, text, offsets), want = self._views[likeness], list(map(likeness, wanted))
            if known.issuperset(want) and (found := text.find(_framed(want), offsets[start])) >= 0:
                return bisect_left(offsets, found)
        raise Misfit("the lines that it changes are not there")


def _framed(lines: list[str]) -> str:
    return "\n".join(["", *lines, ""])
