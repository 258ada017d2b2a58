"""Finding homes and sessions, and narrowing the scope."""

import errno
import json
import os
import re
import shutil

import pytest

from _core.base import paths
from _core.base.errors import Refusal
from _core.base.typed_times import parse_moment
from _core.containers import fs
from _core.engines.preserving.preserving import preserve
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.sessions import archive_registry
from _core.sessions.catalog import Catalog
from claude_store import ClaudeSession
from support import FIXTURE_HOME


def session(home, id, **options):
    return ClaudeSession(home, id, **options).prompt(f"prompt of {id}").reply("ok").save()


def ids(**scope):
    return [row["id"] for row in list_sessions(Scope(**scope)).results]


def register(home, *sources, version=1, encoding="utf-8"):
    entries = [{"provider": "claude", "kind": "archive", **source} for source in sources]
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/history-sources.json").write_text(json.dumps({"version": version, "sources": entries}), encoding)


def test_every_home_is_read_once(home, tmp_path, monkeypatch):
    for id, root in {"a": ".claude", "b": ".claude-work", "c": ".claude-profiles/x"}.items():
        session(home, id, root=root)
    session(tmp_path, "d", root="elsewhere")
    (home / ".claude-link").symlink_to(home / ".claude")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    answer = list_sessions(Scope())
    assert sorted((row["id"], row["copies"]) for row in answer.results) == [(id, []) for id in "abcd"]


def test_an_explicit_home_is_the_whole_scope(home, tmp_path, monkeypatch):
    session(home, "mine")
    other = session(tmp_path, "theirs")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    assert ids(homes=(str(tmp_path),)) == ids(homes=(str(other.root),)) == ["theirs"]
    (tmp_path / "empty").mkdir()
    for wrong in ("empty", "absent"):
        with pytest.raises(Refusal, match=wrong):
            ids(homes=(str(tmp_path / wrong),))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_registered_archives(home, monkeypatch, encoding):
    session(home, "old", root="backup")
    session(home, "older", root="disk")
    monkeypatch.setenv("DISK", str(home / "disk"))
    sources = {"label": "laptop", "home": "../backup"}, {"label": "disk", "home": "$DISK"}
    register(home, *sources, {"label": "usb", "home": "~/usb", "required": False}, encoding=encoding)
    answer = list_sessions(Scope())
    assert {row["home_label"]: row["archived"] for row in answer.results} == {"laptop": True, "disk": True}
    assert [problem.path for problem in answer.coverage.problems] == [str(home / "usb")]
    assert ids(archived=False) == []


def test_a_registry_with_a_trailing_comma(home):
    session(home, "old", root="backup")
    register(home, {"label": "x", "home": "~/backup"})
    path = home / ".claude/history-sources.json"
    path.write_text(path.read_text().replace("}]", "},\r\n]"))
    assert ids() == ["old"]


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ([{"label": "x", "home": "~/backup"}, {"label": "x", "home": "~/other"}], "used twice"),
        ([{"label": "x", "home": "~/backup"}, {"label": "y", "home": "~/backup/"}], "listed twice"),
        ([{"label": "x", "home": "~/.claude"}], "a live home"),
        ([{"label": "x", "home": "~/missing"}], "no projects folder"),
        ([{"label": "a b", "home": "~/backup"}], "label"),
        ([{"label": "x", "home": "~/backup", "required": "no"}], "true or false"),
        ([{"label": "x", "home": "~/backup", "provider": "other"}], "provider"),
    ],
)
def test_a_broken_registry_is_refused(home, sources, cause):
    session(home, "live")
    session(home, "old", root="backup")
    register(home, *sources)
    with pytest.raises(Refusal, match=cause):
        ids()


def test_a_registry_that_is_absent_invalid_or_newer(home):
    with pytest.raises(Refusal, match="cannot read the registry"):
        ids(history_sources=str(home / "none.json"))
    register(home, version=2)
    with pytest.raises(Refusal, match="version"):
        ids()
    (home / ".claude/history-sources.json").write_text("{")
    with pytest.raises(Refusal, match="not valid JSON"):
        ids()


