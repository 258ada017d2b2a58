"""What each file was before the steps that are being undone, and what they left it as."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from ...base import paths
from . import spool
from .spool import Step
from .versions import Crossing, History, State, Version

Obstacle = Literal["not_recorded", "unknown_if_new", "changed_unrecorded", "folder"]

_REASONS: dict[Obstacle, str] = {
    "not_recorded": "no earlier content is recorded",
    "unknown_if_new": "no record shows what it held before, or whether it existed",
    "changed_unrecorded": "it had been changed in a way that cannot be replayed; an older version is recorded",
    "folder": "it is a folder, of which only the files that a session recorded are known",
}
POSSIBLE = ("shell", "unsettled")


class Watch:
    """Follows one file's replay, and notes its state on either side of the undone steps."""

    def __init__(self) -> None:
        self.crossing: Crossing | None = None

    def step(self, step: Step, before: State, after: State, *, changes: bool) -> None:
        """`changes` is false for a step that only shows the file."""
        crossing = self.crossing
        differs = (before.version, before.absent) != (after.version, after.absent) and before.known
        if step.undone and changes:
            self._changed(step, before, after)
        elif crossing is None:
            if step.undone and differs and step.op in ("backup", "absent") and before.seen_by == step.ref:
                self.crossing = Crossing(step, before, after, certain=False, tentative=True)
        elif step.ref == crossing.step.ref and not changes and (crossing.tentative or _tells_more(before, differs)):
            crossing.after = after
        elif differs or changes and step.op not in POSSIBLE:
            crossing.changed_since = crossing.changed_since or step

    def _changed(self, step: Step, before: State, after: State) -> None:
        crossing, certain = self.crossing, step.op not in POSSIBLE
        if crossing is None:
            self.crossing = Crossing(step, before, after, certain, tentative=not certain and not before.known)
        elif crossing.tentative and certain:
            self.crossing = Crossing(step, before, after, certain, seen_late=True)
        else:
            crossing.after, crossing.certain = after, crossing.certain or certain


def _tells_more(before: State, differs: bool) -> bool:
    """Whether a look at the file shows what the undone steps left, and not someone else's change."""
    return before.doubts > 0 or not before.whole or not differs


class Undone(NamedTuple):
    restored: list[tuple[History, Crossing, Version]]
    created: list[tuple[History, Crossing]]
    unrestorable: list[tuple[History, Crossing, Obstacle]]
    transient: list[History]
    """Made and then removed, so there is nothing to undo."""


def sort_out(histories: list[History]) -> Undone:
    undone = Undone([], [], [], [])
    folders = folders_of(history for history in histories if history.crossing)
    for history in histories:
        if not (crossing := history.crossing) or not crossing.certain and not _may_differ(crossing):
            continue
        before = crossing.before
        if before.version:
            undone.restored.append((history, crossing, before.version))
        elif history.key in folders:
            if crossing.after.absent and not before.absent:
                undone.unrestorable.append((history, crossing, "folder"))
        elif before.absent or _is_new_name(history, crossing):
            if not crossing.after.absent:
                undone.created.append((history, crossing))
            elif history.versions:
                undone.transient.append(history)
        else:
            undone.unrestorable.append((history, crossing, _obstacle(history, crossing)))
    return undone


def _is_new_name(history: History, crossing: Crossing) -> bool:
    """A name that no session had seen, and that a file was moved to, is taken to be new."""
    step = crossing.step
    is_target = step.moved_to is not None and paths.normalise(step.moved_to) == history.key
    return is_target and step.op != "copy" and crossing.before.seen_by is None


def reason(obstacle: Obstacle) -> str:
    return _REASONS[obstacle]


def caveat(crossing: Crossing) -> str | None:
    """Why the version may not be what the file held just before."""
    before = crossing.before
    if crossing.seen_late:
        return "a command may have changed the file before the session first showed it"
    if before.version and before.version.size and spool.load(crossing.step).op.before == "":
        return "the call that replaced it says that it created the file, so this one may have been gone by then"
    if before.doubts:
        return "a command may have changed the file since this state was last seen"
    if before.seen_by != crossing.step.ref:
        return f"this state was last seen by {before.seen_by}; an edit by hand since then would not be in it"
    return None


def _may_differ(crossing: Crossing) -> bool:
    before, after = crossing.before, crossing.after
    same = (before.version, before.absent) == (after.version, after.absent)
    return before.known and (not same or before.version is not None and after.doubts > 0)


def folders_of(histories: Iterable[History]) -> set[str]:
    """A command's path can be a folder. It is known for one if a file lies under it."""
    return {history.key[:at] for history in histories for at, character in enumerate(history.key) if character == "/"}


def _obstacle(history: History, crossing: Crossing) -> Obstacle:
    if history.versions and history.versions[0].origin < crossing.step:
        return "changed_unrecorded"
    may_create = crossing.step.op in ("write", "append", "changed", "copy") and crossing.step.reach == "file"
    return "unknown_if_new" if may_create and crossing.before.seen_by is None else "not_recorded"
