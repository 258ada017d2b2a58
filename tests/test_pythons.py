"""The code means the same on every supported Python, and an older one does not end in a traceback."""

import ast
import os
import re
import subprocess
import sys

import pytest

from support import ROOT

SCRIPTS = sorted((ROOT / "scripts").glob("[a-z]*.py"))
AS_IF_OLD = """
import os, runpy, sys
sys.version_info, sys.argv = (3, 9, 6), sys.argv[1:]
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0])
"""


def test_every_script_reaches_the_hand_over_on_python_3_9():
    for path in (*SCRIPTS, ROOT / "scripts/_bootstrap.py"):
        body = ast.parse(path.read_text("utf-8"), feature_version=(3, 9)).body
        imports = [ast.unparse(node) for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
        own = [line for line in imports if re.search(r"\b(_core|_bootstrap)\b", line)]
        assert own[:1] == ([] if path.stem == "_bootstrap" else ["import _bootstrap"]), path


@pytest.mark.skipif(os.name != "posix", reason="needs shell scripts")
def test_an_old_python_hands_over_to_one_that_starts_or_says_what_to_install(tmp_path):
    def start():
        command = [sys.executable, "-c", AS_IF_OLD, str(ROOT / "scripts/doctor.py"), "two words"]
        return subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    def program(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    program("python3.10", "echo too old")
    program("python3.13", "exit 127")
    refused = start()
    assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)
    assert "needs Python 3.11 or newer" in refused.stderr
    program("python3.12", 'echo "3.12 ${1##*/} $2"')
    assert start().stdout == "3.12 doctor.py two words\n"


def has_possessive(text):
    """A group that repeats possessively, or an atomic one. One character may: `re` has other code for that."""
    return re.search(r"(?<!\\)(?:\(\?>|\)(?:[*+?]|\{[\d,]+\})\+)", text) is not None


def test_no_group_is_possessive_or_atomic():
    """Before 3.11.5, and so on Debian 12, `re` matches these wrongly and says nothing."""
    assert all(map(has_possessive, ("(?:ab)*+", "(?>a)", "(a){2,}+")))
    assert not any(map(has_possessive, ('[^"]*+', r"\)++", "(a)+")))
    found = []
    for path in (ROOT / "_core").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
                text = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
                if has_possessive(text):
                    found.append((path.name, node.lineno))
    assert found == []
