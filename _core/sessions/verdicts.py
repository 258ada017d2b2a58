"""A session's ending as a row, from its stored records alone."""

from ..base.text import clip
from ..base.times import iso
from ..model.answer import Row
from ..model.events import Event
from .endings import EndingTracker
from .reading import Reading

_EXCHANGE_WIDTH = 300


class SessionEnding:
    """Show it every event of a reading, and then ask for the verdict."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._tracker = reading, EndingTracker()
        self._last_prompt: Event | None = None

    def see(self, event: Event) -> None:
        if event.kind != "usage" and not self._reading.from_other_copy:
            self._tracker.see(event)
            if event.kind == "prompt":
                self._last_prompt = event

    def verdict(self) -> Row:
        return verdict(self._tracker, self._reading, self._last_prompt)


def verdict(tracker: EndingTracker, reading: Reading, fallback: Event | None = None) -> Row:
    """The ending's keys, once the reading is over. `fallback` is cited where no event decides."""
    ending, reason, event = tracker.final
    if reading.session.gone:
        ending, reason = "unknown", "the transcript is gone"
    elif ending == "done" and event and _unread_after(event, reading):
        ending, reason = "unknown", "the last readable record is a reply, but what follows it could not be read"
    event = event or fallback
    return {
        "ending": ending,
        "reason": reason,
        "detail": clip(event.text, _EXCHANGE_WIDTH) or None
        if event and event.kind not in ("prompt", "assistant")
        else None,
        "time": iso(event.time) if event else None,
        "cite": event.cite.as_json() if event else None,
        "last_prompt": _quote(tracker.last_prompt),
        "last_reply": _quote(tracker.last_reply),
    }


def _unread_after(event: Event, reading: Reading) -> bool:
    """Lost bytes after a finished turn may have held the next one."""
    cite = event.cite
    return any(
        problem.gap and problem.path == cite.path and problem.offset is not None and problem.offset > cite.offset
        and problem.code in ("damaged", "tail", "limit") and "NUL" not in problem.problem
        for problem in reading.problems
    )  # fmt: skip


def _quote(event: Event | None) -> Row | None:
    if event is None:
        return None
    return {"text": clip(event.text, _EXCHANGE_WIDTH), "time": iso(event.time), "cite": event.cite.as_json()}
