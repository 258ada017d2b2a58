"""An archive answers as its source did, keeps what the source loses, and takes no credential."""

import contextlib
import json
import os
import shutil
import sqlite3
import stat
from pathlib import Path

import pytest

import opencode_store
from _core.adapters import harnesses
from _core.base.errors import Refusal
from _core.containers.archive_layout import MANIFEST
from _core.engines.preserving import databases
from _core.engines.preserving.locks import locked
from _core.engines.preserving.preserving import preserve
from _core.engines.verifying.verdicts import verify
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from _core.questions.prompts import Selection, extract_prompts
from _core.questions.search import Query, search
from _core.sessions import archive_registry as registry
from _core.sessions.catalog import Catalog
from archive_support import answers, every_cited_answer, failures, placeless, verified
from claude_store import ClaudeSession
from support import ROOT, tree, unpacked

SECRET = "not-a-real-credential-7731"
FROZEN = ROOT / "fixtures" / "stored"


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "archive"


def keep(archive, **options):
    answer = preserve(Scope(), str(archive), **options)
    assert verify(str(archive), Scope()).extra["passed"]
    return answer


def within(archive):
    return Scope(homes=(str(archive),))


def prompts(scope):
    answer = extract_prompts(scope, Selection())
    assert answer.coverage.complete, answer.coverage.problems
    return sorted(row["text"] for row in answer.results)


def kept_bytes(folder):
    return b"".join(unpacked(path) for path in folder.rglob("*") if path.is_file())


def generations(archive):
    return [source for source in list_sessions(within(archive)).coverage.sources if "@" in source["label"]]


def garden(home, extra=""):
    store = opencode_store.Store(home / ".local/share/opencode/opencode.db", extra)
    for name in ("roses", "beans"):
        store.session(f"ses_{name}", name)
        store.user(f"plant the {name}")
        store.reply(f"the {name} are in")
    return store


@pytest.mark.parametrize("harness", harnesses())
def test_answers_and_citations_outlive_the_source_and_a_move(full_home, archive, tmp_path, harness):
    scope = Scope(harnesses=(harness,), cache=False)
    before, cited, untouched = answers(scope), every_cited_answer(scope), tree(full_home)
    assert before["list"]["total"] and before["search"]["total"]
    assert preserve(scope, str(archive)).coverage.complete
    assert tree(full_home) == untouched
    shutil.rmtree(full_home)
    moved = str(archive.rename(tmp_path / "another machine"))
    assert placeless(answers(scope._replace(homes=(moved,)))) == placeless(before)
    checked = verified(cited, tmp_path, homes=(moved,))
    assert [(row["at"], row["detail"]) for row in checked.results if row["detail"]] == [] and checked.extra["passed"]


def test_a_registered_archive_is_not_opened_while_the_source_holds_it_all(home, archive):
    session = ClaudeSession(home).prompt("one").reply("ok").save()
    garden(home)
    keep(archive, register=True)
    session.prompt("two").save()
    for path in archive.rglob("*.kept.zst"):
        path.write_bytes(b"reading this would be reported")
    answer = list_sessions(Scope())
    assert [row["copies"] for row in answer.results] == [[], [], []] and answer.coverage.complete
    assert [source["sessions"] for source in answer.coverage.sources if source["archive"]] == [1, 2]


def test_a_registered_archive_gives_what_the_source_lost_since(home, archive):
    swept = ClaudeSession(home, "swept").prompt("swept away").reply("ok").save()
    cut = ClaudeSession(home, "cut").prompt("stays").reply("ok").prompt("cut off").save()
    spilled = ClaudeSession(home, "spilled").prompt("run it").reply("ok").save()
    spill = spilled.path.with_suffix("") / "tool-results" / "out.txt"
    spill.parent.mkdir(parents=True)
    spill.write_text("needle in a side file")
    store = garden(home)
    keep(archive, register=True)
    swept.path.unlink(), spill.unlink(), cut.records.pop(), cut.save()
    store.connection.executescript("DELETE FROM part; DELETE FROM message; DELETE FROM session")
    for _ in ("before the next run", "and after it"):
        assert prompts(Scope()) == ["cut off", "plant the beans", "plant the roses", "run it", "stays", "swept away"]
        assert search(Scope(), Query(["needle in"])).total == 1
        keep(archive)
    assert prompts(Scope(archived=False)) == ["run it", "stays"]


