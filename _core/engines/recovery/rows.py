"""Versions as JSON rows."""

import hashlib
import os

from ...base import paths
from ...base.text import brief
from ...base.times import iso
from ...containers import fs
from ...model.answer import Row
from . import spool
from .gather import NAMELESS
from .spool import Step
from .versions import History, Version

_COMMAND_WIDTH = 200
_OPEN_END = "it rests on a read by lines, so its line ends and final newline may differ from the file's"


def recorded_path(history: History) -> str | None:
    return None if history.path.startswith(NAMELESS) else history.path


def version_row(history: History, version: Version, at: float | None = None) -> Row:
    """`deleted` is about the file: at the end of its history, or at the moment `at`."""
    origin, base = spool.load(version.origin), version.base
    deletion = (history.versions[-1] if at is None else version).deletion
    if deletion and at is not None and deletion.order > at:
        deletion = None
    return {
        "ref": version.origin.ref,
        "path": recorded_path(history),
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
        "base": base and {"version": base.number, "sha256": base.sha256, **step_row(base.proof)},
        "caveat": "; ".join(filter(None, (version.caveat, _OPEN_END if version.open_end else None))) or None,
        "deleted": deletion is not None,
        "deletion": deletion and _deletion_row(deletion),
        "replay_stopped": version.stop and {"why": version.stop[1], **step_row(version.stop[0])},
        "unsettled": version.unsettled and step_row(version.unsettled),
        "later_commands": [_command_row(step) for step in version.commands],
        "later_commands_total": version.command_count,
    }


def _source(version: Version) -> str:
    """What the cited record holds. A change that did not make this version recorded it as the text before."""
    op = version.proof.op
    return "before" if op in ("write", "edit", "patch") and version.guessed and not _made_by_proof(version) else op


def _made_by_proof(version: Version) -> bool:
    return version.made and version.proof is version.origin


def step_row(step: Step) -> Row:
    return {"ref": step.ref, "time": iso(step.time), "cite": spool.load(step).cite}


def _deletion_row(step: Step) -> Row:
    return {"inferred": step.op == "rm", "moved_to": step.moved_to, **step_row(step)}


def _command_row(step: Step) -> Row:
    return {"command": brief(str(spool.load(step).op.content), _COMMAND_WIDTH), **step_row(step)}


def local_path(history: History) -> str | None:
    """The file's place on this machine. A path of another system has none, and a network share is not asked."""
    path = history.path
    native = paths.is_absolute(path) and paths.is_windows(path) == (os.name == "nt")
    return path if native and not path.startswith(("\\\\", "//")) else None


def on_disk(history: History, version: Version) -> str | None:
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
