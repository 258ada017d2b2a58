"""Time the panel's timeline on a session of 100 events and on one of 50,000, both made in a temporary home."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
TURNS = {"small": 20, "large": 10_000}
RUNS = 5


def write_sessions(home):
    from claude_store import ClaudeSession

    for id, turns in TURNS.items():
        session = ClaudeSession(home, id, f"/home/dev/{id}")
        for turn in range(turns):
            session.prompt(f"question {turn} " + "words " * 20, promptSource="typed")
            session.say({"type": "thinking", "thinking": "perhaps " * 30})
            session.call("Bash", {"command": f"pytest -k {turn}"}).result("a line of output\n" * 50)
            session.reply(f"**Answer** {turn}\n\n- one\n- two " + "text " * 40)
        os.utime(session.save().path, (1_700_000_000, 1_700_000_000))


def measure(home):
    from _core.frontends.panel.app import Panel
    from _core.model.scope import Scope

    steps = [
        ("small: first page", "session", {"ref": "claude-code:small"}),
        ("large: first page", "session", {"ref": "claude-code:large"}),
        ("large: the rest is read", "session", {"ref": "claude-code:large", "settle": "1"}),
        ("large: last page", "session", {"ref": "claude-code:large", "offset": "49900"}),
        ("large: a raw record", "record", {"ref": "claude-code:large", "n": "49000"}),
    ]
    times = {label: [] for label, _, _ in steps}
    for _ in range(RUNS):
        panel = Panel(Scope(homes=(str(home),), cache=False))
        for label, page, params in steps:
            start = time.perf_counter()
            assert panel.reply(page, params).status == 200
            times[label].append(time.perf_counter() - start)
    for label, seconds in times.items():
        print(f"{label:26}{statistics.median(seconds) * 1000:7,.0f} ms")


if __name__ == "__main__":
    sys.path[:0] = [str(TESTS.parent), str(TESTS), str(TESTS / "builders")]
    with tempfile.TemporaryDirectory() as folder:
        write_sessions(Path(folder))
        measure(Path(folder))
