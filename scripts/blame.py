#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""For each line of a file, show the session and the prompt that wrote it; or the sessions behind a git commit."""

import _bootstrap
from _core.frontends import cli
from _core.questions.blame import blame
from _core.questions.blame_commit import blame_commit
from _core.render import blame as render


def main() -> int:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a file on disk, or the name or path of one that is gone")
    which = parser.add_mutually_exclusive_group().add_argument
    which("--lines", "-L", metavar="A-B", help="only these lines, counted from 1: 12, 10-20 or 10-")
    which("--commit", metavar="REV", help="list the sessions whose changes this git commit holds; FILE narrows it")
    cli.add_scope(parser)
    cli.add_output(parser, blame.limit)
    args = parser.parse_intermixed_args()
    if args.commit is not None:
        return cli.show(cli.ask(blame_commit, args), args, render.sessions)
    if args.file is None:
        parser.error("give a FILE, or --commit REV")
    return cli.show(cli.ask(blame, args), args, render.lines)


if __name__ == "__main__":
    cli.run(main)
