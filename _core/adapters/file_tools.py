"""File operations from the arguments of the usual tools, in the spellings that several harnesses share."""

import re
from collections.abc import Iterator
from typing import Any

from _core.adapters.values import name, objects, string
from _core.events import Edit, FileOp, Todo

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
        return tuple(_envelope(first(arguments, "patchText", "patch", "input") or ""))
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


def _envelope(patch: str) -> Iterator[FileOp]:
    headers = list(_SECTION.finditer(patch))
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        action, path = header[1], (header[2] or "").strip()
        body = patch[header.end() : following.start() if following else None]
        if action == "Add":
            lines = [line[1:] + "\n" for line in body.split("\n") if line.startswith("+")]
            yield FileOp("edit", path, edits=(Edit("", "".join(lines)),))
        elif action == "Delete":
            yield FileOp("delete", path)
        elif action and (move := _MOVE.match(body)):
            yield FileOp("patch", path, body[move.end() :], moved_to=move[1].strip())
        elif action:
            yield FileOp("patch", path, body)


def todos(entries: Any) -> tuple[Todo, ...]:
    """A list of `{content, status}`, less the cancelled items."""
    standing = (entry for entry in objects(entries) if entry.get("status") != "cancelled")
    return tuple(Todo(string(entry.get("content")), entry.get("status") == "completed") for entry in standing)
