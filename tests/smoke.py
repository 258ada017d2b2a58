"""Run the main scripts and the recovery gate on a copy of the sample home: python tests/smoke.py

It needs only the three required packages, so that it can try a system or a Python that has no test tools.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHINESE = "数据 tools"


class Machine:
    """A scratch home, and an environment that knows no other."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "hôme 家"
        shutil.copytree(ROOT / "fixtures" / "home", self.home)
        self.env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "PYTHONPATH") if name in os.environ}
        self.env |= dict.fromkeys(("HOME", "USERPROFILE"), str(self.home))
        self.env |= dict.fromkeys(("TMPDIR", "TEMP"), str(folder))
        self.env |= {"APPDATA": str(self.home / "AppData/Roaming"), "LOCALAPPDATA": str(self.home / "AppData/Local")}
        self.env["SESSION_FORENSICS_DEBUG"] = "1"

    def run(self, script, *args, code=0):
        command = [sys.executable, str(ROOT / "scripts" / f"{script}.py"), *map(str, args)]
        done = subprocess.run(command, env=self.env, input=b"", capture_output=True, timeout=600)
        assert done.returncode == code, (command, done.returncode, done.stdout[-3000:], done.stderr[-3000:])
        return done.stdout.decode("utf-8")

    def ask(self, script, *args, code=0):
        answer = json.loads(self.run(script, *args, "--json", code=code))
        assert answer["coverage"]["complete"], (script, answer["coverage"]["warnings"][:5])
        return answer

    def through_the_gate(self, *args):
        plan = self.ask("recover_content", "report", *args)["plan"]
        self.run("recover_content", "write", *args, "--approve", "0" * len(plan), code=2)
        written = self.ask("recover_content", "write", *args, "--approve", plan)
        self.run("recover_content", "write", *args, "--approve", plan, code=2)
        self.run("verify", written["manifest"])
        return written


def expected():
    files = (json.loads(path.read_text("utf-8")) for path in (ROOT / "fixtures" / "expected").glob("*.json"))
    return {f"{file['harness']}:{session['id']}": session for file in files for session in file["sessions"]}


def listing(machine):
    for _ in ("cold", "warm"):
        rows = machine.ask("list_history", "--limit", 0)["results"]
        assert {row["ref"]: row["cwd"] for row in rows} == {ref: s["cwd"] for ref, s in expected().items()}
    assert CHINESE in machine.run("list_history", "--limit", 0)
    assert CHINESE in machine.run("list_history", "--limit", 0, "--json")


def prompts_and_endings(machine):
    typed = {ref: [] for ref in expected()}
    for row in machine.ask("extract_prompts", "--limit", 0)["results"]:
        if row["kind"] not in ("command", "choice") and not row["inherited"]:
            typed[row["ref"]].append(row["text"].strip())
    assert typed == {ref: [text.strip() for text in s["human_prompts"]] for ref, s in expected().items()}
    endings = {row["ref"]: row["ending"] for row in machine.ask("triage", "--limit", 0)["results"]}
    assert endings == {ref: session["ending"] for ref, session in expected().items()}


def search_and_verify(machine):
    needles = {needle["text"]: ref for ref, session in expected().items() for needle in session["needles"][:1]}
    found = machine.ask("analyze", "search", "--any", "--limit", 0, *(text for text in needles if text[0] != "-"))
    assert {ref for text, ref in needles.items() if text[0] != "-"} <= {row["ref"] for row in found["results"]}
    (saved := machine.folder / "saved.json").write_text(json.dumps(found))
    machine.run("verify", saved)
    machine.ask("analyze", "search", "no-such-wombat", code=1)
    machine.ask("analyze", "search", "--regex", "no-such-(wombat|quokka)+", code=1)


def one_session(machine):
    ref = machine.ask("find_session", "cart", "rounding")["results"][0]["ref"]
    for script in ("read_session", "handoff", "resume"):
        machine.ask(script, ref)
    machine.run("visualize", ref, "--out", machine.folder / "map.html")
    machine.run("extract_prompts", ref, "--out", machine.folder / "prompts")
    assert all((machine.folder / name).stat().st_size for name in ("map.html", "prompts.md", "prompts.html"))


def across_sessions(machine):
    for command in (["analyze", "usage"], ["analyze", "tools"], ["timeline"], ["preserve", "--schedule"]):
        machine.ask(*command)
    assert {row["status"] for row in machine.ask("doctor")["results"]} == {"ok"}


def recovery(machine):
    out = machine.folder / "recovered"
    rows = machine.through_the_gate("--harness", "claude-code,codex", "--out", out)["results"]
    written = [row for row in rows if row["destination"]]
    assert written
    for row in written:
        assert hashlib.sha256((out / row["destination"]).read_bytes()).hexdigest() == row["sha256"]


def archive_and_restore(machine):
    archive, out = machine.folder / "archive", machine.folder / "restored"
    before = machine.ask("list_history", "--limit", 0)["results"]
    machine.ask("preserve", archive, "--register")
    machine.run("verify", archive)
    kept = machine.ask("list_history", "--limit", 0, "--home", archive)["results"]
    assert {row["ref"] for row in kept} == {row["ref"] for row in before}
    swept = next(row for row in before if row["harness"] == "codex" and row["path"].endswith(".jsonl"))
    content = Path(swept["path"]).read_bytes()
    Path(swept["path"]).unlink()
    machine.through_the_gate(swept["ref"], "--session-files", "--out", out)
    assert (out / Path(swept["path"]).relative_to(machine.home)).read_bytes() == content


STEPS = (listing, prompts_and_endings, search_and_verify, one_session, across_sessions, recovery, archive_and_restore)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        here = Machine(Path(scratch).resolve())
        for step in STEPS:
            step(here)
            print(f"ok {step.__name__} ({sys.platform}, Python {sys.version.split()[0]})", flush=True)
