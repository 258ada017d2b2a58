"""Copying a database as it stood at one moment, with no lock, while its harness may be writing."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from . import fs

LOGS = ("-wal", "-journal")
PATIENCE = 10
"""Seconds for which such a moment is sought."""
_BLOCK = 1 << 16


class State(NamedTuple):
    """A WAL that only grows changes neither part."""

    identity: tuple[int, int, int]
    """It changes with a checkpoint."""
    log_header: bytes
    """It changes when the WAL is begun again."""


def state_of(path: str) -> State:
    identity = identity_of(path)
    try:
        with open(fs.open_regular(path + "-wal"), "rb") as log:
            return State(identity, log.read(32))
    except OSError:
        return State(identity, b"")


def identity_of(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns, status.st_ino


def log_of(path: str, suffix: str) -> str:
    return fs.stored(path.removesuffix(fs.KEPT) + suffix)


def logs_of(path: str) -> list[str]:
    """The suffixes of those that are not empty."""
    return [suffix for suffix in LOGS if (status := fs.status(log_of(path, suffix))) and status.st_size]


def attempts() -> Iterator[None]:
    give_up, pause = time.monotonic() + PATIENCE, 0.0
    while pause < 0.005 or time.monotonic() < give_up:
        yield
        time.sleep(pause := min(pause + 0.001, 0.02))
    raise OSError("its harness kept rewriting the database while it was copied; try again later")


def copy_logs(path: str, copy: str, before: State) -> bool:
    """Gives whether they fit what was read of the database since `before`.

    A checkpoint meanwhile does no harm unless the WAL was begun again: it still has each page that was moved.
    """
    from . import scratch

    logs = logs_of(path)
    for suffix in LOGS:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(copy + suffix)
    try:
        for suffix in logs:
            scratch.copy(log_of(path, suffix), copy + suffix)
    except FileNotFoundError:
        return False
    after = state_of(path)
    return after == before or after.log_header == before.log_header != b"" and logs == ["-wal"]


def copy_whole(path: str, copy: str) -> None:
    """A busy database is never still for as long as a copy takes, but its writes go to a few blocks.

    So those are copied again, in a moment that is still. If no other block has changed since it was copied before that
    moment, the copy is of that moment. If one has, it joins the few.
    """
    from . import scratch

    before = state_of(path)
    scratch.copy(path, copy)
    if copy_logs(path, copy, before):
        return
    with open(fs.open_regular(path), "rb", buffering=0) as source, open(copy, "r+b") as target:
        busy = set(_changed(source, target, set()))
        for _ in attempts():
            before = state_of(path)
            size, copied = before.identity[0], target.seek(0, os.SEEK_END)
            busy.update(range(min(size, copied) // _BLOCK * _BLOCK, size, _BLOCK))
            _copy_blocks(source, target, busy)
            target.truncate(size)
            if copy_logs(path, copy, before):
                if not (more := set(_changed(source, target, busy))):
                    return
                busy |= more


def _copy_blocks(source: BinaryIO, target: BinaryIO, offsets: Iterable[int]) -> None:
    for offset in offsets:
        source.seek(offset)
        target.seek(offset)
        target.write(source.read(_BLOCK))


def _changed(source: BinaryIO, target: BinaryIO, skipped: set[int]) -> Iterator[int]:
    for offset in range(0, target.seek(0, os.SEEK_END), _BLOCK):
        if offset not in skipped:
            source.seek(offset)
            target.seek(offset)
            if source.read(len(block := target.read(_BLOCK))) != block:
                yield offset
