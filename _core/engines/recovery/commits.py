"""What a git commit changed, read with the user's own git. Only commands that read objects are run."""

import os
import shutil
import subprocess
from typing import NamedTuple

from ...base import limits
from ...base.errors import Refusal, reason

_FILE_MODES = ("100644", "100755")


class Change(NamedTuple):
    name: str
    """From the top of the work tree."""
    old: str | None
    new: str | None
    """The ids of its blobs; None where there was no file."""


class Commit(NamedTuple):
    top: str
    id: str
    time: int
    subject: str
    changes: list[Change]
    """Against its first parent."""

    def content(self, blob: str | None) -> bytes | None:
        """None for a file that is too large, or is not text."""
        if blob is None:
            return b""
        if int(_git(self.top, "cat-file", "-s", blob)) > limits.RECORD_BYTES:
            return None
        data = _git(self.top, "cat-file", "blob", blob)
        return None if b"\0" in data else data


def read_commit(folder: str, revision: str) -> Commit:
    if not revision.strip() or revision.startswith("-") or "\0" in revision:
        raise Refusal(f"--commit {revision!r} names no commit; give a hash, a branch or HEAD")
    top = os.fsdecode(_git(folder, "rev-parse", "--show-toplevel")).rstrip("\r\n")
    id = _git(top, "rev-parse", "--verify", f"{revision.strip()}^{{commit}}").decode().strip()
    described = _git(top, "rev-list", "-1", "--format=%ct%n%P%n%s", id).decode("utf-8", "replace")
    _, time, parents, subject = [*described.split("\n"), ""][:4]
    fields = _git(top, "diff-tree", "-r", "-z", "-M", "--root", "--no-commit-id", *parents.split()[:1], id).split(b"\0")
    changes, rest = [], iter(map(os.fsdecode, fields[:-1]))
    for line in rest:
        old_mode, new_mode, old, new, status = line[1:].split()
        name = next(rest)
        name = next(rest) if status.startswith("R") else name
        if old_mode in _FILE_MODES or new_mode in _FILE_MODES:
            changes.append(
                Change(name, old if old_mode in _FILE_MODES else None, new if new_mode in _FILE_MODES else None)
            )
    return Commit(top, id, int(time), subject, changes)


def _git(folder: str, *arguments: str) -> bytes:
    program = shutil.which("git")
    if program is None or not os.path.isabs(program):
        raise Refusal("--commit needs git on the PATH; install it, or give a file instead")
    environment = {**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    try:
        done = subprocess.run([program, *arguments], cwd=folder, env=environment, input=b"", capture_output=True)
    except OSError as error:
        raise Refusal(f"cannot run git in {folder}: {reason(error)}") from None
    if done.returncode:
        said = done.stderr.decode("utf-8", "replace").strip().removeprefix("fatal: ")
        raise Refusal(f"git cannot read that commit in {folder}: {said}. Run this in its repository, with its hash")
    return done.stdout
