"""One path on two machines is two files; a copy of one machine's store is still that machine."""

import json
import platform
import shutil

import pytest

from _core.engines.preserving.preserving import preserve
from _core.model.scope import Scope
from _core.questions.files import Recovery, recovery_report
from recovery_support import FileSession, recover

ONE_TIMELINE = [(None, "s1"), (None, "s2"), (None, "s3")]


def first(home):
    return FileSession(home, id="s1").write("a", "1 de").save()


def second(home):
    return FileSession(home, id="s2", start="2026-03-02").write("a", "1 at").save()


def third(home):
    return FileSession(home, id="s3", start="2026-03-03").edit("a", "1", "2").save()


def versions(*homes):
    rows = recovery_report(Scope(homes=tuple(map(str, homes))), Recovery(all_versions=True)).results
    return [(row["machine"], row["ref"][-2:]) for row in rows]


def register(home, root):
    source = {"provider": "claude", "kind": "archive", "label": "laptop", "home": str(root)}
    (home / ".claude/history-sources.json").write_text(json.dumps({"version": 1, "sources": [source]}))


def test_two_homes_are_two_machines(home, tmp_path):
    first(home), second(tmp_path / "laptop"), third(home)
    assert versions(home, tmp_path / "laptop/.claude") == [(None, "s1"), (None, "s3"), (str(tmp_path / "laptop"), "s2")]


def test_two_stores_of_one_home_are_one_machine(tmp_path):
    second(tmp_path).root.rename(tmp_path / ".claude-work")
    first(tmp_path), third(tmp_path)
    assert versions(tmp_path / ".claude", tmp_path / ".claude-work") == ONE_TIMELINE


@pytest.mark.parametrize("shared", [False, True])
def test_a_registered_home_is_another_machine_even_if_a_session_was_carried_over(home, tmp_path, shared):
    first(home), third(home), register(home, second(tmp_path / "laptop").root)
    for each in (home, tmp_path / "laptop") if shared else ():
        FileSession(each, id="s4", start="2026-03-04").save()
    assert {row["destination"]: row["bytes"] for row in recover(tmp_path / "out")} == {
        "shop/a": b"2 de", "_other-machine/laptop/shop/a": b"1 at",
    }  # fmt: skip


def test_a_registered_backup_of_this_home_is_this_machine(home, tmp_path):
    swept = first(home)
    shutil.copytree(second(home).root, tmp_path / "backup")
    swept.path.unlink()
    third(home), register(home, tmp_path / "backup")
    assert versions() == ONE_TIMELINE


@pytest.mark.parametrize("host", ["here", "elsewhere"])
def test_an_archive_of_the_same_folder_goes_by_its_host(home, tmp_path, monkeypatch, host):
    swept = [first(home), second(home)]
    monkeypatch.setattr(platform, "node", lambda: host)
    preserve(Scope(), str(tmp_path / "archive"), register=True)
    monkeypatch.setattr(platform, "node", lambda: "here")
    for session in swept:
        session.path.unlink()
    third(home)
    assert versions() == (ONE_TIMELINE if host == "here" else [("archive", "s1"), ("archive", "s2")])
