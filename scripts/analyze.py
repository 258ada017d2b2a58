#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Look across sessions: exact search, recorded usage, tool calls, and likely secrets."""

from typing import Any

import _bootstrap
from _core.frontends import cli
from _core.questions import registry
from _core.questions.question import Question
from _core.render import analysis, usage
from _core.render.secrets import findings

COMMANDS = {
    "search": "exact search of every event, one result for each",
    "usage": "tokens, recorded cost and estimated cost, each request once",
    "tools": "tool calls, commands, skills and hooks",
    "secrets": "which sessions hold likely secrets",
}


def show_usage(words: list[str], question: Question[Any, Any]) -> int:
    parser = cli.command_parser("usage", question)
    parser.add_argument(
        "--csv", action="store_true", help="print CSV for a spreadsheet: all rows, unless --limit is given"
    )
    parser.set_defaults(limit=None)
    args = parser.parse_intermixed_args(words)
    if args.csv and args.json:
        parser.error("give only one of --csv and --json")
    if args.limit is None:
        args.limit = 0 if args.csv else question.limit
    return cli.show(cli.ask(question, args), args, usage.usage_csv if args.csv else usage.usage, table=True)


def main() -> int:
    name, words = cli.command(__doc__, COMMANDS)
    question = registry.load(name)
    if name == "search":
        return cli.answer_command(name, words, question, analysis.hits)
    if name == "usage":
        return show_usage(words, question)
    if name == "tools":
        return cli.answer_command(name, words, question, analysis.tools, table=True, totals=analysis.tool_counts)
    return cli.answer_command(name, words, question, findings)


if __name__ == "__main__":
    cli.run(main)
