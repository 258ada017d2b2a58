#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Check every harness: where it was looked for, what was found, what is unreadable or new, and what is about to go."""

import _bootstrap
from _core.frontends import cli
from _core.questions.health import doctor
from _core.questions.shapes import fingerprint
from _core.render.health import health, outline


def main() -> int:
    parser = cli.parser(__doc__, doctor)
    parser.add_argument(
        "--fingerprint", action="store_true", help="outline the records' shapes, without content, for a bug report"
    )
    args = parser.parse_args()
    if args.fingerprint:
        return cli.show(cli.ask(fingerprint, args), args, outline)
    return cli.show(cli.ask(doctor, args), args, health)


if __name__ == "__main__":
    cli.run(main)
