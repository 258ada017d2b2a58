"""Each session's ending as a row, with what a live process adds to it."""

import marshal
from collections.abc import Sequence

from ..adapters import adapter_of
from ..base.text import clip
from ..base.times import iso
from ..containers.reader import Reader
from ..model.answer import Row
from ..model.events import Event
from ..model.stores import Session
from .catalog import Catalog
from .endings import EndingTracker
from .reading import Reading

_EXCHANGE_WIDTH = 300
_LIVE_REASONS = {
    "running": "a live process is working on it",
    "awaiting_user": "a live process is waiting for the person",
}


def endings_of(catalog: Catalog, sessions: Sequence[Session]) -> dict[str, str]:
    """The ending alone of each session, by ref."""
    return current_endings(sessions, stored_endings(catalog, sessions))


def current_endings(sessions: Sequence[Session], stored: dict[str, tuple[str, bytes]]) -> dict[str, str]:
    return {s.ref: _ending_now(s, stored[s.ref][0]) for s in sessions}


def stored_endings(catalog: Catalog, sessions: Sequence[Session]) -> dict[str, tuple[str, bytes]]:
    return catalog.run_cached("endings", _ending, sessions, "ending")


def _ending(reading: Reading) -> tuple[str, bytes]:
    """The ending, and all of its keys packed: there can be very many sessions, and few are shown."""
    tracker, last = EndingTracker(), None
    for event in reading:
        if not reading.from_other_copy:
            tracker.see(event)
            last = event if event.kind == "prompt" else last
    row = verdict(tracker, reading, last)
    return row["ending"], marshal.dumps(row)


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


def with_live_state(session: Session, stored: Row) -> Row:
    return as_now(stored, _ending_now(session, stored["ending"]))


def _ending_now(session: Session, ending: str) -> str:
    """The stored bytes cannot tell a killed session from one that is still going; a live process can."""
    live = (
        None
        if ending == "done"
        else adapter_of(session.store.harness).live(session, Reader(adapter_of(session.store.harness).tables))
    )
    return live or ending


def as_now(stored: Row, ending: str) -> Row:
    if ending == stored["ending"]:
        return stored
    return {**stored, "ending": ending, "reason": f"{_LIVE_REASONS[ending]}; {stored['reason']}"}
