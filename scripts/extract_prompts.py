#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "markdown>=3.11", "jinja2"]
# ///
"""Extract what the person typed, verbatim, from one session or many."""

import _bootstrap
from _core.frontends import cli
from _core.model.scope import Page
from _core.questions.prompts import FORMS, GROUPS, ORDERS, Selection, extract_prompts, within_reach
from _core.render.prompts import prompts

PAGE = 50


def main() -> int:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add("refs", nargs="*", metavar="REF", help="only these sessions")
    add("--kind", action="append", metavar="A,B", help=f"only these kinds: {', '.join(FORMS)}")
    add("--order", choices=ORDERS, default="oldest", help="which come first (default oldest)")
    add(
        "--count",
        type=cli.natural,
        default=0,
        metavar="N",
        help="only the N oldest, or with --order newest the N newest",
    )
    add("--group-by", "--by", choices=GROUPS, default="session", help="how to group them (default session)")
    add("--out", metavar="BASE", help="write all of them to BASE.md and BASE.html, unless --limit is given")
    add("--force", action="store_true", help="let --out replace existing files")
    cli.add_scope(parser)
    cli.add_output(parser, limit=PAGE)
    parser.set_defaults(limit=None)
    args = parser.parse_args()
    page = Page(args.limit if args.limit is not None else 0 if args.out or args.count else PAGE, args.offset)
    scope = cli.scope(args)
    selection = Selection(args.refs, cli.names(args.kind), args.order, args.count, args.group_by)
    answer = extract_prompts(scope, selection, page)
    if args.out is None:
        return cli.show(answer if args.limit is not None or args.count else within_reach(answer), args, prompts)
    from _core.render.export import export, written

    return cli.show(export(answer, args.out, scope, replace=args.force), args, written)


if __name__ == "__main__":
    cli.run(main)
