"""The text that a file had before an edit, which some records keep beside a call and never show."""

from collections.abc import Iterable, Iterator

from ..model.events import Event

EARLIER = "earlier"
"""The status of such a snapshot. It mostly repeats other events, so it counts only for what none of them holds."""


def with_earlier_files(events: Iterable[Event]) -> Iterator[Event]:
    for event in events:
        yield event
        for op in event.files if event.kind in ("tool_call", "tool_result") else ():
            if stored := op.content if op.op == "backup" else op.before:
                text = stored if isinstance(stored, str) else stored.decode("utf-8", "replace")
                yield Event(
                    "snapshot", text, event.time, event.cite, status=EARLIER, agent=event.agent, marks=event.marks
                )
