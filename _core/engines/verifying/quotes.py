"""Whether a quotation is a text, or a marked cut of it, with or without masks."""

import re
from collections.abc import Iterator

from ...base.clues import clues
from ...base.secrets import CHOSEN, MASK, Known, masked, spans
from ...base.text import one_line
from ...model.rows import GAP

_CUT = "…"
_LONGEST_MASKED = 4096
_LONGEST_CHOSEN = 200
_MOST_WAYS = 2048


def is_quoted(quote: str, text: str, *, folded: bool, whole: bool = True, known: Known | None = None) -> bool:
    """Nothing may be missing unless an ellipsis says so, or the text is more than the `whole` quoted."""
    if quote == text:
        return True
    texts = [text, masked(text, spans(text, known))] if re.search(MASK, quote) else [text]
    if folded:
        texts = [one_line(candidate) for candidate in texts]
    for open_start in {not whole, not whole or quote.startswith(_CUT)}:
        for open_end in {not whole, not whole or quote.endswith(_CUT)}:
            core = quote.removeprefix(_CUT) if open_start else quote
            core = core.removesuffix(_CUT) if open_end else core
            if any(_fits(one_line(core) if folded else core, each, open_start, open_end) for each in texts):
                return True
    return False


def is_same(claimed: object, actual: str | None) -> bool:
    """For a name, of which a part may have been masked."""
    if isinstance(claimed, str) and actual is not None and re.search(MASK, claimed):
        return is_quoted(claimed, actual, folded=False)
    return claimed == actual


def _fits(quote: str, text: str, open_start: bool, open_end: bool) -> bool:
    """A shortened text's start and end must both be there, and in that order."""
    if _end_of(quote, text, open_start, open_end) is not None:
        return True
    for gap in re.finditer(re.escape(GAP), quote):
        end = _end_of(quote[: gap.start()], text, open_start, True)
        if end is not None and _end_of(quote[gap.end() :], text[end:], True, open_end) is not None:
            return True
    return False


def _end_of(quote: str, text: str, open_start: bool, open_end: bool) -> int | None:
    """Where in the text the quotation first ends; None if it is not there."""
    first, *rest = re.split(MASK, quote)
    if not rest:
        if open_start and not open_end:
            return len(text) if text.endswith(first) else None
        at = text.find(first) if open_start else 0 if text.startswith(first) else -1
        return at + len(first) if at >= 0 and (open_end or len(first) == len(text)) else None
    if open_start and not first:
        return _end_of(re.sub(MASK, "", quote, count=1), text, True, open_end)
    ends = {at + len(first) for at in _places(first, text, 0, len(text) if open_start else len(first))}
    for kind, piece in zip(rest[::2], rest[1::2], strict=True):
        ends = {end for start in sorted(ends)[:_MOST_WAYS] for end in _after_mask(kind, piece, text, start)}
    return min(ends, default=None) if open_end else len(text) if len(text) in ends else None


def _after_mask(kind: str, piece: str, text: str, start: int) -> Iterator[int]:
    """Where `piece` can end, if a mask of this kind stands for what lies between `start` and it.

    A mask that this release would not make can stand only for one word that could be a secret. One that the user
    chose can stand for any short text.
    """
    if own := re.compile(MASK).match(text, start):
        if text.startswith(piece, own.end()):
            yield own.end() + len(piece)
        if kind != CHOSEN:
            return
    word = re.compile(rf"\S{{0,{_LONGEST_MASKED}}}").match(text, start)
    longest = _LONGEST_CHOSEN if kind == CHOSEN or not word else word.end() - start
    for at in _places(piece, text, start + 1, start + longest + len(piece)):
        if kind == CHOSEN or at - start >= 12 or clues(text[start:at]):
            yield at + len(piece)


def _places(piece: str, text: str, start: int, end: int) -> Iterator[int]:
    while (start := text.find(piece, start, end)) >= 0:
        yield start
        start += 1
