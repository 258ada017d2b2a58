#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""An optional index, to recall a session whose wording is forgotten. It proposes, and never shows absence."""

import argparse

import _bootstrap
from _core.engines.recall.model import DEFAULT_MODEL
from _core.frontends import cli
from _core.questions.recall import build, recall, status
from _core.render.cards import cards, index_state


def arguments() -> argparse.Namespace:
    parser = cli.parser(__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    building = cli.subcommand(commands, "build", "Index new and changed sessions: words first, then vectors.")
    add = building.add_argument
    add("--model", metavar="NAME", help=f"a model's name or folder (default: the index's own, or {DEFAULT_MODEL})")
    add("--download-model", action="store_true", help="fetch the model if needed; nothing else uses the network")
    add("--no-vectors", action="store_true", help="index the words only")
    add("--embed-seconds", type=cli.natural, metavar="N", help="stop embedding after N seconds; the next build goes on")
    add("--rebuild", action="store_true", help="delete the whole index first, vectors included")
    state = cli.subcommand(commands, "status", "Say what the index covers, and what it does not.")
    asking = cli.subcommand(commands, "recall", "Rank sessions by words (BM25) and, with a model, by meaning.")
    add = asking.add_argument
    add("words", nargs="+", metavar="WORDS", help="a few words or a sentence, in any language")
    add("--mode", choices=("fused", "bm25", "vector"), default="fused", help="the ranking (default fused)")
    add("--around", metavar="DATE", help="lift sessions near a day, a month (2026-03) or a time; none is left out")
    add("--refresh", action="store_true", help="first index the words of new and changed sessions")
    for command in (building, state, asking):
        cli.add_scope(command)
        cli.add_output(command, limit=8 if command is asking else None, redact=command is asking)
    args = parser.parse_args()
    if args.command == "build" and args.no_vectors and (args.model or args.download_model):
        building.error("--no-vectors does not go with --model or --download-model")
    return args


def main() -> int:
    args = arguments()
    scope = cli.scope(args)
    if args.command == "recall":
        if args.refresh:
            build(scope, vectors=False)
        answer = recall(scope, " ".join(args.words), cli.page(args), mode=args.mode, around=args.around)
        return cli.show(answer, args, cards)
    if args.command == "status":
        return cli.show(status(scope), args, index_state)
    answer = build(
        scope,
        model=args.model,
        download=args.download_model,
        vectors=not args.no_vectors,
        seconds=args.embed_seconds,
        rebuild=args.rebuild,
    )
    return cli.show(answer, args, index_state)


if __name__ == "__main__":
    cli.run(main)
