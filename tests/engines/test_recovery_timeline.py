"""From file events to versions."""

import copy
import hashlib
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _core.adapters.claude_code.store import ClaudeCode
from _core.base import limits
from _core.base.errors import Refusal
from _core.model.events import Edit, Event, FileOp, Marks
from _core.model.evidence import Cite
from _core.model.scope import Page, Scope
from _core.questions import file_diffs, files
from _core.questions.files import OneFile
from recovery_support import SHOP, FileSession, recover, report, states

REFUSED = "The user doesn't want to proceed with this tool use."


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def feed(home, monkeypatch):
    """Makes sessions of the given events, or of bare file operations, as any adapter might yield them."""
    scripts = {}

    def events(self, session, context):
        context.facts.cwd = SHOP
        yield from scripts[session.id]

    def make(*steps, id="s1"):
        FileSession(home, id=id).save()
        scripts[id] = [step if isinstance(step, Event) else event("file", step) for step in steps]

    monkeypatch.setattr(ClaudeCode, "events", events)
    return make


def event(kind, *ops, time=None, **fields):
    return Event(kind, "", time, Cite("log", 1, 0, b"record"), files=ops, **fields)


TEXT = st.text("ab \n界🏷\u2028$\\", max_size=12)
ACTIONS = st.lists(
    st.tuples(
        st.sampled_from(["write", "edit", "edit", "edit", "every", "refused", "failed", "killed", "backup"]),
        st.sampled_from(["a.txt", "b.txt"]), TEXT, st.integers(0, 12), st.integers(1, 4), st.booleans(),
    ),
    max_size=25,
)  # fmt: skip


@given(actions=ACTIONS, crlf=st.booleans())
def test_any_sequence_of_changes_rebuilds_to_the_real_bytes(home, tmp_path_factory, actions, crlf):
    shutil.rmtree(home / ".claude", ignore_errors=True)
    session, real = FileSession(home), {"a.txt": [b"a\r\nb \r\n" if crlf else b"a\nb \n"], "b.txt": [b""]}
    session.backup("a.txt", real["a.txt"][0]).write("b.txt", "")
    for action, name, text, start, length, with_before in actions:
        now = real[name][-1]
        seen = now.decode().replace("\r\n", "\n")
        old = seen[start : start + length]
        fits = bool(old) and (action == "every" or seen.count(old) == 1)
        if action == "write":
            session.write(name, text)
            now = text.encode()
        elif action == "backup":
            session.backup(name, now)
        elif action == "killed":
            session.call("Write", {"file_path": session.full(name), "content": text})
        elif action in ("edit", "every") and fits:
            text += "\n"
            session.edit(name, old, text, seen if with_before else None, action == "every")
            now = seen.replace(old, text).replace("\n", "\r\n" if b"\r\n" in now else "\n").encode()
        else:
            session.edit(name, old, text, content=REFUSED if action == "refused" else "No match", error=True)
        real[name] += [now] * (now != real[name][-1])
    session.save()
    rows = recover(tmp_path_factory.mktemp("out"), all_versions=True)
    assert {name: [row["bytes"] for row in rows if row["path"].endswith(name)] for name in real} == real
    assert all(hashlib.sha256(row["bytes"]).hexdigest() == row["sha256"] for row in rows)


def test_a_state_known_several_ways_is_one_version_with_the_best_evidence(home, out):
    session = FileSession(home).write("a", "1\n").edit("a", "1", "2").read("a", "2\n").backup("a", b"2\n")
    session.edit("a", "2", "3").save()
    rows = recover(out, all_versions=True)
    assert [(row["bytes"], row["fidelity"], row["how"], row["source"]) for row in rows] == [
        (b"1\n", "exact", "write", "write"), (b"2\n", "exact", "edit", "backup"), (b"3\n", "replayed", "edit", "edit"),
    ]  # fmt: skip
    assert rows[1]["cite"]["sha256"] == rows[1]["sha256"] == rows[2]["base"]["sha256"]
    assert rows[0]["cite"]["line"] == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_line_ends_and_mark_of_a_known_state_are_kept(home, out, encoding):
    first, second = ("\ufeff" + text for text in ("a\r\nb\r\n", "a\r\nc\r\nd\r\n"))
    session = FileSession(home).read("w.ini", "a\nb\n").backup("w.ini", first.encode(encoding))
    session.edit("w.ini", "b", "c\nd", before="\ufeffa\nb\n").save()
    assert states(out) == [(first.encode(encoding), "exact"), (second.encode(encoding), "replayed")]


