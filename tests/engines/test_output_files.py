"""Files for the user are all there or not at all, whatever goes wrong."""

import errno
import os

import pytest

from _core.base.errors import Refusal
from _core.engines.output_files import creating_folder, write_file, write_files


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def failing(error):
    yield b"half"
    raise error


@pytest.mark.parametrize(
    ("error", "raised"), [(OSError(errno.ENOSPC, "No space left"), Refusal), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_fault_in_the_second_file_leaves_not_even_the_folder(tmp_path, error, raised):
    with pytest.raises(raised):
        write_files({str(tmp_path / "new/a.md"): b"whole", str(tmp_path / "new/a.html"): failing(error)})
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("before", [{}, {"a": b"old a"}, {"a": b"old a", "b": b"old b"}])
@pytest.mark.parametrize("stopped_at", ["a", "b"])
def test_ctrl_c_while_the_files_get_their_names(tmp_path, monkeypatch, before, stopped_at):
    for name, content in before.items():
        (tmp_path / name).write_bytes(content)
    real = os.replace

    def replace(source, target):
        real(source, target)
        if target == str(tmp_path / stopped_at):
            monkeypatch.setattr(os, "replace", real)
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", replace)
    new = {str(tmp_path / name): b"new" for name in "ab"}
    with pytest.raises(KeyboardInterrupt):
        write_files(new, replace=True)
    assert contents(tmp_path) == before
    write_files(new, replace=True)
    assert contents(tmp_path) == {"a": b"new", "b": b"new"}


def test_a_file_that_appears_meanwhile_is_left_alone(tmp_path):
    def slow():
        (tmp_path / "b").write_bytes(b"theirs")
        yield b"ours"

    with pytest.raises(Refusal, match="b exists"):
        write_files({str(tmp_path / "a"): b"ours", str(tmp_path / "b"): slow()})
    assert contents(tmp_path) == {"b": b"theirs"}


def test_a_folder_is_whole_or_not_there(tmp_path):
    with pytest.raises(KeyboardInterrupt), creating_folder(str(tmp_path / "new/out")) as folder:
        write_file(os.path.join(folder, "a"), b"one")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}
    with creating_folder(str(tmp_path / "out")) as folder:
        write_file(os.path.join(folder, "a"), b"one")
    assert contents(tmp_path) == {"out": False, "a": b"one"}
