#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = []
# ///
"""Copy the skill into a harness's skills folder, or to DIR/session-forensics."""

import _bootstrap
from _core.engines.installing import install, skill_folders
from _core.frontends import cli
from _core.model.answer import SCHEMA


def main() -> int:
    folders = skill_folders()
    default = next(iter(folders))
    parser = cli.parser(__doc__)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--to", metavar="DIR", help="the folder that holds skills")
    where.add_argument(
        "--harness", choices=folders, default=default, metavar="NAME", help=f"{', '.join(folders)} (default {default})"
    )
    parser.add_argument("--force", action="store_true", help="set aside whatever else has the skill's name there")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args()
    target = install(args.to or folders[args.harness], force=args.force)
    if args.json:
        cli.print_json({"schema": SCHEMA, "path": target})
    else:
        print(f"Installed in {target}. Start a new agent session to load it.")
    return 0


if __name__ == "__main__":
    cli.run(main)
