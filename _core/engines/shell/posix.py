"""The grammar of the POSIX shell and bash. A syntax error is noted and passed over."""

import re

from .posix_words import ARITHMETIC, WordScanner
from .syntax import Chain, Compound, Part, Pipeline, RawRedirect, RawWord, Simple, Text, Variable

_END = r"(?=[ \t\n;&|()<>]|\Z)"
_BLANK = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_CLOSER = re.compile(rf"\)|;;|;&|(?:then|elif|else|fi|do|done|esac|\}}){_END}")
_OPENER = re.compile(rf"\(|(?:if|while|until|for|select|case|function|\{{|\[\[){_END}")
_PREFIX = re.compile(r"(?:!|time(?: -p)?(?= +[({]))[ \t]+")
_JOINER = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)&?")
_SEMICOLON = re.compile(r";(?![;&])")
_REDIRECT = re.compile(r"([0-9]{0,4})(<<<|<<-|<<|<>|<&|>>|>&|>\||&>>|&>|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(\[\w*\]\+?|\+)?=")
_PARENTHESES = re.compile(r"\([ \t]*\)")
_IN = re.compile(rf"in{_END}")
_ARM_END = re.compile(r";;&?|;&")
_BETWEEN_TESTS = re.compile(r"[&|()<>]+")
_LINE = re.compile(r"[^\n]*\n?")


