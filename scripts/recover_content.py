#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Get files back from session history: report what would be written, then write the approved plan."""

import sys

import _bootstrap
from _core.frontends import cli
from _core.questions import files
from _core.questions.file_diffs import file_diff
from _core.render import recovery

COMMANDS = {
    "report": "list each version, hash and destination, and the plan's digest; writes nothing",
    "write": "write the plan that a report with the same arguments gave",
    "history": "every version of a file: who changed it, when, and how well it is known",
    "diff": "compare two versions of one file, or one with the disk; with --before, a session's effect as a patch",
}


def main() -> int:
    name, words = cli.command(__doc__, COMMANDS)
    if name in ("report", "write"):
        return gate(name, words)
    if name == "history":
        return cli.answer_command(name, words, files.file_history, recovery.history)
    return diff(words)


def gate(name: str, words: list[str]) -> int:
    writes = name == "write"
    question = files.recover if writes else files.recovery_report
    parser = cli.command_parser(name, question)
    parser.add_argument(
        "--session-files", action="store_true", help="an archived session's own files, as its harness lays them out"
    )
    args = parser.parse_intermixed_args(words)
    if not args.session_files:
        return cli.show(cli.ask(question, args), args, recovery.written if writes else recovery.report)
    from _core.questions.session_files import SessionFiles, session_files_report, write_session_files

    if any(getattr(args, field, None) for field in files.Recovery._fields if field not in SessionFiles._fields):
        parser.error("--session-files gives all of a session's own files; leave out the flags that choose files")
    return cli.show(
        cli.ask(write_session_files if writes else session_files_report, args), args, recovery.session_files
    )


def diff(words: list[str]) -> int:
    args = cli.command_parser("diff", file_diff).parse_intermixed_args(words)
    answer = cli.ask(file_diff, args)
    if args.before is None or args.json or sys.stdout.isatty():
        return cli.show(answer, args, recovery.diff if args.before is None else recovery.patch)
    sys.stdout.buffer.writelines(f"{line}\n".encode("utf-8", "surrogateescape") for line in recovery.patch(answer))
    return cli.show(answer, args, lambda _: (), table=True)  # git compares bytes, so a piped patch keeps them all


if __name__ == "__main__":
    cli.run(main)
