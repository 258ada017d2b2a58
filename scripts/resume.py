#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Print the harness's own command to reopen a session, with its folder and profile home."""

import _bootstrap
from _core.frontends import cli
from _core.questions.resume import resume_command
from _core.render.cards import resume


def main() -> int:
    parser = cli.parser(__doc__, resume_command)
    parser.add_argument("--exec", action="store_true", help="run it, without a shell; for a person at a terminal only")
    args = parser.parse_args()
    if not args.exec:
        return cli.show(cli.ask(resume_command, args), args, resume, table=True)
    if args.json:
        parser.error("--exec and --json do not go together")
    from _core.frontends.cli.launch import launch

    args.scope_redact, args.scope_mask = False, []  # the command is run, and not printed
    return launch(cli.ask(resume_command, args).results[0]["resume"])


if __name__ == "__main__":
    cli.run(main)
