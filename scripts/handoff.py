#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Print a short digest of a session to continue from. It quotes and cites, and summarises nothing."""

import _bootstrap
from _core.frontends import cli
from _core.questions.handoff import DEFAULT_BUDGET, handoff
from _core.render.handoff import digest


def main() -> int:
    parser = cli.parser(__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("ref", nargs="?", metavar="REF", help="the session, whatever the filters below would leave out")
    which.add_argument("--latest", action="store_true", help="the newest session in scope, other than the asking one")
    parser.add_argument(
        "--budget",
        type=cli.natural,
        default=DEFAULT_BUDGET,
        metavar="TOKENS",
        help=f"about this long (default {DEFAULT_BUDGET})",
    )
    cli.add_scope(parser)
    cli.add_output(parser, limit=None)
    args = parser.parse_args()
    return cli.show(handoff(cli.scope(args), args.ref, args.budget), args, digest)


if __name__ == "__main__":
    cli.run(main)
