"""PEM private keys: whole, cut at either end, with escaped newlines, or behind line numbers, quotes and diff marks."""

import re
from collections.abc import Iterator

from . import Found

_ARMOUR = r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_B64 = "[A-Za-z0-9+/=]"
_LINE = rf"{_B64}{{32,}}(?!{_B64})"
_SHORT_LINE = rf"{_B64}{{1,31}}(?!{_B64})"
_BREAK = r"(?:\\[nr]|[^A-Za-z])"
"""A character between two lines of a key: white space, a line number, a quote."""
_BODY = rf"{_LINE}(?:{_BREAK}{{1,40}}?{_LINE})*"
_HEADERS = r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}?(?:\s|\\n)[^A-Za-z]{0,20}?){0,3}"
_CUT_LINE = rf"(?:\s|\\{{1,4}}[nr]){{1,40}}(?:\d{{1,6}}[\t→])?{_SHORT_LINE}(?=…|\.\.\.|[\"']|\s*(?:\Z|\0)|\r?\n)"
_AFTER_BEGIN = rf"{_BREAK}{{0,40}}?{_HEADERS}{_BODY}(?:{_CUT_LINE})?|{_CUT_LINE}"
_BEFORE_END = rf"(?:{_BREAK}{{1,40}}?{_SHORT_LINE}){{0,2}}{_BREAK}{{0,40}}"
_LONGEST = 16_000


def find(text: str, lowered: bytes) -> Iterator[Found]:
    if "PRIVATE KEY" not in text:
        return
    marks = list(re.finditer(_ARMOUR, text))
    for before, mark, after in zip([None, *marks], marks, [*marks[1:], None], strict=False):
        if mark[1] == "BEGIN":
            end = _end(text, mark, after)
            if end:
                yield mark.start(), end, "private_key", "PEM private key"
        elif (start := _start(text, before.end() if before else 0, mark.start())) is not None:
            yield start, mark.end(), "private_key", "PEM private key"


def _end(text: str, begin: re.Match[str], after: re.Match[str] | None) -> int | None:
    """Where the key that this line opens ends. None if no key follows, as in code that only names the line."""
    limit = after.start() if after else len(text)
    if after and after[1] == "END" and limit - begin.end() < _LONGEST:
        between = text[begin.end() : limit]
        if re.search(_LINE, between) or re.fullmatch(rf"(?:\s|\\+[nr])*{_B64}(?:{_B64}|\s|\\+[nr])*", between):
            return after.end()
    body = re.compile(_AFTER_BEGIN).match(text, begin.end(), limit)
    return body.end() if body else None


def _start(text: str, earliest: int, end: int) -> int | None:
    """Where the lines of a key begin that run up to its closing line."""
    bodies = list(re.compile(_BODY).finditer(text, max(earliest, end - _LONGEST), end))
    if not bodies or end - bodies[-1].end() > 150 or not re.fullmatch(_BEFORE_END, text[bodies[-1].end() : end]):
        return None
    start = bodies[-1].start()
    cut_line = re.compile(rf"({_B64}{{4,31}})(?!{_B64}){_BREAK}{{1,40}}\Z").search(
        text, max(earliest, start - 71), start
    )
    return cut_line.start() if cut_line and not re.fullmatch("[A-Z]?[a-z]+|[0-9]+", cut_line[1]) else start


def content(key: str) -> str:
    """What two copies of a key share, however their lines are written."""
    return "".join(re.findall(_LINE, re.sub(r"\\[nr]|(?m:^\+)", " ", key))).replace("+", "") or key
