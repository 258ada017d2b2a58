"""Reading trees and blobs from the object folders of stored git repositories. Packed ones need the git program.

git is never shown a stored repository. It runs in a new, empty one, with no configuration at all, and is lent the
pack files. So no hook, filter or remote of the store is run, nothing in the store is written, and the folders that
`objects/info/alternates` names, which lie outside the store, are not followed.
"""

from __future__ import annotations

import contextlib
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..base import limits
from ..base.errors import reason
from ..model.evidence import Problem
from . import fs
from .streams import open_stream

if TYPE_CHECKING:
    from subprocess import Popen

ABSENT = ""
"""Stands for the id of a file that a tree provably lacks."""
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_ID = re.compile(r"[0-9a-f]{40}")
_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_FOLDER, _FILE = "40000", "100"
_TREES_KEPT = 2000
_TOO_LARGE = "it is over the limit of {} MiB"
_NO_GIT = "its packed snapshots were not read, because the git program is not on the PATH; install git"

Entries = dict[str, tuple[str, str]]


def blob_id(content: bytes) -> str:
    return _object_id("blob", content)


def _object_id(kind: str, content: bytes) -> str:
    import hashlib

    return hashlib.sha1(f"{kind} {len(content)}\0".encode() + content, usedforsecurity=False).hexdigest()


