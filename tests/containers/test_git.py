"""Stored git objects are read without trusting, or touching, the repository that holds them."""

import os
import shutil
import subprocess
import tempfile

import pytest
import zstandard

from _core.containers.git import ABSENT, ObjectStore, blob_id
from opencode_store import git_object, git_tree
from support import tree

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs the git program")


@pytest.fixture
def objects(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "store"], check=True)
    yield tmp_path / "store/objects"
    assert list((tmp_path / "tmp").iterdir()) == []


def pack(objects):
    loose = list(objects.glob("??/*"))
    ids = "".join(f"{path.parent.name}{path.name}\n" for path in loose)
    command = ["git", "--git-dir", objects.parent, "pack-objects", "-q", objects / "pack/pack"]
    subprocess.run(command, input=ids.encode(), check=True, capture_output=True)
    for path in loose:
        path.unlink()


def archive(objects):
    for path in [path for path in objects.rglob("*") if path.is_file()]:
        path.with_name(path.name + ".kept.zst").write_bytes(zstandard.compress(path.read_bytes()))
        path.chmod(0o600)
        path.unlink()


@pytest.mark.parametrize("changes", [(), (pack,), (archive,), (pack, archive)])
def test_files_come_back_byte_for_byte(changes, objects):
    old = git_tree(objects, {"same": b"s", "gone": b"g", "src": {"a.py": b"1\n"}})
    new = git_tree(objects, {"same": b"s", "src": {"a.py": b"\xff\r\n", "深": {"b c": b""}}})
    for change in changes:
        change(objects)
    later, before, problems = git_object(objects, "blob", b"later"), tree(objects.parent), []
    with ObjectStore([str(objects)], problems) as store:
        assert store.blob(later) == b"later"
        contents = list(store.everything())
        assert (len(contents), {b"s", b"g", b"1\n", b"\xff\r\n", b"", b"later"} - set(contents)) == (11, set())
        assert sorted(store.changed(old, new)) == ["gone", "src/a.py", "src/深/b c"]
        assert store.blob(store.entry(new, "src/a.py")) == b"\xff\r\n"
        assert (store.entry(new, "gone"), store.entry(new, "src"), store.entry("0" * 40, "a")) == (ABSENT, None, None)
    assert (problems, tree(objects.parent)) == ([], before)


def test_neither_the_stored_nor_the_callers_configuration_is_used(objects, tmp_path, monkeypatch):
    own, borrowed = git_object(objects, "blob", b"own"), git_object(tmp_path / "project", "blob", b"borrowed")
    pack(objects)
    (objects / "info/alternates").write_text(f"{tmp_path / 'project'}\n")
    for config in (objects.parent / "config", tmp_path / "config"):
        config.write_text("[git would stop on this")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_ALTERNATE_OBJECT_DIRECTORIES", str(tmp_path / "project"))
    problems = []
    with ObjectStore([str(objects)], problems) as store:
        assert (store.blob(own), store.blob(borrowed), store.blob("HEAD"), problems) == (b"own", None, None, [])


@pytest.mark.parametrize("damage", [lambda raw, other: raw[:-9], lambda raw, other: b"junk", lambda raw, other: other])
def test_a_damaged_object_is_a_gap_and_the_next_is_still_read(damage, objects):
    ids = [git_object(objects, "blob", content) for content in (bytes(range(200)), b"sound")]
    bad, good = (objects / id[:2] / id[2:] for id in ids)
    bad.write_bytes(damage(bad.read_bytes(), good.read_bytes()))
    problems = []
    with ObjectStore([str(objects)], problems) as store:
        assert [store.blob(id) for id in ids] == [None, b"sound"]
    assert [(problem.path, problem.gap) for problem in problems] == [(str(bad), True)]


def test_a_missing_git_is_one_named_gap(objects, monkeypatch):
    git_object(objects, "blob", b"a")
    pack(objects)
    loose = git_object(objects, "blob", b"loose")
    monkeypatch.setenv("PATH", os.devnull)
    problems = []
    with ObjectStore([str(objects)], problems) as store:
        assert [store.blob(blob_id(b"a")) for _ in range(2)] == [None, None]
        assert store.blob(loose) == b"loose"
    assert [(problem.gap, "install git" in problem.problem) for problem in problems] == [(True, True)]
