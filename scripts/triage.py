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


def main() -> int:
    return cli.answer(__doc__, triage, endings, table=True, totals=ending_counts)


if __name__ == "__main__":
    cli.run(main)