def test_a_copy_that_is_only_older_is_named_and_not_doubled(home):
    first = session(home, "s")
    shutil.copytree(first.root, home / ".claude-old")
    first.prompt("second").reply("ok").save()
    shutil.move(first.root, home / ".claude-z")
    answer = list_sessions(Scope())
    (row,) = answer.results
    assert (row["prompts"], len(row["copies"]), answer.coverage.problems) == (2, 2, [])
    assert row["home"] == str(home / ".claude-z")


def test_diverging_copies_are_reported_and_all_searched(home):
    ClaudeSession(home, "s").prompt("shared").reply("ok").prompt("on the laptop").save()
    ClaudeSession(home, "s", root=".claude-desk").prompt("shared").reply("ok").prompt("at the desk").reply("ok").save()
    answer = list_sessions(Scope())
    assert [(problem.code, problem.gap) for problem in answer.coverage.problems] == [("diverged", False)]
    assert answer.results[0]["home"] == str(home / ".claude-desk")
    assert [search(Scope(), Query([term])).total for term in ("shared", "laptop", "desk")] == [1, 1, 1]
    texts = [row["text"] for row in extract_prompts(Scope(), Selection()).results]
    assert sorted(texts) == ["at the desk", "on the laptop", "shared"]


def test_order_and_filters_use_record_times(home):
    new = session(home, "new", start="2026-03-02T23:59:00")
    session(home, "old", start="2026-03-01T09:00:00")
    os.utime(new.path, (1e9, 1e9))
    assert ids() == ["new", "old"]
    assert ids(since=parse_moment("2026-03-02")) == ["new"]
    assert ids(until=parse_moment("2026-03-01", end=True)) == ["old"]


def test_projects_come_from_records_not_folder_names(home):
    session(home, "dash", cwd="/srv/a-b")
    session(home, "slash", cwd="/srv/a/b")
    session(home, "drive", cwd="C:\\Work\\Shop")
    assert (ids(cwd="/srv/a"), ids(cwd="/srv/a-b"), ids(cwd="/mnt/c/work")) == (["slash"], ["dash"], ["drive"])


@pytest.mark.parametrize("spelling", ["C:\\x\\Y", "c:/X/y/", "\\\\?\\C:\\x\\y", "/mnt/c/x/y"])
def test_one_directory_in_many_spellings(spelling):
    assert paths.normalise(spelling) == "c:/x/y"


def test_refs(home):
    first, _ = session(home, "abc1"), session(home, "abc2")
    catalog = Catalog(Scope())
    assert {catalog.resolve(ref).id for ref in ("abc1", "claude-code:abc1", str(first.path))} == {"abc1"}
    with pytest.raises(Refusal, match="claude-code:abc1\n  claude-code:abc2"):
        catalog.resolve("claude-code:ab")
    with pytest.raises(Refusal, match="no session"):
        catalog.resolve("zzz")


def test_a_transcript_outside_every_home_is_read_by_its_path(tmp_path):
    in_a_store = session(tmp_path, "copied", root="disk/backup").path
    assert Catalog(Scope()).resolve(str(in_a_store)).ref == "claude-code:copied"
    for pattern, harness in (
        (".claude/projects/*/89fb*.jsonl", "claude-code"),
        (".codex/sessions/**/*.jsonl", "codex"),
    ):
        source = min(FIXTURE_HOME.glob(pattern))
        alone = shutil.copy(source, tmp_path / "download.jsonl")
        rows = extract_prompts(Scope(), Selection([str(alone)])).results
        assert rows[0]["ref"].startswith(harness) and rows[0]["ref"].split(":")[1] in source.name
        with pytest.raises(Refusal):
            Catalog(Scope(homes=(str(FIXTURE_HOME),))).resolve(str(alone))


def test_excluding_a_session_that_is_not_in_scope_is_a_note(home):
    session(home, "a")
    answer = list_sessions(Scope(exclude=("codex:elsewhere",)))
    assert (answer.total, answer.coverage.notes) == (
        1,
        ["--exclude-session codex:elsewhere matches no session in scope"],
    )