def test_a_later_backup_gives_earlier_versions_their_line_ends(home, out):
    FileSession(home).read("w", "a\nb\n").edit("w", "b", "c").backup("w", b"a\r\nc\r\n").save()
    assert states(out) == [(b"a\r\nb\r\n", "replayed"), (b"a\r\nc\r\n", "exact")]


def test_a_real_change_of_line_ends_is_a_version(home, out):
    FileSession(home).write("w", "a\n").shell("unix2dos w").backup("w", b"a\r\n").save()
    assert states(out) == [(b"a\n", "exact"), (b"a\r\n", "exact")]


def test_a_backup_goes_by_its_own_time(home, out):
    FileSession(home).edit("a", "1", "2").backup("a", b"1\n", time="2026-03-01T09:00:02.5Z").save()
    assert states(out) == [(b"1\n", "exact"), (b"2\n", "replayed")]


def test_a_backup_stamped_just_after_its_edit_is_not_the_last_state(home, out):
    FileSession(home).edit("a", "1", "2", before="1\n").backup("a", b"1\n", time="2026-03-01T09:00:03.01Z").save()
    assert states(out) == [(b"1\n", "exact"), (b"2\n", "replayed")]


def test_an_absence_stamped_just_after_the_creation_is_no_deletion(home):
    FileSession(home).write("a", "1").backup("a", None, time="2026-03-01T09:00:03.01Z").save()
    assert report().results[0]["deleted"] is False


def test_a_recorded_before_wins_over_the_known_state(home, out):
    FileSession(home).write("a", "teal").edit("a", "teal", "red").edit("a", "teal", "navy", before="teal").save()
    rows = recover(out, all_versions=True)
    assert [row["bytes"] for row in rows] == [b"teal", b"red", b"teal", b"navy"]
    assert (rows[2]["how"], rows[2]["source"], rows[2]["fidelity"]) == ("found", "before", "replayed")


@pytest.mark.parametrize(("old", "why"), [("missing", "is not there"), ("x", "2 times"), ("", "already had content")])
def test_an_edit_that_does_not_fit_stops_the_replay(home, out, old, why):
    FileSession(home).write("a", "x x y").edit("a", old, "z").edit("a", "y", "w").save()
    [row] = recover(out, all_versions=True)
    assert row["bytes"] == b"x x y"
    assert why in row["replay_stopped"]["why"]
    assert row["replay_stopped"]["cite"]["line"] in (4, 5)


def test_a_change_without_a_result_is_pointed_out_and_not_applied(home, out):
    FileSession(home).write("a", "1").call("Write", {"file_path": f"{SHOP}/a", "content": "2"}).save()
    [row] = recover(out, all_versions=True)
    assert (row["bytes"], row["unsettled"]["cite"]["line"]) == (b"1", 4)


def test_a_file_with_edits_alone_is_named_as_unrecoverable(home):
    FileSession(home).edit("a", "1", "2").save()
    answer = report()
    assert (answer.exit_code, [row["path"] for row in answer.extra["unrecoverable"]]) == (1, [f"{SHOP}/a"])


def test_content_from_a_damaged_line_is_not_exact(home, out):
    session = FileSession(home).write("a", "caf@@").save()
    session.path.write_bytes(session.path.read_bytes().replace(b"@@", b"\xe9"))
    assert states(out) == [("caf\ufffd".encode(), "partial")]


def test_a_lone_surrogate_is_not_exact(home, out):
    FileSession(home).write("a\ud800", "x\ud800").save()
    assert states(out) == [("x\ufffd".encode(), "replayed")]


def test_bytes_that_are_not_text_survive_a_backup_and_a_lossy_read(home, out):
    FileSession(home).read("a", "caf\ufffd\n").backup("a", b"caf\xe9\n").read("a", "caf\ufffd\n").save()
    assert states(out) == [(b"caf\xe9\n", "exact")]


def test_partial_versions_are_written_only_on_request(home, tmp_path):
    FileSession(home).write("a.py", "one\ntwo\n").read("a.py", "two", whole=False).read("a.py", "six", False).save()
    assert [(row["fidelity"], row["destination"]) for row in recover(tmp_path / "1")] == [
        ("exact", "shop/a.py"), ("partial", None),
    ]  # fmt: skip
    assert [(row["destination"], row["bytes"]) for row in recover(tmp_path / "2", partial=True)][1] == (
        "shop/a.PARTIAL.py", b"six",
    )  # fmt: skip


