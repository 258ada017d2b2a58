"""The SQLite reader sees the newest rows, and leaves no trace in the store or outside it."""

import contextlib
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import tempfile
import threading

import pytest
import zstandard

from _core.containers import scratch, sqlite_copies, sqlite_snapshots
from _core.containers.reader import Reader
from support import ROOT, tree

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX descriptors, modes and signals")
both_sizes = pytest.mark.parametrize("copy_below", [sqlite_snapshots.COPY_BELOW, 0], ids=["copied", "borrowed"])
FRAME = 24 + 4096


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    yield tmp_path / "tmp"
    sqlite_snapshots.release()


@pytest.fixture
def writer(tmp_path):
    """An open writer with ten rows in the database and five more in its WAL."""
    (tmp_path / "live").mkdir()
    connection = sqlite3.connect(tmp_path / "live/a.db", isolation_level=None, check_same_thread=False, timeout=0)
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; CREATE TABLE said(n integer PRIMARY KEY, text);"
        "CREATE TABLE secret(key); INSERT INTO secret VALUES('k'); CREATE VIEW disguise AS SELECT key FROM secret;"
    )
    add(connection, 10)
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    add(connection, 5)
    yield connection
    connection.close()


@pytest.fixture
def crashed(writer, tmp_path):
    return shutil.copytree(tmp_path / "live", tmp_path / "crashed") / "a.db"


def add(connection, rows):
    for _ in range(rows):
        connection.execute("INSERT INTO said(text) VALUES(?)", ["x" * 1500])


def read(path):
    reader = Reader(["said"])
    database = reader.database(str(path))
    return [row["n"] for row in database.rows("SELECT * FROM said")] if database else None, reader.problems


def cut(path, by):
    path.write_bytes(path.read_bytes()[:-by])


