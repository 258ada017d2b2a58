"""Reading bytes: every whole record is kept, and everything else is located."""

import gzip
import json
import os

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from _core.base import limits
from _core.containers.reader import Reader
from support import cited_bytes

A, B, C = (
    json.dumps({"type": "user", "uuid": name, "message": {"content": [{"type": "text"}]}}).encode() for name in "abc"
)


def is_record(data):
    return "uuid" in data


def read(tmp_path, raw, name="t.jsonl", test=is_record):
    (tmp_path / name).write_bytes(raw)
    reader = Reader()
    return list(reader.jsonl(str(tmp_path / name), test)), reader.problems


def ids(records):
    return "".join(record.data["uuid"] for record in records)


@pytest.mark.parametrize("test", [is_record, None])
@pytest.mark.parametrize(
    ("raw", "want", "lost"),
    [
        (A + b"\n" + b"\0" * 9 + B + b"\n" + C + b"\n", "abc", b"\0" * 9),
        (A + b"\n" + B + b"\0\0\n" + C + b"\n", "abc", b"\0\0"),
        (A + b"\n" + B[:13] + C + b"\n", "ac", B[:13]),
        (A + b"\nnot json\n" + C + b"\n", "ac", b"not json"),
        (A + b"\n[1, 2]\n" + C + b"\n", "ac", b"[1, 2]"),
        (A + b"\n" + B[:-3], "a", B[:-3]),
    ],
)
def test_damage_is_located_and_the_rest_is_read(tmp_path, raw, want, lost, test):
    records, (problem,) = read(tmp_path, raw, test=test)
    assert ids(records) == want
    assert (problem.line, problem.gap, raw[problem.offset :][: problem.length]) == (2, True, lost)
    assert [raw[r.cite.offset :][: r.cite.length] for r in records] == [{"a": A, "b": B, "c": C}[id] for id in want]


@pytest.mark.parametrize(
    "raw",
    [
        A + B + b"\n" + C + b"\n",
        b"\xef\xbb\xbf" + A + b"\r\n" + B + b"\r\n" + C + b"\r\n",
        b"\n" + A + b"\n\n \t\n  " + B + b"\n" + C,
        A + b",\n" + B + b",\n" + C + b",\n",
    ],
)
def test_as_editors_and_windows_save_it(tmp_path, raw):
    records, problems = read(tmp_path, raw)
    assert (ids(records), problems) == ("abc", [])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(tmp_path, encoding):
    records, (problem,) = read(tmp_path, (A.decode() + "\n").encode(encoding))
    assert records == []
    assert "UTF-16" in problem.problem and "iconv" in problem.problem


def test_lines_end_at_lf_only(tmp_path):
    text = "a\u2028b\u2029c\x85d"
    records, problems = read(tmp_path, json.dumps({"uuid": text}, ensure_ascii=False).encode() + b"\n")
    assert (ids(records), problems) == (text, [])


def test_bytes_that_are_not_utf8_cost_one_character(tmp_path):
    records, (problem,) = read(tmp_path, b'{"uuid": "caf\xe9"}\n')
    assert (ids(records), problem.code) == ("caf\ufffd", "damaged")


@given(st.integers(0, len(A + B + C) + 3), st.sampled_from([is_record, None]))
def test_a_file_cut_anywhere_invents_nothing(tmp_path, size, test):
    raw = b"\n".join([A, B, C, b""])[:size]
    records, problems = read(tmp_path, raw, test=test)
    whole = [line for line in raw.split(b"\n") if line in (A, B, C)]
    assert [record.data for record in records] == [json.loads(line) for line in whole]
    assert len(problems) == (raw.split(b"\n")[-1] not in (A, B, C, b""))


def test_a_record_after_a_stub_of_any_length_is_salvaged(tmp_path):
    for size in range(1, len(A)):
        records, problems = read(tmp_path, A[:size] + B + b"\n")
        assert (ids(records), len(problems)) == ("b", 1), size