def test_an_edit_of_a_fragment_is_partial(home, out):
    FileSession(home).read("a", "one\n", whole=False).edit("a", "one", "two").save()
    assert states(out) == [(b"one\n", "partial"), (b"two\n", "partial")]


@pytest.mark.parametrize(
    ("command", "named", "deleted"),
    [
        ("rm -f 'src/my a.py'", True, True),
        ("cd src && rm my\\ a.py", True, True),
        ("rm -rf src", True, True),
        ("git rm src/*.py", True, True),
        ('mv "src/my a.py" /tmp/x.py', True, True),
        ("git rm --cached 'src/my a.py'", False, False),
        ("true || rm 'src/my a.py'", True, False),
        ("if false; then\nrm 'src/my a.py'\nfi", True, False),
        ("echo rm 'src/my a.py'", False, False),
        ("rm other > 'src/my a.py'", True, False),
        ("rm 'src/my a.py' && echo new > 'src/my a.py'", False, False),
        ("sed -i s/a/b/ src/*.py", True, False),
        ("cat > x.sh <<EOF\nrm -r src\nEOF", False, False),
        ("rm -r src2 '/elsewhere/my a.py' *.py", False, False),
    ],
)
def test_later_commands(home, command, named, deleted):
    FileSession(home).shell("ls 'src/my a.py'").write("src/my a.py", "1").shell(command).save()
    [row] = report(paths=("my a.py",)).results
    assert (row["later_commands_total"], row["deleted"]) == (int(named), deleted)
    assert not deleted or row["deletion"]["inferred"]


def test_a_failed_or_refused_rm_deletes_nothing(home):
    FileSession(home).write("a", "1").shell("rm a", error=True).shell("rm a", content=REFUSED, error=True).save()
    [row] = report().results
    assert (row["later_commands_total"], row["deleted"]) == (1, False)


def test_a_recorded_deletion_is_not_inferred_and_a_later_write_undoes_it(home):
    session = FileSession(home).write("a", "1").shell("rm a").backup("a", None).save()
    assert report().results[0]["deletion"]["inferred"] is False
    session.write("a", "1").save()
    assert [(row["version"], row["deleted"]) for row in report().results] == [(2, False)]


def test_a_replay_across_a_command_says_so(home):
    FileSession(home).write("a", "1\n").shell("./tidy a").edit("a", "1", "2").save()
    assert "may have changed" in report().results[0]["caveat"]


def test_one_timeline_across_sessions_and_spellings(home, out):
    FileSession(home, id="s1", cwd="C:\\Shop").write("C:\\Shop\\A.txt", "1").save()
    FileSession(home, id="s2", cwd="/mnt/c/shop", start="2026-03-02").edit("a.txt", "1", "2").save()
    rows = recover(out, all_versions=True)
    assert [(row["ref"], row["bytes"]) for row in rows] == [("claude-code:s1", b"1"), ("claude-code:s2", b"2")]
    assert report("s2").total == 0


def test_a_forks_copies_count_once(home, out, tmp_path):
    parent = FileSession(home, id="z").write("a", "x").edit("a", "x", "xx", every=True).save()
    fork = FileSession(home, id="fork", start="2026-03-02")
    fork.records = copy.deepcopy(parent.records)
    fork.prompt("More.").edit("a", "x", "y", every=True).save()
    rows = recover(out, all_versions=True)
    assert [(row["ref"][12:], row["bytes"]) for row in rows] == [("z", b"x"), ("z", b"xx"), ("fork", b"yy")]
    assert [data for data, _ in states(tmp_path / "alone", "fork")] == [b"x", b"xx", b"yy"]


def test_a_forks_copies_under_new_times_count_once(feed, out):
    ops = FileOp("write", "a", "x"), FileOp("edit", "a", edits=(Edit("x", "xx", True),))
    feed(event("file", *ops, time=1e9), id="parent")
    feed(event("file", *ops, time=2e9, marks=Marks(inherited=True)), event("file", ops[1], time=3e9), id="fork")
    assert [data for data, _ in states(out)] == [b"x", b"xx", b"xxxx"]