@both_sizes
@pytest.mark.parametrize("state", ["closed", "crashed", "open"])
def test_every_row_is_seen_and_the_folder_is_unchanged(state, copy_below, writer, crashed, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", copy_below)
    if state == "closed":
        writer.close()
    path = crashed if state == "crashed" else tmp_path / "live/a.db"
    before = tree(path.parent), path.parent.stat().st_mtime_ns
    assert read(path) == (list(range(1, 16)), [])
    sqlite_snapshots.release()
    assert (tree(path.parent), path.parent.stat().st_mtime_ns) == before


@both_sizes
def test_a_busy_writer_is_never_blocked_and_no_wrong_answer_is_silent(copy_below, writer, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", copy_below)
    writer.execute("PRAGMA wal_autocheckpoint=40")
    committed, stop, failures = [15], threading.Event(), []

    def write():
        try:
            while not stop.wait(0.001):
                add(writer, 1)
                committed[0] += 1
        except sqlite3.Error as error:
            failures.append(error)

    thread, whole = threading.Thread(target=write), 0
    thread.start()
    try:
        while committed[0] < 400 and not failures:
            sqlite_snapshots.release()
            at_least = committed[0]
            rows, problems = read(tmp_path / "live/a.db")
            if not problems:
                assert rows == list(range(1, max(len(rows), at_least) + 1))
                whole += 1
    finally:
        stop.set()
        thread.join()
    assert failures == []
    assert whole
    assert writer.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@posix
@both_sizes
@pytest.mark.parametrize("with_log", [True, False])
def test_no_lock_is_held_during_a_query(with_log, copy_below, crashed, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", copy_below)
    if not with_log:
        os.unlink(f"{crashed}-wal")
    rows = Reader(["said"]).database(str(crashed)).rows("SELECT n FROM said")
    assert next(rows)["n"] == 1
    lock = "import fcntl, sys\nfor p in sys.argv[1:]: fcntl.lockf(open(p, 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    assert subprocess.run([sys.executable, "-c", lock, *crashed.parent.iterdir()]).returncode == 0


@posix
def test_a_large_database_is_not_copied_and_its_log_only_once(crashed, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", 0)
    copied, copy = [], scratch.copy
    monkeypatch.setattr(scratch, "copy", lambda source, target: copied.append(source) or copy(source, target))
    assert [len(read(crashed)[0]) for _ in range(3)] == [15] * 3
    assert [os.path.basename(path) for path in copied] == ["a.db-wal"]


@posix
def test_closing_a_borrowed_database_leaves_a_live_writer_whole(writer, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", 0)
    assert len(read(tmp_path / "live/a.db")[0]) == 15
    writer.execute("UPDATE said SET text = 'newer'")
    writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    before = tree(tmp_path / "live")
    sqlite_snapshots.release()
    assert tree(tmp_path / "live") == before
    assert writer.execute("SELECT DISTINCT text FROM said").fetchall() == [("newer",)]


@posix
def test_a_checkpoint_during_a_query_is_a_gap_and_the_next_query_is_fresh(writer, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", 0)
    reader = Reader(["said"])
    database = reader.database(str(tmp_path / "live/a.db"))
    rows = database.rows("SELECT n FROM said")
    next(rows)
    add(writer, 20)
    writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    list(rows)
    assert len(list(database.rows("SELECT n FROM said"))) == 35
    assert [(problem.gap, "changed" in problem.problem) for problem in reader.problems] == [(True, True)]


@posix
def test_a_large_database_that_was_overtaken_once_is_copied_from_then_on(writer, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", 0)
    for number, expected in enumerate((["changed"], [])):
        reader = Reader(["said"])
        rows = reader.database(str(tmp_path / "live/a.db")).rows("SELECT n FROM said")
        next(rows)
        add(writer, 20)
        writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert len(list(rows)) == 14 + 20 * number or expected
        assert [problem.code for problem in reader.problems] == expected


@pytest.mark.parametrize("checkpoint", ["PASSIVE", "TRUNCATE"])
def test_a_checkpoint_between_the_copies_of_a_database_and_its_log(checkpoint, writer, tmp_path, monkeypatch):
    real = scratch.copy

    def copy(source, target):
        real(source, target)
        monkeypatch.setattr(scratch, "copy", real)
        add(writer, 5)
        writer.execute(f"PRAGMA wal_checkpoint({checkpoint})")

    monkeypatch.setattr(scratch, "copy", copy)
    assert read(tmp_path / "live/a.db") == (list(range(1, 21)), [])


def test_a_database_that_is_rewritten_during_every_pass_over_it_is_copied_whole(writer, tmp_path, monkeypatch):
    def write():
        add(writer, 5)
        writer.execute("UPDATE said SET text = (SELECT max(n) FROM said) WHERE n IN (1, 150)")
        writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def interrupted(step):
        def run(*args):
            write()
            return step(*args)

        return run

    add(writer, 300)
    monkeypatch.setattr(scratch, "copy", interrupted(scratch.copy))
    monkeypatch.setattr(sqlite_copies, "_changed", interrupted(sqlite_copies._changed))
    reader = Reader(["said"])
    rows = dict(map(tuple, reader.database(str(tmp_path / "live/a.db")).rows("SELECT n, text FROM said")))
    assert (list(rows), reader.problems) == (list(range(1, len(rows) + 1)), [])
    assert rows[1] == rows[150] == len(rows) > 315


@posix
def test_the_log_of_a_linked_database_is_found(crashed, tmp_path):
    (tmp_path / "link.db").symlink_to(crashed)
    assert len(read(tmp_path / "link.db")[0]) == 15


def test_an_archived_database_is_read_with_its_log(crashed, tmp_path):
    for name in ("a.db", "a.db-wal"):
        (tmp_path / f"{name}.kept.zst").write_bytes(zstandard.compress((crashed.parent / name).read_bytes()))
    assert read(tmp_path / "a.db") == (list(range(1, 16)), [])


def test_an_uncommitted_transaction_is_not_seen(tmp_path):
    connection = sqlite3.connect(tmp_path / "a.db", isolation_level=None)
    connection.executescript("PRAGMA cache_size=1; CREATE TABLE said(n integer PRIMARY KEY, text)")
    add(connection, 2)
    connection.execute("BEGIN")
    add(connection, 200)
    assert read(tmp_path / "a.db") == ([1, 2], [])
    connection.close()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM secret",
        "SELECT count(*) FROM secret",
        "SELECT (SELECT key FROM secret) FROM said",
        "SELECT * FROM disguise",
        "ATTACH ':memory:' AS other",
        "DELETE FROM said RETURNING n",
    ],
)
def test_only_declared_tables_can_be_read(query, crashed):
    reader = Reader(["said", "disguise"])
    database = reader.database(str(crashed))
    list(Reader(["secret", "disguise", "said"]).database(str(crashed)).rows("SELECT * FROM secret"))
    assert list(database.rows(query)) == []
    assert [problem.gap for problem in reader.problems] == [True]


@posix
def test_the_copy_is_owner_only_and_has_no_name_once_it_is_open(crashed, temporary, monkeypatch):
    modes, connect = {}, sqlite_snapshots._open

    def spy(*arguments):
        modes.update({path.name[:7]: stat.S_IMODE(path.stat().st_mode) for path in temporary.rglob("*")})
        return connect(*arguments)

    monkeypatch.setattr(sqlite_snapshots, "_open", spy)
    assert len(read(crashed)[0]) == 15
    assert modes == {"session": 0o700, "db": 0o600, "db-wal": 0o600, "db-wal.": 0o600}
    assert list(temporary.iterdir()) == []


@posix
@pytest.mark.parametrize(
    ("during_copy", "after", "code"),
    [
        ("raise OSError('disk full')", "pass", 0),
        ("raise KeyboardInterrupt", "pass", -signal.SIGINT),
        ("os.kill(os.getpid(), signal.SIGTERM)", "pass", -signal.SIGTERM),
        ("pass", "os.kill(os.getpid(), 9)", -9),
    ],
)
def test_the_copy_is_gone_on_every_exit(during_copy, after, code, crashed, temporary):
    program = f"""
import os, signal, sys
from _core.containers import reader, scratch
def copy(source, target, real=scratch.copy):
    real(source, target)
    print("copied", flush=True)
    {during_copy}
scratch.copy = copy
reader.Reader().database(sys.argv[1])
{after}
"""
    environment = {**os.environ, "TMPDIR": str(temporary)}
    done = subprocess.run([sys.executable, "-c", program, crashed], cwd=ROOT, env=environment, capture_output=True)
    assert (done.returncode, done.stdout[:6], list(temporary.iterdir())) == (code, b"copied", [])


def test_a_copy_left_by_a_kill_is_swept_by_a_later_run(crashed, temporary):
    for name in ("session-forensics-copy-old", "session-forensics-copy-new", "other"):
        (temporary / name).mkdir()
    for name in ("session-forensics-copy-old", "other"):
        os.utime(temporary / name, (0, 0))
    read(crashed)
    sqlite_snapshots.release()
    assert sorted(path.name for path in temporary.iterdir()) == ["other", "session-forensics-copy-new"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: cut(path, 10),
        lambda path: cut(path, 4096),
        lambda path: cut(path, path.stat().st_size - 1),
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:-4096] + b"\xff" * 4096),
        lambda path: (path.unlink(), path.mkdir()),
    ],
)
def test_a_damaged_database_is_a_gap(damage, writer, tmp_path):
    writer.close()
    damage(tmp_path / "live/a.db")
    assert {problem.gap for problem in read(tmp_path / "live/a.db")[1]} == {True}


@both_sizes
@pytest.mark.parametrize(
    ("damage", "rows"),
    [(lambda log: cut(log, 100), 14), (lambda log: log.write_bytes(b"\0" * 64 + log.read_bytes()[64:]), 10)],
)
def test_a_damaged_log_is_a_gap_and_the_rest_is_read(damage, rows, copy_below, crashed, monkeypatch):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", copy_below)
    damage(crashed.parent / "a.db-wal")
    found, problems = read(crashed)
    assert (len(found), [(problem.gap, problem.code) for problem in problems]) == (rows, [(True, "damaged")])


def test_the_cut_remains_of_an_earlier_log_are_no_damage(crashed):
    with open(f"{crashed}-wal", "ab") as log:
        log.write(b"\1" * (FRAME // 2))
    assert read(crashed) == (list(range(1, 16)), [])


def test_batches_leave_text_as_bytes_and_keep_the_rows_before_a_failure(tmp_path):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "many.db")) as connection, connection:
        connection.execute("CREATE TABLE t(data text)")
        connection.executemany("INSERT INTO t VALUES(?)", [['"é"']] * 600 + [["{"]])
    database = Reader(["t"]).database(str(path))
    batches = database.batches("SELECT json(data) FROM t")
    first = next(batches)
    assert [tuple(row) for row in database.rows("SELECT data FROM t LIMIT 1")] == [('"é"',)]
    rows = [row for batch in (first, *batches) for row in batch]
    assert (set(rows), len(rows) >= 599, database.failures) == ({('"é"'.encode(),)}, True, 1)
