"""Which sessions a scope selects, and that links between sessions do not depend on it."""

import sqlite3

import pytest

from _core.base.typed_times import parse_moment
from _core.containers import sqlite_snapshots
from _core.engines.preserving.preserving import preserve
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.questions.triage import Triage, triage
from _core.questions.usage import Spending, usage
from claude_store import ClaudeSession
from random_store import add_subagent, unmarked_fork


def ids(**scope):
    return sorted(row["id"] for row in list_sessions(Scope(**scope)).results)


def test_a_time_window_finds_the_work_of_a_subagent(home):
    add_subagent(home, ClaudeSession(home).prompt("go").reply("started").save(), "2026-03-05T09:00:00")
    since = Scope(since=parse_moment("2026-03-05"))
    assert [row["updated"][:10] for row in list_sessions(since).results] == ["2026-03-01"]
    assert search(since, Query(["grep needle"])).total == 1
    assert usage(since).extra["totals"]["requests"] == 2
    assert ids(since=parse_moment("2026-03-06")) == []


@pytest.mark.parametrize(
    ("name", "want"),
    [("shop", "ab"), ("SHOP", "ab"), ("dev/shop/", "a"), ("caf\u00e9", "d"), ("hop", ""), ("workshop", "c")],
)
def test_a_project_by_its_name(home, name, want):
    folders = {"a": "/home/dev/shop", "b": "C:\\src\\Shop", "c": "/home/dev/workshop", "d": "/home/dev/cafe\u0301"}
    for id, cwd in folders.items():
        ClaudeSession(home, id, cwd).prompt("hi").save()
    assert ids(project=name) == list(want)


def test_a_mistyped_project_is_named_with_the_nearest(home):
    ClaudeSession(home).prompt("hi").save()
    assert list_sessions(Scope(project="shpo")).coverage.notes == ["no project is named 'shpo'; the nearest are: shop"]


def test_a_subfolder_names_the_project_above_it(home, monkeypatch):
    for folder in ("shop/src/deep", "shop/web", "shop/vendor/.git", "notes"):
        (home / folder).mkdir(parents=True)
    for id, cwd in {"home": home, "shop": home / "shop", "web": home / "shop" / "web"}.items():
        ClaudeSession(home, id, str(cwd)).prompt("hi").save()
    monkeypatch.chdir(home / "shop" / "src" / "deep")
    assert ids(cwd=".") == ["shop", "web"]
    assert list_sessions(Scope(cwd=".")).coverage.filters == [f"project {home / 'shop'}, which holds ."]
    assert ids(cwd="../../web") == ["web"]
    assert ids(cwd="../../vendor") == ids(cwd="~/notes") == ids(cwd="../../mistyped") == []
    assert ids(cwd=".", served_folder=str(home / "shop" / "src")) == []


@pytest.fixture
def forked(home):
    """An interrupted session, and a fork of it in another project that marks none of its copies."""
    parent = ClaudeSession(home, "parent").prompt("why is the total off?").reply("rounding").prompt("fix it").save()
    unmarked_fork(home, parent, "fork", "/home/dev/worktree").prompt("go on").reply("fixed").save()


@pytest.mark.parametrize("scope", [Scope(), Scope(project="worktree"), Scope(exclude=("parent",)), Scope(since=1e9)])
def test_a_fork_is_known_whether_or_not_its_parent_is_in_scope(forked, scope):
    (hit,) = search(scope, Query(["total off"], refs=["fork"])).results
    (row,) = triage(scope, Triage(["fork"])).results
    assert (hit["inherited"], row["forked_from"], row["inherited_prompts"]) == (True, "claude-code:parent", 2)
    assert [row["inherited"] for row in extract_prompts(scope, Selection(["fork"])).results] == [True, True, False]
    assert usage(scope, Spending(refs=["fork"])).extra["totals"]["requests"] == 1


def test_copies_are_given_once(forked):
    assert [row["text"] for row in extract_prompts(Scope()).results] == ["why is the total off?", "fix it", "go on"]
    assert usage(Scope()).extra["totals"]["requests"] == 2


def test_triage_marks_an_unfinished_session_that_a_fork_went_on_with(forked, run):
    (row,) = triage(Scope(project="shop")).results
    assert (row["ending"], row["continued_by"]) == ("unanswered", ["claude-code:fork"])
    assert "continued in claude-code:fork" in run("triage", "parent").out


def test_a_fork_that_stopped_first_did_not_go_on_with_it(home):
    parent = ClaudeSession(home, "parent").prompt("start").reply("ok")
    fork = unmarked_fork(home, parent, "fork", start="2026-03-02T09:00:00")
    parent.prompt("next").reply("ok")
    parent.now = parent.now.replace(day=9)
    parent.prompt("much later").save()
    fork.prompt("an aside").reply("ok").save()
    rows = triage(Scope()).results
    assert [(row["forked_from"], row["continued_by"]) for row in rows] == [(None, []), ("claude-code:parent", [])]


def test_a_session_is_read_again_if_its_database_changed_under_it(full_home, monkeypatch):
    scope = Scope(harnesses=("opencode",), cache=False)
    want = search(scope, Query(["the"]))
    restrict, armed = sqlite_snapshots.Snapshot.restrict, [True]

    def checkpoint(statement):
        if armed and "part" in statement.partition("FROM")[2] and statement.startswith("SELECT"):
            armed.clear()
            changes.append(True)

    def watched(snapshot, tables):
        sqlite3.Connection.set_trace_callback(snapshot.connection, checkpoint)
        restrict(snapshot, tables)

    changes = []
    monkeypatch.setattr(sqlite_snapshots.Snapshot, "restrict", watched)
    monkeypatch.setattr(sqlite_snapshots.Snapshot, "overtaken", lambda _: bool(changes and changes.pop()))
    assert search(scope, Query(["the"])) == want
    assert not armed and want.coverage.complete


def test_a_fork_is_found_behind_a_long_first_record_and_in_an_archive(home, tmp_path):
    parent = ClaudeSession(home, "parent").prompt("start").reply("ok").save()
    fork = unmarked_fork(home, parent, "fork")
    fork.records.insert(0, {"type": "file-history-snapshot", "messageId": "m", "snapshot": {"note": "x" * 20_000}})
    fork.prompt("go on").save()
    preserve(Scope(), str(tmp_path / "archive"))
    for scope in (Scope(cache=False), Scope(homes=(str(tmp_path / "archive"),))):
        assert [hit["inherited"] for hit in search(scope, Query(["start"], refs=["fork"])).results] == [True]
