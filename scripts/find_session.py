#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""Find a session from a vague memory: ranked candidates by id, path, title, prompts or full text. It needs no index."""

import _bootstrap
from _core.frontends import cli
from _core.questions.find import find_sessions
from _core.render.cards import cards


def main() -> int:
    return cli.answer(__doc__, find_sessions, cards)


if __name__ == "__main__":
    cli.run(main)
