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
    parser = cli.parser(__doc__)
    parser.add_argument("ref", metavar="REF", help="harness:id, an id, a prefix of either, or a transcript's path")
    parser.add_argument("--exec", action="store_true", help="run it, without a shell; for a person at a terminal only")
    cli.add_scope(parser)
    cli.add_output(parser, limit=None, redact=False)
    args = parser.parse_args()
    if args.exec and args.json:
        parser.error("--exec and --json do not go together")
    answer = resume_command(cli.scope(args), args.ref)
    if args.exec:
        from _core.frontends.launch import launch

        return launch(answer.results[0]["resume"])
    return cli.show(answer, args, resume, table=True)


if __name__ == "__main__":
    cli.run(main)
