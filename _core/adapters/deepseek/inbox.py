"""The inbox, where each prompt is logged when it is typed. One that is never delivered is only there."""

from collections.abc import Callable, Iterator

from ...model.events import Event
from ..kit.fields import Fields


class Inbox:
    def __init__(self) -> None:
        self._queues: dict[str, list[str | None]] = {}
        self._waiting: dict[str | None, Event] = {}
        self._claimed: list[str | None] = []

    def splice(self, data: Fields, prompt: Callable[[Fields], Event | None]) -> Iterator[Event]:
        """Apply one change. Gives the prompts that it takes back: by cancelling them, or by editing them."""
        queue = self._queues.setdefault(data.string("target"), [])
        start, inserted = data.integer("start") or 0, data.each("inserted")
        span = slice(start, start + (data.integer("removedCount") or 0))
        removed, queue[span] = queue[span], [message.name("id") for message in inserted]
        if data.get("outcome") == "canceled" or inserted:
            yield from self._release(removed, "withdrawn")
        else:
            self._claimed += removed
        for message in inserted:
            if (event := prompt(message)) and event.id:
                self._waiting[event.id] = event

    def deliver(self, id: str | None) -> Event | None:
        return self._waiting.pop(id, None)

    def claimed(self, status: str | None) -> Iterator[Event]:
        """The prompts that a turn took, and that it did not get as far as sending."""
        ids, self._claimed = self._claimed, []
        return self._release(ids, status)

    def left(self) -> Iterator[Event]:
        return self._release(list(self._waiting), "undelivered")

    def _release(self, ids: list[str | None], status: str | None) -> Iterator[Event]:
        for id in ids:
            if event := self._waiting.pop(id, None):
                event.status = status
                yield event
