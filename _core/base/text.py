"""Cutting text to size, and making it safe to print."""

import re

_REACH = 4096
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def one_line(text: str) -> str:
    return " ".join(text.split())


def unbroken(text: str) -> str:
    """One line, for a text with a path or an id in it. Spaces stay, so that it can be pasted; breaks are escaped."""
    return text if text.isprintable() else inert(re.sub("[\t\n\r\u2028\u2029]", _escaped, text))


def _escaped(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def clip(text: str, width: int) -> str:
    """At most `width` characters and an ellipsis. No ASCII word is split: half a secret would escape masking."""
    if len(text) <= width:
        return text
    cut = width
    while cut and _splits_a_word(text, cut):
        cut -= 1
    if cut < width // 2:
        cut = _unsplittable(text, width)[0]
    return text[:cut].rstrip() + "…"


def tail(text: str, width: int) -> str:
    """An ellipsis and at most the last `width` characters, cut as `clip` cuts."""
    if len(text) <= width:
        return text
    cut = earliest = len(text) - width
    while cut < len(text) and _splits_a_word(text, cut):
        cut += 1
    if cut > earliest + width // 2:
        cut = _unsplittable(text, earliest)[1]
    return "…" + text[cut:].lstrip()


def _splits_a_word(text: str, at: int) -> bool:
    return "!" <= text[at] <= "~" and "!" <= text[at - 1] <= "~"


def _unsplittable(text: str, at: int) -> tuple[int, int]:
    """The start and end of the mask, secret or possible secret that a cut inside a long word would split."""
    from .clues import around
    from .secrets import MASK, spans

    first = max(at - _REACH, 0)
    near = text[first : at + _REACH]
    ranges = [*(match.span() for match in re.finditer(MASK, near)), *(span[:2] for span in spans(near))]
    return next(((first + a, first + b) for a, b in ranges if first + a < at <= first + b), around(text, at))


def brief(text: str, width: int) -> str:
    """The start of a text, on one line. It stops before a secret that masking would miss once the lines are joined."""
    head = text[: width * 8 + 4096]
    shown = clip(one_line(head), width)
    if "\n" in head and (":" in shown or "=" in shown):
        from .secrets import lost_on_one_line

        words = len(shown.split())
        unshown = "".join(head.split(None, words)[words:])
        if (at := lost_on_one_line(head[: len(head) - len(unshown) + 1])) is not None:
            return clip(one_line(head[:at]) + "…", width)
    return shown


def inert(text: str) -> str:
    """Text for a terminal or a page: control characters, direction overrides and lone surrogates become visible."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, _escaped, text.replace("\r\n", "\n"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
