#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""List sessions, newest first."""

import _bootstrap
from _core.frontends import cli
from _core.questions.listing import list_sessions
from _core.render.listing import sessions


def main() -> int:
    parser = cli.parser(__doc__)
    cli.add_scope(parser)
    cli.add_output(parser, limit=30)
    args = parser.parse_args()
    return cli.show(list_sessions(cli.scope(args), cli.page(args)), args, sessions, table=True)


if __name__ == "__main__":
    cli.run(main)
