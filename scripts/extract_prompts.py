#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "markdown>=3.11", "jinja2"]
# ///
"""Extract what the person typed, verbatim, from one session or many."""

import argparse

import _bootstrap
from _core.frontends import cli
from _core.questions.prompts import extract_prompts, within_reach
from _core.render.prompts import prompts


def main() -> int:
    parser = cli.parser(__doc__, extract_prompts)
    add = parser.add_argument
    add("--out", metavar="BASE", help="write all of them to BASE.md and BASE.html, unless --limit is given")
    add("--force", action="store_true", help="let --out replace existing files")
    parser.set_defaults(limit=None)
    args = parser.parse_intermixed_args()
    default_page = args.limit is None and args.out is None and not args.count
    args.limit = extract_prompts.limit if default_page else args.limit or 0
    if args.out is not None:
        return write(args)
    answer = cli.ask(extract_prompts, args)
    return cli.show(within_reach(answer) if default_page else answer, args, prompts)


def write(args: argparse.Namespace) -> int:
    from _core.frontends.cli import exporting
    from _core.questions.prompt_review import prompt_review
    from _core.render import export

    paths = exporting.targets(args.out, cli.scope(args), args.force)
    answer = exporting.write(cli.ask(prompt_review, args), paths, (export.markdown, export.html), args.force)
    args.fit = False
    return cli.show(answer, args, exporting.written("prompt"))


if __name__ == "__main__":
    cli.run(main)
