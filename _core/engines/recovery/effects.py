"""One thing that a shell command did, or may have done, to a file or to many."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...base import paths
from ...model.events import FileOp
from ..shell import Command, Word
from .certainty import SLIGHT, Doubt

Kind = Literal[
    "write", "append", "edit", "patch", "read", "backup", "absent", "delete",  # as for a FileOp
    "unsettled",  # a tool's change whose result is not recorded
    "shown",  # `cat` printed the whole file, and the harness may have trimmed it
    "rm", "move", "copy",
    "changed",  # a command changed the file, to content that is not recorded
    "shell",  # a command may have changed the file
]  # fmt: skip
Reach = Literal[
    "file",
    "tree",  # the path, and all under it
    "repository",  # the tree of the project that the path lies in
    "glob",  # each tree that the pattern matches
    "names",  # the files named in the op's content, a name to a line, in any folder under the path
]

_HOME = re.compile(r"/root(?=/|$)|(?:/home|/Users|[A-Za-z]:[\\/]Users)[\\/][^\\/]+")
NO_FILE = re.compile(r"/dev/|/proc/|\$null$|nul$", re.IGNORECASE)


class Effect(NamedTuple):
    kind: Kind
    op: FileOp
    reach: Reach = "file"
    doubt: Doubt | None = None
    span: tuple[int, int] = (0, 0)
    """The simple command's place in the command line."""


def place(command: Command, word: Word) -> str | None:
    """A word as a path. The home is known where the command ran under it."""
    path = command.path(word)
    if path and (path + "/").startswith("~/") and (home := _HOME.match(command.cwd or "")):
        return paths.join(home[0], path[2:] or ".")
    return path


def by_variable(*words: Word) -> Doubt | None:
    plain = all(word.literal or word.glob or word.text.startswith("~") for word in words)
    return None if plain else Doubt(SLIGHT, "its path comes from an expansion")


def on_word(command: Command, word: Word, kind: Kind, reach: Reach = "file") -> Iterator[Effect]:
    """An effect without content. If the command line does not show the path, it may be on any file nearby."""
    if path := place(command, word):
        op = FileOp("delete" if kind == "rm" else "edit" if kind == "changed" else "shell", path)
        yield Effect(kind, op, "glob" if word.glob else reach)
    elif finder := next((each for each in (*command.upstream, *word.commands) if each.program == "find"), None):
        yield from found_by(finder)
    elif command.cwd and not any(each.program == "mktemp" for each in word.commands):
        name = paths.base_name(word.text)
        if "$" in name or "{}" in name:
            yield Effect("shell", FileOp("shell", command.cwd), "tree")
        else:
            yield Effect("shell", FileOp("shell", command.cwd, name), "names")


def found_by(find: Command) -> Iterator[Effect]:
    texts = find.arguments
    first_test = next((at for at, text in enumerate(texts) if text.startswith(("-", "(", "!"))), len(texts))
    names = [name for test, name in zip(texts, texts[1:], strict=False) if test == "-name"]
    narrowed = names and {"!", "-not", "-prune", "d"}.isdisjoint(texts)
    for root in filter(None, [place(find, word) for word in find.words[1 : first_test + 1]] or [find.cwd]):
        if narrowed:
            yield Effect("shell", FileOp("shell", root, "\n".join(names)), "names")
        else:
            yield Effect("shell", FileOp("shell", root), "tree")
