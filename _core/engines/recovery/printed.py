"""What `echo`, `printf` and `cat` print, where the command line alone shows it."""

import re
from typing import NamedTuple

from ..shell import Command

_SILENT = ("", ":", "true", "cd", "mkdir")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
_MAX_GROWTH = 1 << 20
"""printf repeats its format until its arguments are used up."""


class Printed(NamedTuple):
    text: str
    literal: bool = True
    """False if the shell expanded parts of it first."""
    portable: bool = True
    """False if another shell's `echo` would print something else."""


def printed(command: Command) -> Printed | None:
    if command.dialect != "posix" or not all(word.literal for word in command.words):
        return None
    program, arguments = command.program, command.arguments
    if program in _SILENT:
        return Printed("")
    if program == "echo":
        return _echo(arguments, in_bash=not {"sh", "dash"} & set(command.wrappers))
    if program == "printf":
        return _printf(arguments[1:] if arguments[:1] == ["--"] else arguments)
    if program == "cat" and arguments == ["/dev/null"]:
        return Printed("")
    if program == "tee" or program == "cat" and arguments in ([], ["-"]):
        return fed(command)
    return None


def fed(command: Command) -> Printed | None:
    """What a command reads: a here-document, or what the stage before it prints."""
    if stdin := command.stdin:
        return Printed(stdin.word.text, stdin.word.literal) if stdin.operator == "<<" else None
    if len(command.upstream) != 1:
        return None
    source = command.upstream[0]
    diverted = any(each.fd == 1 and not each.shared for each in source.redirects)
    if diverted or source.upstream or source.condition != command.condition:
        return None
    return printed(source)


def _echo(arguments: list[str], in_bash: bool) -> Printed | None:
    """As bash prints it. zsh reads escapes without -e, and dash knows no -e."""
    first = next((at for at, word in enumerate(arguments) if not re.fullmatch(r"-[neE]+", word)), len(arguments))
    options, text = "".join(arguments[:first]), " ".join(arguments[first:])
    end = "" if "n" in options else "\n"
    portable = in_bash or not options
    if options.rfind("e") <= options.rfind("E"):
        return Printed(text + end, portable=portable and "\\" not in text)
    unescaped = _unescaped(text)
    return None if unescaped is None else Printed(unescaped + end, portable=portable)


def _printf(arguments: list[str]) -> Printed | None:
    if not arguments or arguments[0].startswith("-") or len(arguments[0]) * (len(arguments) - 2) > _MAX_GROWTH:
        return None
    if (form := _unescaped(arguments[0])) is None:
        return None
    pieces, waiting, output = re.split(r"(%.?)", form, flags=re.DOTALL), arguments[:0:-1], []
    while True:
        left = len(waiting)
        for piece in pieces:
            if piece == "%s":
                output.append(waiting.pop() if waiting else "")
            elif piece == "%d" and waiting and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", waiting[-1]):
                output.append(waiting.pop())
            elif piece == "%%" or not piece.startswith("%"):
                output.append(piece.removeprefix("%"))
            else:
                return None
        if len(waiting) in (0, left):
            return Printed("".join(output))


def _unescaped(text: str) -> str | None:
    """None if it holds an escape other than the common ones."""
    pieces = re.split(r"\\(.?)", text, flags=re.DOTALL)
    if not _ESCAPES.keys() >= set(pieces[1::2]):
        return None
    pieces[1::2] = [_ESCAPES[escape] for escape in pieces[1::2]]
    return "".join(pieces)
