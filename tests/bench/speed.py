"""Time the scripts on a generated home, beside ripgrep and one plain JSON pass, and check their answers.

python tests/bench/speed.py HOME [--mb 1000] [--shape mixed] [--runs 3] [--only WORD] [--without-ripgrep]

HOME is written on first use (see corpus.py). Each figure is the median of the runs, with the files in the page cache.
"Cold" is an empty cache of our own. Memory is the largest single process. It needs ripgrep and a POSIX system.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpus import NEEDLES, SHAPES, WRITTEN

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
PARSE = """import json, pathlib
for path in pathlib.Path.home().glob(".claude/projects/*/*.jsonl"):
    for line in path.open("rb"):
        json.loads(line)"""


def measure(command, env, runs, cold=True):
    """Median seconds, peak MB, and the last run's `total`."""
    seconds, peak = [], 0
    if not cold:
        subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for _ in range(runs):
        if cold:
            shutil.rmtree(env["XDG_CACHE_HOME"], ignore_errors=True)
        with tempfile.TemporaryFile() as out:
            start = time.perf_counter()
            usage = os.wait4(subprocess.Popen(command, env=env, stdout=out, stderr=subprocess.DEVNULL).pid, 0)[2]
            seconds.append(time.perf_counter() - start)
            peak = max(peak, usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10))
            out.seek(0)
            head = out.read(60).partition(b'"total": ')[2].partition(b",")[0]
    return statistics.median(seconds), peak, int(head) if head.isdigit() else None


def cases(truth, ref, scratch):
    """Name, arguments, baseline, and the right total where it is known."""
    search, everything, needles = ["analyze", "search"], ["--limit", "0"], truth["needles"]
    yield "search, cold", [*search, NEEDLES["ascii"], *everything], "rg", needles["ascii"]
    yield "search CJK, cold", [*search, NEEDLES["cjk"], *everything], "rg", needles["cjk"]
    yield "search, no hit, cold", [*search, "no_such_word_9182"], "rg", 0
    yield "search regex, cold", [*search, "--regex", r"wombat_\w+_\d{4}"], "rg", needles["ascii"]
    yield "search regex with no literal, cold", [*search, "--regex", r"[a-z]{6}_[a-z]{7}_[0-9]{4}\n"], "parse", None
    yield "search common word, cold", [*search, "return"], "parse", None
    yield "blame, cold", ["blame", WRITTEN], "rg", 1
    yield "list, cold", ["list_history"], "parse", truth["sessions"]
    yield "list, warm", ["list_history"], "rg", truth["sessions"]
    yield "triage, cold", ["triage"], "parse", truth["sessions"]
    yield "prompts, cold", ["extract_prompts", *everything], "parse", truth["prompts"]
    yield "usage, cold", ["analyze", "usage"], "parse", truth["sessions"]
    yield "triage, warm", ["triage"], "rg", truth["sessions"]
    yield "prompts, warm", ["extract_prompts", "--limit", "20"], "rg", truth["prompts"]
    yield "usage, warm", ["analyze", "usage"], "rg", truth["sessions"]
    yield "usage by month and model, warm", ["analyze", "usage", "--by", "month,model"], "rg", None
    yield "search, no hit, warm", [*search, "no_such_word_9182"], "rg", 0
    yield "timeline, cold", ["timeline"], "parse", None
    yield "timeline of everything, cold", ["timeline", *everything], "parse", None
    yield "audit, cold", ["audit"], "parse", None
    if truth["sessions"] == 1:
        for args in (["read_session", ref], ["handoff", ref], ["analyze", "tools"], ["analyze", "secrets"], ["doctor"]):
            yield f"{' '.join(args).removesuffix(' ' + ref)}, cold", args, "parse", None
        yield "find, cold", ["find_session", "wombat", "--deep"], "parse", 1
        yield "index, cold", ["history_index", "build"], "parse", None
        yield "recovery report, cold", ["recover_content", "report", ref], "parse", None
        yield "map, cold", ["visualize", ref, "--out", f"{scratch}/cache/map.html"], "parse", None
        yield "preserve, cold", ["preserve", f"{scratch}/cache/archive"], "parse", None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--mb", default="1000")
    parser.add_argument("--shape", choices=SHAPES, default="mixed")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="only the rows whose name holds this")
    parser.add_argument("--without-ripgrep", action="store_true", help="hide it from the scripts")
    args = parser.parse_args()
    home, rg = args.home.resolve(), shutil.which("rg") or sys.exit("ripgrep is the baseline; install it")
    if not (home / "corpus.json").exists():
        corpus = Path(__file__).with_name("corpus.py")
        subprocess.run([sys.executable, corpus, home, "--mb", args.mb, "--shape", args.shape], check=True)
    truth, wrong = json.loads((home / "corpus.json").read_text()), 0
    ref = next((path.stem for path in home.glob(".claude/projects/*/*.jsonl")), "")
    with tempfile.TemporaryDirectory() as scratch:
        path = scratch if args.without_ripgrep else os.environ["PATH"]
        env = {"PATH": path, "HOME": str(home), "XDG_CACHE_HOME": f"{scratch}/cache", "LANG": "C.UTF-8"}
        scan = [rg, "--hidden", "--text", "--search-zip", "-c", "-i", "-F", NEEDLES["ascii"], home]
        base = {"rg": measure(scan, {**env, "PATH": os.environ["PATH"]}, args.runs + 2)[0]}
        if ref:
            base["parse"] = measure([sys.executable, "-c", PARSE], env, args.runs)[0]
        print(
            f"{truth['sessions']:,} sessions;", ", ".join(f"{name} {seconds:.2f} s" for name, seconds in base.items())
        )
        for name, (script, *flags), against, want in cases(truth, ref, scratch):
            if args.only in name:
                command = [sys.executable, SCRIPTS / f"{script}.py", *flags, "--json"]
                seconds, peak, total = measure(command, env, args.runs, cold="cold" in name)
                against = against if against in base else "rg"
                bad = total is None or want is not None and total != want
                wrong += bad
                ratio = f"{seconds / base[against]:6.2f} x {against:5}"
                print(f"{name:35} {seconds:6.2f} s {ratio} {peak:4} MB  total {total}" + "  WRONG" * bad, flush=True)
    return wrong


if __name__ == "__main__":
    sys.exit(main())
