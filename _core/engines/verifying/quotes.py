"""Whether a quotation is a text, or a marked cut of it."""

import re

from ...base.secrets import mask
from ...base.text import one_line

_MASK = r"\[REDACTED:([a-z_]+)\]"
_CUT = "…"


def is_quoted(quote: str, text: str, *, folded: bool, whole: bool = True) -> bool:
    """Nothing may be missing at either end unless an ellipsis says so, or the text is more than the `whole` quoted."""
    if quote == text:
        return True
    masked = bool(re.search(_MASK, quote))
    fold = one_line if folded else str
    texts = [fold(text), *([fold(mask(text))] if masked else [])]
    for open_start, open_end in {
        (not whole, not whole),
        (quote[:1] == _CUT or not whole, quote[-1:] == _CUT or not whole),
    }:
        core = fold(quote.removeprefix(_CUT * open_start).removesuffix(_CUT * open_end))
        if any(_is_at(core, candidate, open_start, open_end) for candidate in texts):
            return True
        if masked and _fits_masks(core, texts[0], open_start, open_end):
            return True
    return False


def _is_at(core: str, text: str, open_start: bool, open_end: bool) -> bool:
    if open_start:
        return core in text if open_end else text.endswith(core)
    return text.startswith(core) if open_end else text == core


def _fits_masks(core: str, text: str, open_start: bool, open_end: bool) -> bool:
    """Another release may have masked what this one does not. Such a mask can stand only for one long word."""
    first, *rest = re.split(_MASK, core)[::2]
    end = "" if open_end else r"\Z"
    pieces = [rf"(?>\S{{12,4096}}?{re.escape(piece)}{end * (at == len(rest))})" for at, piece in enumerate(rest, 1)]
    pattern = re.compile(re.escape(first) + "".join(pieces))
    return bool(first or any(rest)) and bool(pattern.search(text) if open_start else pattern.match(text))