def test_calls_pair_with_results_in_either_order(feed, out):
    feed(
        event("tool_result", status="ok", call_id="1"),
        event("tool_call", FileOp("write", "a", "early"), call_id="1"),
        event("tool_call", FileOp("write", "a", "asked"), call_id="2"),
        event("tool_call", FileOp("write", "a", "never kept"), call_id="3", status="unrecorded"),
        event("tool_result", FileOp("write", "a", "amended"), status="ok", call_id="2"),
        event("tool_result", FileOp("write", "a", "stopped"), status="interrupted", call_id="4"),
    )
    assert [data for data, _ in states(out)] == [b"early", b"amended"]


def test_a_moved_file_takes_its_content_along(feed, out):
    feed(FileOp("write", "old", "1\n"), FileOp("patch", "old", "@@\n-1\n+2\n", moved_to="new"))
    assert [row["bytes"] for row in recover(out, paths=("new",))] == [b"2\n"]
    assert report(paths=("old",)).results[0]["deletion"]["moved_to"] == f"{SHOP}/new"


def test_a_recorded_after_needs_no_base(feed, out):
    feed(FileOp("edit", "a", edits=(Edit("1", "2"),), after="2\n"))
    assert states(out) == [(b"2\n", "replayed")]


def test_backups_of_a_swept_session_are_recovered_without_a_path(home, out):
    FileSession(home).backup("a", b"\0\xff").path.parent.mkdir(parents=True)
    [row] = recover(out)
    assert (row["path"], row["bytes"], row["destination"]) == (None, b"\0\xff", "_unknown-path/s1/0000000000000001@v1")
    assert "without --path" in report(paths=("a",)).coverage.notes[0]


def test_choosing_a_version_or_a_moment(home):
    FileSession(home).edit("a", "1", "2", before="1").edit("a", "2", "3").shell("rm a").save()

    def at(second):
        return [(row["version"], row["deleted"]) for row in report(at=f"2026-03-01T09:00:0{second}Z").results]

    assert [at(0), at(1), at(4), at(6), at(7)] == [[], [(1, False)], [(2, False)], [(3, False)], []]
    assert report(at="2026-03-01T09:00:07Z").extra["already_deleted"] == [f"{SHOP}/a"]
    assert [row["destination"] for row in report(version=2).results] == ["shop/a.v2"]
    assert report(version=9).exit_code == 1


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("[id].tsx", 1), ("*.tsx", 2), ("src/", 1), ("src/[id].tsx", 1), (f"{SHOP}/b.tsx", 1), ("rc/*", 0), ("tsx", 0)],
)
def test_path_patterns(home, pattern, count):
    FileSession(home).write("src/[id].tsx", "1").write("b.tsx", "2").save()
    assert report(paths=(pattern,)).total == count


def test_a_name_that_is_a_folder_here_still_finds_the_file(home, tmp_path, monkeypatch):
    FileSession(home).write("bin/build", "1").write("build/out.js", "2").write("other", "3").save()
    (tmp_path / "build").mkdir()
    monkeypatch.chdir(tmp_path)
    assert sorted(row["path"] for row in report(paths=("build",)).results) == [
        f"{SHOP}/bin/build",
        f"{SHOP}/build/out.js",
    ]


def test_no_result_depends_on_the_size_of_the_store(home, monkeypatch):
    FileSession(home, id="s1").write("src/月报.md", "1").save()
    other = FileSession(home, id="s2", start="2026-03-02").shell("mv src lib && black .").save()
    FileSession(home, id="s3", start="2026-03-03", cwd="/srv").shell("rm -r /home/*/shop/l*").save()
    whole = report(paths=("lib/月报.md",))
    monkeypatch.setattr(limits, "SHORTCUT_BYTES", 1)
    assert report(paths=("lib/月报.md",)).results == whole.results
    assert [(row["deletion"]["ref"], row["later_commands_total"]) for row in whole.results] == [("claude-code:s3", 2)]
    other.path.write_bytes(b"garbled\n" + other.path.read_bytes())
    assert report(paths=("absent.md",)).exit_code == 3


def test_history_says_how_the_disk_compares(home, tmp_path):
    FileSession(home, cwd=str(tmp_path)).write("a", "1").edit("a", "1", "2").save()
    assert [row["on_disk"] for row in files.file_history(Scope(), OneFile("a")).results] == ["gone", "gone"]
    (tmp_path / "a").write_text("2")
    assert [row["on_disk"] for row in report(paths=("a",)).extra["history"]] == ["different", "same"]


