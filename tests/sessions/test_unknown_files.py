"""A miss accounts for every file under a store's root, and for the stores that cannot be read at all."""

import contextlib
import gzip
import json
import os
import sqlite3

import pytest

from _core.adapters import harnesses
from _core.engines.preserving.preserving import preserve
from _core.model.scope import Scope
from _core.questions.find import Memory, find_sessions
from _core.questions.health import doctor
from _core.questions.listing import list_sessions
from _core.questions.search import Query, search
from _core.questions.secrets import Wanted, secrets
from _core.sessions import unknown_text
from _core.sessions.discovery import Discovery
from _core.sessions.unknown_files import unknown_files
from claude_store import ClaudeSession
from support import FIXTURE_HOME

KEY = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"


@pytest.fixture
def root(home):
    return ClaudeSession(home).prompt("hello").reply("hi").save().root


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def database(cell):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        connection.execute('CREATE TABLE "odd ""name"(said)')
        connection.execute('INSERT INTO "odd ""name" VALUES (?)', [cell])
        connection.commit()
        return connection.serialize()


def gaps(answer):
    return [(problem.path, problem.code) for problem in answer.coverage.problems if problem.gap]


FORMS = {
    "notes.txt": lambda text: text.encode(),
    "wide.txt": lambda text: text.encode("utf-16"),
    "escaped.jsonl": lambda text: json.dumps({"said": text}).encode() + b"\n",
    "broken.json": lambda text: b'{"said": "' + text.encode(),
    "packed.jsonl.gz": lambda text: gzip.compress(json.dumps({"said": text}).encode() + b"\n"),
    "threads": database,
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_that_holds_the_text_is_named_and_not_shown(root, name, each_path):
    path = put(root / "brand-new" / name, FORMS[name]("the Wömbat plan, private words"))
    answer = search(Scope(), Query(["wömbat"]))
    assert (answer.exit_code, gaps(answer)) == (3, [(str(path), "index")])
    assert "private" not in json.dumps(answer.as_json())


@pytest.mark.parametrize("name", FORMS)
def test_a_file_that_lacks_the_text_leaves_a_true_miss_with_a_note(root, name):
    path = put(root / "brand-new" / name, FORMS[name]("other words"))
    answer = search(Scope(), Query(["wombat"]))
    assert answer.exit_code == 1
    assert str(path) in answer.coverage.notes[-1]


UNSCANNABLE = {
    "state": b"\0\x9c\1" * 50,
    "encrypted.jsonl": b"\0\x9c\1" * 50,
    "blobs.db": database(b"\x28\xb5\x2f\xfd\0" * 50),
    "cut.jsonl.gz": gzip.compress(b'{"said": "other words"}\n' * 50)[:-20],
}


@pytest.mark.parametrize("name", UNSCANNABLE)
def test_a_file_that_cannot_be_scanned_is_a_gap(root, name):
    os.utime(path := put(root / "brand-new" / name, UNSCANNABLE[name]), (1.7e9, 1.7e9))
    assert gaps(search(Scope(), Query(["wombat"]))) == [(str(path), "unknown_file")]


def test_too_much_to_scan_is_a_gap(root, monkeypatch):
    monkeypatch.setattr(unknown_text, "MOST_BYTES", 10)
    put(root / "brand-new/small", b"abc")
    path = put(root / "brand-new/large", b"a" * 10)
    assert gaps(search(Scope(), Query(["wombat"]))) == [(str(path), "unknown_file")]


def test_find_and_secrets_account_for_them_too(root):
    path = put(root / "brand-new/notes.txt", f"the wombat plan needs {KEY}".encode())
    for answer in (find_sessions(Scope(), Memory("wombat plan")), secrets(Scope(), Wanted())):
        assert (answer.exit_code, gaps(answer)) == (3, [(str(path), "index")])
        assert KEY not in json.dumps(answer.as_json())
    assert find_sessions(Scope(), Memory("quokka")).exit_code == 1


def test_declared_folders_are_not_entered_and_credentials_not_opened(root, monkeypatch):
    for name in ("plugins/a/b.txt", ".credentials.json", "new/api-credentials.json", "new/node_modules/c.js"):
        put(root / name, b"wombat")
    put(root / "new/empty.txt", b"")
    listed, real = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(os.path.basename(path)) or real(path))
    answer = search(Scope(), Query(["wombat"]))
    assert (answer.exit_code, answer.coverage.notes) == (1, [])
    assert "new" in listed and {"plugins", "node_modules"}.isdisjoint(listed)


def test_a_file_of_one_session_counts_only_where_that_is_in_scope(home, root):
    other = ClaudeSession(home, "s2").prompt("bye").save()
    put(other.root / "brand-new/s2.txt", b"wombat")
    codes = [search(Scope(), Query(["wombat"], refs=refs)).exit_code for refs in ([], ["s1"], ["s2"])]
    assert codes == [3, 1, 3]
    assert search(Scope(), Query(["wombat", "bye"])).exit_code == 3
    assert search(Scope(exclude=("s2",)), Query(["wombat"])).exit_code == 1


def test_a_harness_s_folder_in_a_layout_that_is_not_known(home, root):
    path = put(home / ".codex/threads-v9/1.jsonl", b'{"said": "wombat"}\n')
    put(home / ".claude-code-router/big.bin", b"\0wombat")
    assert gaps(search(Scope(), Query(["wombat"]))) == [(str(path), "index")]
    row = next(row for row in doctor(Scope()).results if row["harness"] == "codex")
    assert (row["status"], row["unknown_files"]) == ("drift", [{"path": str(path), "size": 19}])


def test_an_archive_names_them_and_does_not_keep_them(root, tmp_path):
    path = put(root / "brand-new/notes.txt", b"wombat")
    assert str(path) in preserve(Scope(), str(tmp_path / "archive")).coverage.notes[0]
    assert list((tmp_path / "archive").rglob("notes*")) == []


def test_the_sample_home_has_none():
    assert unknown_files(Discovery(Scope(homes=(str(FIXTURE_HOME),))), []) == []


def test_every_harness_reports_a_new_folder(full_home):
    roots = {store.root: store.harness.name for store in Discovery(Scope()).stores if os.path.isdir(store.root)}
    planted = {str(put(full_home / root / "brand-new/deep/said.jsonl", b"{}\n")) for root in roots}
    assert len(set(roots.values())) > len(harnesses()) / 2
    assert {file.path for file in unknown_files(Discovery(Scope()), [])} == planted


def test_the_stores_of_agents_that_cannot_be_read(home, root):
    cascade = put(home / ".codeium/windsurf/cascade/1.pb", b"\x9c").parent
    (home / ".junie/sessions").mkdir(parents=True)
    for answer in (search(Scope(), Query(["wombat"])), list_sessions(Scope(cwd="/elsewhere"))):
        assert (answer.exit_code, gaps(answer)) == (3, [(str(cascade), "unsupported")])
    assert search(Scope(harnesses=("claude-code",)), Query(["wombat"])).exit_code == 1
    assert search(Scope(), Query(["wombat"], refs=["s1"])).exit_code == 1
    assert search(Scope(accepted_gaps=("unsupported",)), Query(["wombat"])).exit_code == 1
    assert search(Scope(), Query(["hello"])).coverage.complete
    assert [entry["product"] for entry in doctor(Scope()).extra["unsupported"]] == ["Windsurf"]


def test_a_home_with_nothing_but_such_a_store(tmp_path):
    warp = put(tmp_path / ".local/state/warp-terminal/warp.sqlite", database("x"))
    assert gaps(list_sessions(Scope(homes=(str(tmp_path),)))) == [(str(warp), "unsupported")]
