"""A time limit on a block of work."""

import contextlib
import time
from collections.abc import Iterator

_GRACE = 0.5


class Limit:
    def __init__(self, seconds: float | None) -> None:
        self.at = None if seconds is None else time.time() + seconds
        """When the work should stop by itself, keeping what it has."""
        self.expired = False
        """Whether it had to be broken off."""


class _Expired(BaseException):
    """Not an Exception, so that no guard around an adapter takes it for a fault."""


def has_timers() -> bool:
    """Windows has none, and only the main thread can be interrupted."""
    import signal
    import threading

    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def deadline(seconds: float | None) -> Iterator[Limit]:
    """Work that overruns, such as a runaway regular expression, is broken off where the system has timers."""
    limit = Limit(seconds)
    if seconds is None:
        yield limit
        return
    import signal

    if not has_timers():
        yield limit
        return
    outer, started = signal.getitimer(signal.ITIMER_REAL)[0], time.monotonic()
    if 0 < outer <= seconds + _GRACE:  # an enclosing limit ends first
        yield limit
        return

    def expire(*_: object) -> None:
        raise _Expired

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE)
    try:
        yield limit
    except _Expired:
        limit.expired = True
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        if outer:
            signal.setitimer(signal.ITIMER_REAL, max(outer - (time.monotonic() - started), 0.001))
