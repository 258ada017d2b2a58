"""The model-labelled recall set as a store, and the score of a ranking on it."""

import json
import os
from collections import defaultdict

from _core.model.scope import Page, Scope
from _core.questions.recall import Recollection, recall
from claude_store import ClaudeSession
from support import ROOT

FOLDER = ROOT / "fixtures" / "recall"


def load(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text("utf-8").splitlines()]


def settled(session):
    """Save a session as if some time ago. A file that has only just been written counts as still changing."""
    os.utime(session.save().path, (session.now.timestamp(),) * 2)
    return session


def write_store(home):
    for entry in load("sessions"):
        session = ClaudeSession(home, entry["id"], f"/home/dev/{entry['project']}").prompt(entry["prompt"])
        if entry["command"]:
            session.call("Bash", {"command": entry["command"]}).result()
        settled(session.reply(entry["reply"]))


def recall_at_3(mode, scope=None, queries="queries"):
    """For each kind of query, whether each one's session was among the first three."""
    hits = defaultdict(list)
    for entry in load(queries):
        answer = recall(scope or Scope(), Recollection(entry["query"], mode=mode), Page(3))
        assert answer.extra["mode"] == mode, answer.coverage.notes
        hits[entry["kind"]].append(entry["session"] in [row["id"] for row in answer.results])
    return hits
