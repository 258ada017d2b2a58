#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Show how each session ended, with the record that decides it and the last exchange."""

import _bootstrap
from _core.frontends import cli
from _core.questions.triage import triage
from _core.render.triage import ending_counts, endings
from _core.sessions.endings import ENDINGS


def main() -> int:
    parser = cli.parser(__doc__)
    parser.add_argument("refs", nargs="*", metavar="REF", help="only these sessions")
    parser.add_argument(
        "--ending", action="append", metavar="A,B", help=f"only {', '.join(ENDINGS)}; or unfinished, all but done"
    )
    cli.add_scope(parser)
    cli.add_output(parser, limit=30)
    args = parser.parse_args()
    answer = triage(cli.scope(args), cli.page(args), args.refs, cli.names(args.ending))
    return cli.show(answer, args, endings, table=True, totals=ending_counts)


if __name__ == "__main__":
    cli.run(main)
