"""Versions as JSON rows."""

import hashlib
import os
from typing import Literal, NotRequired, TypedDict

from ...base import paths
from ...base.text import brief
from ...base.times import iso
from ...containers import fs
from ...model.answer import Row
from . import spool, undo
from .effects import Kind
from .gather import NAMELESS
from .plan import Item, Request
from .spool import Step
from .versions import Crossing, Fidelity, History, Version

OnDisk = Literal["same", "different", "gone"]

_COMMAND_WIDTH = 200
_OPEN_END = "it rests on a read by lines, so its line ends and final newline may differ from the file's"


class StepRow(TypedDict):
    ref: str
    time: str | None
    cite: Row


class CommandRow(StepRow):
    command: str


class BaseRow(StepRow):
    version: int
    sha256: str


class DeletionRow(StepRow):
    inferred: bool
    moved_to: str | None


class StopRow(StepRow):
    why: str


class UndoRow(StepRow):
    """The first change that is undone."""

    certain: bool
    changed_since: StepRow | None


class VersionRow(TypedDict):
    ref: str
    path: str | None
    machine: str | None
    version: int
    versions: int
    sha256: str
    size: int
    fidelity: Fidelity
    time: str | None
    how: Kind | Literal["found"]
    tool: str | None
    agent: str | None
    abandoned: bool
    source: Kind | Literal["before"]
    cite: Row
    origin: StepRow
    base: BaseRow | None
    caveat: str | None
    deleted: bool
    deletion: DeletionRow | None
    replay_stopped: StopRow | None
    unsettled: StepRow | None
    later_commands: list[CommandRow]
    later_commands_total: int
    on_disk: NotRequired[OnDisk | None]
    destination: NotRequired[str | None]
    undoes: NotRequired[UndoRow]


def recorded_path(history: History) -> str | None:
    return None if history.path.startswith(NAMELESS) else history.path


def version_row(history: History, version: Version) -> VersionRow:
    """`deleted` is about the file, at the end of its history."""
    origin, base, deletion = spool.load(version.origin), version.base, history.versions[-1].deletion
    return {
        "ref": version.origin.ref,
        "path": recorded_path(history),
        "machine": history.machine,
        "version": version.number,
        "versions": len(history.versions),
        "sha256": version.sha256,
        "size": version.size,
        "fidelity": version.fidelity,
        "time": iso(version.origin.time),
        "how": version.origin.op if version.made else "found",
        "tool": origin.tool,
        "agent": origin.agent,
        "abandoned": version.made and version.origin.abandoned,
        "source": _source(version),
        "cite": spool.load(version.proof).cite,
        "origin": step_row(version.origin),
        "base": {"version": base.number, "sha256": base.sha256, **step_row(base.proof)} if base else None,
        "caveat": _joined(version.caveat, _OPEN_END if version.open_end and version.proof.op != "shown" else None),
        "deleted": deletion is not None,
        "deletion": _deletion_row(deletion) if deletion else None,
        "replay_stopped": {"why": version.stop[1], **step_row(version.stop[0])} if version.stop else None,
        "unsettled": step_row(version.unsettled) if version.unsettled else None,
        "later_commands": [command_row(step) for step in version.commands],
        "later_commands_total": version.command_count,
    }


def planned_row(item: Item, request: Request) -> VersionRow:
    row = version_row(item.history, item.version)
    row["destination"] = item.destination
    if request.at is not None:
        row["deleted"], row["deletion"] = False, None
    if request.undo and (crossing := item.history.crossing):
        row["undoes"], row["caveat"] = undo_row(crossing), _joined(row["caveat"], undo.caveat(crossing))
        if row["fidelity"] == "exact" and (crossing.seen_late or crossing.before.doubts):
            row["fidelity"] = "replayed"
    return row


def undo_row(crossing: Crossing) -> UndoRow:
    since = step_row(crossing.changed_since) if crossing.changed_since else None
    return {"certain": crossing.certain, "changed_since": since, **step_row(crossing.step)}


def _joined(*caveats: str | None) -> str | None:
    return "; ".join(filter(None, caveats)) or None


def _source(version: Version) -> Kind | Literal["before"]:
    """What the cited record holds. A change that did not make this version recorded it as the text before."""
    proof = version.proof
    if proof.command is not None:
        return "shell"
    made_by_proof = version.made and proof is version.origin
    return "before" if proof.op in ("write", "edit", "patch") and version.guessed and not made_by_proof else proof.op


def step_row(step: Step) -> StepRow:
    return {"ref": step.ref, "time": iso(step.time), "cite": spool.load(step).cite}


def _deletion_row(step: Step) -> DeletionRow:
    return {"inferred": step.command is not None, "moved_to": step.moved_to, **step_row(step)}


def command_row(step: Step) -> CommandRow:
    return {"command": brief(spool.load(step).command or "", _COMMAND_WIDTH), **step_row(step)}


def local_path(history: History) -> str | None:
    """The file's place here. One of another machine or system has none, and a network share is not asked."""
    path = history.path
    native = not history.machine and paths.is_absolute(path) and paths.is_windows(path) == (os.name == "nt")
    return path if native and not path.startswith(("\\\\", "//")) else None


def on_disk(history: History, version: Version) -> OnDisk | None:
    """Whether the file is now the "same" as this version, "different" or "gone"; None if that cannot be told."""
    if (path := local_path(history)) is None:
        return None
    try:
        if os.stat(path).st_size != version.size:
            return None if version.fidelity == "partial" else "different"
        with open(fs.open_regular(path), "rb") as stream:
            return "same" if hashlib.file_digest(stream, "sha256").hexdigest() == version.sha256 else "different"
    except (FileNotFoundError, NotADirectoryError):
        return "gone"
    except (OSError, ValueError):
        return None


def has_changed_since(history: History, crossing: Crossing) -> bool:
    """Whether a later record, or the disk, shows the file in another state than the undone steps left it in."""
    after = crossing.after
    return bool(
        crossing.changed_since or after.version and not after.doubts and on_disk(history, after.version) == "different"
    )
