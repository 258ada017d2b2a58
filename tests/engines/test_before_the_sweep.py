"""Keeping copies on a schedule, and putting a swept session back."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys

import pytest

import opencode_store
from _core.base.errors import Refusal
from _core.engines.preserving import scheduling
from _core.engines.preserving.preserving import preserve, schedule
from _core.engines.verifying.verdicts import verify
from _core.model.scope import Scope
from _core.questions.health import doctor
from _core.questions.listing import list_sessions
from _core.questions.resume import Reopening, resume_command
from _core.questions.session_files import SessionFiles, session_files_report, write_session_files
from claude_store import ClaudeSession
from support import settle, tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="runs Linux's entries in a shell")
AWKWARD = "it's 100% $odd"


def shell(command):
    """With as few variables as cron gives."""
    env = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"}
    return subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("scheduler", ["cron", "claude-code-hook"])
def test_an_entry_keeps_a_store_that_a_variable_moved(home, tmp_path, monkeypatch, scheduler):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(ClaudeSession(tmp_path, root=AWKWARD).prompt("hi").save().root))
    archive = tmp_path / f"{AWKWARD} archive"
    text = next(row["text"] for row in schedule(Scope(), str(archive)).results if row["scheduler"] == scheduler)
    assert (archive.exists(), tree(home)) == (False, {})
    if scheduler == "cron":
        assert "%" not in text.replace(r"\%", "")
        assert shell(text.removeprefix("0 * * * * ").replace(r"\%", "%")) == ""
    else:
        shell(json.loads(text)["hooks"]["SessionEnd"][0]["hooks"][0]["command"] + " wait")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert [(row["id"], row["archived"]) for row in list_sessions(Scope()).results] == [("s1", True)]


def test_the_other_schedulers_keep_every_word_literal():
    job = scheduling.Job(["/bin/python", AWKWARD], {"CODEX_HOME": AWKWARD}, "/log")
    agent = plistlib.loads(scheduling.entries(job, "darwin")[0]["text"].encode())
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == (job.argv, job.env)
    assert scheduling.entries(job, "linux")[1]["text"].splitlines()[2:] == [
        'Environment="CODEX_HOME=it\'s 100%% $odd"',
        'ExecStart="/bin/python" "it\'s 100%% $$odd"',
    ]
    assert "$env:CODEX_HOME = ''it''''s 100% $odd''; & " in scheduling.entries(job, "win32")[0]["text"]


def test_a_schedule_that_could_never_work_is_refused(home):
    root = ClaudeSession(home).prompt("hi").save().root
    with pytest.raises(Refusal, match="inside the claude-code store"):
        schedule(Scope(), str(root / "archive"))


def test_the_doctor_says_when_the_last_copy_was_made(home, tmp_path, monkeypatch):
    def last_copy():
        return doctor(Scope()).results[0]["stores"][0]["last_copy"]

    settle(ClaudeSession(home).prompt("hi").save().root)
    assert last_copy() is None
    with monkeypatch.context() as earlier:
        earlier.setattr("time.time", lambda: 1.75e9)
        preserve(Scope(), str(tmp_path / "archive"), register=True)
    preserve(Scope(), str(tmp_path / "archive"))
    ClaudeSession(home, "s2").prompt("new").save()
    copy = last_copy()
    assert (copy["archive"], copy["time"][:10], copy["sessions_not_copied"]) == (
        str(tmp_path / "archive"), "2025-06-15", 1,
    )  # fmt: skip


@pytest.fixture
def swept(home, tmp_path):
    """The files that a session had, in a profile, before it was archived and swept."""
    session = ClaudeSession(home, root=".claude-work").prompt("hi").reply("hello").save()
    spill = session.path.with_suffix("") / "tool-results/a.txt"
    spill.parent.mkdir(parents=True)
    spill.write_bytes(b"caf\xe9\r\n")
    ClaudeSession(home, "other", root=".claude-work").prompt("stays").save()
    files = {path: path.read_bytes() for path in (session.path, spill)}
    settle(session.root)
    preserve(Scope(), str(tmp_path / "archive"), register=True)
    session.path.unlink(), shutil.rmtree(spill.parent.parent)
    return files


def test_the_printed_steps_put_a_swept_session_back(swept, home):
    restore = resume_command(Scope(), Reopening("s1")).results[0]["restore"]
    store = tree(home / ".claude-work")
    plan = json.loads(shell(restore["report"] + " --json"))["plan"]
    words = ["write" if word == "report" else word for word in shlex.split(restore["report"])]
    manifest = json.loads(shell(shlex.join([*words, "--approve", plan, "--json"])))["manifest"]
    assert (tree(home / ".claude-work"), verify(manifest, Scope()).extra["passed"]) == (store, True)
    shell(restore["copy_back"])
    assert {path: path.read_bytes() for path in swept} == swept
    assert all(path.stat().st_mtime > 1.7e9 for path in swept)
    assert resume_command(Scope(), Reopening("s1")).results[0]["resume"]["command"] == restore["command"]
    assert "CLAUDE_CONFIG_DIR=" in restore["command"]


def test_the_gate_refuses(swept, home, tmp_path):
    def write(out, approve=None):
        plan = session_files_report(Scope(), SessionFiles(["s1"], str(out))).extra["plan"]
        write_session_files(Scope(), SessionFiles(["s1"], str(out), approve or plan))

    for out, approve, why in (
        (tmp_path / "out", "0" * 16, "nothing was written"),
        (home / ".claude-work/out", None, "never written to"),
        (home, None, "nothing is overwritten"),
    ):
        before = tree(home), tree(tmp_path)
        with pytest.raises(Refusal, match=why):
            write(out, approve)
        assert (tree(home), tree(tmp_path)) == before


def test_rows_of_a_database_cannot_be_put_back(home, tmp_path):
    store = opencode_store.Store(home / ".local/share/opencode/opencode.db")
    store.session("ses_a"), store.user("hi"), store.connection.close()
    preserve(Scope(), str(tmp_path / "archive"), register=True)
    store.path.unlink()
    assert "rows of a database" in resume_command(Scope(), Reopening("ses_a")).results[0]["restore"]["reason"]
