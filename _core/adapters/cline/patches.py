"""The file operations of an apply_patch envelope."""

import re

from _core.events import FileOp

_SECTION = re.compile(r"^\*\*\* (?:(Add|Update|Delete) File: (.+?)|End Patch)\s*?$\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: (.+)\n")


def patch_ops(patch: str) -> tuple[FileOp, ...]:
    parts, ops = _SECTION.split(patch), []
    for action, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if action == "Delete":
            ops.append(FileOp("delete", path))
        elif action == "Add":
            added = "".join(f"{line[1:]}\n" for line in body.split("\n") if line.startswith("+"))
            ops.append(FileOp("edit", path, after=added))
        elif action == "Update":
            move = _MOVE.match(body)
            ops.append(FileOp("patch", path, body[move.end() :] if move else body, moved_to=move[1] if move else None))
    return tuple(ops)
