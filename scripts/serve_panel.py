#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "markdown>=3.11", "jinja2"]
# ///
"""Browse sessions in a read-only panel on 127.0.0.1. The scope flags bound all of it. Ctrl-C stops it."""

import contextlib
import sys

import _bootstrap
from _core.frontends import cli


def main() -> int:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add("--port", type=cli.natural, default=0, metavar="N", help="listen on this port (default: a free one)")
    add("--no-browser", action="store_true", help="only print the address")
    cli.add_scope(parser)
    args = parser.parse_args()
    from _core.frontends.panel.server import Server

    with Server(cli.scope(args), args.port) as server, contextlib.suppress(KeyboardInterrupt):
        print(server.gate.address(), flush=True)
        print("Anyone on this machine who has that address can read the sessions. Ctrl-C stops.", file=sys.stderr)
        if not args.no_browser:
            server.open_browser()
        server.serve_forever()
    return 0


if __name__ == "__main__":
    cli.run(main)
