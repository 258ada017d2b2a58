"""File operations from the arguments of the usual tools, in the spellings that several harnesses share."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Edit, FileOp
from .values import string

_SECTION = re.compile(r"^\*\*\* (?:(Add|Update|Delete) File:(.*)|End Patch.*)\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to:(.*)\n?")


def first(arguments: dict[str, Any], *keys: str) -> str | None:
    """The first of these arguments that is a string."""
    return next((value for key in keys if isinstance(value := arguments.get(key), str)), None)


def inexact(op: FileOp) -> FileOp:
    """Not every harness is known to write an added file's lines unchanged, so that is given as a replay."""
    return FileOp("edit", op.path, edits=(Edit("", string(op.content)),)) if op.op == "write" else op


def patch_operations(patch: str) -> Iterator[FileOp]:
    """The sections of an apply_patch envelope, with their paths as written."""
    headers = list(_SECTION.finditer(patch))
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        action, path = header[1], (header[2] or "").strip()
        body = patch[header.end() : following.start() if following else None]
        if action is None:
            return
        if action == "Add":
            yield FileOp("write", path, "".join(f"{line[1:]}\n" for line in body.split("\n") if line[:1] == "+"))
        elif action == "Delete":
            yield FileOp("delete", path)
        elif move := _MOVE.match(body):
            yield FileOp("patch", path, body[move.end() :], moved_to=move[1].strip())
        else:
            yield FileOp("patch", path, body)


def editor_operations(action: str | None, arguments: dict[str, Any]) -> tuple[FileOp, ...]:
    """What str_replace_editor asks for, or a tool named after one of its commands. An insertion stops the replay."""
    path, content = first(arguments, "filePath", "file_path", "path"), first(arguments, "file_text", "content")
    if path and action in ("create", "write") and content is not None:
        return (FileOp("write", path, content),)
    if path and action in ("edit", "str_replace", "insert"):
        old, new = first(arguments, "old_str", "old_string"), first(arguments, "new_str", "new_string")
        edits = (Edit(old, new or "", arguments.get("replace_all") is True),) if old else ()
        return (FileOp("edit", path, edits=edits),)
    return ()


def read_by_line(path: str, lines: list[str], *, whole: bool) -> FileOp:
    """A read whose form does not show whether the last line ends in a newline."""
    if not whole:
        return FileOp("read", path, "\n".join(lines), whole=False)
    return FileOp("read", path, "".join(line + "\n" for line in lines), final_newline="hidden" if lines else None)
