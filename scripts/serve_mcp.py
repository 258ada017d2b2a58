#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard", "mcp>=2.4"]
# ///
"""Serve the read-only questions as MCP tools, over stdio. The scope and masking flags bound every call."""

import _bootstrap
from _core.base.errors import Refusal, install_hint
from _core.frontends import cli


def main() -> int:
    parser = cli.parser(__doc__)
    add = parser.add_argument
    add("--timeout", type=cli.seconds, default=120, metavar="SECONDS", help="the longest a call may take (default 120)")
    cli.add_scope(parser)
    args = parser.parse_args()
    try:  # not at the top: the process of each call imports this script again, and the SDK is slow to load
        from _core.frontends.mcp.server import serve
    except ImportError as error:
        if (error.name or "").startswith("_core"):
            raise
        raise Refusal(
            f"the server needs version 2.4 or later of the MCP SDK: {install_hint('mcp')} --upgrade"
        ) from None
    serve(lambda: cli.scope(args)._replace(strays=False), args.timeout)
    return 0


if __name__ == "__main__":
    cli.run(main)
