"""Matching a title in spite of slips of the keyboard."""

from functools import lru_cache

from .words import is_cjk

_CJK_PER_SLIP = 4


@lru_cache(maxsize=1 << 16)
def is_slip(typed: str, word: str) -> bool:
    """Whether `typed` is a misspelling of `word`. Short words and numbers have none: they would all be neighbours."""
    longest = max(len(typed), len(word))
    if typed == word or longest < 4 or not (typed + word).isalpha() or is_cjk(typed):
        return False
    if longest == 4 and sorted(typed) != sorted(word):
        return False
    edits = 2 if longest >= 9 else 1
    return len(set(typed) ^ set(word)) <= 2 * edits and _within(typed, word, edits)


def _within(a: str, b: str, edits: int) -> bool:
    """Whether at most so many insertions, deletions, replacements and swaps of neighbours turn one into the other."""
    if a == b or not edits or abs(len(a) - len(b)) > edits:
        return a == b
    same = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[same:], b[same:]
    rests = [(a[1:], b[1:]), (a[1:], b), (a, b[1:])] + [(a[2:], b[2:])] * (a[:2] == b[1::-1])
    return any(_within(x, y, edits - 1) for x, y in rests)


def corrections(typed: list[str], title: list[str]) -> dict[str, str]:
    """The title's spelling of each typed word. Nothing unless it has one for them all."""
    found = {}
    for word in typed:
        if not (spelling := _spelling(word, title)):
            return {}
        found[word] = spelling
    return found


def _spelling(typed: str, title: list[str]) -> str | None:
    if not is_cjk(typed):
        return next((word for word in title if is_slip(typed, word)), None)
    size = len(typed)
    for run in filter(is_cjk, title if size >= _CJK_PER_SLIP else ()):
        for window in (run[at : at + size] for at in range(len(run) - size + 1)):
            if sum(map(str.__ne__, typed, window)) <= size // _CJK_PER_SLIP:
                return window
    return None