def test_growth_replaces_and_an_idle_run_writes_nothing(home, archive):
    session, store = ClaudeSession(home).prompt("one").save(), garden(home)
    keep(archive)
    session.reply("ok").prompt("two").save(), store.user("water them")
    assert [row["grown"] for row in keep(archive).results] == [1, 1]
    assert not (archive / "earlier").exists() and "two" in prompts(within(archive))
    before = tree(archive / "current")
    assert [row["unchanged"] for row in keep(archive).results] == [1, 1]
    assert tree(archive / "current") == before


def test_each_rewritten_state_stays_readable(home, archive):
    ClaudeSession(home, "bystander").prompt("unrelated").save()
    for text in ("first wording", "other wording", "third wording"):
        ClaudeSession(home).prompt(text).reply("ok").save()
        answer = keep(archive)
    assert answer.results[0]["earlier_states"] == ["claude-code:s1"]
    assert prompts(within(archive)) == ["first wording", "other wording", "third wording", "unrelated"]
    assert b"unrelated" not in kept_bytes(archive / "earlier")


def test_a_generation_of_a_database_holds_only_the_session_that_lost_rows(home, archive):
    store = garden(home)
    keep(archive)
    store.connection.execute("UPDATE part SET data = replace(data, 'plant the beans', 'pull the beans')")
    assert keep(archive).results[0]["earlier_states"] == ["opencode:ses_beans"]
    assert prompts(within(archive)) == ["plant the beans", "plant the roses", "pull the beans"]
    assert b"roses" not in kept_bytes(archive / "earlier")


def test_routine_changes_to_rows_are_kept_but_never_read(home, archive):
    store = garden(home)
    for hour in range(3):
        store.connection.execute("UPDATE session SET title = ? WHERE id = 'ses_beans'", [f"title {hour}"])
        store.user(f"prompt {hour}")
        keep(archive)
    earlier = kept_bytes(archive / "earlier")
    assert b"title 0" in earlier and b"title 1" in earlier and b"plant" not in earlier
    assert generations(archive) == []


def test_a_document_saved_again_with_more_in_it_leaves_only_what_changed(home, archive, tmp_path):
    path = home / ".gemini/tmp/shop/chats/session-2026-03-01T09-00-abcd1234.json"
    path.parent.mkdir(parents=True)
    messages, saved = [], None
    for hour in range(10, 14):
        time, text = f"2026-03-01T{hour}:00:00.000Z", os.urandom(9000).hex()
        messages.append({"id": f"m{hour}", "timestamp": time, "type": "user", "content": text})
        path.write_text(json.dumps({"sessionId": "abcd1234", "lastUpdated": time + " " * hour, "messages": messages}))
        saved = saved or extract_prompts(Scope(), Selection()).as_json()
        keep(archive)
    earlier = kept_bytes(archive / "earlier")
    assert len(earlier) < 500 and b"2026-03-01T10:00" in earlier and generations(archive) == []
    assert len(prompts(within(archive))) == 4
    assert failures(verified(saved, tmp_path, homes=(str(archive),))) == []


def test_a_title_that_the_index_forgot_is_still_shown(full_home, archive):
    scope = Scope(harnesses=("codex",))
    titles = {row["ref"]: row["title"] for row in list_sessions(scope).results if row["title_from"] == "harness"}
    preserve(scope, str(archive))
    (full_home / ".codex/session_index.jsonl").write_text("")
    for path in (full_home / ".codex").glob("state_*.sqlite"):
        sqlite3.connect(path, isolation_level=None).execute("DELETE FROM threads").connection.close()
    preserve(scope, str(archive))
    assert titles and titles.items() <= {r["ref"]: r["title"] for r in list_sessions(within(archive)).results}.items()


def test_no_credential_is_kept(home, archive):
    store = garden(home, "PRAGMA secure_delete=OFF; CREATE TABLE account(token text);")
    store.insert("account", token=SECRET)
    store.insert("part", id="deleted", data=SECRET * 100)
    store.connection.execute("DELETE FROM part WHERE id = 'deleted'")
    session = ClaudeSession(home).prompt("hi").save()
    (session.root / ".credentials.json").write_text(SECRET)
    (home / ".ssh").mkdir(), (home / ".ssh/key").write_text(SECRET)
    (backups := session.root / "file-history/s1").mkdir(parents=True)
    (backups / ".credentials.json").symlink_to(session.root / ".credentials.json")
    (backups / "folder").symlink_to(home / ".ssh")
    (session.root / "paste-cache").symlink_to(home / ".ssh")
    answer = keep(archive)
    assert SECRET.encode() not in kept_bytes(archive)
    assert answer.results[0]["unkept"] == 3 and not answer.coverage.complete
    assert not list_sessions(within(archive)).coverage.complete


