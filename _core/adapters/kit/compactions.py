"""Counting a compaction once, in formats that may write any number of records for it."""

from collections.abc import Iterable, Iterator

from ...model.events import Event


def once_each(events: Iterable[Event]) -> Iterator[Event]:
    """One thread's events, with exactly one `compaction` for each unbroken run of compactions and summaries."""
    counted = False
    for event in events:
        if event.kind in ("compaction", "summary"):
            if not counted and event.kind == "summary":
                yield Event("compaction", "", event.time, event.cite, agent=event.agent, marks=event.marks)
            if not counted or event.kind == "summary":
                yield event
            counted = True
            continue
        if event.kind in ("assistant", "tool_call") or event.kind == "prompt" and event.status != "local":
            counted = False
        yield event
