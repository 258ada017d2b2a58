"""The order in which a timeline is read: each sub-agent's events under the call that started it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...model.events import Agent
from .shelf import Entry


def nested(entries: Sequence[Entry], agents: Mapping[str, Agent]) -> list[int]:
    """The events' numbers. A sub-agent whose call is not recorded goes where the main thread was when it began."""
    threads: dict[str | None, list[int]] = defaultdict(list)
    for number, entry in enumerate(entries, 1):
        threads[entry.agent].append(number)
    calls = {entry.call_id: n for n, entry in enumerate(entries, 1) if entry.kind == "tool_call" and entry.call_id}
    clock = sorted((time, number) for number in threads[None] if (time := entries[number - 1].time) is not None)
    started_at: dict[int | None, list[str]] = defaultdict(list)
    for agent, numbers in threads.items():
        if agent is not None:
            call = calls.get(agents[agent].call_id or "") if agent in agents else None
            started_at[call or _last_by(clock, entries[numbers[0] - 1].time)].append(agent)
    order: list[int] = []
    for agent in (None, *threads):  # after the main thread, whatever no event led to
        order += _walk(agent, threads, started_at)
    return order


def _last_by(clock: list[tuple[float, int]], time: float | None) -> int | None:
    position = 0 if time is None else bisect_right(clock, time, key=lambda tick: tick[0])
    return clock[position - 1][1] if position else None


def _walk(
    agent: str | None, threads: dict[str | None, list[int]], started_at: Mapping[int | None, list[str]]
) -> Iterator[int]:
    """A thread is taken out of `threads` as it is walked, so that it is given once."""
    waiting = threads.pop(agent, [])[::-1]
    while waiting:
        yield (number := waiting.pop())
        for child in reversed(started_at.get(number, ())):
            waiting += reversed(threads.pop(child, []))
