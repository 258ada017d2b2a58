"""A progress line on stderr, on a terminal only, and only once the work has taken a noticeable time."""

import sys
import time

_DELAY, _INTERVAL = 0.7, 0.1


class Progress:
    def __init__(self, label: str, total: int) -> None:
        self._label, self._total, self._done = label, max(total, 1), 0
        self._on = sys.stderr is not None and sys.stderr.isatty()
        self._next = time.monotonic() + _DELAY
        self._shown = 0

    def __enter__(self) -> "Progress":
        return self

    def advance(self, amount: int = 1) -> None:
        self._done += amount
        if self._on and time.monotonic() >= self._next:
            self._next = time.monotonic() + _INTERVAL
            line = f"{self._label} {min(self._done * 100 // self._total, 100)}%"
            self._shown = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def __exit__(self, *_: object) -> None:
        if self._shown:
            print(f"\r{' ' * self._shown}\r", end="", file=sys.stderr, flush=True)
