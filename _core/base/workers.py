"""Spreading work over the cores, when there is enough of it to pay for the processes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from . import limits
from .progress import Progress

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS, _MOST_THREADS = 8, 3
_BATCH_BYTES = 12 << 20
_BATCH_ITEMS = 500  # two batches' indexes must fit in a pipe, or both ends could wait to write
_ITEM_BYTES = 20_000  # the fixed cost of an item, in bytes' worth of reading
START_METHOD: str | None = None
"""Overrides the choice of multiprocessing's start method."""
allowed = ContextVar("workers allowed", default=True)
"""False inside a program of someone else's that has not asked for processes."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[T], R], items: Sequence[T], sizes: Sequence[int], label: str) -> Iterator[tuple[T, R]]:
    """Each item with its result, in no fixed order. `work`, the items and the results must pickle.

    If workers cannot start, or one dies, what is left is done in this process.
    """
    weights = [size + _ITEM_BYTES for size in sizes]
    left = set(range(len(items)))
    with Progress(label, sum(weights)) as progress:
        if allowed.get() and len(items) > 1 and cores() > 1 and sum(weights) >= limits.SHORTCUT_BYTES:
            for index, result in _in_workers(work, items, _batches(weights)):
                left.discard(index)
                progress.advance(weights[index])
                yield items[index], result
        for index in sorted(left):
            yield items[index], work(items[index])
            progress.advance(weights[index])


def passing_in_threads(test: Callable[[T], bool], items: Sequence[T]) -> list[T]:
    """The items that pass a test which does little but read and scan. Threads start much sooner than processes."""
    from threading import Thread

    pending, results = list(range(len(items))), dict[int, bool]()

    def work() -> None:
        with contextlib.suppress(Exception):  # the end of the list, or a fault that the last line meets again
            while True:
                index = pending.pop()
                results[index] = test(items[index])

    helpers = [Thread(target=work, daemon=True) for _ in range(min(cores(), _MOST_THREADS, len(items)) - 1)]
    try:
        with contextlib.suppress(RuntimeError):  # the system allows no more threads
            for helper in helpers:
                helper.start()
        work()
    finally:
        pending.clear()
        for helper in filter(Thread.is_alive, helpers):
            helper.join()
    return [item for index, item in enumerate(items) if (results[index] if index in results else test(item))]


def _batches(weights: list[int]) -> list[list[int]]:
    """Largest first, so that no core is left alone with a long item at the end."""
    target = min(_BATCH_BYTES, sum(weights) // (4 * cores()))
    batches: list[list[int]] = []
    weight = target
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        if weight >= target or len(batches[-1]) >= _BATCH_ITEMS:
            batches.append([])
            weight = 0
        batches[-1].append(index)
        weight += weights[index]
    return batches


def _in_workers(work: Callable[[T], R], items: Sequence[T], batches: list[list[int]]) -> Iterator[tuple[int, R]]:
    import multiprocessing
    import threading
    from multiprocessing.connection import wait

    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context(START_METHOD or ("fork" if can_fork else "spawn"))
    pending, processes = batches[::-1], []
    busy: dict[Connection, deque[list[int]]] = {}

    def feed(connection: Connection) -> None:
        if pending:
            busy[connection].append(pending.pop())
            connection.send(busy[connection][-1])
        elif not busy[connection]:
            del busy[connection]

    try:
        for _ in range(min(cores(), _MOST_WORKERS, len(batches))):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, work, items), daemon=True)  # type: ignore[attr-defined]
            process.start()
            processes.append(process)
            theirs.close()
            busy[ours] = deque()
        for connection in [*busy, *(busy if len(batches) > 4 * len(busy) else ())]:  # a spare batch, so none waits
            feed(connection)
        while busy:
            ready = wait(list(busy))
            for connection in [connection for connection in busy if connection in ready]:
                results, batch = connection.recv(), busy[connection].popleft()
                feed(connection)
                yield from zip(batch, results, strict=True)
    except (OSError, EOFError):
        return
    finally:
        for process in processes:
            process.kill()
            process.join()


def _serve(connection: Connection, work: Callable[[T], R], items: Sequence[T]) -> None:
    """A worker's life. It leaves Ctrl-C to the parent and dies quietly: the parent redoes the work and reports."""
    import gc
    import signal
    import threading

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    gc.set_threshold(50_000)
    with contextlib.suppress(Exception):
        threading.Thread(target=_end_with_parent, daemon=True).start()
        while True:
            connection.send([work(items[index]) for index in connection.recv()])


def _end_with_parent() -> None:
    """A worker that outlived a killed run would hold its stdout open, and whatever reads that would never return."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