def test_a_record_over_a_limit_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 30_000)
    big, deep = b'{"uuid": "' + b"x" * 70_000 + b'"}', b'{"uuid":' + b"[" * 12_000 + b"]" * 12_000 + b"}"
    raw = b"\n".join([A, big, B, deep, C, b""])
    records, problems = read(tmp_path, raw)
    assert ids(records) == "abc"
    assert [(problem.line, problem.code) for problem in problems] == [(2, "limit"), (4, "limit")]
    assert raw[records[-1].cite.offset :].startswith(C)


CODECS = pytest.mark.parametrize(("pack", "name"), [(zstandard.compress, "t.zst"), (gzip.compress, "t.gz")])


@CODECS
def test_every_frame_is_read(tmp_path, pack, name):
    records, problems = read(tmp_path, b"".join(pack(line + b"\n") for line in (A, B, C)), name)
    assert (ids(records), problems, records[1].cite.offset) == ("abc", [], len(A) + 1)
    assert cited_bytes(records[1].cite.as_json()) == B


@CODECS
@pytest.mark.parametrize("code", ["tail", "damaged"])
def test_a_damaged_compressed_file_keeps_its_good_frames(tmp_path, pack, name, code):
    good = A + b"\n" + B + b"\n"
    records, (problem,) = read(tmp_path, pack(good) + (pack(C)[:10] if code == "tail" else b"trailing junk"), name)
    assert (ids(records), problem.code, problem.gap, problem.offset) == ("ab", code, True, len(good))


def test_a_gzip_file_in_an_archive_is_unpacked_twice(tmp_path):
    records, problems = read(tmp_path, zstandard.compress(gzip.compress(A + b"\n")), "t.gz.kept.zst")
    assert (ids(records), problems) == ("a", [])


@CODECS
def test_a_bomb_is_abandoned(tmp_path, monkeypatch, pack, name):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 1 << 20)
    monkeypatch.setattr(limits, "RECORD_BYTES", 1 << 16)
    records, problems = read(tmp_path, pack(A + b"\n") + pack(bytes(1 << 23)) * 99, name)
    assert ids(records) == "a"
    assert any("expands" in problem.problem for problem in problems)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_fifo_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "t.jsonl")
    reader = Reader()
    assert list(reader.jsonl(str(tmp_path / "t.jsonl"))) == []
    assert "not a regular file" in reader.problems[0].problem


def test_a_file_of_garbage_gives_a_bounded_report(tmp_path):
    raw = A + b"\n" + b"garbage\n" * 3000 + B + b"\n"
    records, problems = read(tmp_path, raw)
    assert (ids(records), len(problems)) == ("ab", limits.PROBLEMS + 1)
    assert problems[-1].offset + problems[-1].length == len(raw) - len(B) - 2


def test_a_symlink_loop_is_walked_once(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "file").touch()
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert Reader().walk(str(tmp_path)) == [str(tmp_path / "a" / "file")]


DOCUMENT = json.dumps(
    {"id": "数", "messages": [{"n": "一"}, {"n": "two"}], "end": 1}, indent=2, ensure_ascii=False
).encode()


def test_a_document_cites_each_item(tmp_path):
    (tmp_path / "d.json").write_bytes(DOCUMENT)
    data = Reader().document(str(tmp_path / "d.json"), ["messages"]).data
    assert (data["id"], data["end"], [item.cite.line for item in data["messages"]]) == ("数", 1, [4, 7])
    for item in data["messages"]:
        assert json.loads(DOCUMENT[item.cite.offset :][: item.cite.length]) == item.data


def test_a_document_cut_anywhere_keeps_its_whole_items(tmp_path):
    for size in range(len(DOCUMENT)):
        (tmp_path / "d.json").write_bytes(DOCUMENT[:size])
        reader = Reader()
        items = reader.document(str(tmp_path / "d.json"), ["messages"]).data.get("messages", [])
        assert [item.data for item in items] == [{"n": "一"}, {"n": "two"}][: DOCUMENT[:size].count(b"}")]
        assert [problem.gap for problem in reader.problems] == [True]
