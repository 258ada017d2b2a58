#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["zstandard"]
# ///
"""List the risky calls, worst first: whether each ran, who decided, and what the person had last asked."""

import argparse

import _bootstrap
from _core.engines.risks.rules.rule import RISKS, SEVERITIES
from _core.frontends import cli
from _core.questions.audit import audit, exceeds
from _core.questions.last_tests import last_tests
from _core.render import audit as render


def arguments() -> argparse.Namespace:
    parser = cli.parser(__doc__, audit)
    add = parser.add_argument
    add(
        "--fail-on",
        type=cli.choices("any", *SEVERITIES, *RISKS),
        metavar="A,B",
        help="for CI and hooks: exit 1 if a finding has one of these risks, or at least this severity, or with 'any' "
        "if there is one; else exit 0, or 3 if something could not be read",
    )
    add("--sarif", action="store_true", help="print every finding as a SARIF 2.1.0 log")
    add("--tests", action="store_true", help="instead, each session's last test command and what changed after it")
    args = parser.parse_intermixed_args()
    if args.tests and (args.sarif or args.fail_on or args.risks or args.statuses) or args.sarif and args.json:
        parser.error("--tests goes with none of --sarif, --fail-on, --risk and --status; nor --sarif with --json")
    return args


def main() -> int:
    args = arguments()
    if args.tests:
        return cli.show(cli.ask(last_tests, args), args, render.tests)
    args.limit = 0 if args.sarif else args.limit
    answer = cli.ask(audit, args)
    if args.sarif:
        from _core.render.sarif import sarif

        cli.print_json(sarif(answer))
    else:
        cli.show(answer, args, render.findings)
    if args.fail_on:
        return 1 if exceeds(answer, args.fail_on) else 0 if answer.coverage.complete else 3
    return answer.exit_code


if __name__ == "__main__":
    cli.run(main)
