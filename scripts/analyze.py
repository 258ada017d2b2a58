#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Look across sessions: exact search, recorded usage, tool calls, and likely secrets."""

import _bootstrap
from _core.frontends import cli
from _core.questions import registry
from _core.render import analysis
from _core.render.secrets import findings

COMMANDS = {
    "search": "exact search of every event, one result for each",
    "usage": "recorded tokens and cost, each request once",
    "tools": "tool calls, commands, skills and hooks",
    "secrets": "which sessions hold likely secrets",
}


def main() -> int:
    name, words = cli.command(__doc__, COMMANDS)
    question = registry.load(name)
    if name == "search":
        return cli.answer_command(name, words, question, analysis.hits)
    if name == "usage":
        return cli.answer_command(name, words, question, analysis.usage, table=True)
    if name == "tools":
        return cli.answer_command(name, words, question, analysis.tools, table=True, totals=analysis.tool_counts)
    return cli.answer_command(name, words, question, findings)


if __name__ == "__main__":
    cli.run(main)
