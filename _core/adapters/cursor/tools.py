"""Tool calls. Their names and arguments differ between the editor, the CLI and releases."""

import re
from typing import Any

from ...model.events import Event, FileOp
from ...model.evidence import Cite
from ..kit import file_tools, todo_lists
from ..kit.values import decoded, flatten, name, obj

_PATH_KEYS = ("path", "file_path", "target_file", "relativeWorkspacePath", "targetFile")
_USUAL = {
    **dict.fromkeys(("shell", "runterminalcmd", "runterminalcommand"), "shell"),
    **dict.fromkeys(("strreplace", "searchreplace", "multiedit", "multistrreplace"), "edit"),
    "write": "write",
    "applypatch": "patch",
}
_FAILURES = (
    ("rejected", re.compile(r"Rejected\b|(?:The )?user (?:rejected|skipped|chose not)", re.IGNORECASE)),
    ("interrupted", re.compile(r"(?:Aborted|Cancell?ed|Interrupted) by (?:the )?user", re.IGNORECASE)),
    ("error", re.compile(r"Error\b|Failed to |The string to replace was ")),
)


def plain(tool: str | None) -> str:
    """One spelling for ReadFile, read_file and read_file_v2."""
    return re.sub(r"_v\d+$|_", "", tool or "").lower()


def call(tool: str | None, arguments: Any, id: str | None, time: float | None, cite: Cite, agent: str | None) -> Event:
    arguments = decoded(arguments)
    fields, todos = obj(arguments), None
    if plain(tool) == "todowrite" and not fields.get("merge"):
        todos = todo_lists.from_entries(fields.get("todos"))
    status = "question" if plain(tool) == "askquestion" else None
    files = _files(plain(tool), arguments)
    return Event(
        "tool_call", flatten(arguments), time, cite, tool=tool, call_id=id, status=status, agent=agent, files=files,
        todos=todos,
    )  # fmt: skip


def path_of(arguments: Any) -> str | None:
    return next(filter(None, (name(obj(arguments).get(key)) for key in _PATH_KEYS)), None)


def _files(tool: str, arguments: Any) -> tuple[FileOp, ...]:
    fields, path = obj(arguments) or {"patch": arguments}, path_of(arguments)
    if path and tool in ("delete", "deletefile"):
        return (FileOp("delete", path),)
    usual = {**fields, "path": path, "content": fields.get("contents", fields.get("content"))}
    ops = file_tools.operations(_USUAL.get(tool, ""), usual, name(fields.get("working_directory")))
    # edit_file holds a sketch that another model applied, so all that is known is that the file changed.
    return (FileOp("edit", path),) if path and not ops and tool in ("editfile", "applypatch") else ops


def read_files(tool: str | None, arguments: Any, result: dict[str, Any]) -> tuple[FileOp, ...]:
    """What the editor's result of a read holds."""
    path, content = path_of(arguments), result.get("contents")
    if plain(tool) != "readfile" or not path or not isinstance(content, str):
        return ()
    lines = result.get("totalLinesInFile", result.get("totalLines"))
    return (FileOp("read", path, content, whole=lines == content.count("\n") + 1),)


def text_status(text: str) -> str | None:
    return next((status for status, pattern in _FAILURES if pattern.match(text)), None)
