"""Clues: the words of a text that could be part of a secret, even with no name beside them.

A value with a clue in it is masked throughout a session once any place there gives it away. A value without one, such
as the password `postgres`, is an ordinary word: masking it everywhere would garble the text, and tell what it is.
"""

import re

_WORD = r"[A-Za-z0-9][A-Za-z0-9_!@#$%^&*+~-]{4,}[A-Za-z0-9!@#$%^&*]"
_ESCAPE = r"\\[nrt]|\\u[0-9a-fA-F]{4}|%[23][0-9A-F]|\x1b\[[0-9;]{0,20}m"
_LETTERS_AND_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
_IN_VALUES = _LETTERS_AND_DIGITS + "_!@#$%^&*+~-/."
_LONGEST_VALUE, _LONGEST_CLUE = 256, 12


def clues(text: str) -> set[str]:
    """A part of each such word that no quoting or escaping changes, to look for in stored bytes."""
    if "\\" in text or "%" in text or "\x1b" in text:
        text = re.sub(_ESCAPE, " ", text)
    words = {word for word in re.findall(_WORD, text) if len(word) >= 10 or not word.isalpha()}
    return {_plain_part(word)[-_LONGEST_CLUE:] for word in words if _is_unusual(word)}


def _plain_part(word: str) -> str:
    """Its longest run of letters and digits. Of joined words that would be a common one, so they stay joined."""
    return word if re.fullmatch("[A-Za-z_-]+", word) else max(re.split("[^A-Za-z0-9]", word), key=len)


def _is_unusual(word: str) -> bool:
    if word.isalpha():
        if word.islower():
            return len(word) >= 16
        return len(word) >= 24 or len(re.findall("[a-z][A-Z]", word)) * 4 >= len(word)
    if word.isdigit():
        return len(word) >= 8
    if re.fullmatch(r"\d{4}-\d\d-\d\d(?:T\d\d)?", word):
        return False
    return bool(re.search(r"[0-9!@#$%^&*]", word)) or len(word) >= 12 and word.count("-") + word.count("_") >= 2


def around(text: str, at: int) -> tuple[int, int]:
    """The start and end of the possible secret that a cut at `at` would split; `at` twice if there is none."""
    before, after = text[max(at - _LONGEST_VALUE, 0) : at], text[at : at + _LONGEST_VALUE]
    start = at - len(before) + len(before.rstrip(_IN_VALUES))
    end = at + len(after) - len(after.lstrip(_IN_VALUES))
    return (start, end) if start < at < end and clues(text[start:end]) else (at, at)
