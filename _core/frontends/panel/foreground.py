"""Letting requests go before background reading. Threads share one interpreter, so a reader would slow every page."""

import contextlib
import threading
from collections.abc import Iterator

_LONGEST_PAUSE = 0.25


class Foreground:
    def __init__(self) -> None:
        self._requests = 0
        self._changed = threading.Condition()

    def working(self) -> contextlib.AbstractContextManager[None]:
        """Around a request."""
        return self._counted(1)

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        """Inside one, while it waits for a reader."""
        return self._counted(-1)

    def give_way(self) -> None:
        """Called by a reader now and then."""
        with self._changed:
            self._changed.wait_for(lambda: self._requests <= 0, _LONGEST_PAUSE)

    @contextlib.contextmanager
    def _counted(self, step: int) -> Iterator[None]:
        self._add(step)
        try:
            yield
        finally:
            self._add(-step)

    def _add(self, step: int) -> None:
        with self._changed:
            self._requests += step
            self._changed.notify_all()
