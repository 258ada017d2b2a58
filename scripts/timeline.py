#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Show the prompts, calls, file changes and endings of all sessions on one clock, oldest first."""

import _bootstrap
from _core.frontends import cli
from _core.questions.timeline import timeline
from _core.render.timeline import as_csv, entries, for_timesketch


def main() -> int:
    parser = cli.parser(__doc__, timeline)
    add = parser.add_argument
    add("--csv", action="store_true", help="print CSV for a spreadsheet: all rows, unless --limit is given")
    add("--jsonl", "--timesketch", action="store_true", help="print the JSON lines that Timesketch imports, likewise")
    parser.set_defaults(limit=None)
    args = parser.parse_intermixed_args()
    if args.csv + args.jsonl + args.json > 1:
        parser.error("give only one of --csv, --jsonl and --json")
    exporting = args.csv or args.jsonl
    if args.limit is None:
        args.limit = 0 if exporting else timeline.limit
    render = as_csv if args.csv else for_timesketch if args.jsonl else entries
    return cli.show(cli.ask(timeline, args), args, render, table=exporting)


if __name__ == "__main__":
    cli.run(main)
