#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Check again a saved --json result, a bundle, the files of a recovery, or an archive."""

import _bootstrap
from _core.frontends import cli
from _core.questions.verify import verify
from _core.render import verify as render


def main() -> int:
    parser = cli.parser(__doc__, verify)
    parser.epilog = "exit codes: 0 all hold; 1 some changed or missing; 2 bad arguments, or nothing to verify"
    args = parser.parse_args()
    answer = cli.ask(verify, args)
    cli.show(answer, args, render.verdicts, table=True, totals=render.totals)
    return 0 if answer.extra["passed"] else 1


if __name__ == "__main__":
    cli.run(main)
