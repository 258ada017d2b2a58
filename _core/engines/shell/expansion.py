"""From a word as written to the words that a program gets, as far as the command line itself shows them."""

import re
from collections.abc import Callable

from .commands import Command, Word
from .syntax import OUTPUT, Part, Substitution, Text, Variable

MAX_VALUE = 1024
"""A longer value of a variable, or working directory, counts as unknown."""
MAX_SOURCES = 16
_MAX_ALTERNATIVES = 32
_GLOB = re.compile(r"[*?]|\[[^][]+\]|[+@!]\(")
_BRACES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_EXPANDS = re.compile(r"^~|[=:]~|,[^,}]*\}|\{\w+\.\.")
SPECIAL = re.compile(r"[*?[{~(]")

Lookup = Callable[[str], Word | None]
Run = Callable[[Substitution], list[Command]]


def expand(parts: list[Part], start: int, end: int, lookup: Lookup, run: Run) -> Word:
    """One word, with neither braces expanded nor values split."""
    pieces: list[str] = []
    commands: list[Command] = []
    unquoted = "".join(part.text if isinstance(part, Text) and not part.quoted else "_" for part in parts)
    glob = bool(_GLOB.search(unquoted))
    literal, known = not (glob or _EXPANDS.search(unquoted)), True
    for part in parts:
        if isinstance(part, Text):
            pieces.append(part.text)
            continue
        literal = False
        if isinstance(part, Substitution):
            commands += run(part)
            value = Word(OUTPUT, start, end, known=False)
        else:
            value = part.name and lookup(part.name) or Word(part.written, start, end, known=False)
            commands += value.commands
        pieces.append(value.text)
        known, glob = known and value.known, glob or value.glob
    return Word("".join(pieces), start, end, literal, known, glob, tuple(commands))


def fields(parts: list[Part], word: Word) -> list[Word]:
    """The words that one becomes: a lone unquoted variable is split at blanks, and `{a,b}` gives one for each."""
    if word.literal:
        return [word]
    texts = [word.text]
    if len(parts) == 1 and isinstance(parts[0], Variable) and not parts[0].quoted and word.known:
        texts = word.text.split()
    elif any(isinstance(part, Text) and not part.quoted and "{" in part.text for part in parts):
        while len(word.text) <= MAX_VALUE and len(texts) <= _MAX_ALTERNATIVES and _BRACES.search(texts[0]):
            texts = [each for text in texts for each in _alternatives(text)]
    if len(texts) > _MAX_ALTERNATIVES:
        return [word._replace(known=False)]
    return [word._replace(text=text) for text in texts]


def _alternatives(text: str) -> list[str]:
    if not (match := _BRACES.search(text)):
        return [text]
    return [text[: match.start()] + each + text[match.end() :] for each in match[1].split(",")]
