"""Finding and masking likely secrets in text. The rules are in `detection`, and load with the first use."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

KINDS = ("private_key", "api_key", "token", "jwt", "url_password", "password", "secret")
_MASK = rf"\[REDACTED:({'|'.join(KINDS)})\]"
_HANDLES = frozenset(("cite", "todos_cite", "ref", "id", "forked_from"))
"""Keys whose values a reader passes back to a script. They hold no conversation text."""
_MOST_REPEATED = 32


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    what: str = ""
    """The rule that found it, such as "GitHub token"."""

    @property
    def label(self) -> str:
        return f"[REDACTED:{self.kind}]"


def spans(text: str) -> list[Span]:
    """Where the likely secrets are, in order and without overlap."""
    if len(text) < 8:
        return []
    from .detection import named, places, private_keys, vendors

    lowered = _lowered(text)
    shaped = [Span(*found) for rule in (private_keys, vendors) for found in rule.find(text, lowered)]
    placed = [Span(*found) for rule in (places, named) for found in rule.find(text, lowered)]
    return _merged([*shaped, *placed, *_repeats(text, placed)]) if shaped or placed else []


def _lowered(text: str) -> bytes:
    """One byte for each character, so that offsets agree, with ASCII in lower case."""
    return text.encode("ascii", "replace").lower()


def _repeats(text: str, found: list[Span]) -> Iterator[Span]:
    """A value that its place gave away once is a secret in the rest of the text too, unless it could be a word."""
    values = {text[span.start : span.end]: span for span in found if span.end - span.start >= 8}
    for value, span in list(values.items())[:_MOST_REPEATED]:
        at = text.find(value) if re.search(r"\d", value) and not value.isdigit() else -1
        while at >= 0:
            yield span._replace(start=at, end=at + len(value))
            at = text.find(value, at + len(value))


def _merged(found: Iterable[Span]) -> list[Span]:
    """Of spans that start together, the one that was found first gives the name."""
    kept: list[Span] = []
    for span in sorted(found, key=lambda span: span.start):
        if kept and span.start < kept[-1].end:
            kept[-1] = kept[-1]._replace(end=max(span.end, kept[-1].end))
        else:
            kept.append(span)
    return kept


def lost_on_one_line(text: str) -> int | None:
    """Where the first secret starts that only its line's end gives away, as in YAML's `password: letmein`."""
    from .detection import named

    found = sorted(named.find(text, _lowered(text)))
    line = " ".join(text.split()) + " and so on"
    kept = {line[span.start : span.end] for span in spans(line)} if found else set()
    return next((start for start, end, _, _ in found if " ".join(text[start:end].split()) not in kept), None)


def mask(text: str, start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with secrets masked. They are found in the whole text, so a cut cannot expose part of one."""
    return masked(text, spans(text), start, len(text) if end is None else end)


def masked(text: str, found: Iterable[Span], start: int, end: int) -> str:
    """`mask`, for a caller that already has the text's spans."""
    parts: list[str] = []
    at = start
    for span in found:
        if span.end > start and span.start < end:
            parts += (text[at : max(span.start, at)], span.label)
            at = span.end
    return "".join(parts) + text[at:end]


def mask_all(value: Any, counts: Counter[str]) -> Any:
    """A JSON value with every string masked, refs and citations aside. `counts` gains each mask in the result."""
    if isinstance(value, str):
        shown = mask(value)
        if "[REDACTED:" in shown:
            counts.update(re.findall(_MASK, shown))
        return shown
    if isinstance(value, list | tuple):
        return [mask_all(item, counts) for item in value]
    if isinstance(value, dict):
        return {_key(key): item if key in _HANDLES else mask_all(item, counts) for key, item in value.items()}
    return value


def _key(key: Any) -> Any:
    """A key can be stored text too, such as the name of an unknown type. The keys of our own rows are all short."""
    return mask(key) if isinstance(key, str) and len(key) >= 20 else key
