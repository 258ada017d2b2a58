"""resume.py: the command, its quoting, the cases that have none, and --exec against a stand-in program."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from _core.adapters.claude_code.store import ClaudeCode
from _core.base.errors import Refusal
from _core.engines.reopen import reopening
from _core.model.scope import Scope
from _core.model.stores import Resume
from _core.questions.resume import Reopening, resume_command
from _core.sessions.catalog import Catalog
from claude_store import ClaudeSession
from support import ROOT, write_jsonl

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell and a pseudo-terminal")


def saved(home, **options):
    return ClaudeSession(home, **options).prompt("fix the cart").reply("done").save()


def way(ref, **options):
    catalog = Catalog(Scope())
    session = catalog.resolve(ref)
    return reopening(session, catalog.summarise([session])[session.ref], **{"windows": False, **options})


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a `claude` first on PATH that notes how it was called, in the file that this gives."""
    program, seen = tmp_path / "bin" / "claude", tmp_path / "seen.json"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        f"json.dump([sys.argv[1:], os.getcwd(), os.environ.get('CLAUDE_CONFIG_DIR')], open({str(seen)!r}, 'w'))\n"
        "sys.exit(7)\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    return seen


def on_a_terminal(*args):
    ours, theirs = os.openpty()
    command = [sys.executable, ROOT / "scripts" / "resume.py", *args]
    try:
        return subprocess.run(command, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, text=True, timeout=120)
    finally:
        os.close(ours)
        os.close(theirs)


@posix_only
def test_piped_output_is_the_command_alone(home, run):
    saved(home)
    result = run("resume", "s1")
    assert (result.code, result.out) == (0, "cd /home/dev/shop && claude --resume s1\n")
    assert "/home/dev/shop is not on this machine" in result.err


@posix_only
def test_a_shell_gives_every_part_back_unchanged(home, tmp_path, stand_in):
    project = tmp_path / "it's  $(echo x) `y`; 项目"
    project.mkdir()
    session = saved(home, id="a b;'$HOME", cwd=str(project), root=".claude-my work")
    subprocess.run(["/bin/sh", "-c", way(session.ref).command], timeout=120)
    assert json.loads(stand_in.read_text()) == [["--resume", "a b;'$HOME"], str(project), str(session.root)]


def test_powershell_doubles_every_kind_of_quote(home):
    session = saved(home, cwd="C:\\dev\\it's \u2019x", root=".claude-work")
    assert way(session.ref, windows=True).command == (
        "Set-Location -LiteralPath 'C:\\dev\\it''s \u2019\u2019x' -ErrorAction Stop; "
        f"$env:CLAUDE_CONFIG_DIR = '{session.root}'; & 'claude' '--resume' 's1'"
    )


def test_an_id_with_batch_syntax_has_no_command_on_windows(home):
    assert "cannot be passed safely" in way(saved(home, id="a&b").ref, windows=True).reason


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        (("tool", "--resume", "--yes"), ("tool", "--resume=--yes")),
        (("tool", "resume", "--yes"), ("tool", "resume", "--", "--yes")),
        (("tool", "resume", "--", "--yes"), ("tool", "resume", "--", "--yes")),
        (("tool", "--resume=--yes"), ("tool", "--resume=--yes")),
        (("tool", "-r", "--yes"), ()),
    ],
)
def test_an_id_never_becomes_a_flag(home, monkeypatch, given, safe):
    session = saved(home, id="--yes")
    monkeypatch.setattr(ClaudeCode, "resume", lambda *_: Resume(given))
    found = way(session.ref)
    assert (found.argv, found.reason is None) == (safe, bool(safe))


@pytest.mark.parametrize("cwd", ["/home/dev/a\nb", "/home/dev/\x1b[2J", "/home/dev/\ud800"])
def test_control_characters_give_no_command(home, cwd):
    assert "control characters" in way(saved(home, cwd=cwd).ref).reason


def test_a_relative_folder_is_not_entered(home):
    found = way(saved(home, cwd="-P").ref)
    assert (found.command, found.cwd) == ("claude --resume s1", None)
    assert "not recorded" in found.note


def test_no_known_command_points_to_the_handoff(home, monkeypatch):
    saved(home)
    monkeypatch.setattr(ClaudeCode, "resume", lambda *_: None)
    assert way("s1").reason == (
        "no command is known that reopens this Claude Code session; handoff.py gives a digest to continue from"
    )


def test_remains_cannot_be_reopened(home, run):
    saved(home)
    entry = {"display": "hi", "pastedContents": {}, "timestamp": 1772355600000, "project": "/p", "sessionId": "old"}
    write_jsonl(home / ".claude" / "history.jsonl", [entry])
    assert run("resume", "old").out.startswith("# No command: the transcript is gone")


def test_an_archived_copy_can_be_reopened_only_while_the_live_one_exists(home):
    session = saved(home)
    shutil.copytree(session.root, home / "backup")
    source = {"provider": "claude", "kind": "archive", "label": "old", "home": "~/backup"}
    (session.root / "history-sources.json").write_text(json.dumps({"version": 1, "sources": [source]}))
    assert way("s1").argv == ("claude", "--resume", "s1")
    session.path.unlink()
    assert "only in an archive" in way("s1").reason


def test_a_session_outside_the_filters_is_refused(home):
    saved(home)
    with pytest.raises(Refusal, match="leave out claude-code:s1"):
        resume_command(Scope(cwd="/elsewhere"), Reopening("s1"))


@posix_only
def test_exec_needs_a_terminal(home, tmp_path, run, stand_in):
    saved(home, cwd=str(tmp_path))
    result = run("resume", "s1", "--exec")
    assert (result.code, stand_in.exists()) == (2, False)
    assert "needs a terminal" in result.err


@posix_only
def test_exec_runs_the_harness_in_the_project_with_its_profile(home, tmp_path, stand_in):
    session = saved(home, id="$(x)", cwd=str(tmp_path), root=".claude-work")
    assert on_a_terminal(session.ref, "--exec").returncode == 7
    assert json.loads(stand_in.read_text()) == [["--resume", "$(x)"], str(tmp_path), str(session.root)]


@posix_only
def test_exec_runs_no_program_that_lies_in_the_project(home, stand_in, monkeypatch):
    project = stand_in.parent / "bin"
    saved(home, cwd=str(project))
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", ".")
    done = on_a_terminal("s1", "--exec")
    assert (done.returncode, stand_in.exists()) == (2, False)
    assert "claude is not on PATH" in done.stderr
