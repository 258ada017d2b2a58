"""What Claude Code tools do beyond their arguments. Expected bytes are what releases 2.0.50 and 2.1.358 wrote."""

import pytest

from _core.adapters.claude_code import tools
from _core.adapters.kit.fields import Fields
from _core.model.events import FileOp
from recovery_support import SHOP, FileSession, states

PATH = f"{SHOP}/a"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_removal_takes_the_line_end_after_it(home, out):
    FileSession(home).write("a", "a\nbb\nc x\nd\n").edit("a", "bb", "").edit("a", " x", "").save()
    assert [data for data, _ in states(out)] == [b"a\nbb\nc x\nd\n", b"a\nc x\nd\n", b"a\ncd\n"]


@pytest.mark.parametrize("written", ["say “ho” now", 'say "ho" now'])
def test_quotes_are_as_the_patch_shows_them(home, out, written):
    twin = {"oldString": "say “hi”", "newString": 'say "ho"', "originalFile": "\tsay “hi” now\n"}
    twin["structuredPatch"] = [{"lines": ["-  say “hi” now", f"+  {written}"]}]
    FileSession(home).edit("a", 'say "hi"', 'say "ho"', toolUseResult=twin).save()
    assert states(out)[-1] == (f"\t{written}\n".encode(), "replayed")


def test_an_old_release_keeps_crlf_when_it_overwrites(home, out):
    twin = {"content": "c\nd\n", "originalFile": "a\r\nb\r\n"}
    FileSession(home).read("a", "a\nb\n").write("a", "c\nd\n", toolUseResult=twin).save()
    assert states(out) == [(b"a\r\nb\r\n", "replayed"), (b"c\r\nd\r\n", "replayed")]


def test_the_mark_that_a_read_dropped_comes_back_from_the_edit(home, out):
    FileSession(home).read("a", "a\n").edit("a", "a", "b", before="\ufeffa\n").save()
    assert [data for data, _ in states(out)] == [b"\xef\xbb\xbfa\n", b"\xef\xbb\xbfb\n"]


def test_mixed_line_ends_stay(home, out):
    FileSession(home).backup("a", b"a\r\nb\r\nc\nd\r\n").edit("a", "d", "e", before="a\nb\nc\nd\n").save()
    assert states(out)[-1] == (b"a\r\nb\r\nc\ne\r\n", "replayed")


def test_an_edit_of_a_lossy_copy_writes_the_loss(home, out):
    FileSession(home).edit("a", "b", "c", before="caf\ufffd\nb\n").save()
    assert states(out) == [("caf\ufffd\nb\n".encode(), "partial"), ("caf\ufffd\nc\n".encode(), "replayed")]


@pytest.mark.parametrize(
    ("text", "limit", "content", "whole"),
    [
        ("1\ta\n2\t\tb\n3\t", None, "a\n\tb\n", True),
        ("     1→a\n     2→\n\n<system-reminder>\nCareful.", None, "a\n", True),
        ("1\ta\n2\tb", 2, "a\nb", False),
        ("7\ta\n8\t", None, "a\n", False),
        ("1\ta\n[cut]", None, "a", False),
    ],
)
def test_a_read_without_a_structured_result(text, limit, content, whole):
    asked = Fields(file_path=PATH, limit=limit)
    assert tools.numbered(asked, text) == (FileOp("read", PATH, content, whole=whole),)
    assert tools.numbered(asked, "The file is empty.") == ()


@pytest.mark.parametrize(("release", "fidelity"), [("2.0.50", "partial"), ("2.1.358", "exact")])
def test_an_old_release_loses_bytes_in_a_backup(home, out, release, fidelity):
    session = FileSession(home).backup("a", "caf\ufffd\r\n".encode())
    session.records[0]["version"] = release
    session.save()
    assert states(out) == [("caf\ufffd\r\n".encode(), fidelity)]
