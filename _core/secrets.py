"""Finding and masking likely secrets in text."""

import re
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

_PATTERNS = {
    "private_key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    "api_key": r"\b(?:sk-[A-Za-z0-9_-]{20,}|AKIA[0-9A-Z]{16}\b|AIza[0-9A-Za-z_-]{35})",
    "token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|xox[abprs]-[A-Za-z0-9-]{10,})",
    "url_password": r"://[^\s/:@]*:(?P<secret>[^\s/@]+)@",
}
_MASK = r"\[REDACTED:([a-z_]+)\]"


class Span(NamedTuple):
    start: int
    end: int
    kind: str


@cache
def _compiled() -> list[tuple[str, re.Pattern[str]]]:
    return [(kind, re.compile(pattern)) for kind, pattern in _PATTERNS.items()]


def spans(text: str) -> list[Span]:
    """Where the likely secrets are, in order and without overlap."""
    found = sorted(
        Span(*match.span("secret" if "secret" in pattern.groupindex else 0), kind)
        for kind, pattern in _compiled()
        for match in pattern.finditer(text)
    )
    kept: list[Span] = []
    for span in found:
        if kept and span.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(span.end, kept[-1].end))
        else:
            kept.append(span)
    return kept


def mask(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with secrets masked. They are found in the whole text, so a cut cannot expose part of one."""
    end = len(text) if end is None else end
    parts: list[str] = []
    at = start
    for span in spans(text):
        if span.end > start and span.start < end:
            parts += (text[at : max(span.start, at)], f"[REDACTED:{span.kind}]")
            at = span.end
    return "".join(parts) + text[at:end]


def mask_all(value: Any, counts: Counter[str]) -> Any:
    """A JSON value with every string masked, citations aside. `counts` gains each mask that the result holds."""
    if isinstance(value, str):
        masked = mask(value)
        counts.update(re.findall(_MASK, masked))
        return masked
    if isinstance(value, list):
        return [mask_all(item, counts) for item in value]
    if isinstance(value, dict):
        return {key: item if key == "cite" else mask_all(item, counts) for key, item in value.items()}
    return value
