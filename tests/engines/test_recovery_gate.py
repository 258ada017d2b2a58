"""The report, approve, write gate, and the safe writing under it."""

import errno
import os
import pickle
import signal
import subprocess
import sys

import pytest

from _core.base.errors import Refusal
from _core.engines import output_files
from _core.model.scope import Scope
from _core.questions import files
from _core.questions.files import Recovery
from recovery_support import FileSession, manifest, recover, report
from support import ROOT, tree

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and signals")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def session(home):
    return FileSession(home).write("a.txt", "first").write("src/b.txt", "second" * 2000).save()


def test_report_then_write(session, home, out, run):
    before = tree(home)
    answer = run("recover_content", "report", "--out", out, "--json").json
    assert run("recover_content", "write", "--out", out, "--approve", "0" * 16).code == 2
    assert not out.exists()
    assert run("recover_content", "write", "--out", out, "--approve", answer["plan"]).code == 0
    assert (out / "shop" / "a.txt").read_text() == "first"
    left = manifest(out)
    assert (left["format"], left["version"], left["plan"]) == ("session-forensics-recovery", 1, answer["plan"])
    keys = ("destination", "sha256", "cite")
    assert [[row[key] for key in keys] for row in left["files"]] == [
        [r[key] for key in keys] for r in answer["results"]
    ]
    assert tree(home) == before
    assert not os.listdir(os.environ["TMPDIR"])


def test_a_cut_report_has_the_whole_plan_and_says_so(session, out, run):
    text = run("recover_content", "report", "--out", out, "--limit", "1").out
    assert f"Plan {report(out=str(out)).extra['plan']}: 2 files" in text
    assert "This report is cut" in text
    assert "b.txt" not in text


def test_an_approval_does_not_outlive_its_plan(session, out, tmp_path):
    plan = report(out=str(out)).extra["plan"]
    with pytest.raises(Refusal, match="--approve"):
        files.recover(Scope(), Recovery(out=str(tmp_path / "other"), approve=plan))
    session.prompt("Thanks.").shell("ls").save()
    assert report(out=str(out)).extra["plan"] == plan
    session.write("a.txt", "third").save()
    with pytest.raises(Refusal, match="--approve"):
        files.recover(Scope(), Recovery(out=str(out), approve=plan))
    assert not list(tmp_path.iterdir())


def test_a_name_is_found_however_its_accents_are_stored(home, out):
    FileSession(home).write("cafe\u0301.md", "menu").save()
    assert [row["bytes"] for row in recover(out, paths=["caf\u00e9.md"])] == [b"menu"]


def test_hostile_paths_stay_inside_and_apart(home, out):
    names = [
        "../../../../../etc/passwd", "/..", "C:\\Users\\x\\..\\..\\..\\win.ini", "\\\\host\\share\\f", "CON", "aux.txt",
        "lpt1 .tar.gz", "Readme", "README", "é", "e\u0301", "x", "x/y", "dot.", "ab:c", "a\\..\\..\\b",
        "nul\0l", "li\nne", "n" * 400, "/".join(["d" * 100] * 50), ".git/hooks/pre-commit", "/recovery-manifest.json",
    ]  # fmt: skip
    session = FileSession(home)
    for number, name in enumerate(names):
        session.write(name, str(number))
    session.save()
    rows = recover(out)
    assert sorted(int(row["bytes"]) for row in rows) == list(range(len(names)))
    assert os.listdir(out.parent) == ["out"]
    found = {row["destination"] for row in rows}
    assert {"shop/_CON", "shop/_aux.txt", "shop/README", "shop/Readme~2", "shop/x~2/y", "shop/é~2"} <= found
    assert {"_outside-project/etc/passwd", "shop/_.git/hooks/pre-commit", "shop/dot_", "shop/ab_c"} <= found
    assert not any(part in ("", ".", "..") or "\\" in part for name in found for part in name.split("/"))


