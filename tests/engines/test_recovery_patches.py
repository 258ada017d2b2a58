"""Replaying patches."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _core.engines.recovery.changes import changed
from _core.engines.recovery.edits import Misfit
from _core.engines.recovery.patches import apply_patch, lines_of
from _core.model.events import FileOp

TEXT = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "-- x\n", "++ y\n", "@@ z\n", "\\\n", "界\u2028", "c"])).map(
    "".join
)


@given(old=TEXT, new=TEXT, context=st.integers(1, 3))
def test_a_unified_diff_gives_the_text_that_it_was_made_from(old, new, context):
    lines = difflib.unified_diff(lines_of(old), lines_of(new), "a", "b", n=context)
    patch = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    assert old == new or apply_patch(old, patch) == new


@pytest.mark.parametrize(
    ("text", "patch", "result"),
    [
        ("a\nb\na\n", "@@ b\n-a\n+c\n", "a\nb\nc\n"),
        ("a\nb\na\n", "@@\n-a\n+c\n*** End of File", "a\nb\nc\n"),
        ("a\nb\na\n", "-a\n+c\n@@\n-a\n+d\n", "c\nb\nd\n"),
        ("a", "@@\n+b\n@@\n+c\n", "a\nb\nc\n"),
        ("a  \n\nb\n", "*** Update File: x\n@@\n a\n\n-b\n+c\n*** End Patch\n", "a\n\nc\n"),
        ("a — b\n", "@@\n-a - b\n+c\n", "c\n"),
        ("a\n", "@@\n-a\n+b\n \n", "b\n"),
    ],
)
def test_apply_patch_hunks(text, patch, result):
    assert apply_patch(text, patch) == result


@pytest.mark.parametrize(
    "patch",
    [
        "@@ -1 +1 @@\n-b\n+c\n",
        "@@ -2,2 +2,2 @@\n-b\n",
        "@@ -0,0 +1 @@\n+c\n",
        "@@\n-x\n+y\n",
        "@@ x\n-b\n",
        "words",
        "",
    ],
)
def test_a_patch_that_does_not_fit(patch):
    with pytest.raises(Misfit):
        apply_patch("a\nb\n", patch)


def test_a_patch_keeps_the_line_ends_that_it_records_or_else_the_files():
    assert changed(b"a\r\nb\r\n", FileOp("patch", "f", "@@ -2 +2 @@\n-b\r\n+c\n"))[0] == b"a\r\nc\n"
    assert changed(b"a\r\nb\r\n", FileOp("patch", "f", "@@ -2 +2 @@\n-b\n+c\n"))[0] == b"a\r\nc\r\n"