class Parser(WordScanner):
    def __init__(self, text: str, depth: int) -> None:
        super().__init__(text, depth)
        self._documents: list[tuple[list[Part], RawWord, bool]] = []
        """Here-documents that begin on the next line: where the text goes, the delimiter, and whether tabs go."""

    def block(self, chains: list[Chain]) -> list[Chain]:
        self.descend()
        while self._line_ends() and not _CLOSER.match(self.text, self.at):
            start = self.at
            chains.append(self._chain())
            if self.at == start:
                self.sound, self.at = False, start + 1
        self.depth -= 1
        self.sound = self.sound and not (self._documents and self.at == len(self.text))
        return chains

    def _line_ends(self) -> bool:
        """Pass blanks, comments and line ends, with their here-documents. False at the end of the text."""
        while self.take(_BLANK) and self.skip("\n"):
            documents, self._documents = self._documents, []
            for document in documents:
                self._here_document(*document)
        return self.at < len(self.text)

    def _chain(self) -> Chain:
        pipelines = [self._pipeline("")]
        while joiner := self.take(_JOINER):
            self._line_ends()
            pipelines.append(self._pipeline(joiner[0]))
        return Chain(pipelines, not self.take(_SEMICOLON) and self.skip("&"))

    def _pipeline(self, joiner: str) -> Pipeline:
        prefix = self.take(_PREFIX)
        stages = [self._command()]
        while self.take(_PIPE):
            self._line_ends()
            stages.append(self._command())
        return Pipeline(joiner, stages, prefix is not None and prefix[0][0] == "!")

    def _command(self) -> Simple | Compound:
        if self.take(ARITHMETIC):
            compound = Compound("branch", [], [], [], [])
        elif opener := self.take(_OPENER):
            compound = self._compound(opener[0])
        else:
            return self._simple()
        while self.take(_BLANK) and (redirect := self._redirect()):
            compound.redirects.append(redirect)
        return compound

    def _simple(self) -> Simple | Compound:
        assignments: list[tuple[str, RawWord]] = []
        words: list[RawWord] = []
        redirects: list[RawRedirect] = []
        start = end = self.at
        while True:
            if redirect := self._redirect():
                redirects.append(redirect)
            elif not words and (match := self.take(_ASSIGNMENT)):
                assignments.append((match[1], self._value(whole=not match[2])))
            elif word := self.word():
                words.append(word)
            elif len(words) == 1 and self.take(_PARENTHESES):
                return self._function(words[0])
            elif words and self.text[self.at - 1 : self.at + 1] == "=(":
                words.append(self._value(whole=False))
            else:
                break
            end = self.at
            self.take(_BLANK)
        self.sound = self.sound and end > start and not self.text.startswith("(", self.at)
        return Simple(assignments, words, redirects, start, end)

    def _value(self, whole: bool) -> RawWord:
        """What follows `=`. The value of an array, or of an addition to a variable, is not worked out."""
        start = self.at
        parts: list[Part] = [] if whole else [Variable(None, "", True)]
        if self.skip("("):
            parts.append(Variable(None, "", True))
            while self._line_ends() and (item := self.word()):
                parts += [*item.parts, Text(" ", True)]
            self.expect(")")
        elif word := self.word():
            parts += word.parts
        return RawWord(parts, start, self.at)

    def _redirect(self) -> RawRedirect | None:
        if not (match := self.take(_REDIRECT)):
            return None
        operator = match[2]
        fd = int(match[1]) if match[1] else 0 if operator[0] == "<" else 1
        self.take(_BLANK)
        if not (word := self.word()):
            self.sound = False
            return None
        if operator in ("<<", "<<-"):
            body = RawWord([], word.start, word.end)
            self._documents.append((body.parts, word, operator == "<<-"))
            return RawRedirect(fd, "<<", body)
        if operator == "<<<":
            return RawRedirect(fd, "<<", word._replace(parts=[*word.parts, Text("\n", True)]))
        if operator == ">&" and not re.fullmatch(r"[0-9]*-?", self.text[word.start : word.end]):
            operator = "&>"
        return RawRedirect(fd, operator.removesuffix("|"), word)

    def _here_document(self, parts: list[Part], delimiter: RawWord, strip_tabs: bool) -> None:
        written = self.text[delimiter.start : delimiter.end]
        name, start, lines = re.sub(r"""['"\\]""", "", written), self.at, []
        while (match := self.take(_LINE)) and match[0]:
            line = match[0].lstrip("\t") if strip_tabs else match[0]
            if line.removesuffix("\n") == name:
                break
            lines.append(line)
        else:
            self.sound = False
        body = "".join(lines)
        if name != written:
            parts.append(Text(body, True))
        elif strip_tabs:
            inner = Parser(body, self.depth)
            inner.document(parts, len(body))
            self.sound = self.sound and inner.sound
        else:
            after, self.at = self.at, start
            self.document(parts, start + len(body))
            self.sound, self.at = self.sound and self.at == start + len(body), max(after, self.at)

    def _compound(self, opener: str) -> Compound:
        if opener in ("(", "{"):
            body = self._closed_by(")" if opener == "(" else "}")
            return Compound("subshell" if opener == "(" else "group", body, [], [], [])
        if opener in ("while", "until"):
            return Compound("branch", self._closed_by("do"), self._closed_by("done"), [], [])
        if opener == "function":
            self.take(_BLANK)
            name = self.word() or RawWord([], self.at, self.at)
            self.take(_BLANK)
            self.take(_PARENTHESES)
            return self._function(name)
        return {"if": self._if, "case": self._case, "[[": self._test}.get(opener, self._for)()

    def _closed_by(self, closer: str) -> list[Chain]:
        body = self.block([])
        self.expect(closer)
        return body

    def _if(self) -> Compound:
        first, rest = self._closed_by("then"), self.block([])
        while self.skip("elif") or self.skip("then") or self.skip("else"):
            self.block(rest)
        self.expect("fi")
        return Compound("branch", first, rest, [], [])

    def _for(self) -> Compound:
        self.take(_BLANK)
        variable = None if self.take(ARITHMETIC) else self.word()
        words = self._words() if self._line_ends() and self.take(_IN) else []
        self.take(_SEMICOLON)
        self._line_ends()
        self.expect("do")
        name = self.text[variable.start : variable.end] if variable else ""
        return Compound("branch", [], self._closed_by("done"), words, [], name)

    def _case(self) -> Compound:
        self.take(_BLANK)
        subject, arms = self.word(), list[Chain]()
        self._line_ends()
        self.expect("in")
        while self._line_ends() and not _CLOSER.match(self.text, self.at):
            self.skip("(")
            while self._words() and self.skip("|"):
                pass
            self.expect(")")
            self.block(arms)
            if not self.take(_ARM_END):
                break
        self.expect("esac")
        return Compound("branch", [], arms, [subject] if subject else [], [])

    def _test(self) -> Compound:
        """Between [[ and ]], operators compare: they neither redirect nor join commands."""
        words = []
        while self._line_ends() and not self.skip("]]"):
            if word := self.word():
                words.append(word)
            elif not self.take(_BETWEEN_TESTS):
                self.sound = False
                break
        return Compound("branch", [], [], words, [])

    def _function(self, name: RawWord) -> Compound:
        self.descend()
        self._line_ends()
        body = [Chain([Pipeline("", [self._command()])])]
        self.depth -= 1
        return Compound("function", [], body, [], [], self.text[name.start : name.end])

    def _words(self) -> list[RawWord]:
        words = []
        while self.take(_BLANK) and (word := self.word()):
            words.append(word)
        return words
