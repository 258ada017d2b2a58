#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Get files back from session history: report what would be written, then write the approved plan."""

import argparse

import _bootstrap
from _core.base.times import parse_moment
from _core.engines.recovery.plan import Request
from _core.frontends import cli
from _core.questions import files
from _core.render import recovery

COMMANDS = {
    "report": "list each version, hash and destination, and the plan's digest; writes nothing",
    "write": "write the plan that a report with the same arguments gave",
    "history": "every version of a file: who changed it, when, and how well it is known",
    "diff": "compare two versions of one file, or one with the file on disk",
}


def side(text: str) -> int | str:
    return text if text == files.DISK else cli.natural(text.removeprefix("v"))


def add_plan(parser: argparse.ArgumentParser, *, write: bool) -> None:
    add = parser.add_argument
    add("--path", action="append", metavar="GLOB", help="only these files: a name, path, folder/ or glob (repeatable)")
    which = parser.add_mutually_exclusive_group().add_argument
    which("--at", metavar="TIME", help="each file as last recorded by then, instead of its last version")
    which("--version", type=cli.natural, metavar="N", help="that version of each file")
    which("--all-versions", action="store_true", help="every version, named NAME.vN.EXT")
    add("--partial", action="store_true", help="write partial versions too, named NAME.PARTIAL.EXT")
    add("--out", required=write, metavar="DIR", help="the folder to recover into, outside every store and the project")
    if write:
        add("--approve", required=True, metavar="PLAN", help="the digest that the report gave")


def arguments() -> argparse.Namespace:
    parser = cli.parser(__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, help in COMMANDS.items():
        command = cli.subcommand(commands, name, help)
        command.add_argument("refs", nargs="*", metavar="REF", help="only these sessions (default: all in scope)")
        if name in ("report", "write"):
            add_plan(command, write=name == "write")
        else:
            command.add_argument("--path", required=True, metavar="GLOB", help="the file's name, path or a glob")
        if name == "diff":
            command.add_argument("--from", dest="old", type=side, metavar="N|disk", help="default: the one before --to")
            command.add_argument("--to", dest="new", type=side, metavar="N|disk", help="default: the last version")
        cli.add_scope(command)
        cli.add_output(command, limit=400 if name == "diff" else 200)
    return parser.parse_args()


def main() -> int:
    args = arguments()
    scope, page = cli.scope(args), cli.page(args)
    if args.command == "history":
        return cli.show(files.file_history(scope, args.path, args.refs, page), args, recovery.history)
    if args.command == "diff":
        return cli.show(files.file_diff(scope, args.path, args.old, args.new, args.refs, page), args, recovery.diff)
    at = None if args.at is None else parse_moment(args.at, end=True)
    request = Request(
        tuple(args.refs), tuple(args.path or ()), at, args.version, args.all_versions, args.partial, args.out
    )
    if args.command == "report":
        return cli.show(files.report(scope, request, page), args, recovery.report)
    return cli.show(files.recover(scope, request, args.approve, page), args, recovery.written)


if __name__ == "__main__":
    cli.run(main)
