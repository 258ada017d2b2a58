#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""An optional index, to recall a session whose wording is forgotten. It proposes, and never shows absence."""

import _bootstrap
from _core.frontends import cli
from _core.questions.recall import Building, build, recall, status
from _core.render.cards import cards, index_state

COMMANDS = {
    "build": "index new and changed sessions",
    "status": "say what the index covers",
    "recall": "rank sessions by words and by meaning",
}


def main() -> int:
    name, words = cli.command(__doc__, COMMANDS)
    if name != "recall":
        return cli.answer_command(name, words, build if name == "build" else status, index_state)
    parser = cli.command_parser(name, recall)
    parser.add_argument("--refresh", action="store_true", help="first index the words of new and changed sessions")
    args = parser.parse_intermixed_args(words)
    if args.refresh:
        build(cli.scope(args), Building(vectors=False))
    return cli.show(cli.ask(recall, args), args, cards)


if __name__ == "__main__":
    cli.run(main)
