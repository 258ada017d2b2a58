"""Fuzz the parsers for longer than the tests do: python -m tests.fuzz.run [TARGET...] [--seconds N] [--seed N]"""

import argparse
import faulthandler
import random
import time

from .mutations import check, inputs
from .targets import TARGETS

SLOWEST = 20
"""Seconds after which one input counts as a hang."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all of: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=60, help="for each target (default 60)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="to repeat a run")
    args = parser.parse_args()
    if unknown := set(args.targets) - TARGETS.keys():
        parser.error(f"there is no target {', '.join(unknown)}")
    for name in args.targets or TARGETS:
        print(f"{name}, seed {args.seed}: ", end="", flush=True)
        end = time.monotonic() + args.seconds
        for tried, raw in enumerate(inputs(name, args.seed), 1):
            faulthandler.dump_traceback_later(SLOWEST, exit=True)
            check(name, raw)
            if time.monotonic() > end:
                print(f"{tried:,} inputs hold")
                break


if __name__ == "__main__":
    main()
