"""File operations from the arguments of the usual tools, in the spellings that several harnesses share."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Edit, FileOp
from .values import name, objects, string

_SECTION = re.compile(r"^\*\*\* (?:(Add|Update|Delete) File:(.*)|End Patch.*)\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to:(.*)\n?")


def first(arguments: dict[str, Any], *keys: str) -> str | None:
    """The first of these arguments that is a string."""
    return next((value for key in keys if isinstance(value := arguments.get(key), str)), None)


def target(arguments: dict[str, Any]) -> str | None:
    return first(arguments, "filePath", "file_path", "path")


def operations(tool: str, arguments: dict[str, Any], cwd: str | None) -> tuple[FileOp, ...]:
    """What a call asks for. `tool` is in lower case."""
    path = target(arguments)
    if tool in ("bash", "shell", "powershell") and (command := name(arguments.get("command"))):
        return (FileOp("shell", first(arguments, "workdir", "cwd") or cwd or "", command),)
    if tool in ("patch", "apply_patch"):
        return tuple(map(inexact, patch_operations(first(arguments, "patchText", "patch", "input") or "")))
    if path and tool == "write":
        return (FileOp("write", path, first(arguments, "content")),)
    if path and tool in ("edit", "multiedit"):
        return (FileOp("edit", path, edits=_edits(arguments)),)
    if tool == "notebookedit" and (path := first(arguments, "notebook_path") or path):
        return (FileOp("edit", path),)
    return ()


def _edits(arguments: dict[str, Any]) -> tuple[Edit, ...]:
    """None at all if one is not recorded whole, so that the replay stops."""
    edits = []
    for step in objects(arguments.get("edits")) or [arguments]:
        old, new = first(step, "oldString", "old_string", "oldText"), first(step, "newString", "new_string", "newText")
        if old is None or new is None:
            return ()
        edits.append(Edit(old, new, step.get("replaceAll") is True or step.get("replace_all") is True))
    return tuple(edits)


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
    path, content = target(arguments), first(arguments, "file_text", "content")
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
