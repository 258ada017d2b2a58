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
    return cli.answer(__doc__, list_sessions, sessions, table=True)


if __name__ == "__main__":
    cli.run(main)
