"""Where to look when a file that was asked for is not there to be had."""

import difflib
import posixpath
import re
from collections.abc import Sequence
from typing import TypedDict

from ...sessions.catalog import Catalog
from .gather import NAMELESS
from .ledger import open_by_name
from .selector import Selector, own_name
from .versions import History

SHOWN = 10
_ALIKE = 0.7
_SHORTEST_PART = 3


class Hint(TypedDict):
    path: str
    ref: str
    """The session that holds its last version."""
    versions: int


def near(catalog: Catalog, patterns: Sequence[str]) -> list[Hint]:
    """The recorded files whose names are most like these. A slip of one letter leaves half of a name as it was."""
    names = [name for pattern in patterns if (name := re.sub(r"[*?]", "", own_name(pattern)))]
    parts = frozenset(part for name in names for part in _halves(_stem(name)))
    histories = _recorded(catalog, Selector((), parts)) if parts else []
    ranked = [(max(_likeness(name, own_name(history.key)) for name in names), history) for history in histories]
    ranked.sort(key=lambda pair: -pair[0])
    return [_hint(history) for likeness, history in ranked[:SHOWN] if likeness >= _ALIKE]


def elsewhere(catalog: Catalog, lost: Sequence[History], *, with_folders: bool) -> list[Hint]:
    """What the sessions in scope hold of these files. What lay in a folder takes a reading of them all."""
    patterns = [history.key + end for history in lost for end in (("", "/") if with_folders else ("",))]
    names = frozenset() if with_folders else frozenset(own_name(history.key) for history in lost)
    return [_hint(history) for history in _recorded(catalog, Selector(tuple(patterns), names))]


def _recorded(catalog: Catalog, selector: Selector) -> list[History]:
    with open_by_name(catalog, selector) as ledger:
        return [h for h in ledger.histories if h.versions and selector.needs(h.key) and not h.key.startswith(NAMELESS)]


def _hint(history: History) -> Hint:
    return {"path": history.path, "ref": history.versions[-1].origin.ref, "versions": len(history.versions)}


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0]


def _halves(stem: str) -> tuple[str, ...]:
    length = max(len(stem) // 2, _SHORTEST_PART)
    return stem[:length], stem[-length:]


def _likeness(wanted: str, name: str) -> float:
    ratio = difflib.SequenceMatcher(None, wanted, name).ratio()
    shorter, longer = sorted((_stem(wanted), _stem(name)), key=len)
    return max(ratio, _ALIKE) if len(shorter) >= _SHORTEST_PART and shorter in longer else ratio
