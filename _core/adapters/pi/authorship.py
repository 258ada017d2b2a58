"""Which part of a user message the person typed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...model.events import Kind

_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>(?:\n\n(.+))?', re.DOTALL)
_FILE = re.compile(r'<file name="(?:/|[A-Za-z]:)[^"\n]*">(?:\n.*?\n|[^\n]*?(?:\n\[[^\n]*?)*)</file>\n', re.DOTALL)


class Piece(NamedTuple):
    kind: Kind
    text: str
    skill: str | None = None


def pieces(text: str) -> Iterator[Piece]:
    """pi stores `/skill:name words` expanded, and puts the files of `@file` arguments before the prompt."""
    if skill := _SKILL.fullmatch(text):
        words = skill[2] or ""
        yield Piece("prompt", f"/skill:{skill[1]} {words}".rstrip(" "), skill[1])
        yield Piece("injected", text[: len(text) - len(words)].rstrip("\n"))
        return
    start = 0
    while file := _FILE.match(text, start):
        yield Piece("attachment", file[0])
        start = file.end()
    if text[start:] or not start:
        yield Piece("prompt", text[start:])