def test_history_that_was_moved_to_another_disk_is_followed(home, archive, tmp_path):
    session = ClaudeSession(home).prompt("hi").save()
    (session.root / "projects").symlink_to(shutil.move(session.root / "projects", tmp_path / "big disk"))
    assert keep(archive).coverage.complete and prompts(within(archive)) == ["hi"]


def test_a_rebuilt_database_keeps_row_ids_indexes_odd_text_and_full_text_tables(tmp_path):
    source = sqlite3.connect(tmp_path / "source.db", isolation_level=None)
    source.executescript(f"""
        PRAGMA journal_mode=WAL;
        CREATE TABLE items(key TEXT, value); CREATE INDEX by_key ON items(key);
        INSERT INTO items(rowid, key, value) VALUES (3, 'token', '{SECRET}'), (9, 'chat', CAST(x'41ff' AS TEXT));
        CREATE TABLE bare(key PRIMARY KEY) WITHOUT ROWID; INSERT INTO bare VALUES (1.5);
        CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('red roses');
    """)
    shadows = [f"words_{part}" for part in ("config", "content", "data", "docsize", "idx")]
    tables = {"items": "key = 'chat'", **dict.fromkeys(["bare", "words", *shadows])}
    with databases.rebuilt(str(tmp_path / "source.db"), tables) as new:
        copy = shutil.copy(new.path, tmp_path / "copy.db")
    query = sqlite3.connect(copy).execute
    assert query("SELECT rowid, typeof(value), hex(value) FROM items INDEXED BY by_key").fetchall() == [
        (9, "text", "41FF")
    ]
    assert query("SELECT key, body FROM bare, words WHERE words MATCH 'roses'").fetchall() == [(1.5, "red roses")]
    assert new.damage == [] and SECRET.encode() not in copy.read_bytes()


def test_a_line_being_written_is_kept_as_it_is_and_is_no_failure(home, archive):
    log = ClaudeSession(home).prompt("hi").save().root / "history.jsonl"
    log.write_bytes(b'\0\0\0\n{"display":"half a pro')
    assert keep(archive).coverage.complete
    assert unpacked(next(archive.rglob("history.jsonl.kept.zst"))) == log.read_bytes()


def test_a_store_that_is_one_database_file(home, archive, monkeypatch):
    store = opencode_store.Store(home / "elsewhere" / "work.db")
    monkeypatch.setenv("OPENCODE_DB", str(store.path))
    store.session("ses_a"), store.user("first")
    keep(archive, register=True)
    assert list_sessions(Scope()).results[0]["copies"] == []
    store.connection.execute("UPDATE part SET data = replace(data, 'first', 'other')")
    keep(archive)
    assert prompts(within(archive)) == prompts(Scope()) == ["first", "other"]


def test_a_database_that_broke_is_not_copied_and_its_earlier_state_stays(home, archive):
    store = garden(home)
    keep(archive)
    store.connection.close()
    store.path.write_bytes(SECRET.encode() * 100)
    assert keep(archive).results[0]["unkept"] == 1
    assert list_sessions(within(archive)).total == 2 and SECRET.encode() not in kept_bytes(archive)


@pytest.mark.skipif(os.name != "posix", reason="modes")
def test_everything_is_owner_only(home, archive):
    ClaudeSession(home).prompt("hi").save()
    archive.mkdir(0o755)
    keep(archive, register=True)
    paths = [archive, *archive.rglob("*"), registry.path()]
    assert {stat.S_IMODE(os.stat(path).st_mode) for path in paths} == {0o600, 0o700}


def test_places_that_are_refused(home, archive, tmp_path):
    session = ClaudeSession(home).prompt("hi").save()
    keep(archive)
    (tmp_path / "link").symlink_to(session.root)
    for place, why in (
        (session.root / "backup", "inside the claude-code store"),
        (tmp_path / "link" / "backup", "inside the claude-code store"),
        (home, "holds the store"),
        (tmp_path, "neither an archive nor an empty folder"),
        (archive / "inner", "inside the archive"),
    ):
        with pytest.raises(Refusal, match=why):
            preserve(Scope(), str(place))
    with pytest.raises(Refusal, match="is an archive already"):
        preserve(within(archive), str(tmp_path / "second"))
    with locked(str(archive / "archive.lock"), 0), pytest.raises(Refusal, match="another run holds"):
        preserve(Scope(), str(archive), wait=0)


