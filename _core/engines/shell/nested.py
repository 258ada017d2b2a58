"""Programs that run text as shell code, and where they take it from."""

import binascii
import re
from collections.abc import Sequence
from typing import NamedTuple

from .commands import Command, Word
from .syntax import Dialect

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
_SSH_VALUED = re.compile(r"-[A-Za-z]*[BbcDEeFIiJLlmOopQRSWw]")


class Code(NamedTuple):
    word: Word
    dialect: Dialect = "posix"
    same_shell: bool = False
    remote: bool = False
    maybe: bool = False


def code_of(command: Command) -> Code | None:
    program, arguments = command.program, command.words[1:]
    word: Word | None
    if program in SHELLS or program in ("su", "runuser"):
        word = _given_to_shell(command)
        return word and Code(word)
    if program in ("eval", "invoke-expression"):
        word = _joined(arguments) or _fed(command)
        return word and Code(word, command.dialect, same_shell=True)
    if program == "trap" and len(arguments) > 1:
        return Code(arguments[0], maybe=True)
    if program == "ssh":
        word = _joined(_after_host(arguments)) or _fed(command)
        return word and Code(word, remote=True)
    if program in ("powershell", "pwsh", "cmd"):
        word = _given_to_windows_shell(arguments)
        return word and Code(word, "powershell")
    return None


def _given_to_shell(command: Command) -> Word | None:
    inline, words = False, iter(command.words[1:])
    for word in words:
        if re.fullmatch(r"[-+][A-Za-z]*[oO]|--rcfile", word.text):
            next(words, None)
        elif word.text.startswith("-"):
            letters = "" if word.text.startswith("--") else word.text
            if "n" in letters:
                return None
            if "s" in letters and command.program in SHELLS:
                break
            inline = inline or "c" in letters or word.text == "--command"
        elif inline:
            return word
        elif command.program in SHELLS:
            return None
    return _fed(command)


def _fed(command: Command) -> Word | None:
    """The text on a command's input: a here-document, or what `echo` or `cat` pipes to it."""
    if stdin := command.stdin:
        return stdin.word if stdin.operator == "<<" else None
    if len(command.upstream) != 1:
        return None
    source = command.upstream[0]
    if source.program == "cat" and len(source.words) == 1 and (stdin := source.stdin) and stdin.operator == "<<":
        return stdin.word
    if source.program in ("echo", "printf", "write-output"):
        said = _joined([word for word in source.words[1:] if word.text not in ("-e", "-n", "%s", "%s\\n")])
        return said and said._replace(text=said.text.replace("\\n", "\n"), literal=False)
    return None


def _after_host(words: Sequence[Word]) -> Sequence[Word]:
    at, has_host = 0, False
    while at < len(words) and (words[at].text.startswith("-") or not has_host):
        has_host = has_host or not words[at].text.startswith("-")
        at += 2 if _SSH_VALUED.fullmatch(words[at].text) else 1
    return words[at:]


def _given_to_windows_shell(words: Sequence[Word]) -> Word | None:
    for at, word in enumerate(words):
        option = word.text.lower()
        if option in ("/c", "/k", "//c") or len(option) > 1 and "-command".startswith(option):
            return _joined(words[at + 1 :])
        if at + 1 < len(words) and (option == "-ec" or len(option) > 1 and "-encodedcommand".startswith(option)):
            try:
                return words[at + 1]._replace(text=binascii.a2b_base64(words[at + 1].text).decode("utf-16-le"))
            except ValueError:
                return None
    return words[-1] if words and " " in words[-1].text else None


def _joined(words: Sequence[Word]) -> Word | None:
    if not words:
        return None
    literal, known = all(word.literal for word in words), all(word.known for word in words)
    return Word(" ".join(word.text for word in words), words[0].start, words[-1].end, literal, known)
