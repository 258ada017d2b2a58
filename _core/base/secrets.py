"""Finding and masking likely secrets in text. The rules are in `detection`, and load with the first use."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from .clues import around, clues

KINDS = ("private_key", "api_key", "token", "jwt", "url_password", "password", "secret")
CHOSEN = "text"
"""The kind of a mask that the user asked for with --mask."""
MASK = r"\[REDACTED:([a-z_]+)\]"
_LEAST_PART = 4

Known = Mapping[str, str]
"""Values that are secrets wherever they stand, each with its kind."""


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    what: str = ""
    """The rule that found it, such as "GitHub token"."""

    @property
    def label(self) -> str:
        return f"[REDACTED:{self.kind}]"


def spans(text: str, known: Known | None = None) -> list[Span]:
    """Where the likely secrets are, in order and without overlap."""
    found = _detected(text) if len(text) >= 8 else []
    if not found and not known:
        return []
    return _merged([*found, *_repeats(text, {**values(text, found), **(known or {})})])


def _detected(text: str, by_shape: bool = True) -> list[Span]:
    lowered = _lowered(text)
    return [Span(*found) for find in _rules(by_shape) for found in find(text, lowered)]


@cache
def _rules(by_shape: bool) -> list[Callable[[str, bytes], Iterator[tuple[int, int, str, str]]]]:
    from .detection import named, places, private_keys, vendors

    return [private_keys.find, *([vendors.find] if by_shape else []), places.find, named.find]


def _lowered(text: str) -> bytes:
    """One byte for each character, so that offsets agree, with ASCII in lower case."""
    return text.encode("ascii", "replace").lower()


def given_away(text: str) -> dict[str, str]:
    """The values that this text shows to be secrets, and that would not be known for secrets elsewhere."""
    return values(text, _detected(text, by_shape=False))


def values(text: str, found: Iterable[Span]) -> dict[str, str]:
    """What to mask wherever else it stands, with its kind: each line of a private key, and each value with a clue."""
    held: dict[str, str] = {}
    for span in found:
        value = text[span.start : span.end]
        if span.kind == "private_key":
            lines = re.findall("[A-Za-z0-9+/=]{32,}", re.sub(r"\\[nr]|(?m:^\+)", " ", value))
            held |= dict.fromkeys(lines, span.kind)
        elif clues(value):
            held.setdefault(value, span.kind)
    return held


def _repeats(text: str, known: Known) -> Iterator[Span]:
    """Each place of a known value, and what a cut has left of one."""
    cuts = [match.start() for match in re.finditer("…", text)]
    for value in _present(text, known):
        for match in re.finditer(_pattern(value), text) if " " in value or value in text else ():
            yield Span(*match.span(), known[value], "repeated value")
        for cut in cuts:
            yield from _parts(text, cut, value, known[value])


def _present(text: str, known: Known) -> Iterable[str]:
    """A text with thousands of secrets is searched once, for whole words, and not once for each secret."""
    if len(known) * len(text) < 1 << 28:
        return known
    held = clues(text)
    return [value for value in known if not held.isdisjoint(clues(value))]


def _pattern(value: str) -> str:
    """Any white space matches any other, since lines may have been joined."""
    return r"\s+".join(map(re.escape, value.split()))


def _parts(text: str, cut: int, value: str, kind: str) -> Iterator[Span]:
    """The start of a value just before the ellipsis at `cut`, and its end just after."""
    start = text.find(value[:_LEAST_PART], max(cut - len(value), 0), cut)
    if start >= 0 and value.startswith(text[start:cut]):
        yield Span(start, cut, kind)
    last = text.rfind(value[-_LEAST_PART:], cut + 1, cut + 1 + len(value))
    if last >= 0 and value.endswith(text[cut + 1 : last + _LEAST_PART]):
        yield Span(cut + 1, last + _LEAST_PART, kind)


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
    """`text[start:end]` with secrets masked. They are found in the whole text, so a cut cannot expose part of one.

    A word that could be a secret named elsewhere is kept whole, so that it can still be recognised afterwards.
    """
    return masked(text, spans(text), around(text, start)[0], len(text) if end is None else around(text, end)[1])


def masked(text: str, found: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with these spans masked."""
    parts: list[str] = []
    at, end = start, len(text) if end is None else end
    for span in found:
        if span.end > start and span.start < end:
            parts += (text[at : max(span.start, at)], span.label)
            at = span.end
    return "".join(parts) + text[at:end]


def masked_forms(texts: Iterable[str], known: Known | None = None) -> dict[str, str]:
    """Those of the texts that masking changes, each with its masked form. Few do, so all are first tried as one."""
    texts = list(texts)
    if not known and not _detected("\0".join(texts)):
        return {}
    return {text: masked(text, found) for text in texts if (found := spans(text, known))}


def hide(text: str, chosen: Sequence[str]) -> str:
    """The text with the user's chosen texts masked in any letter case, also where a cut has left part of one."""
    if not chosen:
        return text
    taken = [Span(*match.span(), match[1]) for match in re.finditer(MASK, text)]
    lowered = "".join(char.lower()[0] for char in text) if not text.isascii() else text.lower()
    found = _repeats(lowered, dict.fromkeys((each.strip().lower() for each in chosen if each.strip()), CHOSEN))
    return masked(text, _merged([*taken, *found]))
