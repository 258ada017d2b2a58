"""Finding homes and sessions, and narrowing the scope."""

import json
import os
import shutil

import pytest

from _core.base import paths
from _core.base.errors import Refusal
from _core.base.typed_times import parse_moment
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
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
