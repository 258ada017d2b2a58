#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "jinja2"]
# ///
"""Pack saved --json results, the exact records that they cite and a report, for someone without the stores."""

import _bootstrap
from _core.frontends import cli
from _core.questions.bundle import bundling
from _core.render.bundle import report, written


def main() -> int:
    return cli.answer(__doc__, bundling(report), written)


if __name__ == "__main__":
    cli.run(main)
