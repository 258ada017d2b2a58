"""What a rule is shown: one simple command, or one call of a file or web tool."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..shell import Command
from .accesses import Access, How, accesses
from .places import Project

_GLOBAL_OPTIONS = {
    "git": "-C -c --git-dir --work-tree",
    "docker": "-H --context -f --file -p",
    "kubectl": "-n --namespace --context --kubeconfig",
    "helm": "-n --namespace --kube-context",
    "aws": "--profile --region",
    "terraform": "",
    "npm": "--prefix -w --workspace",
    "pnpm": "--filter -F -C",
    "systemctl": "",
}
"""For programs with sub-commands: the options that can come before one, and take a value."""
_WORD = 300
"""Characters of an argument that patterns see. Options and addresses are shorter; messages and code need no match."""
_PYTHON = re.compile(r"python[\d.]*|py|pip[\d.]+")


class Step(NamedTuple):
    program: str
    """Empty for a file or web tool. `python -m twine` is twine, and `python3.12` is python."""
    line: str
    """Its arguments from the sub-command on, with a space before and after each. A space inside one is `_`."""
    accesses: Sequence[Access]
    """With their paths as `Project.spelled` gives them."""
    project: Project
    command: Command | None = None
    earlier: Sequence["Step"] = ()
    """The last few steps before it in the same call."""
    addresses: Sequence[str] = ()
    """Those that a web tool was given."""

    def touches(self, hows: Sequence[How], test: Callable[[str], bool]) -> bool:
        return any(access.how in hows and test(access.path) for access in self.accesses)


def step_of(command: Command, project: Project, earlier: Sequence[Step]) -> Step:
    program, arguments = program_of(command), command.arguments
    if program == "python" and arguments[:1] == ["-m"] and arguments[1:]:
        program, arguments = arguments[1], arguments[2:]
    if program in _GLOBAL_OPTIONS:
        while arguments and arguments[0].startswith("-") and arguments[0] not in ("--help", "--version"):
            arguments = arguments[2 if arguments[0] in _GLOBAL_OPTIONS[program].split() else 1 :]
    line = "".join(f" {'_'.join(argument[:_WORD].split())}" for argument in arguments) + " "
    touched = [access._replace(path=project.spelled(access.path)) for access in accesses(command)]
    return Step(program, line, touched, project, command, earlier)


def program_of(command: Command) -> str:
    if "npx" in command.wrappers and command.words and ":" in command.words[0].text:
        return "npx"  # an address in place of a package's name
    program = command.program.partition("@")[0]
    if _PYTHON.fullmatch(program):
        return "pip" if program.startswith("pip") else "python"
    return "mkfs" if program.startswith("mkfs.") else program
