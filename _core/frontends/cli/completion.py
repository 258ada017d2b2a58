"""Shell completion for the installed command. The flags come from the scripts' own parsers, so they cannot drift."""

import argparse
import runpy
import sys
from collections.abc import Mapping, Sequence
from typing import Any
from unittest.mock import patch

from ...adapters import harnesses
from ...base.errors import Refusal, install_hint

SHELLS = ("bash", "zsh", "fish")
_PATHS = ("FILE", "PATH", "BASE", "SAVED", "DIR", "ARCHIVE")


class _HelpAsked(Exception):
    """Carries the parser that was about to print its help."""


def main(scripts: Mapping[str, str], words: Sequence[str]) -> int:
    """`scripts` has each command's file."""
    own = argparse.ArgumentParser("session-forensics completion", description="Print a shell's completion script.")
    own.add_argument("shell", choices=SHELLS)
    shell = own.parse_args(words).shell
    try:
        import shtab
    except ImportError:
        raise Refusal(install_hint("shtab")) from None
    top = argparse.ArgumentParser("session-forensics")
    top.add_argument("--version", action="store_true", help="print the version")
    commands = top.add_subparsers()
    commands.add_parser("completion", parents=[own], add_help=False, help=own.description)
    for name, path in scripts.items():
        _add_command(commands, name, path, [], shtab.FILE)
    print(shtab.complete(top, shell))
    return 0


def _add_command(commands: Any, name: str, path: str, words: list[str], any_file: object) -> None:
    parser = _parser_of(path, words)
    about = (parser.description or "").partition("\n")[0].replace("%", "%%")
    inner = next((action.choices for action in parser._actions if action.dest == "command" and action.choices), None)
    if inner and not words:
        below = commands.add_parser(name, help=about).add_subparsers()
        for word in inner:
            _add_command(below, word, path, [word], any_file)
        return
    for action in parser._actions:
        values = harnesses() if action.dest == "scope_harness" else getattr(action, "offered", ())
        action.choices = action.choices or list(values) or None
        if action.metavar in _PATHS:
            vars(action)["complete"] = any_file
    commands.add_parser(name, parents=[parser], add_help=False, help=about)


def _parser_of(path: str, words: list[str]) -> argparse.ArgumentParser:
    """Run a script as far as its --help, and take the parser instead."""

    def hand_over(parser: argparse.ArgumentParser) -> None:
        raise _HelpAsked(parser)

    with (
        patch.object(argparse.ArgumentParser, "print_help", hand_over),
        patch.object(sys, "argv", [path, *words, "-h"]),
    ):
        try:
            runpy.run_path(path)["main"]()
        except _HelpAsked as asked:
            parser: argparse.ArgumentParser = asked.args[0]
    return parser
