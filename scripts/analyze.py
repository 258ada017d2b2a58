#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Look across sessions: exact search, recorded usage, tool calls, and likely secrets."""

import argparse
import sys

import _bootstrap
from _core.base.secrets import KINDS
from _core.frontends import cli
from _core.model.rows import WHERE
from _core.render import analysis


def search(args: argparse.Namespace) -> int:
    from _core.questions.search import Query, search

    query = Query(
        args.terms, args.any, args.regex, args.case_sensitive, cli.names(args.where), args.agent_prompts,
        args.context, args.timeout, args.session or (), args.include_current,
    )  # fmt: skip
    return cli.show(search(cli.scope(args), query, cli.page(args)), args, analysis.hits)


def usage(args: argparse.Namespace) -> int:
    from _core.questions.usage import usage

    return cli.show(usage(cli.scope(args), args.by, cli.page(args), args.refs), args, analysis.usage, table=True)


def tools(args: argparse.Namespace) -> int:
    from _core.questions.tools import ToolFilter, tool_calls

    names, categories, statuses = map(cli.names, (args.tool, args.category, args.status))
    wanted = ToolFilter(args.refs, names, categories, statuses, args.contains, args.width)
    answer = tool_calls(cli.scope(args), wanted, cli.page(args))
    return cli.show(answer, args, analysis.tools, table=True, totals=analysis.tool_counts)


def secrets(args: argparse.Namespace) -> int:
    from _core.questions.secrets import find_secrets
    from _core.render.secrets import findings

    return cli.show(find_secrets(cli.scope(args), cli.page(args), args.refs, cli.names(args.kind)), args, findings)


def search_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("terms", nargs="+", metavar="TERM", help="text to find; a session must hold every term")
    add("--any", action="store_true", help="one of the terms is enough")
    add("--regex", action="store_true", help="the terms are Python regular expressions")
    add("--case-sensitive", action="store_true", help="do not ignore case")
    add("--where", action="append", metavar="A,B", help=f"only in: {', '.join(WHERE)}")
    add("--session", action="append", metavar="REF", help="only in this session (repeatable)")
    add("--agent-prompts", action="store_true", help="also in prompts that an agent wrote to a sub-agent")
    add("--include-current", action="store_true", help="also in the session that is asking")
    add("--context", type=cli.natural, default=80, metavar="N", help="characters on each side of a match (default 80)")
    add("--timeout", type=cli.seconds, metavar="SECONDS", help="stop with what was found so far, marked incomplete")


def usage_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("refs", nargs="*", metavar="REF", help="only these sessions")
    parser.add_argument("--by", default="session", help="session (the default), day, project, model or harness")


def tools_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("refs", nargs="*", metavar="REF", help="only these sessions")
    add("--tool", action="append", metavar="A,B", help="only these tools, skills, commands or hooks")
    add("--category", action="append", metavar="A,B", help="only tool, skill, command or hook")
    add("--status", action="append", metavar="A,B", help="only ok, error, rejected, interrupted, unresolved or unknown")
    add("--contains", default="", metavar="TEXT", help="only calls whose input holds this text")
    add("--width", type=cli.natural, default=200, metavar="N", help="characters of each input; 0 is all (default 200)")


def secrets_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("refs", nargs="*", metavar="REF", help="only these sessions")
    parser.add_argument("--kind", action="append", metavar="A,B", help=f"only these kinds: {', '.join(KINDS)}")


COMMANDS = (
    (search, search_flags, "Exact search of every event, one result for each."),
    (usage, usage_flags, "Recorded tokens and cost, each request once."),
    (tools, tools_flags, "Tool calls, commands, skills and hooks."),
    (secrets, secrets_flags, "Which sessions hold likely secrets. Always masked."),
)


def main() -> int:
    parser = cli.parser(__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for run, add_flags, help in COMMANDS:
        command = cli.subcommand(commands, run.__name__, help)
        if run.__name__ in sys.argv:  # building all four sets of flags is a visible part of a quick search
            add_flags(command)
            cli.add_scope(command)
            cli.add_output(command, limit=30)
            command.set_defaults(run=run)
    args = parser.parse_args()
    return int(args.run(args))


if __name__ == "__main__":
    cli.run(main)
