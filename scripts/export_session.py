#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "markdown>=3.11", "jinja2", "pygments"]
# ///
"""Export whole conversations as Markdown and as one self-contained HTML file."""

import _bootstrap
from _core.frontends import cli
from _core.frontends.cli import exporting
from _core.questions.conversation import Conversations, conversations, without_entries
from _core.render import conversation


def main() -> int:
    parser = cli.parser(__doc__, conversations)
    about = "write BASE.md and BASE.html; with no REF, a folder BASE with an index and a pair for each session in scope"
    parser.add_argument("--out", metavar="BASE", required=True, help=about)
    parser.add_argument("--force", action="store_true", help="let --out replace existing files, but never a folder")
    args = parser.parse_intermixed_args()
    if args.refs:
        paths = exporting.targets(args.out, cli.scope(args), args.force)
        forms = conversation.markdown, conversation.html
        answer = without_entries(exporting.write(cli.ask(conversations, args), paths, forms, args.force))
    else:
        answer = exporting.write_folder(
            args.out, cli.scope(args), Conversations((), args.only, args.width, args.images)
        )
    return cli.show(answer, args, exporting.written("conversation"))


if __name__ == "__main__":
    cli.run(main)
