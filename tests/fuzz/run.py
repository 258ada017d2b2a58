"""Fuzz one target of targets.py: python tests/fuzz/run.py TARGET -max_total_time=90 (needs atheris).

Other arguments are libFuzzer's. An input that takes over five seconds counts as a failure.
"""

import importlib
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

with atheris.instrument_imports(include=["_core"]):
    importlib.import_module("_core.containers.salvage")  # the reader imports it only on meeting damage
    from targets import TARGETS

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], corpus, "-timeout=5", "-print_final_stats=1", *sys.argv[2:]], target)
        atheris.Fuzz()
