"""Markdown as text: reading the fences and lists that models write, and writing stored text so that it stays text."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from ..base.text import inert, one_line, unbroken

_MARKER = r"(?:[-*+]|\d{1,9}\.) +"
_ITEM = re.compile(rf" *({_MARKER})\S")
_RULE = re.compile(r" *([-*])(?: +\1){2,} *")
_OPENING = re.compile(rf"( *(?:{_MARKER})?)(`{{3,}}(?=[^`]*$)|~{{3,}}) *([\w+#.-]*)")
_ACTIVE = re.compile(r"(\\[\\`]|`[^`|\n]+`|\]\(https?://[^\s`<()]+\))|[<`]|!(?=\[)|(?<=\])[(:]")
"""Outside escapes, simple code spans and web links: what could start HTML, an image, or another kind of link."""


class Code(NamedTuple):
    text: str
    language: str
    lead: str
    """What stands before its opening fence: spaces, and perhaps a list item's marker."""


def pieces(text: str) -> Iterator[str | Code]:
    """Each fenced block, however far it is indented, and each other line. A block left open runs to the end."""
    lines = iter(text.split("\n"))
    for line in lines:
        opening = _OPENING.match(line.expandtabs(4))
        if not opening:
            yield line
            continue
        lead, fence, language = opening.groups()
        closing, indent = re.compile(rf"\s{{0,{len(lead) + 3}}}{fence}+\s*"), re.compile(rf"^ {{0,{len(lead)}}}")
        code = []
        for inner in lines:
            if closing.fullmatch(inner):
                break
            code.append(indent.sub("", inner) + "\n")
        yield Code("".join(code), language, lead)


def for_parser(text: str, stand_in: Callable[[Code], str]) -> Iterator[str]:
    """Lines as Python-Markdown wants them: a stand-in for each fenced block, four spaces for each level of a list,
    and an empty line between other text and an item."""
    levels: list[int] = []
    after_item = False
    for piece in pieces(text):
        line = piece.lead + stand_in(piece) if isinstance(piece, Code) else piece.expandtabs(4)
        if not line.strip():
            yield ""
            continue
        indent, item = len(line) - len(line.lstrip(" ")), _ITEM.match(line)
        in_list = bool(levels)
        levels = [level for level in levels if level < indent]
        is_item = bool(item and not _RULE.fullmatch(line) and (in_list or indent < 4))
        if is_item or levels or isinstance(piece, Code):
            line = "    " * len(levels) + line[indent:]
        if isinstance(piece, Code):
            yield from ("", line, "")
        else:
            yield from ("", line) if is_item and not after_item else (line,)
        if is_item:
            levels.append(indent)
        after_item = is_item


def fenced(text: str, language: str = "text") -> list[str]:
    """The text exactly as it is, in a fence that nothing in it can close."""
    text = inert(text)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return [fence + language, text, fence, ""]


def quoted_reply(text: str) -> Iterator[str]:
    """A model's Markdown, which keeps its form but cannot load anything or pass for the export's own headings."""
    for is_code, run in groupby(pieces(inert(text)), key=lambda piece: isinstance(piece, Code)):
        if is_code:
            for code in (piece for piece in run if isinstance(piece, Code)):
                yield from fenced(code.text.removesuffix("\n"), code.language)
        elif prose := "\n".join(map(str, run)).strip("\n"):
            disarmed = _ACTIVE.sub(lambda match: match[1] or f"&#{ord(match[0])};", prose)
            yield from (f"> {line}" if line else ">" for line in disarmed.split("\n"))
            yield ""


def plain(text: str) -> str:
    """One line that no Markdown renderer takes for markup."""
    line = unbroken(text)
    return re.sub(r"([\\`*_\[\]#|])", r"\\\1", line).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def fold(summary: str, lines: list[str]) -> list[str]:
    from html import escape

    return ["<details>", f"<summary>{escape(one_line(inert(summary)))}</summary>", "", *lines, "</details>", ""]
