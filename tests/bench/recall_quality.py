"""recall@3 of each ranking on the model-labelled set. It needs the recall extra.

python tests/bench/recall_quality.py [--model NAME] [--download-model]
"""

import argparse
import os
import sys
import tempfile
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / folder) for folder in ("tests/builders", "tests", ".")]


def main():
    from _core.engines.recall.model import DEFAULT_MODEL
    from _core.model.scope import Scope
    from _core.questions.recall import Building, build
    from recall_set import load, recall_at_3, write_store

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--download-model", action="store_true")
    args = parser.parse_args()
    import huggingface_hub.constants  # fixes the place of the user's models before the home and the cache move

    print(f"{len(load('sessions'))} sessions; {args.model}, from {huggingface_hub.constants.HF_HOME}")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        os.environ.update(HOME=str(home), XDG_CACHE_HOME=str(Path(scratch, "cache")))
        write_store(home)
        scope = Scope(homes=(str(home),))
        build(scope, Building(model=args.model, download=args.download_model))
        for queries, mode in product(("queries", "more-queries", "unseen-queries"), ("bm25", "vector", "fused")):
            hits = recall_at_3(mode, scope, queries)
            hits["all"] = [hit for kind in hits.values() for hit in kind]
            print(
                f"{queries:15}{mode:7}",
                *(f"{kind} {sum(found)}/{len(found)}" for kind, found in hits.items()),
                sep="   ",
            )


if __name__ == "__main__":
    main()
