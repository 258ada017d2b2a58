"""PowerShell, as far as is needed to find its commands. Expressions are not evaluated.

The commands in `(...)`, `$(...)` and `{...}` belong to the word that holds them, as those of a substitution do.
"""

import re

from .syntax import (
    OUTPUT,
    Chain,
    Compound,
    Dialect,
    Part,
    Pipeline,
    RawRedirect,
    RawWord,
    Scanner,
    Simple,
    Substitution,
    Text,
    Variable,
)

_CMDLETS = {
    "remove-item": "rm ri del erase rd rmdir",
    "move-item": "mv mi move",
    "copy-item": "cp cpi copy",
    "rename-item": "ren rni",
    "new-item": "ni",
    "get-content": "cat gc type",
    "add-content": "ac",
    "clear-content": "clc",
    "get-childitem": "ls dir gci",
    "set-location": "cd sl chdir",
    "push-location": "pushd",
    "pop-location": "popd",
    "write-output": "echo write",
    "tee-object": "tee",
    "select-string": "sls",
    "foreach-object": "% foreach",
    "where-object": "? where",
    "invoke-expression": "iex",
    "invoke-webrequest": "iwr",
    "invoke-restmethod": "irm",
    "invoke-command": "icm",
    "start-process": "saps start",
    "stop-process": "kill spps",
    "set-itemproperty": "sp",
}
ALIASES = {alias: cmdlet for cmdlet, aliases in _CMDLETS.items() for alias in aliases.split()}

_VERBS = (
    "Add|Clear|Compress|Copy|Disable|Enable|Expand|ForEach|Format|Get|Install|Invoke|Move|New|Out|Publish|Register|"
    "Remove|Rename|Select|Set|Start|Stop|Test|Where|Write"
)
_TELLTALE = re.compile(rf"(?:^|[;|(&=]) ?(?:(?:{_VERBS})-[A-Z][A-Za-z]+|iex|iwr|irm)(?=[ ()]|$)|\$env:\w")
_BLANK = re.compile(r"(?:[ \t\r]|`\r?\n|<#.*?(?:#>|\Z))*(?:#[^\n]*)?", re.DOTALL)
_KEYWORD = re.compile(
    r"(?:if|elseif|else|foreach|for|while|do|switch|try|catch|finally|function|param)(?=[\s({])", re.IGNORECASE
)
_ASSIGNMENT = re.compile(r"\$([\w:]+)[ \t]*=[ \t]*")
_CALL = re.compile(r"[&.][ \t]+|&(?=[\"'$({])")
_JOINER = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)")
_REDIRECT = re.compile(r"([1-6*]?)(>>|>&|>)")
_PLAIN = re.compile(r"""[^\s;&|(){}>,'"`$@]+|@(?![({'"])""")
_IN_QUOTES = re.compile(r'[^"`$]+')
_VARIABLE = re.compile(r"\$(?:\{([\w:]+)\}|(\w+(?::\w+)?))")
_OPENER = re.compile(r"[$@]?\(|@?\{")
_HERE_STRING = re.compile(r"""@(['"])\r?\n""")


def dialect_of(text: str, tool: str | None = None) -> Dialect:
    """The dialect of a command, from the name of the tool that ran it, or else from a cmdlet in its first line."""
    if tool and tool.lower() in ("powershell", "pwsh"):
        return "powershell"
    before_quotes = re.split(r"""['"\n]""", text.lstrip()[:400], maxsplit=1)[0]
    return "powershell" if _TELLTALE.search(before_quotes) else "posix"


class Parser(Scanner):
    def block(self, chains: list[Chain]) -> list[Chain]:
        self.descend()
        while self._line_ends() and self.text[self.at] not in ")}":
            start = self.at
            pipelines = [self._pipeline("")]
            while joiner := self.take(_JOINER):
                self._line_ends()
                pipelines.append(self._pipeline(joiner[0]))
            chains.append(Chain(pipelines))
            if not self.skip("&") and self.at == start:
                self.sound, self.at = False, start + 1
        self.depth -= 1
        return chains

    def _line_ends(self) -> bool:
        while self.take(_BLANK) and (self.skip("\n") or self.skip(";")):
            pass
        return self.at < len(self.text)

    def _pipeline(self, joiner: str) -> Pipeline:
        stages = [self._statement()]
        while self.take(_PIPE):
            self._line_ends()
            stages.append(self._command())
        return Pipeline(joiner, stages)

    def _statement(self) -> Simple | Compound:
        start = self.at
        if self.take(_KEYWORD):
            return Compound("branch", [], [], self._command().words, [])
        if not (match := self.take(_ASSIGNMENT)):
            return self._command()
        self.descend()
        right = self._pipeline("")
        self.depth -= 1
        value, first = RawWord([Substitution([Chain([right])])], match.end(), self.at), right.stages[0]
        if len(right.stages) == len(first.words) == 1 and self.text.startswith(("'", '"', "$", "@"), match.end()):
            value = first.words[0]
        return Simple([(match[1].lower(), value)], [], [], start, self.at)

    def _command(self) -> Simple:
        words, redirects = [], []
        start = end = self.at
        self.take(_CALL)
        while self.take(_BLANK):
            if match := self.take(_REDIRECT):
                self.take(_BLANK)
                if target := self._word():
                    redirects.append(RawRedirect(int(match[1].strip("*") or 1), match[2], target))
            elif word := self._word():
                words.append(word)
            elif not self.skip(","):
                break
            end = self.at
        return Simple([], words, redirects, start, end)

    def _word(self) -> RawWord | None:
        start = self.at
        parts: list[Part] = []
        while True:
            if match := self.take(_PLAIN):
                parts.append(Text(match[0], False))
            elif match := self.take(_HERE_STRING):
                body = self.until(f"\n{match[1]}@").removesuffix("\r")
                parts.append(Variable(None, body, True) if match[1] == '"' and "$" in body else Text(body, True))
            elif self.skip("'"):
                parts.append(Text(self.until("'"), True))
                if self.text.startswith("'", self.at):
                    parts.append(Text("'", True))
            elif self.skip('"'):
                self._quoted(parts)
            elif self._special(parts):
                pass
            elif match := self.take(_OPENER):
                if parts and match[0] == "(" and isinstance(parts[0], Text) and parts[0].text.isalpha():
                    self.at -= 1  # iex(...) is a command and its argument
                    break
                self._enclosed(parts, match[0])
            else:
                break
        return RawWord(parts, start, self.at) if parts else None

    def _quoted(self, parts: list[Part]) -> None:
        parts.append(Text("", True))
        while True:
            if match := self.take(_IN_QUOTES):
                parts.append(Text(match[0], True))
            elif not self._special(parts):
                return self.expect('"')

    def _special(self, parts: list[Part]) -> bool:
        if self.skip("`"):
            following = self.text[self.at : self.at + 1]
            self.at += len(following)
            parts.append(Text({"n": "\n", "t": "\t", "r": "\r"}.get(following, following), True))
        elif match := self.take(_VARIABLE):
            parts.append(Variable((match[1] or match[2]).lower(), match[0], True))
        elif self.skip(OUTPUT):
            parts.append(Variable(None, OUTPUT, True))
        elif self.skip("$("):
            self._enclosed(parts, "$(")
        elif self.skip("$"):
            parts.append(Text("$", True))
        else:
            return False
        return True

    def _enclosed(self, parts: list[Part], opener: str) -> None:
        is_block = opener.endswith("{")
        parts.append(Substitution(self.block([]), maybe=is_block))
        self.expect("}" if is_block else ")")
