#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Read one session: a briefing on how it was left, then its timeline. --since and --until select events."""

from functools import partial

import _bootstrap
from _core.frontends import cli
from _core.questions.read_session import DEFAULT_WIDTH, KINDS, View, read_session
from _core.render.read_session import timeline


def main() -> int:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add("ref", metavar="REF", help="harness:id, an id, a prefix of either, or a transcript's path")
    add("--kind", action="append", metavar="A,B", help=f"only events of these kinds: {', '.join(KINDS)}")
    add("--tool", action="append", metavar="A,B", help="only calls and results of these tools")
    add("--agent", metavar="ID", help="only this sub-agent's events, or with 'main' no sub-agent's")
    one = parser.add_mutually_exclusive_group().add_argument
    one("--around", metavar="[PATH:]LINE", help="the events at a cited line, or database key, and their neighbours")
    one("--event", type=cli.natural, metavar="N", help="print event N in full")
    one("--last", type=cli.natural, default=0, metavar="N", help="the last N events of the main thread, or of --agent")
    add("--context", type=cli.natural, default=5, metavar="N", help="neighbours on each side of --around (default 5)")
    add(
        "--width",
        type=cli.natural,
        metavar="N",
        help=f"characters of each text; 0 is all (default {DEFAULT_WIDTH}; all with --json --limit 0)",
    )
    cli.add_scope(parser)
    cli.add_output(parser, limit=40)
    args = parser.parse_args()
    width = args.width if args.width is not None else 0 if args.json and not args.limit else DEFAULT_WIDTH
    kinds, tools = cli.names(args.kind), cli.names(args.tool)
    view = View(kinds, tools, args.agent, args.around, args.context, args.event, args.last, width)
    answer = read_session(cli.scope(args), args.ref, view, cli.page(args))
    first_look = not args.offset and args.event is None and args.around is None
    return cli.show(answer, args, partial(timeline, with_briefing=first_look))


if __name__ == "__main__":
    cli.run(main)