@pytest.mark.parametrize(
    "spellings",
    [
        ("/Users/dev/caf\u00e9", "/users/dev/CAFE\u0301"),
        ("/home/dev/caf\u00e9", "/home/dev/cafe\u0301"),
        (r"\\wsl$\Ubuntu\home\dev", r"\\WSL.localhost\Ubuntu\home\dev", r"\\?\UNC\wsl$\Ubuntu\home\dev"),
        (r"\\wsl$\Ubuntu\home\dev", "//wsl.localhost/Ubuntu/home/dev"),
    ],
)
def test_a_project_is_found_under_each_of_its_spellings(home, spellings):
    session(home, "a", cwd=spellings[0])
    assert [ids(cwd=spelling) for spelling in spellings] == [["a"]] * len(spellings)


@pytest.mark.parametrize(
    "link",
    [
        ".codex",
        ".local/share",
        ".codex/sessions",
        ".codex/sessions/2026",
        ".claude/projects/-old",
        ".claude-2",
        ".claude-3/projects",
    ],
)
def test_a_link_to_a_disk_that_is_not_attached_is_a_gap(home, link):
    session(home, "a")
    (home / link).parent.mkdir(parents=True, exist_ok=True)
    (home / link).symlink_to("/media/unplugged/x")
    assert [(p.path, p.gap) for p in list_sessions(Scope()).coverage.problems] == [(str(home / link), True)]
    assert not preserve(Scope(), str(home.parent / "archive")).coverage.complete


@pytest.mark.parametrize("link", ["unrelated", ".claude/CLAUDE.md", ".claude/skills", ".codex/config.toml"])
def test_a_broken_link_that_hides_no_session_is_none(home, link):
    session(home, "a")
    (home / link).parent.mkdir(exist_ok=True)
    (home / link).symlink_to("/media/unplugged/x")
    assert search(Scope(), Query(["wombat"])).exit_code == 1
    assert preserve(Scope(), str(home.parent / "archive")).coverage.complete


def test_a_variable_that_names_a_disk_which_is_not_attached(home, monkeypatch):
    session(home, "a")
    monkeypatch.setenv("CODEX_HOME", str(home / "not-used-yet"))
    assert list_sessions(Scope()).coverage.complete
    monkeypatch.setenv("CODEX_HOME", "/media/unplugged/codex")
    assert [problem.path for problem in list_sessions(Scope()).coverage.problems] == ["/media/unplugged/codex"]


def test_a_wildcard_is_never_opened_as_a_path(home, monkeypatch):
    """Windows calls that an error, not an absence."""
    (home / ".omp/profiles").mkdir(parents=True)
    asked = []
    for name in ("stat", "lstat", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real, **more: asked.append(str(path)) or real(path, **more))
    list_sessions(Scope())
    assert asked and [path for path in asked if "*" in path] == []


def test_a_file_is_an_empty_folder_whatever_error_the_system_gives(tmp_path, monkeypatch):
    def refuse(path):
        raise OSError(errno.EINVAL, "Invalid name")

    (tmp_path / "store.db").touch()
    monkeypatch.setattr(os, "scandir", refuse)
    problems = []
    fs.listing(str(tmp_path / "store.db"), problems), fs.listing(str(tmp_path), problems)
    assert [problem.path for problem in problems] == [str(tmp_path)]


def test_only_the_adapter_of_a_store_that_is_there_is_imported(home, run):
    session(home, "a")
    imported = run("analyze", "search", "wombat", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    families = set(re.findall(r"_core\.adapters\.(\w+)\.\w+$", imported, re.MULTILINE))
    assert (families, "importlib.metadata" in imported) == ({"kit", "claude_code"}, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_registry_of_archives_as_an_editor_saves_it(home, encoding):
    path = home / ".config/session-forensics/archives.json"
    path.parent.mkdir(parents=True)
    text = '{\r\n// the laptop\r\n"version": 1, "archives": [{"path": "/media//é,]"}, /* more */],\r\n}'
    path.write_text(text, encoding)
    assert archive_registry.registered() == ["/media/é,]"]
    for wrong, cause in {"": "it is empty", r'{"path": "C:\Users"}': "backslash in a path twice"}.items():
        path.write_text(wrong, encoding)
        with pytest.raises(Refusal, match=cause):
            archive_registry.registered()
