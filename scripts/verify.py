#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Check again the citations in a saved --json result, the files of a recovery, or an archive."""

import _bootstrap
from _core.engines.verifying.verdicts import verify
from _core.frontends import cli
from _core.model.scope import Scope
from _core.render import verify as render


def main() -> int:
    parser = cli.parser(__doc__)
    parser.epilog = "exit codes: 0 all hold; 1 some changed or missing; 2 bad arguments, or nothing to verify"
    add = parser.add_argument
    add("file", metavar="FILE", help="a saved result (- for stdin), a recovery's folder or manifest, or an archive")
    add("--home", action="append", metavar="DIR", help="look only in this home, store root or archive (repeatable)")
    add("--harness", action="append", metavar="A,B", help="look only in these harnesses' stores")
    add("--history-sources", metavar="FILE", help="a registry of archived homes, instead of the default one")
    add("--no-archived", action="store_true", help="do not look in archives")
    cli.add_output(parser, limit=30, redact=False)
    args = parser.parse_args()
    scope = Scope(cli.harness_names(args), tuple(args.home or ()), args.history_sources, archived=not args.no_archived)
    answer = verify(args.file, scope, cli.page(args))
    cli.show(answer, args, render.verdicts, table=True, totals=render.totals)
    return 0 if answer.extra["passed"] else 1


if __name__ == "__main__":
    cli.run(main)