@pytest.mark.parametrize("change", [{"root": "current/../../outside"}, {"root": "/etc"}, {"sessions": 3}, {"root": 1}])
def test_a_manifest_cannot_point_outside_its_archive(home, archive, change):
    ClaudeSession(home).prompt("hi").save()
    keep(archive)
    head = json.loads((archive / MANIFEST).read_text().partition("\n")[0])
    head["stores"][0] |= change
    (archive / MANIFEST).write_text(json.dumps(head))
    for use in (lambda: Catalog(within(archive)), lambda: preserve(Scope(), str(archive))):
        with pytest.raises(Refusal, match="describes a store wrongly"):
            use()


def test_a_file_lost_from_the_archive_is_a_gap_and_is_copied_again(home, archive):
    ClaudeSession(home).prompt("hi").save()
    keep(archive)
    next(archive.rglob("*.kept.zst")).unlink()
    assert "cannot be found" in list_sessions(within(archive)).coverage.problems[0].problem
    assert keep(archive).results[0]["new"] == 1 and prompts(within(archive)) == ["hi"]


def test_the_registry(home, archive, run):
    assert run("preserve", archive).code == 1
    session = ClaudeSession(home).prompt("hi").save()
    assert run("preserve", archive, "--register").code == 0
    session.path.unlink()
    assert list_sessions(Scope()).results[0]["archived"] is True
    moved = archive.rename(archive.with_name("moved"))
    assert list_sessions(Scope()).exit_code == 3
    assert run("preserve", "--list", "--json").json["results"][0]["state"] == "missing"
    assert run("preserve", archive, "--unregister").code == run("preserve", moved, "--register-only").code == 0
    assert registry.registered() == [str(moved)] and prompts(Scope()) == ["hi"]


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 2, "archives": []}', '{"version": 1, "archives": [3]}'])
def test_a_broken_registry_is_refused(home, text):
    os.makedirs(os.path.dirname(registry.path()))
    with open(registry.path(), "w") as out:
        out.write(text)
    with pytest.raises(Refusal, match="registry of archives"):
        list_sessions(Scope())


def test_the_version_1_archive_still_opens_verifies_and_takes_more(home, tmp_path):
    archive = shutil.copytree(FROZEN / "archive-v1", tmp_path / "old")
    assert verify(str(archive), Scope()).extra["counts"] == {"holds": 3, "changed": 0, "missing": 0}
    assert prompts(within(archive)) == ["add a basket", "empty the basket", "plant the roses", "rename the basket"]
    checked = verify(str(FROZEN / "result-v1.json"), within(archive))
    assert checked.extra["passed"] and checked.extra["checked"]["text"] == 3
    ClaudeSession(home, "new").prompt("later").save()
    keep(archive)
    assert len(prompts(within(archive))) == 5


@pytest.mark.parametrize("harness", harnesses())
def test_nothing_is_dropped_when_the_source_loses_half_of_everything(full_home, archive, tmp_path, harness):
    scope = Scope(harnesses=(harness,), cache=False)
    hits = search(scope, Query(["e"], agent_prompts=True)).as_json()
    for source in preserve(scope, str(archive)).coverage.sources:
        for path in filter(Path.is_file, [*Path(source["path"]).rglob("*"), Path(source["path"])]):
            halve(path)
    preserve(scope, str(archive))
    later = search(within(archive), Query(["e"], agent_prompts=True)).results
    assert {(row["ref"], row["snippet"]) for row in hits["results"] if row["where"] not in ("title", "damaged")} <= {
        (row["ref"], row["snippet"]) for row in later
    }
    assert failures(verified(hits, tmp_path, homes=(str(archive),))) == []


def halve(path):
    raw = path.read_bytes()
    if raw.startswith(b"SQLite format 3"):
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                with contextlib.suppress(sqlite3.Error):
                    database.execute(f'DELETE FROM "{table}" WHERE rowid % 2 = 0')
    elif not path.name.endswith(("-wal", "-shm")):
        path.write_bytes(raw[: len(raw) // 2])
