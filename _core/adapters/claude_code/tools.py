"""Tool calls and their results: status and file operations."""

import re
from itertools import takewhile
from typing import Any

from ...base.paths import base_name
from ...model.events import Cut, Edit, FileOp, Todo
from ..kit import todo_lists
from ..kit.values import flatten, integer, items, name, obj, objects, string

REFUSED = (
    "The user doesn't want to proceed with this tool use.",
    "Permission for this tool use was denied. The tool use was rejected",  # in a sub-agent
)
_STOPPED = ("[Request interrupted by user", "[Tool call interrupted")
_NUMBERED = re.compile(r" *(\d+)[\t→](.*)", re.DOTALL)
_READ_LIMIT = 2000  # Read silently cuts at this many lines, and at this many characters of a line
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def call_files(tool: str | None, arguments: dict[str, Any], cwd: str | None) -> tuple[FileOp, ...]:
    path = name(arguments.get("file_path"))
    if tool in ("Bash", "PowerShell") and name(arguments.get("command")):
        return (FileOp("shell", cwd or "", arguments["command"]),)
    if path and tool == "Write" and isinstance(arguments.get("content"), str):
        return (FileOp("write", path, arguments["content"]),)
    if path and tool in ("Edit", "MultiEdit"):
        return (FileOp("edit", path, edits=_edits(arguments)),)
    return ()


def _edits(arguments: dict[str, Any]) -> tuple[Edit, ...]:
    steps = objects(arguments.get("edits")) or [arguments]
    return tuple(
        _edit(string(step.get("old_string")), string(step.get("new_string")), step.get("replace_all") is True)
        for step in steps
    )


def _edit(old: str, new: str, every: bool) -> Edit:
    return (Edit if new else Cut)(old, new, every)


def asked_read(tool: str | None, arguments: dict[str, Any]) -> tuple[FileOp, ...]:
    """A Read call, for `result_files` to fill in."""
    path = name(arguments.get("file_path"))
    return (FileOp("read", path, whole=arguments.get("limit") is None),) if path and tool == "Read" else ()


def file_read(result: dict[str, Any]) -> tuple[FileOp, ...]:
    """The text in a Read's structured result, or in the attachment of a mentioned file, which has the same shape."""
    file = obj(result.get("file"))
    path, content, lines = name(file.get("filePath")), file.get("content"), integer(file.get("numLines"))
    if not path or not isinstance(content, str) or result.get("type") != "text":
        return ()
    whole = file.get("startLine") == 1 and lines is not None and lines == file.get("totalLines")
    return (FileOp("read", path, content, whole=whole),)


def result_files(asked: tuple[FileOp, ...], twin: dict[str, Any], text: str = "") -> tuple[FileOp, ...]:
    """What a call did, by its structured result where there is one: the person or the tool may have changed it."""
    if not twin:
        return _numbered(asked[0], text) if asked and asked[0].op == "read" else ()
    if "file" in twin or not asked or asked[0].op == "read":
        return file_read(twin)
    op = asked[0]
    before = twin.get("originalFile", twin.get("originalFileContents"))
    op = op._replace(before=before if isinstance(before, str) else None)
    if op.op == "write" and isinstance(twin.get("content"), str):
        return (_written(op, twin["content"]),)
    if op.op == "edit" and isinstance(twin.get("oldString"), str) and isinstance(twin.get("newString"), str):
        new = _with_quotes_as_written(twin["oldString"], twin["newString"], twin)
        op = op._replace(edits=(_edit(twin["oldString"], new, twin.get("replaceAll") is True),))
    elif op.op == "edit" and objects(twin.get("edits")):
        op = op._replace(edits=_edits(twin))
    return (op,)


def _numbered(asked: FileOp, text: str) -> tuple[FileOp, ...]:
    """A read from its numbered lines, which is all that a sub-agent's transcript keeps."""
    lines = text.partition("\n\n<system-reminder>")[0].split("\n")
    rows = [(match[1], match[2]) for match in takewhile(bool, map(_NUMBERED.fullmatch, lines)) if match]
    if not rows:
        return ()
    uncut = len(lines) == len(rows) < _READ_LIMIT and all(len(line) < _READ_LIMIT for _, line in rows)
    whole = asked.whole and uncut and rows[0][0] == "1"
    return (asked._replace(content="\n".join(line for _, line in rows), whole=whole),)


def _written(op: FileOp, content: str) -> FileOp:
    """Release 2.0, whose Write records the earlier text with its CRLF, gives the new text the same line ends."""
    before = op.before or ""
    if before.count("\r\n") * 2 > before.count("\n") and "\n" in content:
        return FileOp("edit", op.path, before=before, after=content.replace("\n", "\r\n"))
    return op._replace(content=content)


def _with_quotes_as_written(old: str, new: str, twin: dict[str, Any]) -> str:
    """Release 2.1 curls the quotes of a replacement for curly ones, which only the displayed patch shows."""
    if old.translate(_STRAIGHT) == old:
        return new
    patch = (string(line) for hunk in objects(twin.get("structuredPatch")) for line in items(hunk.get("lines")))
    shown = "\n".join(sorted((line for line in patch if line[:1] != "-"), key=lambda line: line[:1] != "+"))
    straight, lines = shown.translate(_STRAIGHT), []
    for line in new.split("\n"):
        words = line.strip()
        at = straight.find(words.translate(_STRAIGHT))
        lines.append(line if at < 0 or words in shown else line.replace(words, shown[at : at + len(words)]))
    return "\n".join(lines)


def todos(tool: str | None, arguments: dict[str, Any]) -> tuple[Todo, ...] | None:
    return todo_lists.from_entries(arguments.get("todos")) if tool == "TodoWrite" else None


def result_text(block: dict[str, Any]) -> str:
    content = block.get("content")
    if isinstance(content, str):
        return content
    parts = (string(part.get("text")) or flatten(part) for part in objects(content))
    return "\n".join(part for part in parts if part) if isinstance(content, list) else flatten(content)


def result_status(block: dict[str, Any], text: str, record: dict[str, Any]) -> str:
    if not block.get("is_error") and not text.startswith("<tool_use_error>"):
        return "ok"
    if record.get("toolCallEnded") in ("stopped_during_run", "end_unknown") or any(s in text[:80] for s in _STOPPED):
        return "interrupted"
    return "rejected" if text.startswith(REFUSED) or record.get("toolDenialKind") == "user-rejected" else "error"


def spill_name(text: str, twin: dict[str, Any]) -> str:
    """The file that holds a long result. Only its name holds in a store that was copied."""
    match = re.search(r"saved to: (.+)", text)
    return base_name(string(twin.get("persistedOutputPath")) or (match[1].strip() if match else ""))
