"""What the file tools did. Gemini CLI and Qwen Code share their arguments and results."""

import re
from typing import Any

from ...base import paths
from ...model.events import Edit, FileOp
from ..kit.values import integer, name, obj, string

_SNIPPET = "Here is the updated code:\n"
_EXCERPT = re.compile(
    r"\s*(?:IMPORTANT: The file content has been truncated\..*?--- FILE CONTENT \(truncated\) ---\n"
    r"|Showing lines \d+-\d+ of [\w ]+ total lines\.\s+---\n\n|\[File content truncated: [^\n]*\n)",
    re.DOTALL,
)
_NOT_CONTENT = re.compile(
    r"Cannot display content of |Binary content |\[File .{0,500} unchanged since|File size exceeds"
    r"|Output too large|Tool output was too large|<tool_output_masked>|<persisted-output>|Tool execution succeeded\.$"
)
_APPENDED = re.compile(r"\n\n(?:--- Newly Discovered Project Context ---|<hook_context>|<system-reminder>)")
_RANGE = ("offset", "limit", "start_line", "end_line", "pages")


def asked(tool: str | None, arguments: dict[str, Any], cwd: str | None) -> tuple[FileOp, ...]:
    if tool == "run_shell_command" and name(arguments.get("command")):
        folder = name(arguments.get("dir_path")) or name(arguments.get("directory"))
        return (FileOp("shell", paths.join(cwd, folder) if folder else cwd or "", arguments["command"]),)
    path = _path(arguments)
    if path and tool == "write_file" and isinstance(arguments.get("content"), str):
        return (FileOp("write", path, arguments["content"]),)
    old, new = arguments.get("old_string"), arguments.get("new_string")
    if not (path and tool in ("replace", "edit") and isinstance(old, str) and isinstance(new, str)):
        return ()
    every = True in (arguments.get("replace_all"), arguments.get("allow_multiple"))
    every = every or (integer(arguments.get("expected_replacements")) or 1) > 1
    return (FileOp("edit", path, edits=(Edit(old, new, every),)) if old else FileOp("write", path, new),)


def done(tool: str | None, arguments: dict[str, Any], output: str, display: Any) -> tuple[FileOp, ...]:
    """What a successful call did, by its result: the person or the tool may have changed what the model asked for."""
    if tool == "read_file":
        return _read(arguments, output)
    display, ops = obj(display), asked(tool, arguments, None)
    after = display.get("newContent")
    if not ops or ops[0].op == "shell" or not isinstance(after, str) or display.get("truncatedForSession"):
        return ()
    op = ops[0]._replace(path=name(display.get("filePath")) or ops[0].path)
    before = original(display, output)
    if op.op == "edit":  # both texts are stored with LF, whatever the file has
        return (op._replace(before=before, after=after),)
    # A write keeps the CRLF of the text that it replaces. Only a new file's snippet shows the bytes written.
    snippet = output.partition(_SNIPPET)[2]
    written = FileOp("write", op.path, _crlf(after) if "\r\n" in (before or "") or _all_crlf(snippet) else after)
    if before is None:
        return (written,)
    if not snippet or "\ufffd" in before:
        return (written._replace(before=before),)
    return FileOp("backup", op.path, before.encode("utf-8", "surrogatepass")), written


def original(display: Any, output: str) -> str | None:
    """The text that a write or an edit replaced; None for a new file."""
    before = obj(display).get("originalContent")
    new = obj(display).get("isNewFile") or output.startswith(("Successfully created", "Created new file"))
    return before if isinstance(before, str) and not new else None


def _read(arguments: dict[str, Any], output: str) -> tuple[FileOp, ...]:
    path = _path(arguments)
    if not path or _NOT_CONTENT.match(output):
        return ()
    excerpt, appended = _EXCERPT.match(output), _APPENDED.search(output)
    content = output[excerpt.end() if excerpt else 0 : appended.start() if appended else None]
    cut = excerpt or appended or "... [truncated]" in content or any(arguments.get(key) for key in _RANGE)
    return (FileOp("read", path, content, whole=not cut),)


def _path(arguments: dict[str, Any]) -> str:
    return string(arguments.get("file_path")) or string(arguments.get("absolute_path"))


def _crlf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def _all_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")
