"""Which known files a shell command names or removes. A command is only ever read as text."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from ...base import paths

_HERE_DOCUMENT = re.compile(r"(<<-?\s*['\"]?(\w+)['\"]?[^\n]*)\n.*?(?:\n\s*\2(?=\n|\Z)|\Z)", re.DOTALL)
_TOKEN = re.compile(
    r"""#[^\n]*|&&|\|\||[;&|\n()]|[<>]+|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()<>'"\\])+""", re.DOTALL
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\([ '"()&;])""", re.DOTALL)
_WORD = re.compile(r"""[^\s'"`;&|()<>=,]+""")
_SEPARATORS = ("&&", "||", ";", "&", "|", "\n", "(", ")")
_CONTROL = ("if", "for", "while", "until", "case", "function", "{", "(", ")")
_REMOVERS = ("rm", "unlink", "del", "remove-item")
_MAKERS = ("cp", "mv", "touch", "tee", "ln")
_SPARING = ("--cached", "-n", "--dry-run", "-i", "-whatif")


class KnownFiles:
    def __init__(self, keys: Iterable[str]) -> None:
        self._sorted = sorted(keys)
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for key in self._sorted:
            self._by_name[posixpath.basename(key).lower()].add(key)

    def touched_by(self, command: str, cwd: str) -> dict[str, bool]:
        """The normalised paths that a command names, each with whether it removes that file."""
        found = {key: False for word in set(_WORD.findall(command)) for key in self._named(word, cwd)}
        certain = True
        for separator, words, redirected in _simple_commands(command):
            certain = certain and separator not in _CONTROL and words[0] not in _CONTROL
            for word in words:
                found |= {key: False for key in self._named(word, cwd) if key not in found}
            if words[0] in ("cd", "pushd"):
                cwd = paths.join(cwd, words[-1]) if len(words) > 1 else "~"
            for word in _removed(words):
                found |= dict.fromkeys(self._covered(paths.join(cwd, word)), certain and separator != "||")
            for word in redirected + words[-1:] * (words[0] in _MAKERS):
                found |= dict.fromkeys(self._named(word, cwd), False)
        return found

    def _named(self, word: str, cwd: str) -> Iterator[str]:
        """A relative name may be meant from any folder under the working one: a script can move about."""
        if "*" in word:
            yield from self._globbed(paths.normalise(paths.join(cwd, word))) if word.strip("*") else ()
        for key in self._by_name.get(paths.base_name(word).lower(), ()):
            below = bool(cwd) and paths.within(key, cwd) and key.endswith("/" + word.removeprefix("./"))
            if below or key == paths.normalise(paths.join(cwd, word)):
                yield key

    def _covered(self, path: str) -> Iterator[str]:
        """The files that a path, a folder or a glob stands for."""
        key = paths.normalise(path)
        yield from (other for other in self._starting(key) if paths.within(other, key))
        if "*" in key or "?" in key:
            yield from self._globbed(key, folders=True)

    def _globbed(self, pattern: str, folders: bool = False) -> Iterator[str]:
        parts = pattern.split("/")
        for key in self._starting(re.split(r"[*?[]", pattern)[0]):
            names = key.split("/")
            if (len(names) == len(parts) or folders and len(names) > len(parts)) and all(map(_globs, names, parts)):
                yield key

    def _starting(self, prefix: str) -> list[str]:
        return self._sorted[bisect_left(self._sorted, prefix) : bisect_left(self._sorted, prefix + "\U0010ffff")]


def _globs(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern) and (pattern[:1] == "." or name[:1] != ".")


def _simple_commands(command: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """For each command: the separator before it, its words without quotes, and the files that it is redirected to."""
    separator, redirected = "", False
    words: list[str] = []
    targets: list[str] = []
    for token in [*_TOKEN.findall(_HERE_DOCUMENT.sub(r"\1", command).replace("\\\n", " ")), ";"]:
        if token in _SEPARATORS:
            if words or targets:
                yield separator, words or [":"], targets
            separator, words, targets = token, [], []
        elif token[0] not in "<>#":
            (targets if redirected else words).append(
                _QUOTED.sub(lambda match: match[1] or match[2] or match[3] or "", token)
            )
        redirected = token[0] in "<>"


def _removed(words: list[str]) -> list[str]:
    """The arguments that are no longer there if the command succeeds."""
    program, *arguments = words[1:] if words[0] in ("sudo", "git") and len(words) > 1 else words
    program = paths.base_name(program).lower()
    names = [word for word in arguments if word and not word.startswith("-")]
    if any(word.lower() in _SPARING for word in arguments):
        return []
    if program == "mv" and "-t" not in arguments:
        return names[:-1]
    return names if program in _REMOVERS else []
