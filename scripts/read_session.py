#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Read one session: a briefing on how it was left, then its timeline. --since and --until select events."""

from functools import partial

import _bootstrap
from _core.frontends import cli
from _core.questions.read_session import DEFAULT_WIDTH, read_session
from _core.render.read_session import timeline


def main() -> int:
    parser = cli.parser(__doc__, read_session)
    parser.set_defaults(width=None)
    args = parser.parse_args()
    if args.width is None:
        args.width = 0 if args.json and not args.limit else DEFAULT_WIDTH  # a whole session as JSON is never cut
    args.fit = args.fit and not args.last and args.around is None
    first_look = not args.offset and args.event is None and args.around is None
    return cli.show(cli.ask(read_session, args), args, partial(timeline, with_briefing=first_look))


if __name__ == "__main__":
    cli.run(main)
