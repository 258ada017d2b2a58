"""The files that a shell command reads, writes or deletes, as far as its words show them."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..shell import Command, Word

How = Literal["read", "write", "empty", "delete"]


class Access(NamedTuple):
    how: How
    path: str
    many: bool = False
    """Whether it takes in a whole folder, or whatever a pattern matches."""


_READERS = frozenset((
    "cat", "bat", "tac", "nl", "head", "tail", "less", "more", "base64", "xxd", "od", "hexdump", "strings", "cut",
    "sort", "diff", "tar", "zip", "7z", "gzip", "sqlite3", "plutil", "vi", "vim", "nano", "get-content",
    "compress-archive", "select-string", "findstr",
))  # fmt: skip
_PATTERN_FIRST = ("grep", "egrep", "fgrep", "rg", "ag", "awk", "sed", "perl", "jq", "yq")
_COPIERS = ("cp", "install", "ln", "scp", "rsync", "copy-item")
_MOVERS = ("mv", "move-item")
_REMOVERS = ("rm", "unlink", "shred", "rimraf", "remove-item", "del", "erase", "rd")
_WRITERS = ("tee", "touch", "set-content", "add-content", "out-file", "tee-object")
_EMPTIERS = ("truncate", "clear-content")
_VALUED = {
    "grep": "-A -B -C -m --include --exclude --exclude-dir",
    "rg": "-A -B -C -m -g --glob -t --type",
    "tar": "--exclude",
    "zip": "-x",
    "rsync": "-e --exclude --include --exclude-from",
    "scp": "-i -P -o -F -J",
    "truncate": "-s --size",
    "shred": "-n",
    "install": "-m -o -g",
    "touch": "-t -d -r",
    "awk": "-F -v",
}
_POWERSHELL_VALUED = "-value -erroraction -ea -encoding -exclude -include -filter -pattern"
_RECURSIVE = re.compile(r"-[a-z]*r[a-z]*|--recursive|/s", re.IGNORECASE)
_FIND_NAMES = ("-name", "-iname", "-path", "-ipath", "-filter", "-include")
_SENT_FILE = re.compile(r"(?:^|=)[@<]([^;]+)|^--(?:post|body)-file=(.+)")


def accesses(command: Command) -> Iterator[Access]:
    program, words = command.program, operands(command)
    for redirect in command.redirects:
        if redirect.writes:
            says_nothing = program in ("", ":", "true") or command.arguments in ([], ["/dev/null"]) and program == "cat"
            emptied = says_nothing and redirect.operator == ">" and not command.stdin and not command.upstream
            yield from _each("empty" if emptied else "write", command, [redirect.word])
        elif redirect.operator == "<":
            yield from _each("read", command, [redirect.word])
    if program in _REMOVERS:
        recursive = program in ("rimraf", "shred") or any(map(_RECURSIVE.fullmatch, command.arguments))
        yield from _each("delete", command, words or [Word("{}", 0, 0, known=False)], recursive)
    elif program == "find" and "-delete" in command.arguments and "-empty" not in command.arguments:
        yield from (Access("delete", path, True) for path in _found_by(command))
    elif program in _READERS:
        yield from _each("read", command, words)
    elif program in _PATTERN_FIRST:
        in_place = program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", a) for a in command.arguments)
        scripts = 1 + (in_place and bool(words) and not words[0].text)  # BSD's `sed -i ''`
        yield from _each("write" if in_place else "read", command, words[scripts:])
    elif program in (*_COPIERS, *_MOVERS) and len(words) > 1:
        yield from _copied(command, words[:-1], words[-1])
    elif program in _WRITERS:
        yield from _each("write", command, words[:1] if command.dialect == "powershell" else words)
    elif program in _EMPTIERS:
        yield from _each("empty", command, words)
    elif program in ("curl", "wget", "http", "dd", "openssl", "invoke-webrequest", "invoke-restmethod"):
        yield from _named_by_options(command)


def operands(command: Command) -> list[Word]:
    """The arguments that are neither options nor their values."""
    powershell = command.dialect == "powershell"
    valued = (_POWERSHELL_VALUED if powershell else _VALUED.get(command.program, "")).split()
    found, words = [], iter(command.words[1:])
    for word in words:
        if (word.text.lower() if powershell else word.text) in valued:
            next(words, None)
        elif not word.text.startswith("-") and not (powershell and re.fullmatch(r"/[a-zA-Z]", word.text)):
            found.append(word)
    return found


def is_remote(target: str) -> bool:
    """host:path, as scp, rsync and rclone take."""
    return bool(re.match(r"[^/:]{2,}:", target)) and not target.startswith(("$env:", "localhost:", "127."))


def _each(how: How, command: Command, words: Sequence[Word], many: bool = False) -> Iterator[Access]:
    for word in words:
        if any(source.program == "mktemp" for source in word.commands):
            continue
        finders = [source for source in command.sources() if source.program in ("find", "get-childitem")]
        if not word.known and finders:
            yield from (Access(how, path, True) for finder in finders for path in _found_by(finder))
        elif word.text:
            from_a_list = word.text == "{}" or bool(word.commands)
            yield Access(how, command.path(word) or word.text, many or word.glob or from_a_list)


def _found_by(finder: Command) -> Iterator[str]:
    """What `find` or Get-ChildItem lists: each folder that it starts in, joined with each pattern for names."""
    words = finder.words[1:]
    after = list(zip(["", *(word.text.lower() for word in words)], words, strict=False))
    names = [name for option, word in after if option in _FIND_NAMES for name in word.text.split(",")]
    first_option = next((at for at, word in enumerate(words) if word.text[:1] in "-(!"), len(words))
    for root in [*words[:first_option], *(word for option, word in after if option == "-path")] or [Word(".", 0, 0)]:
        folder = (finder.path(root) or root.text).rstrip("/")
        yield from (f"{folder}/{name}" for name in names or ["*"])


def _copied(command: Command, sources: Sequence[Word], target: Word) -> Iterator[Access]:
    local = [word for word in sources if not is_remote(word.text)]
    moved = command.program in _MOVERS
    if moved and target.text == "/dev/null":
        yield from _each("delete", command, local, True)
    elif command.program != "ln":
        yield from _each("write" if moved else "read", command, local)
    if not is_remote(target.text):
        yield from _each("write", command, [target])
        if any(argument.startswith("--delete") for argument in command.arguments):
            yield from _each("delete", command, [target], True)


def _named_by_options(command: Command) -> Iterator[Access]:
    words = command.words[1:]
    for option, word in zip(["", *command.arguments], words, strict=False):
        key, _, value = word.text.partition("=")
        if sent := _SENT_FILE.search(word.text):
            yield from _each("read", command, [word._replace(text=sent[1] or sent[2])])
        elif key in ("if", "of"):
            yield from _each("read" if key == "if" else "write", command, [word._replace(text=value)])
        elif option in ("-T", "--upload-file", "--post-file", "-in") or option.lower() == "-infile":
            yield from _each("read", command, [word])
        elif re.fullmatch(r"-[a-zA-Z]*O" if command.program == "wget" else r"-[a-zA-Z]*o|--output|-Out[Ff]ile", option):
            yield from _each("write", command, [word] if word.text != "-" else [])
