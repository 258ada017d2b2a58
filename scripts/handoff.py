#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Print a short digest of a session to continue from. It quotes and cites, and summarises nothing."""

import _bootstrap
from _core.frontends import cli
from _core.questions.handoff import handoff
from _core.render.handoff import digest


def main() -> int:
    parser = cli.parser(__doc__, handoff)
    parser.add_argument("--latest", action="store_true", help="the newest session in scope, other than the asking one")
    args = parser.parse_args()
    if args.latest == (args.ref is not None):
        parser.error("give either REF or --latest")
    return cli.show(cli.ask(handoff, args), args, digest)


if __name__ == "__main__":
    cli.run(main)
