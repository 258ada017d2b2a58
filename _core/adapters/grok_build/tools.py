"""Grok Build's tool calls and results, as both of its logs hold them."""

import re
from typing import Any

from ...model.events import Event, FileOp
from ..kit import file_tools, todo_lists
from ..kit.values import flatten, name, obj, objects, string

_READ_LINES = 1000
_CUT = re.compile(r"lines? not shown|truncated", re.IGNORECASE)
_REFUSED = re.compile(r"(?:the )?user (?:rejected|denied|declined)", re.IGNORECASE)
_STOPPED = re.compile(r"(?:the )?user cancell?ed|tool (?:call|execution) (?:was )?cancell?ed", re.IGNORECASE)
_USUAL_NAMES = {"run_terminal_command": "shell", "run_terminal_cmd": "shell", "search_replace": "edit"}
_MIRRORED_OUTPUT = ("read_file", "search_replace", "write")


def describe_call(event: Event, arguments: dict[str, Any]) -> Event:
    """Add to a tool_call event what its arguments show."""
    tool = string(event.tool)
    event.files = file_tools.operations(_USUAL_NAMES.get(tool, tool), arguments, None)
    if tool == "ask_user_question":
        event.status = "question"
    elif tool == "todo_write" and arguments.get("merge") is False:
        event.todos = todo_lists.from_entries(arguments.get("todos"))
    return event


def result_text(tool: str | None, update: dict[str, Any]) -> str:
    """The text blocks, and whatever rawOutput adds to them. A diff repeats the call, so only its path is given."""
    blocks = objects(update.get("content"))
    text = "\n".join(filter(None, (string(obj(b.get("content")).get("text")) or string(b.get("path")) for b in blocks)))
    if text and tool in _MIRRORED_OUTPUT and update.get("status") == "completed":
        return text
    raw = update.get("rawOutput")
    if isinstance(raw, dict):  # a list of numbers is output that the text already holds, as bytes
        raw = {key: value for key, value in raw.items() if key != "type" and not _is_bytes(value)}
        raw = {key: value for key, value in raw.items() if not isinstance(value, str) or value not in text}
    return "\n".join(filter(None, (text, flatten(raw))))


def _is_bytes(value: Any) -> bool:
    return isinstance(value, list) and all(type(item) is int for item in value)


def failure_status(text: str) -> str:
    return "rejected" if _REFUSED.match(text) else "interrupted" if _STOPPED.match(text) else "error"


def read_files(tool: str | None, arguments: dict[str, Any], text: str) -> tuple[FileOp, ...]:
    """Only some lines of a read carry their number, so a prefix is removed only where it is the line's own."""
    path = name(arguments.get("target_file")) or name(arguments.get("file_path"))
    if tool != "read_file" or not path or not (start := re.match(r"(\d{1,9})→", text)):
        return ()
    lines = [line.removeprefix(f"{n}→") for n, line in enumerate(text.split("\n"), int(start[1]))]
    whole = start[1] == "1" and not arguments.get("limit") and len(lines) < _READ_LINES and not _CUT.search(text)
    return (FileOp("read", path, "\n".join(lines), whole=whole),)
