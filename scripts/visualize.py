#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "jinja2"]
# ///
"""Draw an execution map of one session, or of several on one scale: an HTML file, or Mermaid text."""

import _bootstrap
from _core.frontends import cli
from _core.frontends.cli import exporting
from _core.questions.execution_map import execution_map
from _core.render.maps import mermaid, page


def main() -> int:
    parser = cli.parser(__doc__, execution_map)
    parser.add_argument("--out", metavar="FILE", help="write the map as one self-contained HTML file")
    parser.add_argument("--force", action="store_true", help="let --out replace an existing file")
    args = parser.parse_intermixed_args()
    if args.out is None and not args.mermaid and not args.json or args.out is not None and args.mermaid:
        parser.error("give --out FILE, --mermaid or --json")
    paths = None if args.out is None else exporting.page_target(args.out, cli.scope(args), args.force)
    answer = cli.ask(execution_map, args)
    if paths:
        return cli.show(exporting.write(answer, paths, [page.html], args.force), args, page.written)
    if args.mermaid:
        answer.extra["mermaid"] = "\n".join(mermaid.diagram(answer))
    return cli.show(answer, args, mermaid.diagram, table=True)


if __name__ == "__main__":
    cli.run(main)