def test_diffs(home, tmp_path):
    FileSession(home, cwd=str(tmp_path)).write("a", "1\n").write("a", "2\n").write("a", "3").write("b", "").save()
    (tmp_path / "a").write_text("4\n")

    def diff(*sides, **options):
        return file_diffs.file_diff(Scope(), file_diffs.Comparison("a", *map(str, sides)), **options).results[0]

    assert diff()["diff"] == ["@@ -1 +1 @@", "-2", "+3", "\\ No newline at end of file"]
    assert diff(1, file_diffs.DISK)["diff"][1:] == ["-1", "+4"]
    assert (diff(2, 1, page=Page(1, 1))["diff"], diff(2, 1, page=Page(1, 1))["next_line_offset"]) == (["-2"], 2)
    with pytest.raises(Refusal, match="from 1 to 3"):
        diff(1, 4)
    with pytest.raises(Refusal, match="matches 2 files"):
        file_diffs.file_diff(Scope(), file_diffs.Comparison("*"))


def test_a_diff_never_shows_a_file_that_lies_in_a_store(home):
    path = FileSession(home).write(str(home / ".claude" / "login.json"), "{}").save().root / "login.json"
    path.write_text("private")
    with pytest.raises(Refusal, match="inside the claude-code store"):
        file_diffs.file_diff(Scope(), file_diffs.Comparison("login.json", "1", file_diffs.DISK))


def test_a_redacted_diff_shows_no_line_of_a_key(home, run):
    key = (
        "-----BEGIN RSA PRIVATE KEY-----\n"
        + "MIIEpAIBAAKCAQEA7x9Qz3LmN8pRs2Tu\n" * 20
        + "-----END RSA PRIVATE KEY-----\n"
    )
    FileSession(home).write("k", key + "a\n").write("k", key.replace("7x9Q", "8y0R") + "b\n").save()
    assert "MIIE" in run("recover_content", "diff", "--path", "k", "--no-redact").out
    masked = run("recover_content", "diff", "--path", "k", "--redact").out
    assert "MIIE" not in masked
    assert "+b" in masked


BY_LINE = FileOp("read", "a", "one\ntwo\n", final_newline="hidden")
CHANGE = FileOp("edit", "a", edits=(Edit("one", "1"),))
NO_NEWLINE = "@@ -2 +2 @@\n-two\n\\ No newline at end of file\n+2\n\\ No newline at end of file\n"


def test_a_read_by_lines_and_its_edits_say_that_the_final_newline_is_assumed(feed, out):
    feed(BY_LINE, BY_LINE, CHANGE, BY_LINE._replace(content="1\ntwo\n"))
    assert states(out) == [(b"one\ntwo\n", "replayed"), (b"1\ntwo\n", "replayed")]
    assert all("line ends and final newline may differ" in row["caveat"] for row in report(all_versions=True).results)


@pytest.mark.parametrize(
    ("steps", "want"),
    [
        ([FileOp("write", "a", "one\ntwo"), BY_LINE], [b"one\ntwo"]),
        ([FileOp("write", "a", "one\n"), BY_LINE._replace(content="one\n\n")], [b"one\n", b"one\n\n"]),
        ([BY_LINE, CHANGE, FileOp("backup", "a", b"1\r\ntwo")], [b"one\r\ntwo", b"1\r\ntwo"]),
        ([BY_LINE, CHANGE, FileOp("backup", "a", b"1\ntwo\n")], [b"one\ntwo\n", b"1\ntwo\n"]),
        ([BY_LINE, BY_LINE, CHANGE._replace(before="one\ntwo")], [b"one\ntwo", b"1\ntwo"]),
        ([BY_LINE, CHANGE._replace(final_newline="absent")], [b"one\ntwo", b"1\ntwo"]),
        ([BY_LINE, CHANGE, FileOp("patch", "a", NO_NEWLINE)], [b"one\ntwo", b"1\ntwo", b"1\n2"]),
    ],
)
def test_another_record_settles_the_final_newline(feed, out, steps, want):
    feed(*steps)
    rows = recover(out, all_versions=True)
    assert [(row["bytes"], row["caveat"]) for row in rows] == [(data, None) for data in want]
