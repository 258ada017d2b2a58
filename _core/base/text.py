"""Cutting text to size, and making it safe to print."""

import re

_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, width: int) -> str:
    """At most `width` characters and an ellipsis. No ASCII word is split: half a secret would escape masking."""
    if len(text) <= width:
        return text
    cut = width
    while cut and "!" <= text[cut] <= "~" and "!" <= text[cut - 1] <= "~":
        cut -= 1
    if cut < width // 2:
        from .secrets import spans

        cut = next((span.start for span in spans(text[: width + 4096]) if span.start < width <= span.end), width)
    return text[:cut].rstrip() + "…"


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
    return re.sub(_UNSAFE, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