@posix
@pytest.mark.parametrize("place", ["store", "link to store", "project", "link to project", "above project"])
def test_forbidden_folders(home, tmp_path, place):
    project = tmp_path / "work" / "shop"
    FileSession(home, cwd=str(project)).write("a", "1").save()
    project.parent.mkdir()
    target = home / ".claude" if "store" in place else project
    (tmp_path / "link").symlink_to(target)
    out = project.parent if place == "above project" else (tmp_path / "link" if "link" in place else target) / "new"
    before = tree(home), tree(tmp_path)
    assert place.split()[-1] in report(out=str(out)).extra["blocked"]
    with pytest.raises(Refusal, match="inside"):
        recover(out)
    assert (tree(home), tree(tmp_path)) == before


def test_a_store_out_of_scope_is_refused_too(session, home):
    with pytest.raises(Refusal, match="claude-code store"):
        output_files.refuse_inside_stores(str(home / ".claude" / "x"), [])


def test_a_session_started_in_the_home_does_not_forbid_all_of_it(home):
    FileSession(home, cwd=str(home)).write("notes/a", "1").save()
    assert "inside" in report(out=str(home / "notes" / "new")).extra["blocked"]
    assert recover(home / "recovered")[0]["bytes"] == b"1"


@posix
@pytest.mark.parametrize("name", ["shop", "recovery-manifest.json"])
def test_a_link_in_the_output_folder_is_not_followed(session, out, tmp_path, name):
    out.mkdir()
    (tmp_path / "elsewhere").mkdir()
    (out / name).symlink_to(tmp_path / "elsewhere" / ("" if name == "shop" else "dangling"))
    with pytest.raises(Refusal, match="exists"):
        recover(out)
    assert (os.listdir(out), os.listdir(tmp_path / "elsewhere")) == ([name], [])


def test_nothing_is_overwritten(session, out):
    recover(out)
    (out / "shop" / "a.txt").write_text("mine")
    before = tree(out)
    with pytest.raises(Refusal, match="exists"):
        recover(out)
    assert tree(out) == before


@posix
def test_everything_written_is_owner_only(session, out):
    recover(out / "deeper")
    assert {path.stat().st_mode & 0o777 for path in (out, *out.rglob("*"))} == {0o600, 0o700}


@pytest.mark.parametrize("room", [0, 1, 2])
def test_a_full_disk_leaves_nothing(session, out, monkeypatch, room):
    left = iter(range(room))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(Refusal, match="No space left"):
        recover(out)
    assert not out.exists()


def test_ctrl_c_leaves_nothing(session, out, monkeypatch):
    def fsync(descriptor):
        if list(out.rglob("a.txt")):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "fsync", fsync)
        recover(out)
    assert not out.exists()


def test_a_full_temporary_folder_is_named(session, monkeypatch):
    def dump(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pickle, "dump", dump)
    with pytest.raises(Refusal, match=r"temporary folder .*No space left.*TMPDIR"):
        report()


KILLED = """
import os, signal, sys
from _core.questions import files
from _core.questions.files import Recovery
from _core.model.scope import Scope

left = iter(range(int(sys.argv[3])))
def fsync(descriptor):
    if next(left, None) is None:
        os.ftruncate(descriptor, 2)
        os.kill(os.getpid(), signal.SIGKILL)
os.fsync = fsync
files.recover(Scope(), Recovery(out=sys.argv[1], approve=sys.argv[2]))
"""


@posix
@pytest.mark.parametrize("finished", [0, 1, 2])
def test_a_kill_leaves_nothing_under_a_final_name(session, out, finished):
    plan = report(out=str(out)).extra["plan"]
    done = subprocess.run([sys.executable, "-c", KILLED, out, plan, str(finished)], cwd=ROOT, check=False)
    assert done.returncode == -signal.SIGKILL
    assert all(name.startswith(output_files.UNFINISHED) for name in os.listdir(out))
    assert len(recover(out)) == 2


@pytest.mark.parametrize("links", [True, False])
def test_a_name_taken_while_writing_is_left_alone(tmp_path, monkeypatch, links):
    def no_links(*names):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not links:
        monkeypatch.setattr(os, "link", no_links)
    path = tmp_path / "file"
    with pytest.raises(Refusal, match="exists"), output_files.creating(str(path)):
        path.write_text("theirs")
    assert (os.listdir(tmp_path), path.read_text()) == (["file"], "theirs")
    output_files.write_file(str(tmp_path / "free"), [b"a", b"b"])
    output_files.write_file(str(path), b"ours", replace=True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"file": "ours", "free": "ab"}
