"""Real disks: what is out of reach, too large or damaged is named, and the rest is still read."""

import contextlib
import errno
import gzip
import json
import os
import shutil
import sqlite3
import sys

import pytest
import zstandard

from _core.base import limits
from _core.containers import documents, scratch, sqlite_snapshots
from _core.containers.reader import Reader
from _core.engines.recovery.edits import Misfit, apply_edits
from _core.engines.recovery.patches import apply_patch
from _core.model.events import Edit
from _core.model.scope import Scope
from _core.questions.listing import list_sessions
from claude_store import ClaudeSession
from support import FIXTURE_HOME, cited_bytes

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
unprivileged = pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs file modes to bind")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")


@pytest.fixture(autouse=True)
def restored(monkeypatch):
    monkeypatch.setattr(documents, "WINDOW", documents.WINDOW)
    yield
    sqlite_snapshots.release()


def gaps(answer):
    return [problem.problem for problem in answer.coverage.problems if problem.gap]


def document(tmp_path, raw):
    (tmp_path / "d.json").write_bytes(raw)
    reader = Reader()
    record = reader.document(str(tmp_path / "d.json"), ["m"])
    assert cited_bytes(record.cite.as_json()) == raw
    return [item.data for item in record.data["m"]], reader.problems


@posix
@pytest.mark.parametrize(
    "place",
    [".gemini/tmp", ".zcode/cli", ".minimax/v2", ".grok/sessions", ".codeartsdoer/codearts-data/opencode.db"],
)
def test_a_store_behind_a_symlink_loop_is_a_gap(home, place):
    (home / place).parent.mkdir(parents=True)
    (home / place).symlink_to(home / place)
    assert any(os.strerror(errno.ELOOP) in gap for gap in gaps(list_sessions(Scope())))


@unprivileged
@pytest.mark.parametrize("mode", [0, 0o400])
@pytest.mark.parametrize("place", [".claude", ".zcode/cli/db"])
def test_a_folder_without_permission_is_a_gap(home, place, mode):
    shutil.copytree(FIXTURE_HOME / place, home / place)
    (home / place).chmod(mode)
    try:
        assert any("Permission denied" in gap for gap in gaps(list_sessions(Scope())))
    finally:
        (home / place).chmod(0o700)


@posix
def test_a_registry_out_of_reach_costs_no_live_session(home):
    ClaudeSession(home).prompt("hi").save()
    for name in (".config", "Library"):
        (home / name).symlink_to(home / name)
    answer = list_sessions(Scope())
    assert answer.total == 1
    assert any("registry of archives" in gap for gap in gaps(answer))


def test_a_folder_named_like_a_transcript_is_named(home):
    folder = ClaudeSession(home).prompt("hi").save().path.with_name("other.jsonl")
    folder.mkdir()
    answer = list_sessions(Scope())
    assert (answer.total, [(p.path, p.gap) for p in answer.coverage.problems]) == (1, [(str(folder), False)])


@posix
def test_a_fifo_in_place_of_an_event_log_is_a_gap(home):
    shutil.copytree(FIXTURE_HOME / ".grok", home / ".grok")
    for log in list(home.rglob("updates.jsonl")):
        log.unlink()
        os.mkfifo(log)
    assert "cannot open it: not a regular file" in gaps(list_sessions(Scope()))


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_absurd_names_times_and_numbers(home, run):
    session = ClaudeSession(home).prompt("needle")
    for value in ("9999-12-31T23:59:59Z", 1e308, -5, float("nan"), 10**400, "²"):
        session.reply("needle", timestamp=value, output=value)
    raw = session.reply("needle", output="DIGITS").save().path.read_bytes()
    session.path.unlink()
    session.path.with_name("caf\udce9.jsonl").write_bytes(raw.replace(b'"DIGITS"', b"9" * 5000))
    found = run("analyze", "search", "needle", "--json")
    assert (found.code, [row["where"] for row in found.json["results"]].count("assistant")) == (0, 7)
    assert [run(*command).code for command in (["list_history"], ["analyze", "usage"])] == [0, 0]


@linux
def test_a_record_that_does_not_fit_in_memory_is_skipped_alone(home, run):
    import resource

    session = ClaudeSession(home).prompt("needle").reply("LARGE").reply("needle").save()
    session.path.write_bytes(session.path.read_bytes().replace(b"LARGE", "😀".encode() + b"a b " * (8 << 20)))
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2)}
    found = run("analyze", "search", "needle", "--thorough", "--json", **options)
    assert (found.code, found.json["total"]) == (0, 2)
    assert "a record was skipped, because there is not enough memory" in found.out


@pytest.mark.parametrize(("pack", "name"), [(zstandard.compress, "t.zst"), (gzip.compress, "t.gz")])
def test_a_bomb_of_short_lines_is_abandoned(tmp_path, monkeypatch, pack, name):
    monkeypatch.setattr(limits, "LINES_FLOOR", 1000)
    (tmp_path / name).write_bytes(pack(b'{"a":1}\n') + pack(b"\n" * (1 << 24)))
    reader = Reader()
    assert b"".join(reader.lines(str(tmp_path / name))).rstrip() == b'{"a":1}'
    assert [(problem.code, problem.offset < 1 << 20) for problem in reader.problems] == [("limit", True)]