class ObjectStore:
    """Use it in a `with` block. git starts only when an object is asked for that may be in a pack."""

    def __init__(self, folders: Sequence[str], problems: list[Problem]) -> None:
        self._folders, self._problems = list(folders), problems
        self._trees: dict[str, Entries | None] = {}
        self._packs: list[str] | None = None
        self._lent: set[str] = set()
        self._private: str | None = None
        self._program: str | None = None
        self._process: Popen[bytes] | None = None

    def __enter__(self) -> ObjectStore:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        if self._private:
            from . import scratch

            scratch.remove(self._private)

    def blob(self, id: str) -> bytes | None:
        return self._read(id, "blob")

    def tree(self, id: str) -> str:
        """The id of a commit's tree. Any other id is given back as it is."""
        commit = None if id in self._trees else self._read(id, "commit")
        return commit[5:45].decode("ascii", "replace") if commit else id

    def everything(self) -> Iterator[bytes]:
        """The content of every tree and blob, loose or packed."""
        for folder in self._folders:
            for prefix in fs.listing(folder, self._problems).folders:
                names = fs.listing(os.path.join(folder, prefix), self._problems).files if len(prefix) == 2 else ()
                yield from (found[1] for name in names if (found := self._object(prefix + name)))
        yield from (found[1] for id in self._packed_ids() if (found := self._object(id)))

    def _packed_ids(self) -> list[str]:
        if not self._pack_files() or not self._start():
            return []
        import subprocess

        assert self._private and self._program
        command = [self._program, "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"]
        environment = _environment(self._private)
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, cwd=self._private, env=environment
        )
        if done.returncode or done.stderr:
            self._problems.append(Problem(self._folders[0], "git cannot list its packed objects"))
        return done.stdout.decode().split()

    def entry(self, tree: str, path: str) -> str | None:
        """The id of the regular file at a path, or ABSENT; None if that cannot be known, or something else is there."""
        mode, id = _FOLDER, tree
        for step in path.split("/"):
            entries = self._entries(id) if mode == _FOLDER else None
            if entries is None:
                return None
            if step not in entries:
                return ABSENT
            mode, id = entries[step]
        return id if mode.startswith(_FILE) else None

    def changed(self, old: str, new: str) -> Iterator[str]:
        """The paths of the regular files that differ, leaving out folders of which either side is not stored."""
        pending = [("", old, new)]
        while pending:
            prefix, old, new = pending.pop()
            if old == new or (before := self._entries(old)) is None or (after := self._entries(new)) is None:
                continue
            for name in before.keys() | after.keys():
                sides = [entries.get(name, ("", "")) for entries in (before, after)]
                if sides[0][1] != sides[1][1] and name not in (".", "..") and "/" not in name:
                    if any(mode.startswith(_FILE) for mode, _ in sides):
                        yield prefix + name
                    first, second = (id if mode == _FOLDER else _EMPTY_TREE for mode, id in sides)
                    pending.append((f"{prefix}{name}/", first, second))

    def _entries(self, id: str) -> Entries | None:
        if id not in self._trees:
            if len(self._trees) > _TREES_KEPT:
                self._trees.clear()
            raw = b"" if id == _EMPTY_TREE else self._read(id, "tree")
            found = _ENTRY.findall(raw or b"")
            entries = {name.decode("utf-8", "surrogateescape"): (mode.decode(), id.hex()) for mode, name, id in found}
            self._trees[id] = None if raw is None else entries
        return self._trees[id]

    def _read(self, id: str, kind: str) -> bytes | None:
        found = self._object(id)
        return found[1] if found and found[0] == kind else None

    def _object(self, id: str) -> tuple[str, bytes] | None:
        if not _ID.fullmatch(id):
            return None
        loose = [path for folder in self._folders if fs.exists(path := os.path.join(folder, id[:2], id[2:]))]
        if not loose and not self._pack_files():
            return None
        where = fs.stored(loose[0]) if loose else os.path.dirname(self._pack_files()[0])
        try:
            found = self._inflate(where) if loose else self._ask(id) if self._start() else None
            if found and _object_id(*found) != id:
                raise OSError("it is damaged")
        except (OSError, ValueError, zlib.error) as error:
            self._stop()
            self._problems.append(Problem(where, f"cannot read git object {id}: {reason(error)}"))
            return None
        return found

    def _inflate(self, path: str) -> tuple[str, bytes]:
        with open_stream(path, self._problems) as stream:
            raw = zlib.decompressobj().decompress(stream.read(limits.RECORD_BYTES), limits.RECORD_BYTES)
        if len(raw) == limits.RECORD_BYTES:
            raise OSError(_TOO_LARGE.format(limits.RECORD_BYTES >> 20))
        header, _, content = raw.partition(b"\0")
        return header.partition(b" ")[0].decode("ascii", "replace"), content

    def _pack_files(self) -> list[str]:
        if self._packs is None:
            packs = [os.path.join(folder, "pack") for folder in self._folders]
            paths = (os.path.join(pack, file) for pack in packs for file in fs.listing(pack, self._problems).files)
            self._packs = [path for path in paths if path.endswith((".pack", ".idx"))]
        return self._packs

    def _start(self) -> bool:
        if self._process:
            return True
        import shutil
        import subprocess

        program = shutil.which("git")
        if not program:
            self._problems.append(Problem(self._folders[0], _NO_GIT))
            self._packs = []
            return False
        private = self._private = self._private or _empty_repository()
        self._program = os.path.abspath(program)
        for path in self._pack_files():
            self._lend(path)
        with open(os.path.join(private, "errors"), "wb") as errors:
            self._process = subprocess.Popen(
                [self._program, "cat-file", "--batch"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=private,
                env=_environment(private),
            )
        return True

    def _lend(self, path: str) -> None:
        from . import scratch

        assert self._private
        target = os.path.join(self._private, "objects", *path.split(os.sep)[-2:])
        if target in self._lent:
            return
        source = os.path.abspath(fs.stored(path))
        os.close(fs.open_regular(source))
        os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
        if os.name == "posix" and not source.endswith(fs.KEPT):
            os.symlink(source, target)
        else:
            scratch.copy(source, target)
        self._lent.add(target)

    def _ask(self, id: str) -> tuple[str, bytes] | None:
        """An object's type and content, or None. git calls a damaged object missing too, but then it complains."""
        assert self._private and self._process and self._process.stdin and self._process.stdout
        self._process.stdin.write(id.encode() + b"\n")
        self._process.stdin.flush()
        header = self._process.stdout.readline().decode().split()
        if len(header) != 3:
            with open(os.path.join(self._private, "errors"), "rb") as errors:
                complaint = errors.readline(300).decode("utf-8", "replace").replace(self._private, "").strip()
            if complaint or not header:
                raise OSError(complaint or "git stopped")
            return None
        if (size := int(header[2])) > limits.RECORD_BYTES:
            raise OSError(_TOO_LARGE.format(limits.RECORD_BYTES >> 20))
        return header[1], self._process.stdout.read(size + 1)[:size]

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with contextlib.suppress(OSError):
                process.communicate()


def _empty_repository() -> str:
    from . import scratch

    private = scratch.private_folder()
    for folder in ("objects", "refs"):
        os.mkdir(os.path.join(private, folder), 0o700)
    with open(os.path.join(private, "HEAD"), "wb") as head:
        head.write(b"ref: refs/heads/none\n")
    return private


def _environment(private: str) -> dict[str, str]:
    """Built from nothing, since the caller's GIT_ variables could name another repository or its configuration."""
    return {
        **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
        "GIT_DIR": private,
        "HOME": private,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ALLOW_PROTOCOL": "none",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "LC_ALL": "C",
    }
