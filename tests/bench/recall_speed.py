"""Time finding and the index on a home that corpus.py wrote, as ratios measured in one run. It needs ripgrep.

python tests/bench/recall_speed.py HOME [--embed-seconds N]

The baselines are `rg -c -i -F` over the store, and one json.loads of every line ("parse"). Each figure is the median of
several runs, with the files in the page cache. Embedding needs the recall extra and the default model on this machine.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpus import NEEDLES
from speed import PARSE, SCRIPTS

QUERIES = ("socket timeout when the server closes the connection", "然后补上测试")


class Bench:
    def __init__(self, home, cache):
        self.cache = cache
        models = os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_CACHE_HOME": str(cache), "HF_HOME": models}
        self.baselines = {}

    def once(self, command, cold):
        if cold:
            shutil.rmtree(self.cache, ignore_errors=True)
        start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        out = subprocess.run(command, env=self.env, stdout=subprocess.PIPE).stdout
        return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, out

    def measure(self, name, command, against=None, cold=False, runs=7):
        seconds, cpu, outputs = zip(*(self.once(command, cold) for _ in range(runs)), strict=True)
        self.baselines[name] = wall = statistics.median(seconds)
        ratio = f"{wall / self.baselines[against]:6.2f} x {against}" if against else ""
        print(f"{name:24}{wall:7.2f} s {statistics.median(cpu):7.2f} s of CPU {ratio}", flush=True)
        return outputs[-1]

    def script(self, name, script, *args, **options):
        answer = json.loads(self.measure(name, [sys.executable, SCRIPTS / f"{script}.py", *args, "--json"], **options))
        assert answer["total"], f"{name} found nothing"
        return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--embed-seconds", type=int, default=0)
    args = parser.parse_args()
    store = args.home.resolve() / ".claude" / "projects"
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.home.resolve(), Path(scratch, "cache"))
        bench.measure("parse", [sys.executable, "-c", PARSE], runs=3)
        built = bench.script("build", "history_index", "build", "--no-vectors", against="parse", cold=True, runs=3)
        size, stored = built["index"]["bytes"], sum(path.stat().st_size for path in store.rglob("*.jsonl"))
        print(f"index: {size / 1e6:.0f} MB, {size / stored:.1%} of {stored / 1e6:.0f} MB")
        bench.script("build, nothing changed", "history_index", "build", "--no-vectors", against="parse", runs=3)
        bench.measure("rg", ["rg", "-c", "-i", "-F", NEEDLES["ascii"], store])
        for language, query in zip(("English", "Chinese"), QUERIES, strict=True):
            bench.script(f"recall, {language}", "history_index", "recall", query, "--mode", "bm25", against="rg")
            bench.script(f"find, warm, {language}", "find_session", query, against="rg")
        bench.script("find --deep, rare word", "find_session", NEEDLES["ascii"], "--deep", against="rg", runs=3)
        if args.embed_seconds:
            embedding(bench, args.embed_seconds)
        bench.script("find, cold", "find_session", QUERIES[0], against="parse", cold=True, runs=3)


def embedding(bench, seconds):
    from_the_model = ("--model", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    answer = bench.script("embed", "history_index", "build", *from_the_model, f"--embed-seconds={seconds}", runs=1)
    chunks = answer["built"]["chunks_embedded"]
    print(f"{chunks} chunks: {chunks / bench.baselines['embed']:.0f} a second, loading the model included")
    bench.script("recall, fused", "history_index", "recall", QUERIES[0], runs=3)


if __name__ == "__main__":
    main()
