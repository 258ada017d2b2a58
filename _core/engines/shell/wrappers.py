"""Programs that run the command given in their arguments."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...base import paths
from .commands import Word


class Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take the next word as their value."""
    operands: int = 0
    """How many words come between its options and the command."""
    chdir: str = ""
    """Its options whose value is the folder to run in."""
    inert: str = ""
    """Its options with which it runs nothing."""
    remote: bool = False


_CONTAINER = Wrapper("-e --env --env-file -u --user -w --workdir --index", operands=1, remote=True)
_PYTHON_TOOL = Wrapper("--with --from --python -p --project --extra --group --package --env-file", chdir="--directory")
WRAPPERS = {
    "sudo": Wrapper("-u --user -g --group -h -p -C -R -r -t -T -U", chdir="-D --chdir", inert="-l -v -k -K -e"),
    "doas": Wrapper("-u -C"),
    "pkexec": Wrapper("--user"),
    "env": Wrapper("-u --unset", chdir="-C --chdir"),
    "xargs": Wrapper("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs"),
    "time": Wrapper("-f -o"),
    "timeout": Wrapper("-k -s --kill-after --signal", operands=1),
    "nice": Wrapper("-n"),
    "ionice": Wrapper("-c -n"),
    "stdbuf": Wrapper("-i -o -e"),
    "flock": Wrapper("-w -E", operands=1),
    "watch": Wrapper("-n --interval"),
    "chroot": Wrapper(operands=1, remote=True),
    "command": Wrapper(inert="-v -V"),
    "exec": Wrapper("-a"),
    "npx": Wrapper("-p --package"),
    "uvx": _PYTHON_TOOL,
    "uv run": _PYTHON_TOOL,
    "sshpass": Wrapper("-p -f -d"),
    "wsl": Wrapper("-d --distribution -u --user", chdir="--cd"),
    "docker exec": _CONTAINER,
    "podman exec": _CONTAINER,
    "docker compose exec": _CONTAINER,
    "docker-compose exec": _CONTAINER,
    "kubectl exec": Wrapper("-n --namespace -c --container --context", operands=1, remote=True),
    **dict.fromkeys(("nohup", "setsid", "builtin", "busybox", "caffeinate", "bunx"), Wrapper()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "pnpm dlx"), Wrapper()),
}
_FIRST_WORDS = {name.split()[0] for name in WRAPPERS}
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*=")


class Wrapped(NamedTuple):
    name: str
    words: Sequence[Word]
    assignments: list[tuple[str, Word]]
    folder: Word | None
    remote: bool


def program_name(word: Word) -> str:
    name = paths.base_name(word.text) if "/" in word.text or "\\" in word.text else word.text
    return name.lower().removesuffix(".exe")


def assignment(word: Word) -> tuple[str, Word] | None:
    """A NAME=value argument, as `env` and `export` take."""
    match = _ASSIGNMENT.match(word.text)
    return (match[0][:-1], word._replace(text=word.text[match.end() :])) if match else None


def unwrap(words: Sequence[Word]) -> Wrapped | None:
    """The command inside the outermost wrapper, if the words are one and it runs anything."""
    if not words or (program := program_name(words[0])) not in _FIRST_WORDS:
        return None
    names = (" ".join([program, *(word.text for word in words[1:count])]) for count in (1, 2, 3))
    if not (name := next((name for name in names if name in WRAPPERS), None)):
        return None
    wrapper, at, folder, assignments = WRAPPERS[name], len(name.split()), None, []
    operands = wrapper.operands
    while at < len(words):
        option, equals, value = words[at].text.partition("=")
        if option in wrapper.inert.split():
            return None
        if option in wrapper.chdir.split() and at + 1 < len(words):
            folder = words[at]._replace(text=value) if equals else words[at + 1]
        if option.startswith("-"):
            at += 2 if not equals and option in f"{wrapper.valued} {wrapper.chdir}".split() else 1
        elif pair := assignment(words[at]):
            assignments.append(pair)
            at += 1
        elif operands:
            operands, at = operands - 1, at + 1
        else:
            inner = _filled(words[:at], words[at:]) if name == "xargs" else words[at:]
            return Wrapped(name, inner, assignments, folder, wrapper.remote)
    return None


def _filled(options: Sequence[Word], words: Sequence[Word]) -> list[Word]:
    """The command that xargs runs, with `{}` where its input goes."""
    given = re.search(r" (?:-[IJ] ?|--replace=)(\S+)| (-i|--replace)\b", " ".join(word.text for word in options))
    if not given:
        return [*words, Word("{}", words[-1].end, words[-1].end, literal=False, known=False)]
    return with_unknown(words, given[1] or "{}")


def with_unknown(words: Sequence[Word], mark: str) -> list[Word]:
    return [
        word._replace(text=word.text.replace(mark, "{}"), literal=False, known=False) if mark in word.text else word
        for word in words
    ]


def run_by_find(words: Sequence[Word]) -> list[list[Word]]:
    """The commands of find's -exec and its like."""
    commands: list[list[Word]] = []
    inside = False
    for word in words:
        if inside and word.text not in (";", "+"):
            commands[-1].append(word)
        elif inside := word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            commands.append([])
    return [with_unknown(command, "{}") for command in commands if command]