def test_an_archived_file_may_have_any_number_of_lines(tmp_path):
    (tmp_path / "out.kept.zst").write_bytes(zstandard.compress(b"y\n" * 1_000_000))
    assert Reader().blob(str(tmp_path / "out"))[0] == b"y\n" * 1_000_000


def test_much_damage_on_one_line_gives_a_bounded_report():
    reader = Reader()
    assert len(reader.parse("t", 1, 0, b'{"a":1}\0' * 3000 + b"\n")) == 3000
    assert len(reader.problems) == limits.PROBLEMS + 1


def test_a_long_run_of_spaces_in_a_damaged_line():
    reader = Reader()
    records = reader.parse("t", 1, 0, b'x{"a":1}' + b" " * 1_000_000 + b'x{"b":2}\n')
    assert ([record.data for record in records], len(reader.problems)) == ([{"b": 2}], 1)


@pytest.mark.parametrize("window", [7, 1 << 12])
@pytest.mark.parametrize(
    "item", [json.dumps({"text": '}]"\\é' * 9000}).encode(), b"[" * 12_000 + b"]" * 12_000], ids=["large", "deep"]
)
def test_a_documents_item_past_a_limit_is_skipped_alone(tmp_path, monkeypatch, item, window):
    monkeypatch.setattr(limits, "RECORD_BYTES", 20_000)
    monkeypatch.setattr(documents, "WINDOW", window)
    raw = b'{"m": [{"n": 1},\n' + item + b', {"n": 2}]}'
    items, (problem,) = document(tmp_path, raw)
    assert (items, problem.code, problem.line) == ([{"n": 1}, {"n": 2}], "limit", 2)
    assert raw[problem.offset :][: problem.length] == item


def test_a_documents_list_is_not_lost_in_silence(tmp_path):
    assert document(tmp_path, b'{"m": [{"n": 1}], "m": [{"n": 2}], "m": null}') == ([{"n": 1}, {"n": 2}], [])
    assert [problem.code for problem in document(tmp_path, b'{"m": {"0": {"n": 1}}}')[1]] == ["damaged"]


def test_a_file_over_the_limit_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 2 << 20)
    (tmp_path / "d.gz").write_bytes(gzip.compress(b"[" + b" " * (2 << 20) + b"]"))
    reader = Reader()
    assert (reader.document(str(tmp_path / "d.gz")), reader.blob(str(tmp_path / "d.gz"))) == (None, None)
    assert [problem.code for problem in reader.problems] == ["limit", "limit"]


@pytest.fixture
def log(tmp_path):
    """The WAL of a crashed database. Row 0 is in the database itself, and rows 1 to 3 are in the log."""
    (tmp_path / "live").mkdir()
    with contextlib.closing(sqlite3.connect(tmp_path / "live/a.db", isolation_level=None)) as writer:
        writer.executescript("CREATE TABLE t(n); INSERT INTO t VALUES (0); PRAGMA journal_mode=WAL")
        writer.executescript("".join(f"INSERT INTO t VALUES ({n});" for n in (1, 2, 3)))
        return shutil.copytree(tmp_path / "live", tmp_path / "crashed") / "a.db-wal"


def rows(log):
    reader = Reader(["t"])
    found = [row[0] for row in reader.database(str(log.with_name("a.db"))).rows("SELECT n FROM t")]
    return found, [problem.problem for problem in reader.problems if problem.gap]


@pytest.mark.parametrize("copy_below", [sqlite_snapshots.COPY_BELOW, 0], ids=["copied", "borrowed"])
@pytest.mark.parametrize(("at", "kept"), [(17, [0]), (100, [0]), (5000, [0, 1]), (-1, [0, 1, 2])])
def test_a_changed_byte_in_a_log_is_a_gap(log, monkeypatch, at, kept, copy_below):
    monkeypatch.setattr(sqlite_snapshots, "COPY_BELOW", copy_below)
    raw = bytearray(log.read_bytes())
    raw[at] ^= 1
    log.write_bytes(raw)
    assert rows(log) == (kept, ["its -wal file is damaged, so the newest rows may be missing"])


def test_a_full_disk_costs_only_the_rows_in_the_log(log, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(scratch, "copy", full)
    found, (gap,) = rows(log)
    assert found == [0]
    assert "TMPDIR" in gap and "No space left" in gap


def test_a_diff_cut_in_a_hunks_header_is_no_shorter_diff():
    with pytest.raises(Misfit, match="not recorded whole"):
        apply_patch("a\nb\nc\n", "@@ -1 +1 @@\n-a\n+x\n@@ -3")


def test_a_patch_of_many_hunks():
    lines = range(30_000)
    patch = "".join(f"@@\n-{n}\n+{n}!\n" for n in lines)
    assert apply_patch("".join(f"{n}\n" for n in lines), patch) == "".join(f"{n}!\n" for n in lines)


def test_edits_that_multiply_a_file_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1000)
    with pytest.raises(Misfit, match="limit"):
        apply_edits("a", [Edit("a", "aa", True)] * 20)
