#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "jinja2"]
# ///
"""Draw an execution map of one session, or of several on one scale: an HTML file, or Mermaid text."""

import _bootstrap
from _core.frontends import cli
from _core.questions.execution_map import ALIGNMENTS, DIAGRAM, PAGE, execution_map
from _core.render.maps import mermaid, page


def main() -> int:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add("refs", nargs="+", metavar="REF", help="the sessions")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--out", metavar="FILE", help="write the map as one self-contained HTML file")
    form.add_argument("--mermaid", action="store_true", help="print it as a Mermaid sequence diagram")
    add("--force", action="store_true", help="let --out replace an existing file")
    add(
        "--align",
        choices=ALIGNMENTS,
        default="start",
        help="line sessions up at their starts (default), or by the clock",
    )
    add(
        "--fold",
        type=cli.natural,
        metavar="SECONDS",
        help="fold idle gaps this long; 0 folds none (default: by length)",
    )
    masking = parser.add_mutually_exclusive_group()
    masking.add_argument("--redact", action="store_true", dest="mask", default=True, help="mask secrets (the default)")
    masking.add_argument("--no-redact", action="store_false", dest="mask", help="leave secrets as they were recorded")
    cli.add_scope(parser)
    cli.add_output(parser, limit=None, redact=False)
    args = parser.parse_args()
    if args.out is None and not args.mermaid and not args.json:
        parser.error("give --out FILE, --mermaid or --json")
    scope = cli.scope(args)._replace(redact=args.mask)
    path = None if args.out is None else page.target(args.out, scope, args.force)
    answer = execution_map(scope, args.refs, DIAGRAM if args.mermaid else PAGE, args.fold, args.align)
    if path:
        return cli.show(page.write(answer, path, args.force), args, page.written)
    if args.mermaid:
        answer.extra["mermaid"] = "\n".join(mermaid.diagram(answer))
    return cli.show(answer, args, mermaid.diagram, table=True)


if __name__ == "__main__":
    cli.run(main)
