"""What a session came to, for the heading that an export gives it."""

from typing import TypedDict

from ..sessions.reading import Reading
from .briefing import Briefing


class Outcome(TypedDict):
    ending: str
    reason: str
    changed_files: list[str]


def outcome(briefing: Briefing) -> Outcome:
    """The briefing must have seen every event, and list every file."""
    state = briefing.as_json()
    changed = [file["path"] for file in state["files"] if file["changed"]]
    return {"ending": state["ending"], "reason": state["reason"], "changed_files": changed}


def read_outcome(reading: Reading) -> Outcome:
    briefing = Briefing(reading, listed=None)
    for event in reading:
        briefing.see(event)
    return outcome(briefing)
