#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Copy session stores into an archive before they are swept. Run it again to add what is new."""

import argparse

import _bootstrap
from _core.engines.preserving import preserving
from _core.frontends import cli
from _core.model.answer import FOUND, NOT_SHOWN
from _core.render import preserve as render


def arguments() -> argparse.Namespace:
    parser = cli.parser(__doc__)
    parser.epilog = (
        "exit codes: 0 all was kept; 1 no store was found; 2 bad arguments or a refusal; 3 some was not kept"
    )
    add = parser.add_argument
    add("archive", nargs="?", metavar="ARCHIVE", help="the archive's folder, outside every store; made if it is absent")
    waiting = f"how long to wait for another run to finish (default {preserving.DEFAULT_WAIT})"
    add("--wait", type=cli.natural, default=preserving.DEFAULT_WAIT, metavar="SECONDS", help=waiting)
    which = parser.add_mutually_exclusive_group().add_argument
    which("--register", action="store_true", help="also put the archive in the default scope of every script")
    which("--register-only", action="store_true", help="register an archive, say another machine's, and copy nothing")
    which("--unregister", action="store_true", help="take the archive out of the default scope; it is not deleted")
    which("--list", action="store_true", help="list the registered archives")
    which("--schedule", action="store_true", help="print entries that run this hourly; nothing is installed or copied")
    cli.add_scope(parser, ("harness", "home", "exclude_sessions"))
    cli.add_output(parser, limit=None)
    args = parser.parse_args()
    if args.list == bool(args.archive) and not args.schedule:
        parser.error("give either ARCHIVE, the folder to keep the archive in, or --list")
    return args


def main() -> int:
    args = arguments()
    if args.list:
        return cli.show(preserving.archives(), args, render.archives, table=True)
    if args.register_only or args.unregister:
        change = preserving.unregister if args.unregister else preserving.register
        cli.show(change(args.archive), args, render.archives, table=True)
        return FOUND
    scope = cli.scope(args)
    if args.schedule:
        return cli.show(preserving.schedule(scope, args.archive or "~/session-archive"), args, render.schedule)
    answer = preserving.preserve(scope, args.archive, register=args.register, wait=args.wait)
    code = cli.show(answer, args, render.stores, table=True, totals=render.totals)
    return code if answer.coverage.complete else NOT_SHOWN


if __name__ == "__main__":
    cli.run(main)
