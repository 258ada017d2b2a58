"""Private temporary folders, for the readers that must show a program a copy of a store's files."""

import contextlib
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from functools import cache

from ..base.errors import reason
from ..model.evidence import Problem
from .streams import open_stream

_PREFIX = "session-forensics-copy-"
_ABANDONED_AFTER = 3600


def private_folder() -> str:
    """A new owner-only folder. The caller removes it."""
    _sweep(tempfile.gettempdir())
    return tempfile.mkdtemp(prefix=_PREFIX)


def failure(error: BaseException) -> str:
    """What to tell someone whose temporary folder is full: it is not the disk that they were thinking of."""
    folder = f"the temporary folder {tempfile.tempdir}" if tempfile.tempdir else "any temporary folder"
    return f"cannot write to {folder} ({reason(error)}); free some space there, or set TMPDIR to another folder"


@cache
def _sweep(temporary: str) -> None:
    """Remove the folders of earlier runs that were killed before they could."""
    with contextlib.suppress(OSError), os.scandir(temporary) as entries:
        for entry in entries:
            if entry.name.startswith(_PREFIX):
                status = entry.stat(follow_symlinks=False)
                ours = not hasattr(os, "getuid") or status.st_uid == os.getuid()
                if ours and status.st_mtime < time.time() - _ABANDONED_AFTER:
                    remove(entry.path)


def remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def copy(source: str, target: str) -> None:
    """An owner-only copy of the file really named `source`, with an archive's compression undone."""
    problems: list[Problem] = []
    flags = os.O_CREAT | os.O_WRONLY | getattr(os, "O_BINARY", 0)
    with open_stream(source, problems, unpack=False) as stream, open(os.open(target, flags, 0o600), "wb") as out:
        shutil.copyfileobj(stream, out, 1 << 20)
    if problems:
        raise OSError(problems[0].problem)


@contextlib.contextmanager
def termination_deferred() -> Iterator[None]:
    """Hold back the signals that end a process without running its `finally` blocks."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
