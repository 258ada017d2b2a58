"""Who wrote each line of a file, and whose work a commit holds."""

import json
import shutil
import subprocess

import pytest

from _core.base import limits
from _core.base.errors import Refusal
from _core.model.scope import Scope
from _core.questions.blame import Lines, blame
from _core.questions.blame_commit import Revision, blame_commit
from recovery_support import FileSession


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    return folder.resolve()


@pytest.fixture
def session(home, project):
    return lambda number: FileSession(home, id=f"s{number}", cwd=str(project), start=f"2026-03-0{number}")


def authors(file, lines=None):
    rows = blame(Scope(), Lines(str(file), lines)).results
    return [(row["text"], row["ref"] and row["ref"][-2:]) for row in rows]


def test_each_line_has_its_session_call_and_prompt(session, project, run):
    session(1).read("a", "old\n").write("a", "old\none\ntwo\n").save()
    session(2).prompt("Make it loud.").edit("a", "two", "TWO").prompt("Thanks.").shell("echo end >> a").save()
    (project / "a").write_bytes(b"\xef\xbb\xbfold\r\nmine\r\none\r\nTWO\r\nend\r\n")
    assert authors(project / "a") == [("old", None), ("mine", None), ("one", "s1"), ("TWO", "s2"), ("end", "s2")]
    rows = blame(Scope(), Lines(str(project / "a"), "4-")).results
    assert [(row["line"], row["tool"], row["prompt"]["text"]) for row in rows] == [
        (4, "Edit", "Make it loud."), (5, "Bash", "Thanks."),
    ]  # fmt: skip
    shown = run("blame", project / "a")
    assert "a session wrote 3 of 5 lines" in shown.out
    assert "asked: Make it loud." in shown.out


@pytest.mark.parametrize("script", ["blame", "handoff", "recover_content"])
def test_what_was_worked_out_from_commands_verifies(session, tmp_path, run, script):
    long = f"echo {'x' * 300}; ./tidy a.py"
    session(1).shell("printf '%s\\n' one > b.py; mv b.py a.py").edit("a.py", "n", "nc").shell(long).save()
    argument = {"blame": "a.py", "handoff": "s1", "recover_content": "report"}[script]
    answer = run(script, argument, "--json").json
    answer["results"] = [row for row in answer["results"] if row.get("kind", "file") == "file"]
    (saved := tmp_path / "saved.json").write_text(json.dumps(answer))
    assert answer["results"]
    assert run("verify", saved).code == 0


def test_an_edit_of_a_file_that_was_never_shown_whole(session, project):
    session(1).edit("a", "0.19", "0.21").edit("a", "def f():\n", "def f():\n    log()\n").save()
    (project / "a").write_text("RATE = 0.21\ndef f():\n    log()\n    pass\n")
    assert [ref for _, ref in authors(project / "a")] == ["s1", None, "s1", None]


def test_a_refused_or_failed_change_wrote_nothing(session, project):
    session(1).read("a", "x\n").edit("a", "x", "by hand", error=True).save()
    (project / "a").write_text("by hand\n")
    assert authors(project / "a") == [("by hand", None)]


def test_a_file_that_went_back_to_an_earlier_version(session, project):
    session(1).write("a", "one\n").save(), session(2).write("a", "two\n").save()
    (project / "a").write_text("one\n")
    assert authors(project / "a") == [("one", "s1")]


@pytest.mark.parametrize("shortcuts", [False, True])
@pytest.mark.parametrize(("command", "name"), [("git mv src/a.py src/b.py", "src/b.py"), ("mv src lib", "lib/a.py")])
def test_lines_keep_their_author_through_a_move(session, project, monkeypatch, shortcuts, command, name):
    if shortcuts:
        monkeypatch.setattr(limits, "SHORTCUT_BYTES", 1)
    session(1).write("src/a.py", "one\n").save(), session(2).shell(command).save()
    (project / name).parent.mkdir()
    (project / name).write_text("one\n")
    assert authors(project / name) == [("one", "s1")]


@pytest.mark.parametrize("shortcuts", [False, True])
def test_a_copy_from_another_project_keeps_its_author(home, session, project, monkeypatch, shortcuts):
    if shortcuts:
        monkeypatch.setattr(limits, "SHORTCUT_BYTES", 1)
    FileSession(home, id="s1", cwd="/srv/other").write("a.py", "one\n").save()
    session(2).shell("cp /srv/other/a.py .").edit("a.py", "one\n", "one\ntwo\n").save()
    assert authors(project / "a.py") == [("one", "s1"), ("two", "s2")]


def test_a_file_that_is_gone_is_given_as_last_recorded(session):
    session(1).write("src/gone.py", "one\n").shell("rm src/gone.py").save()
    assert authors("gone.py") == [("one", "s1")]
    assert blame(Scope(), Lines("gone.py")).extra["state"] == "recorded"
    missed = blame(Scope(), Lines("gone.txt"))
    assert (missed.exit_code, len(missed.extra["near"])) == (1, 1)


def test_a_file_outside_every_project_is_not_shown(session, project, tmp_path):
    session(1).save()
    for folder in (project, tmp_path):
        (folder / "a").write_text("one\n")
    assert (authors(project / "a"), authors(tmp_path / "a")) == ([("one", None)], [])


@pytest.mark.parametrize(("lines", "why"), [("0", "no range"), ("3-1", "no range"), ("x", "no range"), ("2", "1 line")])
def test_a_bad_range_is_refused(session, lines, why):
    session(1).write("a", "one\n").save()
    with pytest.raises(Refusal, match=why):
        authors("a", lines)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_sessions_behind_a_commit(session, project, monkeypatch):
    def commit(day, **files):
        for name, text in files.items():
            (project / name).write_text(text) if text else (project / name).unlink()
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-03-0{day}T12:00:00Z")
        subprocess.run(["git", "add", "-A"], check=True)
        command = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-m", "Work"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    monkeypatch.chdir(project)
    subprocess.run(["git", "init", "-q"], check=True)
    session(1).write("a", "one\n").save()
    commit(1, a="one\n", old="x\n")
    session(2).edit("a", "one\n", "one\ntwo\n").shell("rm old").save()
    session(3).write("b", "three\nfour\n").save()
    session(4).shell("git commit -m Work", content=commit(4, a="one\ntwo\n", b="three\nfour\nmine\n", old="")).save()
    session(5).write("b", "three\nfour\nmine\n").save()

    def evidence(revision):
        rows = blame_commit(Scope(), Revision(revision)).results
        return [(row["ref"][-2:], row["lines"], [each["kind"] for each in row["evidence"]]) for row in rows]

    assert evidence("HEAD") == [("s3", 2, ["lines"]), ("s2", 1, ["content", "deletion"]), ("s4", 0, ["committed"])]
    assert evidence("HEAD~") == [("s1", 1, ["content"])]
    for revision in ("nothing", "--all"):
        with pytest.raises(Refusal, match="commit"):
            evidence(revision)
