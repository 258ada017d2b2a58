"""What reading a command line gives."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...base import paths
from .syntax import Dialect

Condition = Literal[
    "always",
    "success",  # it runs unless something before it failed: after `&&`, `set -e` or `|| exit 1`
    "maybe",  # after `||` or a possible `exit 0`; in a branch, a loop or a function; under `xargs` or `find`
]


class Word(NamedTuple):
    text: str
    """Without quotes. Known variables are filled in, and the home folder is `~`. An unknown variable stays as written,
    a command's output is `$(…)`, and what `xargs` or `find` fills in is `{}`."""
    start: int
    end: int
    literal: bool = True
    """Whether the program gets exactly `text`, with no expansion of any kind."""
    known: bool = True
    """False if a part of `text` stands for something that the command line does not show."""
    glob: bool = False
    """Whether `text` is a pattern for file names."""
    commands: tuple["Command", ...] = ()
    """The commands whose output is in it: by `$(...)`, backticks, `<(...)`, or a variable set from them."""


class Redirect(NamedTuple):
    fd: int
    """0 for input and 1 for output, unless a number is given."""
    operator: str
    """`<`, `<>`, `>`, `>>`, `&>`, `&>>`; `<&` or `>&` for a descriptor; `<<` for a here-document or here-string."""
    word: Word
    """The file or the descriptor. For `<<`, the whole text that is fed."""
    shared: bool = False
    """Whether it belongs to an enclosing group, loop or shell. All commands inside then hold this same object."""

    @property
    def writes(self) -> bool:
        return self.operator in (">", ">>", "&>", "&>>", "<>")


class Command:
    """One simple command. `start` and `end` are its place in the text given to `read`, wrappers included. Code that
    had to be unquoted to be read has the place of the whole word that held it."""

    __slots__ = (
        "assignments", "background", "captured", "checked", "condition", "cwd", "dialect", "end", "followed",
        "moved_by", "piped", "program", "redirects", "remote", "requires", "start", "upstream", "words", "wrappers",
    )  # fmt: skip

    def __init__(self, words: tuple[Word, ...], start: int, end: int, dialect: Dialect) -> None:
        self.words = words
        """The program and its arguments, without wrappers. Empty if it only assigns or redirects."""
        self.start, self.end, self.dialect = start, end, dialect
        self.program = ""
        """In lower case, without its folder or `.exe`. A PowerShell alias is given as its cmdlet."""
        self.assignments: tuple[tuple[str, Word], ...] = ()
        self.redirects: tuple[Redirect, ...] = ()
        """In the order in which they take effect."""
        self.wrappers: tuple[str, ...] = ()
        """The programs that it runs under, outermost first: ("sudo", "bash", "xargs")."""
        self.cwd: str | None = None
        """Its working directory if each `cd` before it worked; None if unknown. It may begin with `~`."""
        self.moved_by: Command | None = None
        """The last `cd` that `cwd` depends on."""
        self.upstream: tuple[Command, ...] = ()
        """The commands of the pipeline stage before its own."""
        self.piped = False
        """Whether a later stage reads its output."""
        self.captured = False
        """Whether it is inside a substitution."""
        self.condition: Condition = "always"
        self.requires: Command | None = None
        """The command before the nearest `&&` that leads to it."""
        self.checked = False
        """Whether an exit code of 0 for the whole text proves that it ran and succeeded."""
        self.background = False
        self.remote = False
        """Whether it runs on another machine or in a container."""
        self.followed = False
        """Whether it runs code (`bash -c`, `eval`, a function) whose commands are listed after it."""

    def __repr__(self) -> str:
        return f"<Command {[word.text for word in self.words]}>"

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @property
    def conditional(self) -> bool:
        return self.condition != "always"

    @property
    def stdin(self) -> Redirect | None:
        """The file or text that it reads in place of a pipe."""
        inputs = (each for each in reversed(self.redirects) if each.fd == 0 and not (each.shared and self.upstream))
        return next(inputs, None)

    def path(self, word: Word) -> str | None:
        """A word as an absolute path or one under `~`. None if the word or the working directory is not known."""
        return resolve(self.cwd, word.text, self.dialect) if word.known else None

    def sources(self) -> Iterator["Command"]:
        """Every command whose output can reach it: through pipes, its words or its input."""
        seen, waiting = {self}, [self]
        while waiting:
            command = waiting.pop()
            words = (*command.words, *(each.word for each in command.redirects if each.fd == 0))
            for source in (*command.upstream, *(inner for word in words for inner in word.commands)):
                if source not in seen:
                    seen.add(source)
                    waiting.append(source)
                    yield source


class Script(NamedTuple):
    commands: list[Command]
    """In the order in which they would start, so a substitution comes before the command that holds it."""
    complete: bool
    """False if the text has a syntax error or passes a limit. The commands are then those that could be made out."""


def resolve(cwd: str | None, path: str, dialect: Dialect) -> str | None:
    if dialect == "powershell" and not paths.is_windows(path):
        path = path.replace("\\", "/")
    if not (paths.is_absolute(path) or path.startswith("~")):
        if not cwd:
            return None
        path = paths.join(cwd, path) if paths.is_windows(cwd) else f"{cwd.rstrip('/')}/{path}"
    if paths.is_windows(path):
        return path
    if path.startswith("/"):
        return paths.join("/", path.lstrip("/"))
    home, _, rest = path.partition("/")
    rest = paths.join(".", rest.lstrip("/"))
    return home if rest == "." else f"{home}/{rest}"
