"""The tree that both dialects are parsed into, and what their parsers share."""

import re
from typing import Literal, NamedTuple

Dialect = Literal["posix", "powershell"]

MAX_DEPTH = 40
OUTPUT = "$(…)"
"""Stands for a command's output in a word's text."""


class TooDeep(Exception):
    pass


class Text(NamedTuple):
    text: str
    quoted: bool


class Variable(NamedTuple):
    name: str | None
    """None for an expansion that is more than a variable's value."""
    written: str
    quoted: bool


class Substitution(NamedTuple):
    body: "list[Chain] | str"
    """Text if it has yet to be parsed, as between backticks."""
    maybe: bool = False


Part = Text | Variable | Substitution


class RawWord(NamedTuple):
    parts: list[Part]
    start: int
    end: int


class RawRedirect(NamedTuple):
    fd: int
    operator: str
    word: RawWord


class Simple(NamedTuple):
    assignments: list[tuple[str, RawWord]]
    words: list[RawWord]
    redirects: list[RawRedirect]
    start: int
    end: int


class Compound(NamedTuple):
    kind: Literal["group", "subshell", "branch", "function"]
    """A loop is a branch: its body may or may not run."""
    first: "list[Chain]"
    """What runs whenever it does: a group's commands, or the first condition."""
    rest: "list[Chain]"
    words: list[RawWord]
    """What a `for` goes through, or a `case` tests."""
    redirects: list[RawRedirect]
    name: str = ""
    """Of a function, or of a loop's variable."""


class Pipeline(NamedTuple):
    joiner: str
    """The `&&` or `||` before it, if any."""
    stages: list[Simple | Compound]
    negated: bool = False


class Chain(NamedTuple):
    pipelines: list[Pipeline]
    background: bool = False


class Scanner:
    """A place in a text. It only moves forward."""

    def __init__(self, text: str, depth: int) -> None:
        self.text, self.at, self.depth = text, 0, depth
        self.sound = True
        """False once a syntax error has been passed over."""

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def skip(self, token: str) -> bool:
        if found := self.text.startswith(token, self.at):
            self.at += len(token)
        return found

    def expect(self, token: str) -> None:
        if not self.skip(token):
            self.sound = False

    def until(self, token: str) -> str:
        """The text up to a token, which is passed."""
        start, end = self.at, self.text.find(token, self.at)
        self.at = len(self.text) if end < 0 else end
        found = self.text[start : self.at]
        self.expect(token)
        return found

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooDeep

    def block(self, chains: list[Chain]) -> list[Chain]:
        """Add commands to the list until the text ends, or something closes the block."""
        raise NotImplementedError

    def parse(self) -> list[Chain]:
        chains: list[Chain] = []
        try:
            while self.block(chains) is chains and self.at < len(self.text):
                self.sound = False
                self.take(_STRAY)
        except TooDeep:
            self.sound = False
        return chains


_STRAY = re.compile(r"[a-z]+|.", re.DOTALL)
