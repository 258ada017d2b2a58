"""What a live process adds to an ending. The stored bytes cannot tell a killed session from one that is still going."""

from collections.abc import Mapping, Sequence

from ..adapters import adapter_of
from ..containers.reader import Reader
from ..model.answer import Row
from ..model.stores import Session
from .parts import StoredEnding

_REASONS = {
    "running": "a live process is working on it",
    "awaiting_user": "a live process is waiting for the person",
}


def current_endings(sessions: Sequence[Session], stored: Mapping[str, StoredEnding]) -> dict[str, str]:
    """The ending alone of each session, by ref."""
    return {session.ref: _ending_now(session, stored[session.ref].ending) for session in sessions}


def with_live_state(session: Session, stored: Row) -> Row:
    return as_now(stored, _ending_now(session, stored["ending"]))


def _ending_now(session: Session, ending: str) -> str:
    if ending == "done":
        return ending
    adapter = adapter_of(session.store.harness)
    return adapter.live(session, Reader(adapter.tables)) or ending


def as_now(stored: Row, ending: str) -> Row:
    if ending == stored["ending"]:
        return stored
    return {**stored, "ending": ending, "reason": f"{_REASONS[ending]}; {stored['reason']}"}
