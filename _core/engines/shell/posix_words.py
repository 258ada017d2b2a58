"""The words of the POSIX shell and bash: quotes, escapes and expansions."""

import re

from .syntax import OUTPUT, Part, RawWord, Scanner, Substitution, Text, Variable

_PLAIN = re.compile(r"""(?:[?*+@!]\([^()\s]*\)|[^ \t\n;&|()<>'"\\$`])+""")
_WHOLE = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+(?=[ \t\n;&|)]|\Z)""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_DOCUMENT = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""[^}"\\$`]+""")
_NAME = re.compile(r"\$(?:([A-Za-z_][A-Za-z0-9_]*)|[0-9@*#?$!-]|\{([A-Za-z_]\w*)(?::?[?-][^}\"'\\$`]*)?\})")
_ANSI = re.compile(r"\$'((?:[^'\\]|\\.)*)('?)", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)(`?)", re.DOTALL)
_PROCESS = re.compile(r"[<>]\(")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", "\\": "\\", "'": "'", '"': '"'}
ARITHMETIC = re.compile(r"\(\((?:[^()]|\([^()]*\))*\)\)")


class WordScanner(Scanner):
    def word(self) -> RawWord | None:
        start = self.at
        if match := self.take(_WHOLE):
            return RawWord([Text(match[0], False)], start, self.at)
        parts: list[Part] = []
        while self.at < len(self.text):
            if match := self.take(_PLAIN):
                parts.append(Text(match[0], False))
            elif self.skip("'"):
                parts.append(Text(self.until("'"), True))
            elif self.skip('"') or self.skip('$"'):
                self._quoted(parts)
            elif match := self.take(_ANSI):
                self.sound = self.sound and bool(match[2])
                parts.append(_ansi(match[1]))
            elif self.take(_PROCESS):
                self._substitution(parts)
            elif not self._special(parts, escapable=None):
                break
        return RawWord(parts, start, self.at) if parts else None

    def document(self, parts: list[Part], end: int) -> None:
        """The text of a here-document whose delimiter is not quoted."""
        while self.at < end:
            if match := _IN_DOCUMENT.match(self.text, self.at, end):
                parts.append(Text(match[0], True))
                self.at = match.end()
            else:
                self._special(parts, escapable="\\$`")

    def _quoted(self, parts: list[Part]) -> None:
        parts.append(Text("", True))
        while True:
            if match := self.take(_IN_QUOTES):
                parts.append(Text(match[0], True))
            elif not self._special(parts, escapable='\\$`"'):
                return self.expect('"')

    def _special(self, parts: list[Part], escapable: str | None) -> bool:
        """An escape or an expansion, if one comes next. Outside quotes a backslash escapes any character."""
        quoted = escapable is not None
        if self.skip("\\"):
            following = self.text[self.at : self.at + 1]
            self.at += len(following)
            if following != "\n":
                escaped = following and (escapable is None or following in escapable)
                parts.append(Text(following if escaped else f"\\{following}", True))
        elif match := self.take(_BACKTICKS):
            self.sound = self.sound and bool(match[2])
            parts.append(Substitution(re.sub(r"\\([\\$`])", r"\1", match[1])))
        elif match := self.take(_NAME):
            parts.append(Variable(match[1] or match[2], match[0], quoted))
        elif self.skip(OUTPUT):
            parts.append(Variable(None, OUTPUT, quoted))
        elif self.skip("$"):
            self._after_dollar(parts, quoted)
        else:
            return False
        return True

    def _after_dollar(self, parts: list[Part], quoted: bool) -> None:
        if match := self.take(ARITHMETIC):
            parts.append(Variable(None, f"${match[0]}", quoted))
        elif self.skip("("):
            self._substitution(parts)
        elif self.skip("{"):
            self._braced(parts, quoted)
        elif self.skip("["):
            parts.append(Variable(None, "$[", quoted))
        else:
            parts.append(Text("$", True))

    def _substitution(self, parts: list[Part]) -> None:
        parts.append(Substitution(self.block([])))
        self.expect(")")

    def _braced(self, parts: list[Part], quoted: bool) -> None:
        self.descend()
        parts.append(Variable(None, "${", quoted))
        while True:
            if match := self.take(_IN_BRACES):
                parts.append(Text(match[0], True))
            elif self.skip('"'):
                self._quoted(parts)
            elif not self._special(parts, escapable=None):
                break
        self.expect("}")
        parts.append(Text("}", True))
        self.depth -= 1


def _ansi(text: str) -> Part:
    """The inside of $'...'. A rare escape makes it unknown."""
    pieces = re.split(r"\\(x[0-7][0-9a-fA-F]|.)", text, flags=re.DOTALL)
    for index in range(1, len(pieces), 2):
        escape = pieces[index]
        if escape == "x00" or len(escape) == 1 and escape not in _ESCAPES:
            return Variable(None, text, True)
        pieces[index] = _ESCAPES.get(escape) or chr(int(escape[1:], 16))
    return Text("".join(pieces), True)
