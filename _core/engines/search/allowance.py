"""Stopping a regular expression that takes far longer than the size of its texts explains."""

from __future__ import annotations

import contextlib
import marshal
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING

from ...base.deadline import has_timers

if TYPE_CHECKING:
    from subprocess import Popen

STARTING_SECONDS = 5.0
_SECONDS_A_CHARACTER, _TICK = 5e-6, 0.02
_SAFE_STEPS = 1e8
_REPEATED_GROUP, _REPEAT = re.compile(r"\)[*+{]"), re.compile(r"[*+{]")
_HELPER = """
import faulthandler, marshal, re, sys
while True:
    pattern, flags, text, seconds = marshal.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds, exit=True)
    match = re.compile(pattern, flags).search(text)
    faulthandler.cancel_dump_traceback_later()
    marshal.dump(match and match.span(), sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""
"""faulthandler's watchdog needs no signal, and can end a process that holds the interpreter's lock."""


class _Spent(BaseException):
    """Not an Exception, so that no guard around an adapter takes it for a fault."""


class Allowance:
    """It starts at a few seconds, and each character adds a little. Only time spent in `search` is charged."""

    def __init__(self) -> None:
        self.spent = False
        self._seconds = STARTING_SECONDS
        self._needs_helper = False
        self._helper: Popen[bytes] | None = None

    def search(self, pattern: re.Pattern[str], text: str) -> tuple[int, int] | None:
        self._seconds = min(self._seconds, STARTING_SECONDS) + len(text) * _SECONDS_A_CHARACTER
        if self._needs_helper and _could_run_away(pattern.pattern, len(text)):
            return self._search_in_helper(pattern, text)
        match = pattern.search(text)
        return match.span() if match else None

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        """The block is broken off once the allowance is spent."""
        try:
            with self._timer() if has_timers() else self._helper_process():
                yield
        except _Spent:
            self.spent = True

    @contextlib.contextmanager
    def _timer(self) -> Iterator[None]:
        import signal

        previous = signal.signal(signal.SIGVTALRM, self._tick)
        signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous)

    def _tick(self, _signal: int, frame: FrameType | None) -> None:
        if frame and frame.f_code is Allowance.search.__code__:
            self._seconds -= _TICK
            if self._seconds < 0:
                raise _Spent

    @contextlib.contextmanager
    def _helper_process(self) -> Iterator[None]:
        """Without timers a match cannot be interrupted, so a risky one is tried in a process that can end itself."""
        self._needs_helper = True
        try:
            yield
        finally:
            helper, self._helper, self._needs_helper = self._helper, None, False
            if helper:
                helper.kill()
                helper.communicate()

    def _search_in_helper(self, pattern: re.Pattern[str], text: str) -> tuple[int, int] | None:
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-I", "-S", "-c", _HELPER]
        self._helper = helper = self._helper or Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        assert helper.stdin and helper.stdout
        try:
            marshal.dump((pattern.pattern, pattern.flags, text, self._seconds), helper.stdin)
            helper.stdin.flush()
            span: tuple[int, int] | None = marshal.load(helper.stdout)
        except (EOFError, OSError):
            raise _Spent from None
        return span


def _could_run_away(pattern: str, length: int) -> bool:
    """A repeated group can take exponential time. Otherwise each repeat multiplies it by the text's length at most."""
    return bool(_REPEATED_GROUP.search(pattern)) or length ** (len(_REPEAT.findall(pattern)) + 1) > _SAFE_STEPS
