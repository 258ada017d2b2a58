"""A lock that the system releases when its process ends, however it ends."""

import contextlib
import errno
import os
import sys
import time
from collections.abc import Iterator

from ...base.errors import Refusal


@contextlib.contextmanager
def locked(path: str, wait: float, *, shared: bool = False) -> Iterator[None]:
    """Hold the lock file `path`. A `shared` holder creates nothing, and goes on unlocked where it cannot lock."""
    flags = (os.O_RDONLY if shared else os.O_RDWR | os.O_CREAT) | getattr(os, "O_NOFOLLOW", 0)
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(path, flags | getattr(os, "O_NONBLOCK", 0), 0o600)
            stack.callback(os.close, descriptor)
            give_up = time.monotonic() + wait
            while not _take(descriptor, shared):
                if time.monotonic() >= give_up:
                    raise Refusal(f"another run holds {path}; try again when it has finished")
                time.sleep(0.05)
        except OSError:
            if not shared:
                raise
        yield


def _take(descriptor: int, shared: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES):
            return False
        raise
    return True
