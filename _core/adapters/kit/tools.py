"""The entries of a `tools` table: what a call asks for, worked out from its arguments.

Each entry is given the names of the arguments that it needs. "a|b" takes the first of several spellings that is there.
A tool that fits none of these is a plain function with the signature of `Describer`.
"""

import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from ...model.events import Action, Edit, FileOp, Todo
from . import file_tools, todo_lists
from .fields import Fields, fields
from .values import decoded, items


class Use(NamedTuple):
    action: Action
    targets: tuple[str, ...] = ()
    files: tuple[FileOp, ...] = ()
    question: bool = False
    """Whether it waits for the person's answer."""
    skill: str | None = None
    todos: tuple[Todo, ...] | None = None


Describer = Callable[[Fields, str | None], Use]
"""Takes a call's arguments and the thread's working directory."""


def argument(arguments: Fields, keys: str) -> Any:
    for key in keys.split("|"):
        if (found := arguments.value(key)) is not None:
            return found
    return None


def _string(arguments: Fields, keys: str) -> str | None:
    found = argument(arguments, keys)
    return found if isinstance(found, str) else None


def changing(files: tuple[FileOp, ...]) -> Use:
    """The use of a tool that makes these changes."""
    paths = dict.fromkeys(path for op in files for path in (op.path, op.moved_to) if path)
    return Use("delete" if files and all(op.op == "delete" for op in files) else "write", tuple(paths), files)


class Tool:
    """A call with no file operation. Its targets are the strings, or lists of strings, in the named arguments."""

    action: Action = "other"

    def __init__(self, *keys: str) -> None:
        self.keys = keys

    def targets(self, arguments: Fields) -> tuple[str, ...]:
        found = (argument(arguments, key) for key in self.keys)
        return tuple(text for value in found for text in items(value) or [value] if text and isinstance(text, str))

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        return Use(self.action, self.targets(arguments))


class Read(Tool):
    """What the file held is known only from the result, so the handler of that gives the operation."""

    action = "read"


class Search(Tool):
    action = "search"


class Web(Tool):
    action = "web"


class Mcp(Tool):
    action = "mcp"


class Delegate(Tool):
    """Starts a sub-agent, or talks to one."""

    action = "agent"


class Ask(Tool):
    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        return Use("other", question=True)


class Skill(Tool):
    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        names = self.targets(arguments)
        return Use("other", names, skill=names[0] if names else None)


class Delete(Tool):
    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        paths = self.targets(arguments)
        return Use("delete", paths, tuple(FileOp("delete", path) for path in paths))


class Change(Tool):
    """Changes files in a way that cannot be replayed, so recovery stops there."""

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        return changing(tuple(FileOp("edit", path) for path in self.targets(arguments)))


class Shell:
    """The command is a string, or a list of words."""

    def __init__(self, command: str = "command", folder: str = "workdir|cwd") -> None:
        self.command, self.folder = command, folder

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        command = argument(arguments, self.command)
        if isinstance(command, list):
            command = shlex.join(map(str, command))
        if not command or not isinstance(command, str):
            return Use("shell")
        return Use("shell", (command,), (FileOp("shell", _string(arguments, self.folder) or cwd or "", command),))


class Write:
    def __init__(self, path: str, content: str = "content") -> None:
        self.path, self.content = path, content

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        path, content = _string(arguments, self.path), _string(arguments, self.content)
        if not path:
            return Use("write")
        return Use("write", (path,), (FileOp("edit" if content is None else "write", path, content),))


class Replace:
    """One replacement, or a list of them under `steps`. If any is not recorded whole, none is given."""

    def __init__(
        self,
        path: str,
        old: str = "old_string",
        new: str = "new_string",
        every: str = "replace_all",
        steps: str = "edits",
    ) -> None:
        self.path, self.old, self.new, self.every, self.steps = path, old, new, every, steps

    def edits(self, arguments: Fields) -> tuple[Edit, ...]:
        listed = decoded(argument(arguments, self.steps))
        steps = [fields(step) for step in items(listed) or ([listed] if listed else [])]
        if not steps or argument(arguments, self.old) is not None:
            steps.append(arguments)
        edits = []
        for step in steps:
            old, new = _string(step, self.old), _string(step, self.new)
            if old is None or new is None:
                return ()
            edits.append(Edit(old, new, argument(step, self.every) is True))
        return tuple(edits)

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        path = _string(arguments, self.path)
        return Use("write", (path,), (FileOp("edit", path, edits=self.edits(arguments)),)) if path else Use("write")


class Patch:
    """An apply_patch envelope. An added file is `exact` only if the harness is known to write its lines unchanged."""

    def __init__(self, patch: str, *, exact: bool = False) -> None:
        self.patch, self.exact = patch, exact

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        ops = file_tools.patch_operations(_string(arguments, self.patch) or "")
        return changing(tuple(ops if self.exact else map(file_tools.inexact, ops)))


class Editor:
    """str_replace_editor, or with `command` a tool that is named after one of its commands."""

    def __init__(self, command: str | None = None) -> None:
        self.command = command

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        command = self.command or arguments.name("command")
        if command == "view":
            return Read("path")(arguments, cwd)
        return changing(file_tools.editor_operations(command, arguments))


class Todos:
    """Replaces the todo list with a list of objects that have a `status`."""

    def __init__(self, entries: str = "todos", text: str = "content", done: str = "completed") -> None:
        self.entries, self.text, self.done = entries, tuple(text.split("|")), done

    def __call__(self, arguments: Fields, cwd: str | None) -> Use:
        entries = decoded(argument(arguments, self.entries))
        return Use("other", todos=None if entries is None else todo_lists.from_entries(entries, self.text, self.done))
