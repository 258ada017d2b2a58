#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Find a session from a vague memory: ranked candidates by id, path, title and prompts. It needs no index."""

import _bootstrap
from _core.frontends import cli
from _core.questions.find import find
from _core.render.cards import cards


def main() -> int:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add(
        "words",
        nargs="*",
        metavar="WORDS",
        help="keywords, or part of an id or path; none lists this project's sessions",
    )
    add("--deep", action="store_true", help="look in replies, tool calls, their output and every other event too")
    add("--around", metavar="DATE", help="lift sessions near a day, a month (2026-03) or a time; none is left out")
    cli.add_scope(parser)
    cli.add_output(parser, limit=8)
    args = parser.parse_intermixed_args()
    answer = find(cli.scope(args), " ".join(args.words), cli.page(args), deep=args.deep, around=args.around)
    return cli.show(answer, args, cards)


if __name__ == "__main__":
    cli.run(main)
